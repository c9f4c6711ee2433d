"""/api/page/threads: what only the page asks of a thread. These routes are not public, and change with the page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from toolbind._internal.threads import in_thread
from toolbind.agent.core.state import Pause
from toolbind.errors import ToolArgumentError
from toolbind.web.bodies import read_object
from toolbind.web.callers import Caller
from toolbind.web.chat.content import content_of
from toolbind.web.chat.pauses import check_decision, find_pause, noted_command, stale
from toolbind.web.chat.watching import watch
from toolbind.web.failures import RequestError, not_found
from toolbind.web.routes.threads import thread_of
from toolbind.web.running import EventStreamResponse
from toolbind.web.service import Service


async def watch_transcript(service: Service, caller: Caller, request: Request) -> Response:
    query = request.query_params
    updates = watch(service.conversations, thread_of(caller, request), query.get("seen"), query.get("settled", ""))
    return EventStreamResponse(updates, service.running)


async def get_media(service: Service, caller: Caller, request: Request) -> Response:
    """Sent as bytes of no type: the page decides what is safe to show."""
    state = await service.conversations.state(thread_of(caller, request))
    for message in (*state.messages, *(result for result, _ in state.results.values())):
        if message.id == request.query_params.get("message"):
            for index, media in enumerate(content_of(message)[1]):
                if str(index) == request.query_params.get("index"):
                    return Response(media.data(), media_type="application/octet-stream")
    raise not_found("such file")


async def give_answer(service: Service, caller: Caller, request: Request) -> Response:
    """Store one decision or answer. The last one that the thread waits for starts its next turn."""
    thread_id, conversations = thread_of(caller, request), service.conversations
    match await read_object(request):
        case {"pause": str(key), "index": int(index), "answer": answer}:
            pass
        case _:
            raise RequestError('Send {"pause": ID, "index": NUMBER, "answer": VALUE}.')
    async with conversations.lock(thread_id):
        state, notes = await conversations.read(thread_id)
        pause = find_pause(state, key)
        if (key, index) in notes.answers or thread_id in conversations.turns:
            raise stale()
        await _check(service, pause, index, answer)
        await conversations.note_answer(thread_id, {"pause": key, "index": index, "answer": answer})
        notes.answers[key, index] = answer
        if command := noted_command(state, notes):
            await conversations.start(thread_id, command, caller.context).begun()
    return Response(status_code=202)


async def _check(service: Service, pause: Pause, index: int, answer: Any) -> None:
    requests = pause.get("requests", ())
    if not 0 <= index < (len(requests) or 1):
        raise RequestError("The pause has no call at this 'index'.", param="index")
    if requests:
        check_decision(requests[index], answer)
        if answer["type"] == "edit" and "key" not in pause:
            await _check_arguments(service, requests[index]["name"], answer["edited_action"]["args"])


async def _check_arguments(service: Service, name: str, args: Mapping[str, Any]) -> None:
    """A slip in an edit goes back to the person, who can mend it, and does not use up their decision."""
    if tool := service.tools.get(name):
        try:
            await in_thread(lambda: tool.checked_kwargs(args))
        except ToolArgumentError as error:
            raise RequestError(str(error), code="invalid_arguments", param="answer") from None
