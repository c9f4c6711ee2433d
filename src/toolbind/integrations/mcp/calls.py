"""The calls under way on one session, and the questions that their server asks in the middle of them.

Since 2026-07-28 a server that asks something ends the call, and is called again with the answer. An older one waits,
with the call still open. Such a call is held here, and shown to its caller in the newer form.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from mcp import Client, types

from toolbind.errors import OutcomeUnknownError

HOLD_SECONDS = 3600
_HELD = "toolbind-held-"
_KEY = "question"

ServerReply = types.CallToolResult | types.InputRequiredResult
OnProgress = Callable[[float, float | None, str | None], Awaitable[None]]


class Round(NamedTuple):
    """A call, or its continuation with the answers to what the server asked."""

    name: str
    arguments: dict[str, Any]
    conversation: str = ""
    on_progress: OnProgress | None = None
    state: str | None = None
    responses: dict[str, Any] | None = None


class _Asked(NamedTuple):
    params: types.ElicitRequestParams
    answer: asyncio.Future[types.ElicitResult]


class _OpenCall:
    def __init__(self, client: Client, round: Round) -> None:
        self.round = round
        self.asked: asyncio.Queue[_Asked] = asyncio.Queue()
        self.task = asyncio.create_task(self._send(client))
        self.task.add_done_callback(lambda task: task.cancelled() or task.exception())  # Nobody may come back for it.

    async def _send(self, client: Client) -> ServerReply:
        _current.set(self)
        round = self.round
        return await client.session.call_tool(
            round.name,
            round.arguments,
            progress_callback=round.on_progress and self._report,
            input_responses=round.responses,
            request_state=round.state,
            allow_input_required=True,
        )

    async def _report(self, progress: float, total: float | None, message: str | None) -> None:
        if self.round.on_progress:
            await self.round.on_progress(progress, total, message)


_current: ContextVar[_OpenCall | None] = ContextVar("toolbind_mcp_call", default=None)


class OpenCalls:
    def __init__(self) -> None:
        self._running: list[_OpenCall] = []
        self._held: dict[str, tuple[_OpenCall, _Asked, asyncio.TimerHandle]] = {}
        self._unplaced: list[_Asked] = []

    async def send(self, client: Client, round: Round) -> ServerReply:
        call = self._released(round) if (round.state or "").startswith(_HELD) else _OpenCall(client, round)
        asking = asyncio.create_task(call.asked.get())
        self._running.append(call)
        try:
            await asyncio.wait([call.task, asking], return_when=asyncio.FIRST_COMPLETED)
            return call.task.result() if call.task.done() else self._hold(call, asking.result())
        except asyncio.CancelledError:
            call.task.cancel()
            raise
        finally:
            asking.cancel()
            if call in self._running:
                self._running.remove(call)
            self._place_questions()

    async def on_question(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        """The SDK's callback. On HTTP a question comes on its call's own stream; on stdio nothing says whose it is."""
        asked = _Asked(params, asyncio.get_running_loop().create_future())
        if call := _current.get():
            call.asked.put_nowait(asked)
        else:
            self._unplaced.append(asked)
            self._place_questions()
        return await asked.answer

    def _place_questions(self) -> None:
        """Wait until every call that still runs must be asking. One user's question never goes to another."""
        self._unplaced = [asked for asked in self._unplaced if not asked.answer.done()]
        if len(self._unplaced) < len(self._running):
            return
        is_one_user = len({call.round.conversation for call in self._running}) == 1
        while self._unplaced:
            asked = self._unplaced.pop(0)
            if is_one_user and self._running:
                self._running.pop(0).asked.put_nowait(asked)
            else:
                asked.answer.set_result(types.ElicitResult(action="cancel"))

    def _hold(self, call: _OpenCall, asked: _Asked) -> types.InputRequiredResult:
        def give_up() -> None:
            del self._held[token]
            asked.answer.cancel()
            call.task.cancel()

        token = _HELD + os.urandom(16).hex()
        self._held[token] = call, asked, asyncio.get_running_loop().call_later(HOLD_SECONDS, give_up)
        question = types.ElicitRequest(params=asked.params)
        return types.InputRequiredResult(input_requests={_KEY: question}, request_state=token)

    def _released(self, round: Round) -> _OpenCall:
        if round.state not in self._held:
            raise OutcomeUnknownError(
                "The server no longer waits for this answer, so the call did not finish. "
                "What it did before it asked may have taken effect."
            )
        call, asked, timer = self._held.pop(round.state)
        timer.cancel()
        call.round = round
        if not asked.answer.done():
            asked.answer.set_result((round.responses or {})[_KEY])
        return call
