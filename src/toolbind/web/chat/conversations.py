"""Starting, answering, stopping and deleting the turns of saved threads."""

from __future__ import annotations

import asyncio
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakValueDictionary

from toolbind._internal.threads import in_thread
from toolbind.agent.checkpoint import load_state
from toolbind.agent.core.state import State
from toolbind.agent.questions import is_question, is_summary
from toolbind.errors import RunCancelledError, ThreadBusyError
from toolbind.events import listen
from toolbind.store.traces import forget_thread
from toolbind.web.callers import thread_config
from toolbind.web.chat.notes import SUFFIX, Ending, GivenAnswer, Notes, add_note, read_notes
from toolbind.web.chat.turn import LiveTurn
from toolbind.web.failures import as_refusal, logger, shutting_down
from toolbind.web.running import Running
from toolbind.web.turn_parts import follow

if TYPE_CHECKING:
    from toolbind.agent.checkpoint import Checkpointer

_MAX_CACHED_TITLES = 5_000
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
        self._titles: dict[str, tuple[float, str]] = {}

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

    async def title(self, thread_id: str, updated: float) -> str:
        """Cached until the thread changes, since finding it reads the whole thread."""
        known_at, title = self._titles.pop(thread_id, (None, ""))
        if known_at != updated or not title:
            title = " ".join(_first_question(await self.state(thread_id))[:_TITLE_CHARACTERS].split())
        if len(self._titles) >= _MAX_CACHED_TITLES:
            del self._titles[next(iter(self._titles))]
        self._titles[thread_id] = updated, title
        return title

    def start(self, thread_id: str, input: Any, context: Any) -> LiveTurn:
        self._check_idle(thread_id)
        turn = self.turns[thread_id] = LiveTurn()
        with listen(turn.on_event):
            turn.task = self._running.start(self._run(thread_id, turn, input, context))
        turn.task.add_done_callback(lambda task: self._finish(thread_id, turn))
        return turn

    async def note_answer(self, thread_id: str, answer: GivenAnswer) -> None:
        await in_thread(lambda: add_note(self._checkpointer, thread_id, "answer", answer))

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

    def _check_idle(self, thread_id: str) -> None:
        if thread_id in self.turns:
            raise ThreadBusyError("A turn is under way on this thread. Wait for it to end, or stop it.")

    async def _run(self, thread_id: str, turn: LiveTurn, input: Any, context: Any) -> None:
        try:
            if self._is_remote and isinstance(input, dict):
                await in_thread(lambda: self._checkpointer.append(thread_id, '{"v":1}'))
            await turn.take(follow(self._agent, input, thread_config(thread_id), context, with_history=True))
        except asyncio.CancelledError:
            turn.error = as_refusal(RunCancelledError("The turn was stopped.")) if turn.is_stopped else shutting_down()
        except Exception as error:
            turn.error = as_refusal(error)
        try:
            await asyncio.shield(self._note_turn(thread_id, turn))
        except Exception as failure:  # The turn's own outcome is the one to report.
            logger.warning("How a turn ended was not stored: %s", failure)

    async def _note_turn(self, thread_id: str, turn: LiveTurn) -> None:
        if calls := turn.activity.inner_calls():
            await in_thread(lambda: add_note(self._checkpointer, thread_id, "inner", {"turn": turn.id, "calls": calls}))
        if turn.error and turn.has_begun:
            error = None if turn.is_stopped else {"code": turn.error.code, "message": str(turn.error)}
            ending = Ending(run=(await self.state(thread_id)).run.id, error=error, reply=turn.reply)
            await in_thread(lambda: add_note(self._checkpointer, thread_id, "ending", ending))

    def _finish(self, thread_id: str, turn: LiveTurn) -> None:
        if turn.task.cancelled() and not turn.error:  # Before its first line ran.
            turn.error = shutting_down()
        del self.turns[thread_id]
        turn.finish()


def _first_question(state: State) -> str:
    """Also once a summary has replaced it."""
    if any(map(is_summary, state.messages)):
        state = State(takewhile(lambda record: "remove" not in record, state.log))
    return next((message.text for message in state.messages if is_question(message)), "")
