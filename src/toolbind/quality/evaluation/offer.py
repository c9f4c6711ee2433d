"""The tools that the model is offered for a case."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from toolbind.errors import ConfigurationError, ToolArgumentError, ToolDefinitionError
from toolbind.quality.cases.case import Case, ExpectedCall, as_json, is_pattern
from toolbind.quality.evaluation.journal import fingerprint
from toolbind.quality.evaluation.scoring import MadeCall
from toolbind.quality.linting.definition import define
from toolbind.quality.linting.linter import Finding, findings_of
from toolbind.tools import Tool, as_tool, tool_spec


class Offer:
    """`descriptions` stand in for those of the named tools, which stay as they are."""

    def __init__(self, tools: Iterable[Any], descriptions: Mapping[str, str] | None = None) -> None:
        if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
            raise ConfigurationError(f"tools is a list of tools, functions or schemas, not {tools!r:.80}.")
        self.given = [tool if isinstance(tool, Mapping | type) else as_tool(tool) for tool in tools]
        self.specs: dict[str, dict[str, Any]] = {}
        for spec in map(tool_spec, self.given):
            if spec["name"] in self.specs:
                raise ConfigurationError(f"Two tools are named {spec['name']!r}. Rename one of them.")
            description = (descriptions or {}).get(spec["name"], spec.get("description", ""))
            self.specs[spec["name"]] = {**spec, "description": description}
        self.runnable = {tool.name: tool for tool in self.given if isinstance(tool, Tool)}
        self._stand_ins: dict[str, Tool | None] = {}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.specs)

    @cached_property
    def findings(self) -> list[Finding]:
        definitions = map(define, self.given)
        return findings_of([replace(tool, description=self.specs[tool.name]["description"]) for tool in definitions])

    def refusal(self, call: MadeCall) -> str | None:
        """Why the tool would not accept these arguments."""
        try:
            if tool := self.runnable.get(call["name"]) or self._stand_in(call["name"]):
                tool.checked_kwargs(call["args"])
        except ToolArgumentError as error:
            return " ".join(str(error).split())
        return None

    def _stand_in(self, name: str) -> Tool | None:
        """A tool that holds calls to a bare schema. None for an invalid schema, which is lint's to report."""
        if name not in self._stand_ins:
            try:
                tool = Tool(name, lambda **args: None, "Never runs.", args_schema=self.specs[name]["parameters"])
            except ToolDefinitionError:
                tool = None
            self._stand_ins[name] = tool
        return self._stand_ins[name]

    def check(self, case: Case, *, execute: bool) -> None:
        """Refuse a case that no reply could pass, before it costs a request."""
        for call in case.calls:
            self.check_call(call, f"Case {case.id}", any_arguments=case.bfcl_rules)
            is_read = case.answer is not None or any(later.step > call.step for later in case.calls)
            if is_read and call.result is None and not (execute and call.name in self.runnable):
                raise ConfigurationError(
                    f'Case {case.id} goes on after {call.name}, so that call needs a "result". '
                    "Give it one, or let the real tool run with --execute."
                )

    def check_call(self, call: ExpectedCall, owner: str, *, any_arguments: bool = False) -> None:
        if call.name not in self.specs:
            raise unknown_name(f"{owner} expects the tool {call.name!r}", call.name, self.specs)
        schema = self.specs[call.name]["parameters"]
        known = schema.get("properties", {})
        if not isinstance(known, Mapping) or not isinstance(schema.get("required", []), list | tuple):
            raise ConfigurationError(f'In {call.name}, "properties" must be an object, and "required" a list.')
        for name, value in call.args.items():
            if name not in known and not schema.get("additionalProperties") and not any_arguments:
                raise unknown_name(f"{owner} expects the argument {name!r} of {call.name}", name, known)
            if isinstance(value, Mapping) and not is_pattern(value) and _is_scalar(known.get(name)):
                raise ConfigurationError(
                    f"{owner} expects {as_json(value):.80} for {name} of {call.name}, which is no object. "
                    "A pattern has one of the keys one_of, contains and any."
                )


def _is_scalar(parameter: Any) -> bool:
    return isinstance(parameter, Mapping) and parameter.get("type") in ("string", "integer", "number", "boolean")


def unknown_name(subject: str, name: str, known: Iterable[str]) -> ConfigurationError:
    names = list(known)
    near = difflib.get_close_matches(name.casefold(), names, n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"There are: {', '.join(names) or 'none':.300}."
    return ConfigurationError(f"{subject}, which does not exist. {hint}")
