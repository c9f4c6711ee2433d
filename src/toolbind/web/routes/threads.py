"""/api/threads: the page's saved conversations and their approvals."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from toolbind._internal.threads import in_thread
from toolbind.agent.core.pauses import Interrupt, read_verdict
from toolbind.errors import ConfigurationError
from toolbind.messages import HumanMessage
from toolbind.tools.command import Command
from toolbind.web.bodies import json_response, read_object
from toolbind.web.callers import Caller, thread_config
from toolbind.web.failures import RequestError, not_found
from toolbind.web.routes.thread_views import approval_view, message_view, thread_view, title_of
from toolbind.web.running import EventStreamResponse
from toolbind.web.service import Service
from toolbind.web.turns import TurnPart, follow

MAX_LISTED = 200
_MAX_CACHED_TITLES = 5_000


async def list_threads(service: Service, caller: Caller, request: Request) -> Response:
    prefix = caller.chat_prefix
    stored = await in_thread(service.checkpointer.list_threads)
    own = [(updated, thread_id) for thread_id, updated in stored if thread_id.startswith(prefix)]
    threads = [
        {
            "id": thread_id.removeprefix(prefix),
            "title": await _title(service, thread_id),
            "updated": updated,
        }
        for updated, thread_id in sorted(own, reverse=True)[:MAX_LISTED]
    ]
    return json_response({"threads": threads})


async def get_thread(service: Service, caller: Caller, request: Request) -> Response:
    return json_response(thread_view(await _saved_state(service, _thread_id(caller, request))))


async def delete_thread(service: Service, caller: Caller, request: Request) -> Response:
    thread_id = _thread_id(caller, request)
    await in_thread(lambda: service.delete_thread(thread_id))
    service.titles.pop(thread_id, None)
    return Response(status_code=204)


async def take_turn(service: Service, caller: Caller, request: Request) -> Response:
    thread_id = _thread_id(caller, request)
    config = thread_config(thread_id)
    input: Any
    match await read_object(request):
        case {"decisions": _} as body if not (isinstance(body.get("approval"), str) and body["approval"]):
            raise RequestError("Decisions need the 'approval' id of the pause that they answer.", param="approval")
        case {"message": str(message)} if message.strip():
            input = {"messages": [HumanMessage(message)]}
        case {"approval": str(approval), "decisions": list(decisions)}:
            input = _answer((await service.stateful.aget_state(config)).interrupts, approval, decisions)
        case {"resume": True}:
            await _saved_state(service, thread_id)
            input = None
        case _:
            raise RequestError('Send {"message": TEXT}, {"approval": ID, "decisions": [...]} or {"resume": true}.')
    if not service.local and isinstance(input, dict):
        await in_thread(lambda: service.checkpointer.append(thread_id, '{"v":1}'))
    return EventStreamResponse(_events(follow(service.stateful, input, config, caller.context)), service.running)


def _answer(pauses: Sequence[Interrupt], approval: str, decisions: list[Any]) -> Command:
    """The id keeps a click in a stale tab from approving a later call, which its user has not seen."""
    pause = next((pause for pause in pauses if pause.id == approval), None)
    if pause is None:
        raise RequestError("That approval is no longer pending.", status=409, code="stale_approval")
    requests = pause.value["action_requests"]
    if len(decisions) != len(requests):
        raise RequestError(f"Give one decision for each of the {len(requests)} pending call(s).", param="decisions")
    for request, review, decision in zip(requests, pause.value["review_configs"], decisions, strict=True):
        try:  # The run checks it too, but only once the stream has begun and its status is sent.
            read_verdict(request | review, decision)
        except ConfigurationError as error:
            raise RequestError(str(error), param="decisions") from None
        match decision:  # Else any approval would let a user run any tool, even one that middleware withholds.
            case {"edited_action": {"name": name}} if name != request["name"]:
                raise RequestError("An edit may change a call's arguments, but not its tool.", param="decisions")
    return Command(resume={approval: {"decisions": decisions}})


async def _events(steps: AsyncGenerator[TurnPart]) -> AsyncGenerator[Any]:
    async with aclosing(steps):
        async for kind, value in steps:
            if kind == "message":
                yield {"type": "message", "message": message_view(value)}
            elif kind == "pause":
                yield {"type": "approval", "approval": approval_view(value)}
            elif kind != "structured":  # The page shows that as the call that carried it.
                yield {"type": kind, "text": value}


def _thread_id(caller: Caller, request: Request) -> str:
    name: str = request.path_params["name"]
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
        raise RequestError("A thread's id is 1 to 40 ASCII letters, digits, '_' or '-'.")
    return caller.chat_prefix + name


async def _saved_state(service: Service, thread_id: str) -> Any:
    state = await service.stateful.aget_state(thread_config(thread_id))
    if not state.values.get("messages"):
        raise not_found("such thread")
    return state


async def _title(service: Service, thread_id: str) -> str:
    """Cached, since finding it reads the whole thread."""
    titles = service.titles
    if not titles.get(thread_id):
        title = title_of(await service.stateful.aget_state(thread_config(thread_id)))
        if len(titles) >= _MAX_CACHED_TITLES:
            del titles[next(iter(titles))]
        titles[thread_id] = title
    return titles[thread_id]
