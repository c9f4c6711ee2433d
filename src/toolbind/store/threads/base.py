"""What toolbind's own checkpointers share."""

from __future__ import annotations

import builtins
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from toolbind._internal.threads import in_thread
from toolbind.agent.checkpoint import Checkpointer, load_state
from toolbind.agent.core.inputs import read_thread_id
from toolbind.agent.core.steps import Plan
from toolbind.agent.history import StateSnapshot, ThreadHistory
from toolbind.errors import ConfigurationError, StoreError
from toolbind.models.batching import Config
from toolbind.store.threads.checkpoints import Checkpoint, CheckpointTuple

# A saver does not know the agent. Only a snapshot's `next` and `tasks` need it, and a checkpoint has neither.
_ANY_AGENT = Plan(defaultdict(list), [], [], [], [], "", 0, 0, 0, "model")


class Saver(Checkpointer):
    """Besides the protocol, it shows its threads in the shapes that LangGraph's savers do."""

    def __init__(self, *, serde: None = None) -> None:
        if serde is not None:
            raise ConfigurationError(
                "Threads are always stored as JSON, so leave serde out. To encrypt them, encrypt the disk, or "
                "implement toolbind.Checkpointer."
            )

    def get(self, config: Config) -> Checkpoint | None:
        saved = self.get_tuple(config)
        return saved.checkpoint if saved else None

    def get_tuple(self, config: Config) -> CheckpointTuple | None:
        """The point that the config names, or else the thread's latest. Its state is in `channel_values`."""
        snapshot = self._history(config).snapshot()
        return _as_checkpoint(snapshot) if snapshot.metadata else None

    def list(
        self,
        config: Config,
        *,
        filter: Mapping[str, Any] | None = None,
        before: Config = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """Each point of a thread, newest first; with None for the config, those of all threads."""
        configs = [config] if config else [{"configurable": {"thread_id": name}} for name, _ in self.list_threads()]
        snapshots = (each for one in configs for each in self._history(one).snapshots(filter, before, limit))
        return map(_as_checkpoint, islice(snapshots, limit))

    async def aget(self, config: Config) -> Checkpoint | None:
        return await in_thread(partial(self.get, config))

    async def aget_tuple(self, config: Config) -> CheckpointTuple | None:
        return await in_thread(partial(self.get_tuple, config))

    async def alist(self, config: Config, **options: Any) -> AsyncIterator[CheckpointTuple]:
        points = await in_thread(partial(self.list, config, **options))
        while saved := await in_thread(partial(next, points, None)):
            yield saved

    async def adelete_thread(self, thread_id: str) -> None:
        await in_thread(lambda: self.delete_thread(thread_id))

    def _history(self, config: Config) -> ThreadHistory:
        state = load_state(self, str(read_thread_id(config, required=True)))
        return ThreadHistory(state, config, _ANY_AGENT, dict)

    def _parsed(self, thread_id: str, rows: Iterable[tuple[str]]) -> builtins.list[dict[str, Any]]:
        try:
            return [json.loads(record) for (record,) in rows]
        except ValueError as error:
            raise StoreError(f"The thread {thread_id!r} in {self!r} is damaged. Use another thread.") from error


def _as_checkpoint(snapshot: StateSnapshot) -> CheckpointTuple:
    checkpoint = Checkpoint(
        v=4,
        id=snapshot.config["configurable"]["checkpoint_id"],
        ts=snapshot.created_at or "",
        channel_values=snapshot.values,
        channel_versions={},
        versions_seen={},
    )
    return CheckpointTuple(snapshot.config, checkpoint, snapshot.metadata or {}, snapshot.parent_config, [])
