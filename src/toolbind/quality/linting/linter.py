"""Running every rule."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toolbind.quality.linting.definition import LintedTool, define
from toolbind.quality.linting.descriptions import check_description
from toolbind.quality.linting.examples import check_examples
from toolbind.quality.linting.parameters import check_parameters
from toolbind.quality.linting.providers import check_portability
from toolbind.quality.linting.silencing import Silencer
from toolbind.quality.linting.toolset import check_toolset
from toolbind.quality.linting.values import check_values

_CHECKS = (check_description, check_parameters, check_values, check_examples, check_portability)


@dataclass(frozen=True)
class Finding:
    """Something in a tool's definition that makes a model miss or misuse it. A bare schema has no file or line."""

    tool: str
    rule: str
    file: str | None
    line: int | None
    message: str
    fix: str


def lint(tools: Iterable[Any], *, ignore: Iterable[str] = ()) -> list[Finding]:
    """Check tools, functions or schemas, without a model. The findings come in the order of the tools.

    `ignore` lists rules, or `tool:rule` pairs, to silence beside those in `[tool.toolbind.lint]` of pyproject.toml.
    """
    single = isinstance(tools, Mapping | str) or callable(tools)
    return findings_of([define(tool) for tool in ([tools] if single else tools)], ignore)


def findings_of(definitions: Sequence[LintedTool], ignore: Iterable[str] = ()) -> list[Finding]:
    silencer = Silencer(ignore)
    problems = {id(tool): [problem for check in _CHECKS for problem in check(tool)] for tool in definitions}
    for tool, problem in check_toolset(definitions):
        problems[id(tool)].append(problem)
    findings = []
    for tool in definitions:
        file, line = tool.source or (None, None)
        findings += [
            Finding(tool.name, rule, file, line, message, fix)
            for rule, message, fix in problems[id(tool)]
            if not silencer.silences(tool.name, rule, file)
        ]
    return findings
