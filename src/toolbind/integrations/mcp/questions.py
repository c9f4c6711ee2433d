"""A server's questions (elicitation) as a pause of the run, in the shapes that LangChain gives them."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from typing import Any

from mcp import types

from toolbind.agent.core.stored_context import dump_value, load_value
from toolbind.agent.handle import current_step
from toolbind.errors import ToolException
from toolbind.events import logger
from toolbind.integrations.mcp.calls import Round
from toolbind.schema.mending import mended
from toolbind.tools.define.arguments import SchemaArguments

PAUSE_TYPE = "mcp_elicitation"


class Questions:
    """What was asked is kept with the pause, so that the resumed call sends the answers and does not start anew."""

    def __init__(self, tool_name: str, first: Round) -> None:
        step = current_step.get()
        self._suspension = step.suspension if step and step.run.plan.can_pause and step.suspension.is_open else None
        self._tool_name = tool_name
        self._first = first
        self._key = f"mcp-{zlib.crc32(json.dumps([tool_name, first.arguments], default=str).encode())}"
        self._waiting: dict[str, Any] | None = None
        if self._suspension:
            self._waiting = self._suspension.memo.get(self._key)
            self._suspension.keepers[self._key] = lambda: self._waiting

    def opening(self) -> Round:
        return self._answered(self._waiting) if self._waiting else self._first

    def following(self, asked: types.InputRequiredResult) -> Round:
        """Pauses the run, unless there is nothing or nobody to ask."""
        requests = [_shown(key, request) for key, request in (asked.input_requests or {}).items()]
        if requests and self._suspension:
            self._ask({"state": asked.request_state, "requests": requests})
        if requests:
            logger.warning("%s asked a question. Only an agent with a checkpointer can pause for it.", self._tool_name)
        refusals = {request["key"]: types.ElicitResult(action="cancel") for request in requests}
        return self._first._replace(state=asked.request_state, responses=refusals or None)

    def _ask(self, waiting: dict[str, Any], **more: str) -> None:
        assert self._suspension
        key = f"{self._key}-{len(self._suspension.answers)}"
        self._waiting = {**waiting, "key": key}
        value = {"type": PAUSE_TYPE, "tool_name": self._tool_name, "requests": waiting["requests"], **more}
        self._suspension.suspend({key: {"value": dump_value(value)}})

    def _answered(self, waiting: dict[str, Any]) -> Round:
        assert self._suspension
        if waiting["key"] not in self._suspension.answers:
            self._ask(waiting)
        try:
            responses = _responses(waiting["requests"], load_value(self._suspension.answers[waiting["key"]]))
        except ValueError as error:
            self._ask(waiting, error=str(error))
        self._waiting = None
        return self._first._replace(state=waiting["state"], responses=responses)


def _shown(key: str, request: types.InputRequest) -> dict[str, Any]:
    if not isinstance(request, types.ElicitRequest):
        raise ToolException(f"The tool's server asks for {request.method}, which toolbind does not offer.")
    params = request.params
    if isinstance(params, types.ElicitRequestURLParams):
        return {"key": key, "message": params.message, "mode": "url", "url": params.url}
    return {"key": key, "message": params.message, "mode": "form", "requested_schema": params.requested_schema}


def _responses(requests: list[dict[str, Any]], answer: Any) -> dict[str, types.ElicitResult]:
    """Raises ValueError. A single question may be answered without the wrapping."""
    given = answer.get("responses") if isinstance(answer, Mapping) else None
    if given is None and len(requests) == 1:
        given = {requests[0]["key"]: answer}
    keys = [request["key"] for request in requests]
    if not isinstance(given, Mapping) or any(key not in given for key in keys):
        raise ValueError(f'Answer with {{"responses": {{key: answer}}}}, for each of: {", ".join(keys)}.')
    return {request["key"]: _response(request, given[request["key"]]) for request in requests}


def _response(request: dict[str, Any], answer: Any) -> types.ElicitResult:
    schema = mended(request.get("requested_schema"))
    fields = schema["properties"]
    if isinstance(answer, Mapping) and answer.get("action") in ("accept", "decline", "cancel"):
        if answer["action"] != "accept" or request["mode"] == "url":
            return types.ElicitResult(action=answer["action"])
        answer = answer.get("content") or {}
    elif not fields:  # Accepting is all that it asks for, so nothing vague may count.
        if not isinstance(answer, bool):
            raise ValueError('Answer with true, false, or {"action": "accept"}.')
        return types.ElicitResult(action="accept", content={}) if answer else types.ElicitResult(action="decline")
    if not isinstance(answer, Mapping):
        if len(fields) != 1:
            raise ValueError(f"Answer with an object of the fields: {', '.join(fields)}.")
        answer = dict.fromkeys(fields, answer)
    defaults = {name: field["default"] for name, field in fields.items() if field and field.get("default") is not None}
    content = SchemaArguments(schema).validate({**defaults, **answer}, "this question")
    return types.ElicitResult(action="accept", content=content)
