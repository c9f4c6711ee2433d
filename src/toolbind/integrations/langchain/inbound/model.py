"""A LangChain chat model as one of toolbind's, so that its calls are repaired or refused like any other's."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from langchain_core import messages as theirs

from toolbind.errors import ConfigurationError, ModelError
from toolbind.integrations.langchain.messages import langchain_message
from toolbind.messages import AIMessage, BaseMessage
from toolbind.models.base import ChatModel
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.recovery import RawCall

_REPLAY = "langchain"
_TOOL_OPTIONS = ("strict", "parallel_tool_calls")
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "incomplete", "model_context_window_exceeded")
# These are made again from the message's text and calls, which recovery or middleware may have changed.
_REBUILT_BLOCKS = ("text", "tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call")
_REBUILT_EXTRAS = ("tool_calls", "function_call", "parsed", "reasoning_content")


class LangChainModel(ChatModel):
    portable_names = True

    def __init__(self, model: Any) -> None:
        if not hasattr(type(model), "astream"):
            raise ConfigurationError(f"A LangChain {type(model).__name__} is not a chat model.")
        inner = vars(model).get("bound", model)
        names = (vars(inner).get(key) for key in ("model_name", "model", "model_id"))
        super().__init__("langchain", next((name for name in names if isinstance(name, str)), type(inner).__name__))
        self.profile = dict(getattr(inner, "profile", None) or {})
        self.original = model

    def _read_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Only the model knows which it takes."""
        return {name: value for name, value in options.items() if value is not None}

    def _generate(self, request: Request, on_delta: OnDelta) -> Reply:
        model, messages = self._prepared(request), list(map(_for_langchain, request.messages))
        if not request.stream:
            return _reply([model.invoke(messages)])
        return _reply([_shown(chunk, on_delta) for chunk in model.stream(messages)])

    async def _agenerate(self, request: Request, on_delta: OnDelta) -> Reply:
        model, messages = self._prepared(request), list(map(_for_langchain, request.messages))
        if not request.stream:
            return _reply([await model.ainvoke(messages)])
        return _reply([_shown(chunk, on_delta) async for chunk in model.astream(messages)])

    def _prepared(self, request: Request) -> Any:
        model = self.original
        options = {name: value for name, value in request.options.items() if name not in _TOOL_OPTIONS}
        if request.tools:
            if not hasattr(model, "bind_tools"):
                raise ConfigurationError(f"A LangChain {type(model).__name__} takes no tools. Give a chat model.")
            choices = {name: request.options[name] for name in _TOOL_OPTIONS if name in request.options}
            if request.tool_choice:
                choices["tool_choice"] = "any" if request.tool_choice == "required" else request.tool_choice
            model = model.bind_tools([{"type": "function", "function": spec} for spec in request.tools], **choices)
        return model.bind(**options) if options else model


def _for_langchain(message: BaseMessage) -> Any:
    if not isinstance(message, AIMessage):
        return langchain_message(message)
    extras = dict(message.additional_kwargs)
    kept = extras.pop("replay", {}).get(_REPLAY, {})
    content: Any = message.text
    if kept.get("blocks"):
        content = [*kept["blocks"], *([{"type": "text", "text": content}] if content else [])]
    # A refused call has its result in the history, and not every integration sends `invalid_tool_calls`.
    refused = [{"name": call["name"], "args": {}, "id": call["id"]} for call in message.invalid_tool_calls]
    return theirs.AIMessage(
        content,
        tool_calls=[*message.tool_calls, *refused],
        additional_kwargs={**extras, **kept.get("extras", {})},
        response_metadata=message.response_metadata,
    )


def _shown(chunk: Any, on_delta: OnDelta) -> Any:
    if isinstance(chunk, theirs.AIMessage):
        on_delta(str(chunk.text), _reasoning(chunk))
    return chunk


def _reasoning(message: theirs.AIMessage) -> str:
    if isinstance(message.content, str):
        return str(message.additional_kwargs.get("reasoning_content") or "")
    return "".join(block.get("reasoning", "") for block in message.content_blocks if block["type"] == "reasoning")


def _reply(pieces: list[Any]) -> Reply:
    if not pieces or not isinstance(pieces[0], theirs.AIMessage):
        given = f"a {type(pieces[0]).__name__}" if pieces else "nothing"
        raise ModelError(f"The LangChain model gave {given} in place of an AIMessage. Give a chat model, not a chain.")
    message: Any = pieces[0] + pieces[1:] if len(pieces) > 1 else pieces[0]
    # A chunk's own `tool_calls` are guessed from half-written JSON, so its raw text is read.
    written = getattr(message, "tool_call_chunks", None) or [*message.tool_calls, *message.invalid_tool_calls]
    calls = [RawCall(call["name"], call["args"] or "{}", call["id"]) for call in written]
    metadata = _as_json(message.response_metadata)
    reasons = [str(metadata.get(key)).lower() for key in ("finish_reason", "stop_reason", "done_reason", "status")]
    finish_reason = "tool_calls" if calls else "stop"
    if any(reason in _CUT_OFF for reason in reasons):
        finish_reason = "length"
    elif "content_filter" in reasons:
        finish_reason = "content_filter"
    blocks = [each for each in message.content if isinstance(each, dict) and each.get("type") not in _REBUILT_BLOCKS]
    extras = {key: value for key, value in message.additional_kwargs.items() if value and key not in _REBUILT_EXTRAS}
    replay = {_REPLAY: _as_json({"blocks": blocks, "extras": extras})} if blocks or extras else None
    usage = message.usage_metadata and dict(message.usage_metadata)
    metadata["finish_reason"] = finish_reason
    return Reply(str(message.text), calls, finish_reason, usage, _reasoning(message), metadata, replay)


def _as_json(data: dict[str, Any]) -> dict[str, Any]:
    """A thread stores it."""
    return dict(json.loads(json.dumps(data, default=str)))
