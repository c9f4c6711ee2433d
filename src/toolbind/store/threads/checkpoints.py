"""LangGraph's interface of a checkpointer, so that a saver which was written for it runs without LangGraph."""

from __future__ import annotations

import builtins
import json
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypedDict, TypeVar

from toolbind._internal.threads import in_thread

V = TypeVar("V")
ChannelVersions = dict[str, Any]
CheckpointMetadata = dict[str, Any]


class Checkpoint(TypedDict, total=False):
    v: int
    id: str
    """Later ones of a thread sort after earlier ones."""
    ts: str
    channel_values: dict[str, Any]
    channel_versions: ChannelVersions
    versions_seen: dict[str, ChannelVersions]
    updated_channels: list[str] | None


class CheckpointTuple(NamedTuple):
    config: dict[str, Any]
    checkpoint: Checkpoint
    metadata: CheckpointMetadata
    parent_config: dict[str, Any] | None = None
    pending_writes: list[tuple[str, str, Any]] | None = None


class _JsonSerializer:
    """All that toolbind gives such a saver is plain JSON."""

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        return "json", json.dumps(value, ensure_ascii=False).encode()

    def loads_typed(self, typed: tuple[str, bytes]) -> Any:
        return json.loads(bytes(typed[1]))


class BaseCheckpointSaver(Generic[V]):
    """A checkpointer in LangGraph's style. It needs `put` and `get_tuple`, or their `a` forms.

    Each step puts the whole thread, and nothing locks a thread across processes. New code subclasses `Checkpointer`.
    """

    serde: Any = _JsonSerializer()

    def __init__(self, *, serde: Any = None) -> None:
        self.serde = serde or self.serde

    def put(self, config: Any, checkpoint: Checkpoint, metadata: Any, new_versions: ChannelVersions) -> Any:
        """Store a checkpoint, and return the config with its `checkpoint_id`."""
        raise NotImplementedError

    def put_writes(self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = "") -> None:
        raise NotImplementedError

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        """The checkpoint that the config names, or else the latest of its thread."""
        raise NotImplementedError

    def get(self, config: Any) -> Checkpoint | None:
        saved = self.get_tuple(config)
        return saved.checkpoint if saved else None

    def list(
        self, config: Any, *, filter: Any = None, before: Any = None, limit: int | None = None
    ) -> Iterator[CheckpointTuple]:
        """A thread's checkpoints, newest first; with None for the config, those of all threads."""
        raise NotImplementedError

    def delete_thread(self, thread_id: str) -> None:
        raise NotImplementedError

    async def aput(self, config: Any, checkpoint: Checkpoint, metadata: Any, new_versions: ChannelVersions) -> Any:
        return await in_thread(partial(self.put, config, checkpoint, metadata, new_versions))

    async def aput_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await in_thread(partial(self.put_writes, config, writes, task_id, task_path))

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        return await in_thread(partial(self.get_tuple, config))

    async def aget(self, config: Any) -> Checkpoint | None:
        saved = await self.aget_tuple(config)
        return saved.checkpoint if saved else None

    async def alist(self, config: Any, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await in_thread(lambda: builtins.list(self.list(config, **options))):
            yield saved

    async def adelete_thread(self, thread_id: str) -> None:
        await in_thread(partial(self.delete_thread, thread_id))
