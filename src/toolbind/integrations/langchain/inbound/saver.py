"""A LangGraph saver as a checkpointer, through the three methods that every one of them has.

Each run adds one checkpoint, in a namespace of toolbind's own, and the run's records are that checkpoint's writes.
So nothing is stored twice, and a thread is its checkpoints from the first to the latest.
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.checkpoint.base import empty_checkpoint

from toolbind.agent.core.records import encode
from toolbind.errors import StoreError
from toolbind.messages import as_messages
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

    def read(self, thread_id: str) -> list[dict[str, Any]]:
        saved = self.original.get_tuple(_config(thread_id))
        segments = [] if saved else [self._from_langgraph(thread_id)]
        while saved:
            header = saved.checkpoint["channel_values"][_OURS]
            if header["version"] != VERSION:
                raise StoreError(f"The thread {thread_id!r} was stored by a newer toolbind. Upgrade to open it.")
            segments.append([*header["inherited"], *(text for _, _, text in sorted(_writes(saved)))])
            saved = header["parent"] and self.original.get_tuple(_config(thread_id, checkpoint_id=header["parent"]))
            if header["parent"] and (not saved or saved.checkpoint["id"] != header["parent"]):
                raise self._unfit(f"has not kept the earlier checkpoints of the thread {thread_id!r}")
        return [json.loads(text) for segment in reversed(segments) for text in segment]

    def append(self, thread_id: str, record: str) -> None:
        segment = self._held.get(thread_id) or _Segment()
        segment.config = segment.config or self._begin(thread_id)
        self.original.put_writes(segment.config, [(_OURS, [segment.length, time.time(), record])], str(segment.length))
        if segment.length == 0 and not _writes(self.original.get_tuple(segment.config)):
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
        for saved in self.original.list(None, filter={_OURS: VERSION}):
            thread_id = saved.config["configurable"]["thread_id"]
            for _, when, _ in _writes(saved):
                changed[thread_id] = max(when, changed.get(thread_id, 0))
        return sorted(changed.items(), key=lambda thread: -thread[1])

    def delete_thread(self, thread_id: str) -> None:
        with self.lock(thread_id := str(thread_id)):
            self.original.delete_thread(thread_id)

    def _begin(self, thread_id: str) -> Any:
        latest = self.original.get_tuple(_config(thread_id))
        header = {
            "version": VERSION,
            "parent": latest and latest.checkpoint["id"],
            "inherited": [] if latest else self._from_langgraph(thread_id),
        }
        checkpoint = empty_checkpoint()
        versions: Any = {_OURS: checkpoint["id"]}  # Savers keep a channel's value under its version.
        checkpoint.update({"channel_values": {_OURS: header}, "channel_versions": versions})
        metadata = {"source": "loop", "step": 0, "parents": {}, _OURS: VERSION}
        self.original.put(latest.config if latest else _config(thread_id), checkpoint, metadata, versions)
        return _config(thread_id, checkpoint_id=checkpoint["id"])

    def _from_langgraph(self, thread_id: str) -> list[str]:
        """A conversation that LangChain's agent began goes on."""
        saved = self.original.get_tuple({"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}})
        if not saved or not (messages := saved.checkpoint["channel_values"].get("messages")):
            return []
        return [encode({"begin": saved.checkpoint["id"], "add": as_messages(messages), "run": {"phase": "done"}})]

    def _unfit(self, problem: str) -> StoreError:
        return StoreError(f"{type(self.original).__name__} {problem}. Use toolbind's SqliteSaver or PostgresSaver.")


def _config(thread_id: str, **place: str) -> Any:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": _OURS, **place}}


def _writes(saved: Any) -> list[Any]:
    return [value for _, channel, value in (saved and saved.pending_writes) or () if channel == _OURS]
