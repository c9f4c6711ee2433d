"""A saver with LangGraph's interface as a checkpointer. Its checkpoints go in a namespace of toolbind's own.

On LangGraph's own savers each run adds one checkpoint, and the run's records are that checkpoint's writes, so nothing
is stored twice. Any other may keep only its latest checkpoint, or no writes, so there each holds the whole thread.
"""

from __future__ import annotations

import inspect
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID
from weakref import WeakKeyDictionary

from toolbind._internal.threads import run_for_caller
from toolbind.agent.core.records import encode
from toolbind.errors import StoreError
from toolbind.messages import as_messages
from toolbind.store.threads.checkpoints import Checkpoint
from toolbind.store.threads.locks import ThreadHold, ThreadLocks

VERSION = 1
_OURS = "toolbind"
_locks: WeakKeyDictionary[Any, ThreadLocks] = WeakKeyDictionary()


@dataclass
class _Segment:
    config: Any = None
    length: int = 0


class LangGraphSaver:
    blocking = True  # An async saver's sync methods work from any thread but its loop's.

    def __init__(self, saver: Any) -> None:
        self.original = saver
        self._locks = _locks.setdefault(saver, ThreadLocks())
        self._held: dict[str, _Segment] = {}
        kind = type(saver)
        self._keeps_all = kind.__module__.startswith("langgraph.") and "Shallow" not in kind.__name__

    def read(self, thread_id: str) -> list[dict[str, Any]]:
        return [json.loads(text) for text in self._texts(thread_id, self._latest(thread_id))]

    def append(self, thread_id: str, record: str) -> None:
        if not self._keeps_all:
            latest = self._latest(thread_id)
            self._put(thread_id, latest, None, [*self._texts(thread_id, latest), record])
            return
        segment = self._held.get(thread_id) or _Segment()
        segment.config = segment.config or self._begin(thread_id)
        self._call("put_writes", segment.config, [(_OURS, [segment.length, time.time(), record])], str(segment.length))
        if segment.length == 0 and not _writes(self._call("get_tuple", segment.config)):
            raise self._unfit("does not give back in `pending_writes` what `put_writes` was given")
        segment.length += 1

    @contextmanager
    def lock(self, thread_id: str) -> Iterator[None]:
        with ThreadHold(self._locks, thread_id):
            self._held[thread_id] = _Segment()
            try:
                yield
            finally:
                del self._held[thread_id]

    def list_threads(self) -> list[tuple[str, float]]:
        changed: dict[str, float] = {}
        for saved in filter(_is_ours, self._call("list", None, filter={_OURS: VERSION})):
            thread_id = saved.config["configurable"]["thread_id"]
            begun = datetime.fromisoformat(saved.checkpoint["ts"]).timestamp()
            changed[thread_id] = max(begun, changed.get(thread_id, 0), *(when for _, when, _ in _writes(saved)))
        return sorted(changed.items(), key=lambda thread: -thread[1])

    def delete_thread(self, thread_id: str) -> None:
        with self.lock(thread_id := str(thread_id)):
            self._call("delete_thread", thread_id)

    def _latest(self, thread_id: str) -> Any:
        saved = self._call("get_tuple", _config(thread_id))
        return saved if _is_ours(saved) else None

    def _texts(self, thread_id: str, saved: Any) -> list[str]:
        segments = [] if saved else [self._from_langgraph(thread_id)]
        while saved:
            header = saved.checkpoint["channel_values"][_OURS]
            if header["version"] != VERSION:
                raise StoreError(f"The thread {thread_id!r} was stored by a newer toolbind. Upgrade to open it.")
            segments.append([*header["inherited"], *(text for _, _, text in sorted(_writes(saved)))])
            saved = header["parent"] and self._call("get_tuple", _config(thread_id, checkpoint_id=header["parent"]))
            if header["parent"] and (not saved or saved.checkpoint["id"] != header["parent"]):
                raise self._unfit(f"has not kept the earlier checkpoints of the thread {thread_id!r}")
        return [text for segment in reversed(segments) for text in segment]

    def _begin(self, thread_id: str) -> Any:
        if latest := self._latest(thread_id):
            return self._put(thread_id, latest, latest.checkpoint["id"], [])
        return self._put(thread_id, None, None, self._from_langgraph(thread_id))

    def _put(self, thread_id: str, latest: Any, parent: str | None, inherited: list[str]) -> Any:
        """The thread up to here is that of the checkpoint `parent`, and then `inherited`."""
        checkpoint_id = _id_after(latest.checkpoint["id"] if latest else None)
        versions = {_OURS: checkpoint_id}  # Savers keep a channel's value under its version.
        checkpoint = Checkpoint(
            v=4,
            id=checkpoint_id,
            ts=datetime.now(UTC).isoformat(),
            channel_values={_OURS: {"version": VERSION, "parent": parent, "inherited": inherited}},
            channel_versions=versions,
            versions_seen={},
            updated_channels=None,
        )
        metadata = {"source": "loop", "step": 0, "parents": {}, _OURS: VERSION}
        before = _config(thread_id, checkpoint_id=latest.checkpoint["id"]) if latest else _config(thread_id)
        self._call("put", before, checkpoint, metadata, versions)
        return _config(thread_id, checkpoint_id=checkpoint_id)

    def _from_langgraph(self, thread_id: str) -> list[str]:
        """A conversation that LangChain's agent began goes on."""
        saved = self._call("get_tuple", {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}})
        if not saved or not (messages := saved.checkpoint["channel_values"].get("messages")):
            return []
        return [encode({"begin": saved.checkpoint["id"], "add": as_messages(messages), "run": {"phase": "done"}})]

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """A saver may have only the sync form of a method, or only the async one."""
        with suppress(NotImplementedError):
            result = getattr(self.original, method)(*arguments, **options)
            return list(result) if method == "list" else result
        try:
            return run_for_caller(_awaited(getattr(self.original, f"a{method}")(*arguments, **options)))
        except NotImplementedError:
            raise self._unfit(f"implements neither `{method}` nor `a{method}`") from None

    def _unfit(self, problem: str) -> StoreError:
        return StoreError(f"{type(self.original).__name__} {problem}. Use toolbind's SqliteSaver or PostgresSaver.")


async def _awaited(result: Any) -> Any:
    return [item async for item in result] if inspect.isasyncgen(result) else await result


def _id_after(previous: str | None) -> str:
    """Savers take the greatest id for the latest, so it grows even if the clock goes back."""
    by_clock = time.time_ns() << 64 | int.from_bytes(os.urandom(8))
    return str(UUID(int=max(by_clock, UUID(previous).int + 1 if previous else 0)))


def _config(thread_id: str, **place: str) -> Any:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": _OURS, **place}}


def _is_ours(saved: Any) -> bool:
    return bool(saved) and _OURS in saved.checkpoint["channel_values"]


def _writes(saved: Any) -> list[Any]:
    return [value for _, channel, value in (saved and saved.pending_writes) or () if channel == _OURS]
