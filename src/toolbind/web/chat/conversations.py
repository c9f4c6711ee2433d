"""Starting, answering, stopping and deleting the turns of saved threads."""

from __future__ import annotations

import asyncio
import os
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from toolbind._internal.threads import in_thread
from toolbind.agent.checkpoint import load_state
from toolbind.agent.core.state import State
from toolbind.errors import RunCancelledError, ThreadBusyError
from toolbind.events import listen
from toolbind.messages import HumanMessage
from toolbind.store.traces import forget_thread
from toolbind.web.callers import thread_config
from toolbind.web.chat.notes import SUFFIX, Ending, GivenAnswer, Notes, add_note, read_notes
from toolbind.web.chat.turn import LiveTurn
from toolbind.web.failures import as_refusal, logger, shutting_down
from toolbind.web.running import Running
from toolbind.web.turn_parts import follow

if TYPE_CHECKING:
    from toolbind.agent.checkpoint import Checkpointer

T = TypeVar("T")
_MAX_REMEMBERED = 5_000
_TITLE_CHARACTERS = 80


class Stored(NamedTuple):
    state: State
    notes: Notes


class Conversations:
    """`checkpointer` holds the threads. A remote agent keeps them itself, and it then only lists them."""

    def __init__(self, agent: Any, checkpointer: Checkpointer, running: Running, *, is_remote: bool) -> None:
        self.turns: dict[str, LiveTurn] = {}
        self._agent = agent
        self._checkpointer = checkpointer
        self._running = running
        self._is_remote = is_remote
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._titles: dict[str, str] = {}
        self._revisions: dict[str, str] = {}

    def lock(self, thread_id: str) -> asyncio.Lock:
        """Held from reading a thread to acting on what was read, so that two tabs cannot both act."""
        return self._locks.setdefault(thread_id, asyncio.Lock())

    async def listed(self, prefix: str) -> list[tuple[str, float]]:
        """Each id with the time of its last change, newest first."""
        stored = await in_thread(self._checkpointer.list_threads)
        own = [thread for thread in stored if thread[0].startswith(prefix) and not thread[0].endswith(SUFFIX)]
        return sorted(own, key=lambda thread: thread[1], reverse=True)

    async def state(self, thread_id: str) -> State:
        if self._is_remote:
            state: State = await self._agent._load_state(thread_id)
            return state
        return await in_thread(lambda: load_state(self._checkpointer, thread_id))

    async def read(self, thread_id: str) -> Stored:
        return Stored(await self.state(thread_id), await in_thread(lambda: read_notes(self._checkpointer, thread_id)))

    async def title(self, thread_id: str) -> str:
        """Cached, since finding it reads the whole thread."""
        if thread_id in self._titles:
            return self._titles[thread_id]
        for message in (await self.state(thread_id)).messages:
            if isinstance(message, HumanMessage):
                return _remember(self._titles, thread_id, " ".join(message.text[:_TITLE_CHARACTERS].split()))
        return ""

    def revision(self, thread_id: str) -> str:
        """Stays the same for as long as this server changes nothing in the thread."""
        return self._revisions.get(thread_id) or _remember(self._revisions, thread_id, os.urandom(8).hex())

    def start(self, thread_id: str, input: Any, context: Any) -> LiveTurn:
        self._check_idle(thread_id)
        turn = self.turns[thread_id] = LiveTurn()
        with listen(turn.on_event):
            turn.task = self._running.start(self._run(thread_id, turn, input, context))
        turn.task.add_done_callback(lambda task: self._finish(thread_id, turn))
        self._revisions.pop(thread_id, None)
        return turn

    async def note_answer(self, thread_id: str, answer: GivenAnswer) -> None:
        try:
            await in_thread(lambda: add_note(self._checkpointer, thread_id, "answer", answer))
        finally:
            self._revisions.pop(thread_id, None)

    async def delete(self, thread_id: str) -> None:
        def delete() -> None:
            if self._is_remote:  # It goes first: if it refuses, the thread stays on the list.
                self._agent.delete_thread(thread_id)
            self._checkpointer.delete_thread(thread_id)
            self._checkpointer.delete_thread(thread_id + SUFFIX)
            forget_thread(thread_id)

        async with self.lock(thread_id):
            self._check_idle(thread_id)
            await in_thread(delete)
            self._titles.pop(thread_id, None)
            self._revisions.pop(thread_id, None)

    def _check_idle(self, thread_id: str) -> None:
        if thread_id in self.turns:
            raise ThreadBusyError("A turn is under way on this thread. Wait for it to end, or stop it.")

    async def _run(self, thread_id: str, turn: LiveTurn, input: Any, context: Any) -> None:
        try:
            if self._is_remote and isinstance(input, dict):
                await in_thread(lambda: self._checkpointer.append(thread_id, '{"v":1}'))
            await turn.take(follow(self._agent, input, thread_config(thread_id), context, with_history=True))
            return
        except asyncio.CancelledError:
            turn.error = as_refusal(RunCancelledError("The turn was stopped.")) if turn.is_stopped else shutting_down()
        except Exception as error:
            turn.error = as_refusal(error)
        if turn.has_begun:
            await asyncio.shield(self._note_ending(thread_id, turn))

    async def _note_ending(self, thread_id: str, turn: LiveTurn) -> None:
        error = None
        if turn.error and not turn.is_stopped:
            error = {"code": turn.error.code, "message": str(turn.error)}
        try:
            ending = Ending(run=(await self.state(thread_id)).run.id, error=error, reply=turn.reply)
            await in_thread(lambda: add_note(self._checkpointer, thread_id, "ending", ending))
        except Exception as failure:  # The turn's own error is the one to report.
            logger.warning("How a turn ended was not stored: %s", failure)

    def _finish(self, thread_id: str, turn: LiveTurn) -> None:
        if turn.task.cancelled() and not turn.error:  # Before its first line ran.
            turn.error = shutting_down()
        del self.turns[thread_id]
        self._revisions.pop(thread_id, None)
        turn.finish()


def _remember(memory: dict[str, T], key: str, value: T) -> T:
    if len(memory) >= _MAX_REMEMBERED:
        del memory[next(iter(memory))]
    memory[key] = value
    return value
