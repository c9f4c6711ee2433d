"""What to ask of a provider, given its rules: worked out once for a set of tools and options, in any wire format."""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any

from toolbind.errors import ConfigurationError
from toolbind.events import logger
from toolbind.models.remote.providers import Provider
from toolbind.models.request import Request
from toolbind.recovery.calls import CallRefused, RawCall
from toolbind.schema.dialects import in_dialect
from toolbind.schema.mending import mended
from toolbind.schema.renaming import Renaming

_NOT_IN_BODY = ("strict", "parallel_tool_calls", "extra_body", "extra_headers", "timeout")
_NOT_IN_RESPONSES = ("stop", "seed", "frequency_penalty", "presence_penalty")


class RequestPlan:
    def __init__(self, provider: Provider, model: str, origin: str, request: Request) -> None:
        options = request.options
        self.model = model
        self.origin = origin
        self.extra_body: Mapping[str, Any] = options.get("extra_body", {})
        if _thinks(provider, {**options, **self.extra_body}):
            changes = dict(provider.while_thinking)
            changes["refused_options"] = (*provider.refused_options, *changes.get("refused_options", ()))
            provider = provider._replace(**changes)
        self.provider = provider
        self.options = _accepted(options, provider, model)
        self.instruction = ""
        """Added to the system prompt, where a forced choice is refused."""
        specs, self.tool_choice = self._choose(request.tools, request.tool_choice)
        if provider.max_tools and len(specs) > provider.max_tools:
            raise ConfigurationError(
                f"{provider.name} takes at most {provider.max_tools} tools, and {len(specs)} are bound. "
                "Offer fewer, or let a ToolIndex choose them for each question."
            )
        self.strict_tools: dict[str, dict[str, Any]] = {}
        """The original schemas of the tools that are sent in strict mode."""
        self.renamings: dict[str, Renaming] = {}
        self.media_sent: set[str] = set()
        self.tools = [self._tool(spec, options.get("strict")) for spec in specs]
        self.parallel = self._parallel(options.get("parallel_tool_calls"))
        self._fits_id = re.compile(provider.call_ids).fullmatch if provider.call_ids else None

    def call_id(self, call_id: str) -> str:
        """The id, or a lasting stand-in for one from elsewhere that this provider would refuse."""
        if self._fits_id is None or self._fits_id(call_id):
            return call_id
        return f"c{zlib.crc32(call_id.encode(errors='replace')):08x}"

    def arguments(self, call: Mapping[str, Any]) -> Any:
        """An earlier call's arguments, under the names that this provider knows."""
        renaming = self.renamings.get(call["name"])
        return renaming.to_wire(call["args"]) if renaming else call["args"]

    def restored(self, call: RawCall) -> RawCall:
        """The call as the tool's own schema has it: under the real names, and without strict mode's nulls."""
        renaming, schema = self.renamings.get(str(call.name)), self.strict_tools.get(str(call.name))
        if not (renaming or schema):
            return call
        from toolbind.recovery.loose_json import read_whole
        from toolbind.schema.strict import without_added_nulls

        is_text = isinstance(call.arguments, str)
        try:
            given = read_whole(call.arguments) if is_text else call.arguments
        except CallRefused:
            return call
        args = without_added_nulls(given, schema) if schema else given
        args = renaming.from_wire(args) if renaming else args
        if args == given:
            return call
        return call._replace(arguments=args)

    def _parallel(self, given: bool | None) -> bool | None:
        """The `parallel_tool_calls` to send, if any."""
        if not self.tools or self.provider.parallel_calls == "unknown":
            return None
        if given is None and self.provider.parallel_calls == "ask":
            return True
        return given

    def _choose(self, specs: list[dict[str, Any]], choice: str | None) -> tuple[list[dict[str, Any]], str | None]:
        """Get as near to the choice as the provider allows."""
        allowed = self.provider.tool_choices
        if choice is None or (choice if choice in ("none", "required") else "named") in allowed:
            return specs, choice
        if choice == "none":
            return [], None
        if choice != "required":
            specs = [spec for spec in specs if spec["name"] == choice]
        if "required" in allowed:
            return specs, "required"
        if len(specs) == 1 and "named" in allowed:
            return specs, specs[0]["name"]
        wanted = f"the tool {specs[0]['name']}" if len(specs) == 1 else "at least one tool"
        self.instruction = f"You must reply by calling {wanted}, not in plain text."
        return specs, None

    def _tool(self, spec: dict[str, Any], strict: bool | None) -> dict[str, Any]:
        tool = {"name": spec["name"], "description": spec.get("description", "")}
        parameters = spec["parameters"]
        if self.provider.plain_parameters and (renaming := Renaming(mended(parameters))):
            self.renamings[spec["name"]], parameters = renaming, renaming.schema
        if spec.get("strict", strict) and self.provider.strict:
            from toolbind.schema.strict import strict_schema

            if schema := strict_schema(parameters):
                self.strict_tools[spec["name"]] = parameters
                return {**tool, "parameters": schema, "strict": True}
            warn_once(f"The tool {spec['name']} is sent without strict mode, which cannot express free-form values.")
        return {**tool, "parameters": in_dialect(parameters, self.provider.schemas)}


def _thinks(provider: Provider, options: Mapping[str, Any]) -> bool:
    if isinstance(thinking := options.get("thinking"), Mapping):
        return thinking.get("type") != "disabled"
    effort = options.get("reasoning_effort") or (options.get("reasoning") or {}).get("effort")
    if provider.thinking_switch == "reasoning_effort" and effort == "none":
        return False
    if provider.thinking_switch == "enable_thinking":
        return bool(options.get("enable_thinking", provider.thinks))
    return provider.thinks


def _accepted(options: Mapping[str, Any], provider: Provider, model: str) -> dict[str, Any]:
    refused = list(provider.refused_options)
    if provider.wire == "responses":
        refused += _NOT_IN_RESPONSES
    if dropped := [name for name in options if name in refused]:
        warn_once(f"{provider.name} does not take {', '.join(dropped)} for {model}, so that is left out.")
    return {name: value for name, value in options.items() if name not in refused and name not in _NOT_IN_BODY}


@cache
def warn_once(text: str) -> None:
    logger.warning(text)
