"""Rules about a tool's parameters."""

import difflib
import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any

from toolbind.quality.linting.definition import Flaw, LintedTool
from toolbind.quality.linting.examples import is_id
from toolbind.quality.linting.reading import before_result, ideas, is_chinese, topics, unknown_chinese
from toolbind.tools.search.words import chinese_for, meanings, stem, tokens, words

MAX_PARAMETERS = 8

_TYPE_KEYWORDS = frozenset({"type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref", "properties"})
_MEANINGLESS = """arg args param params kwargs opt opts option options flag flags val var tmp obj extra misc cfg config
mode type kind data info value input foo bar"""
_MEANINGLESS_WORDS = frozenset(_MEANINGLESS.split())
_ANY_INPUT = frozenset({"s", "q", "x", "n", "input", "value"})
_ARTICLE = re.compile(r"\ba (?!(and|by|to|from|with|is|plus|minus|times)\b)(?=[a-z]{2})", re.IGNORECASE)
_RESULT_ARTICLE = re.compile(r"\b(returns?|gives?|outputs?) an?\b|返回一[个段]", re.IGNORECASE)
_TWO = re.compile(r"\b(two|both|pair)\b|两", re.IGNORECASE)
_CONDITION = re.compile("是否|如果|若|可选|可以|也可|时")
_CHINESE_INPUTS = re.compile("(?:根据|按照?|给定|输入|传入|需要)([^，。]*)")
_OPERANDS = re.compile(
    r"\b(numbers?|integers?|values|operands|two|both|three|coefficients|coordinates?|point)\b|[两二三]|整数|个数|数字|数值|坐标",
    re.IGNORECASE,
)
_TAKES_SOMETHING = re.compile(
    r"\b(an?|given|specified|provided|by)\b|根据|指定|给定|某|输入|传入|一[个段]", re.IGNORECASE
)
# What a parameter is called, and what a description calls the same thing.
_ALSO_MEANT_BY = {
    "get": {"keyword", "question", "database"},
    "q": {"keyword", "question"},
    "keyword": {"get"},
    "question": {"get"},
    "text": {"message", "note", "document"},
    "message": {"text"},
    "expression": {"calculate", "math"},
    "id": {"stock", "number", "python"},
    "stock": {"id"},
    "file": {"directory"},
    "number": {"quantity"},
    "limit": {"quantity", "number"},
    "date": {"time", "天"},
    "location": {"address"},
    "language": {"translate"},
}
_DIRECTIONS = {
    "origin": re.compile(r"\b(from|between)\b|从|之间|两地"),
    "destination": re.compile(r"\b(to|into|between)\b|到|至|之间|两地"),
    "recipient": re.compile(r"\bto\b|给|向"),
}
_DIRECTIONS |= {"start": _DIRECTIONS["origin"], "end": _DIRECTIONS["destination"]}


def check_parameters(tool: LintedTool) -> Iterator[Flaw]:
    for name, schema in tool.parameters.items():
        if _is_untyped(tool, name, schema):
            fix = f"Annotate it, as in `{name}: str`." if tool.signature else f'Give {name} a "type".'
            yield Flaw("untyped-parameter", f"{name} has no type, so any value gets through.", fix)
        if not is_explained(tool, name):
            place = f'Add "{name}: ..." under "Args:" in the docstring' if tool.signature else 'Give it a "description"'
            content = "saying where the value comes from" if is_id(tool, name) else "with an example value"
            yield Flaw("unexplained-parameter", f"{name} is explained nowhere.", f"{place}, {content}.")
    known = {*tool.parameters, *(tool.signature.parameters if tool.signature else ())}
    for name in tool.documented:
        if name.lstrip("*") not in known:
            near = difflib.get_close_matches(name, tool.parameters, n=1, cutoff=0.5)
            fix = f"Rename it to {near[0]} in the docstring." if near else "Remove it from the docstring."
            yield Flaw("unknown-parameter", f"The docstring explains {name}, which is not a parameter.", fix)
    if len(tool.parameters) > MAX_PARAMETERS:
        yield Flaw(
            "too-many-parameters",
            f"It has {len(tool.parameters)} parameters; the limit is {MAX_PARAMETERS}.",
            "Split the tool, or set in code the parameters that a user never asks about.",
        )


def _is_untyped(tool: LintedTool, name: str, schema: Mapping[str, Any]) -> bool:
    if not _TYPE_KEYWORDS.isdisjoint(schema):
        return False
    declared = tool.signature.parameters.get(name) if tool.signature else None
    return declared is None or declared.annotation is inspect.Parameter.empty  # `Any` is a choice.


def is_explained(tool: LintedTool, name: str) -> bool:
    if tool.declares(name, "description", "enum", "const", "examples", "properties"):
        return True
    if is_mentioned(name, tool.description):
        return True
    if _is_cryptic(name):
        if re.fullmatch(r"([a-dmnx-z]|num|n|val|value)_?\d?", name) and _OPERANDS.search(tool.description):
            return True
        if name.lower() not in _ANY_INPUT:
            return False
    if len(set(topics(tool.description))) < 2:
        return False
    if tool.declares(name, "type") == "boolean":
        return is_chinese(tool.description) and _CONDITION.search(tool.description) is not None
    if len(tool.parameters) == 1 and _TAKES_SOMETHING.search(_RESULT_ARTICLE.sub("", tool.description)):
        return True  # Whatever "a ..." or "the given ..." is, it can only be this parameter.
    if (
        _TWO.search(tool.description)
        and sum(not is_mentioned(other, tool.description) for other in tool.parameters) == 2
    ):
        return True
    if (given := _CHINESE_INPUTS.search(tool.description)) and not _is_cryptic(name):
        listed = len(re.split("[和与及、]", given[1]))
        if listed > 1 and listed >= len(tool.parameters):
            return True  # 根据学号和科目: one word for each parameter.
    return is_chinese(tool.description) and not _is_cryptic(name) and _may_be_translated(name, tool.description)


def _may_be_translated(name: str, description: str) -> bool:
    """Chinese that the thesaurus lacks may well explain an English name. For one that it has, a character must fit."""
    unknown = unknown_chinese(before_result(description))
    if all(map(meanings, words(name))):
        return any(character in chinese_for(word) for word in words(name) for character in unknown)
    return bool(unknown)


def is_mentioned(name: str, description: str) -> bool:
    if re.search(rf"(?<![A-Za-z_']){re.escape(name)}(?![A-Za-z_])", _ARTICLE.sub("", description), re.IGNORECASE):
        return True
    said, meant = set(ideas(description)), set(ideas(name))
    if name.lower() in ("to", "from", "from_"):
        meant |= {"recipient", "destination"} if name.lower() == "to" else {"origin"}
    if any(idea in said or not said.isdisjoint(_ALSO_MEANT_BY.get(idea, ())) for idea in meant):
        return True
    if any(_DIRECTIONS[idea].search(description) for idea in meant & _DIRECTIONS.keys()):
        return True
    written = [stem(token) for token in tokens(description) if len(token) > 2]
    return any(word.startswith(part) or part.startswith(word) for part in words(name) if part[2:] for word in written)


def _is_cryptic(name: str) -> bool:
    parts = [part for part in tokens(name) if not part.isdigit()]
    return all(part in _MEANINGLESS_WORDS or (len(part) < 3 and not meanings(part)) for part in parts)
