"""/v1: the agent as an OpenAI-compatible model. The client keeps the history, so nothing is stored but the trace."""

from __future__ import annotations

import os
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from toolbind.messages import AIMessage, BaseMessage, HumanMessage
from toolbind.web.bodies import json_response, json_text, read_object
from toolbind.web.callers import Caller
from toolbind.web.failures import RequestError
from toolbind.web.routes.openai_requests import ChatRequest, read_chat_request
from toolbind.web.running import EventStreamResponse
from toolbind.web.service import Service
from toolbind.web.turn_parts import TurnPart, follow

_STARTED = int(time.time())


async def list_models(service: Service, caller: Caller, request: Request) -> Response:
    return json_response({"object": "list", "data": [_model(service.name)]})


async def get_model(service: Service, caller: Caller, request: Request) -> Response:
    return json_response(_model(request.path_params["name"]))


async def chat_completions(service: Service, caller: Caller, request: Request) -> Response:
    chat = read_chat_request(await read_object(request))
    head = {"id": f"chatcmpl-{os.urandom(12).hex()}", "created": int(time.time()), "model": chat.model or service.name}
    if chat.stream:
        steps = follow(service.stateless, {"messages": chat.messages}, caller.one_off_config(), caller.context)
        return EventStreamResponse(_chunks(steps, head, chat), service.running)
    return json_response({**head, **await _completion(service, caller, chat)})


async def _completion(service: Service, caller: Caller, chat: ChatRequest) -> dict[str, Any]:
    config = caller.one_off_config()
    result = await service.stateless.ainvoke({"messages": chat.messages}, config, context=caller.context)
    last = result["messages"][-1]
    if "__interrupt__" in result or getattr(last, "tool_calls", None):
        raise _paused()
    message = {"role": "assistant", "content": "" if isinstance(last, HumanMessage) else last.text}
    if "structured_response" in result:
        message["content"] = json_text(result["structured_response"])
    if reasoning := last.additional_kwargs.get("reasoning_content"):
        message["reasoning_content"] = reasoning
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(last)}
    return {"object": "chat.completion", "choices": [choice], "usage": _usage(result["messages"])}


async def _chunks(steps: AsyncGenerator[TurnPart], head: dict[str, Any], chat: ChatRequest) -> AsyncGenerator[Any]:
    head = {**head, "object": "chat.completion.chunk", **({"usage": None} if chat.include_usage else {})}

    def chunk(finish_reason: str | None = None, **delta: str) -> dict[str, Any]:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant", content="")
    answer = _Answer(chat.messages)
    async with aclosing(steps):
        async for kind, value in steps:
            if kind == "pause":
                raise _paused()
            if kind == "reasoning":
                yield chunk(reasoning_content=value)
            elif text := answer.take(kind, value):
                yield chunk(content=text)
    if text := answer.ending():
        yield chunk(content=text)
    yield chunk(_finish_reason(answer.last))
    if chat.include_usage:
        yield {**head, "choices": [], "usage": _usage(answer.messages.values())}


class _Answer:
    """The replies of a run, joined as paragraphs into the one text that a client expects."""

    def __init__(self, history: list[BaseMessage]) -> None:
        self.messages = {message.id: message for message in history}
        self.last: BaseMessage = AIMessage()
        self._structured = ""
        self._gap = ""
        self._in_reply = False

    def take(self, kind: str, value: Any) -> str:
        """The text to send for this step."""
        text = ""
        if kind == "text":
            text = self._write(value)
        elif kind == "structured":
            self._structured = json_text(value)
        elif value.id not in self.messages:  # Else a hook repeats or changes what the client has already.
            self.messages[value.id] = self.last = value
            if isinstance(value, AIMessage) and value.text and not self._in_reply:
                text = self._write(value.text)
            if self._in_reply:
                self._in_reply, self._gap = False, "\n\n"
        return text

    def ending(self) -> str:
        """An answer that is no reply's text: a structured response, or the result of a `return_direct` tool."""
        if isinstance(self.last, AIMessage) and self.last.text:
            return ""
        text = self._structured or self.last.text
        return text and self._write(text)

    def _write(self, text: str) -> str:
        text, self._gap, self._in_reply = self._gap + text, "", True
        return text


def _paused() -> RequestError:
    message = "The run stopped to wait for a person, and this route cannot ask one. Use the page, or /api/threads."
    return RequestError(message, status=422, code="run_paused")


def _model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": _STARTED, "owned_by": "toolbind"}


def _finish_reason(last: BaseMessage) -> str:
    return "length" if last.response_metadata.get("finish_reason") == "length" else "stop"


def _usage(messages: Iterable[BaseMessage]) -> dict[str, int]:
    usages = [message.usage_metadata or {} for message in messages if isinstance(message, AIMessage)]
    read, written = (sum(usage.get(key) or 0 for usage in usages) for key in ("input_tokens", "output_tokens"))
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
