"""/api/threads: saved conversations, their turns and their approvals."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from toolbind._internal.media import media_in
from toolbind.agent.core.state import Pause, State
from toolbind.messages import HumanMessage
from toolbind.tools.command import Command
from toolbind.web.bodies import json_response, read_object
from toolbind.web.callers import Caller
from toolbind.web.chat.conversations import Conversations, Stored
from toolbind.web.chat.pauses import check_decision, find_pause, noted_command
from toolbind.web.failures import RequestError, not_found
from toolbind.web.routes.thread_views import approval_view, message_view, thread_view
from toolbind.web.running import EventStreamResponse
from toolbind.web.service import Service

MAX_LISTED = 200
_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


async def list_threads(service: Service, caller: Caller, request: Request) -> Response:
    prefix, conversations = caller.chat_prefix, service.conversations
    threads = [
        {
            "id": thread_id.removeprefix(prefix),
            "title": await conversations.title(thread_id, updated),
            "updated": updated,
        }
        for thread_id, updated in (await conversations.listed(prefix))[:MAX_LISTED]
    ]
    return json_response({"threads": threads})


async def get_thread(service: Service, caller: Caller, request: Request) -> Response:
    thread_id = thread_of(caller, request)
    is_running = thread_id in service.conversations.turns
    return json_response(thread_view(_existing(await service.conversations.state(thread_id)), is_running=is_running))


async def delete_thread(service: Service, caller: Caller, request: Request) -> Response:
    await service.conversations.delete(thread_of(caller, request))
    return Response(status_code=204)


async def take_turn(service: Service, caller: Caller, request: Request) -> Response:
    thread_id, conversations = thread_of(caller, request), service.conversations
    body = await read_object(request)
    async with conversations.lock(thread_id):
        stored = await conversations.read(thread_id)
        input = _input(body, stored)
        is_repeated = isinstance(input, dict) and input["messages"][0].id in stored.state.used_ids
        if body.get("stream") is False:
            if not is_repeated:
                await conversations.start(thread_id, input, caller.context).begun()
            return Response(status_code=202)
    if is_repeated:
        raise RequestError("The thread already has a message with this 'id'.", status=409, code="repeated", param="id")
    return EventStreamResponse(_events(conversations, thread_id, input, caller.context), service.running)


async def stop_turn(service: Service, caller: Caller, request: Request) -> Response:
    if turn := service.conversations.turns.get(thread_of(caller, request)):
        await turn.stop()
    return Response(status_code=204)


def thread_of(caller: Caller, request: Request) -> str:
    name: str = request.path_params["name"]
    if not _ID.fullmatch(name):
        raise RequestError("A thread's id is 1 to 40 ASCII letters, digits, '_' or '-'.")
    return caller.chat_prefix + name


def _input(body: dict[str, Any], stored: Stored) -> dict[str, list[HumanMessage]] | Command | None:
    approval = body.get("approval")
    if ("decisions" in body or "answer" in body) and not (isinstance(approval, str) and approval):
        raise RequestError("Decisions need the 'approval' id of the pause that they answer.", param="approval")
    match body:
        case {"message": str(text)} if text.strip() or body.get("images"):
            return {"messages": [_question(text, body.get("images", []), body.get("id"))]}
        case {"approval": str(key), "decisions": list(decisions)}:
            _check_decisions(find_pause(stored.state, key), decisions)
            return Command(resume={key: {"decisions": decisions}})
        case {"approval": str(key), "answer": answer}:
            if "requests" in find_pause(stored.state, key):
                raise RequestError("This pause waits for 'decisions' on its calls.", param="answer")
            return Command(resume={key: answer})
        case {"resume": True}:
            return noted_command(_existing(stored.state), stored.notes)
    raise RequestError('Send {"message": TEXT}, {"approval": ID, "decisions": [...]} or {"resume": true}.')


def _question(text: str, images: Any, message_id: Any) -> HumanMessage:
    if message_id is not None and not (isinstance(message_id, str) and _ID.fullmatch(message_id)):
        raise RequestError("A message's id is 1 to 40 ASCII letters, digits, '_' or '-'.", param="id")
    if not isinstance(images, list):
        raise RequestError("'images' is a list of data: URLs.", param="images")
    if not images:
        return HumanMessage(text, id=message_id)
    blocks = [{"type": "text", "text": text}] if text.strip() else []
    return HumanMessage([*blocks, *map(_image, images)], id=message_id)


def _image(address: Any) -> dict[str, str]:
    media = media_in({"type": "image", "url": address})
    try:
        if media and media.mime_type in _IMAGE_TYPES and media.data():
            return media.block()
    except ValueError:
        pass
    raise RequestError("An image is a data: URL of a PNG, JPEG, GIF or WebP file.", code="bad_image", param="images")


def _check_decisions(pause: Pause, decisions: list[Any]) -> None:
    if "requests" not in pause:
        raise RequestError("This pause is a question: send its 'answer'.", param="decisions")
    requests = pause["requests"]
    if len(decisions) != len(requests):
        raise RequestError(f"Give one decision for each of the {len(requests)} pending call(s).", param="decisions")
    for request, decision in zip(requests, decisions, strict=True):
        check_decision(request, decision)


async def _events(conversations: Conversations, thread_id: str, input: Any, context: Any) -> AsyncGenerator[Any]:
    turn, is_paused = conversations.start(thread_id, input, context), False
    with turn.listening() as steps:
        while step := await steps.get():
            kind, value = step
            if kind == "message":
                yield {"type": "message", "message": message_view(value)}
            elif kind in ("text", "reasoning"):
                yield {"type": kind, "text": value}
            is_paused = is_paused or kind == "pause"
    if turn.error:
        raise turn.error
    if is_paused and (approval := approval_view(await conversations.state(thread_id))):
        yield {"type": "approval", "approval": approval}


def _existing(state: State) -> State:
    if not state.messages:
        raise not_found("such thread")
    return state
