"""The calls that a step still lacks. A small model reads a request of several parts, and then calls for the first."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from toolbind.models.guided.evidence import Evidence, plain, stands_in
from toolbind.models.guided.reading.kinds import is_free_text, parameter_of, takes_an_identifier
from toolbind.models.guided.reading.plan import Part, left_after
from toolbind.models.guided.writer import Spec
from toolbind.models.transcript import Call
from toolbind.schema.nodes import choices_of
from toolbind.tools.search.words import words

_NUMBER = re.compile(r"(?<![\w.:/-])\d[\d,]*(?:\.\d+)?(?![\d:/-])", re.ASCII)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|(?<=[ (]['\"])[^'\"]{2,40}(?=['\"])")
_LISTED = r"(?:['\"]?,? (?:and|or|as well as) |['\"]?, |[、和与跟及])"
_ANOTHER_PART = re.compile(r"\b(?:and|also|then|additionally)\b|[?？].*[?？]|[和并再还另]", re.IGNORECASE)
_ANY_TOOLS_WORDS = frozenset(words("get calculate calc compute find search fetch retrieve info details data"))


def planned(evidence: Evidence, tools: Mapping[str, Spec], plan: Sequence[Part], named: Sequence[str]) -> list[str]:
    """The tools of the plan's other parts, if they need not wait for a result."""
    only_changes = evidence.changers.issuperset(named)

    def can_go_now(name: str) -> bool:
        if name in named:
            return True
        has_a_text = any(map(is_free_text, tools[name]["parameters"].get("required", ())))
        if takes_an_identifier(tools[name]) or (name in evidence.writes and has_a_text):
            return False
        return only_changes or name not in evidence.changers

    return [part.tool for part in left_after(plan, named) if can_go_now(part.tool)]


def further_reads(
    evidence: Evidence, tools: Mapping[str, Spec], calls: Sequence[Call], one_more: Callable[[str], Call | None]
) -> list[Call]:
    """`one_more` gives the model the start of another call to a tool. It counts if it takes up more of the request."""
    first = list(calls)
    for name in _mentioned(evidence, tools, calls):
        if call := one_more(name):
            first.append(call)
    repeats: list[Call] = []
    for name, last in {call.name: call for call in first if call.name not in evidence.changers}.items():
        covered = list(first)
        while _unused_choices(evidence, tools[name], covered) or _has_unused_values(evidence, last, covered):
            call = one_more(name)
            if not (
                call and call.args.keys() == last.args.keys() and _covers_more(evidence, tools[name], call, covered)
            ):
                break
            covered.append(call)
        repeats += covered[len(first) :]
    return first[len(calls) :] + repeats


def _mentioned(evidence: Evidence, tools: Mapping[str, Spec], calls: Sequence[Call]) -> list[str]:
    """The other tools that only read, and whose own words all stand in a request of several parts."""
    if not _ANOTHER_PART.search(evidence.question):
        return []
    asked = set(words(evidence.question))
    accounted_for = _ANY_TOOLS_WORDS.union(*(words(f"{call.name} {call.args}") for call in calls))
    own_words = {name: set(words(name)) - accounted_for for name in tools if name not in evidence.writes}
    return [name for name, own in own_words.items() if own and own <= asked and not takes_an_identifier(tools[name])]


def _unused_choices(evidence: Evidence, tool: Spec, calls: Sequence[Call]) -> list[str]:
    """The other choices that the request names, of a parameter that the tool's calls have set."""
    own = [call.args for call in calls if call.name == tool["name"]]
    asked = set(words(evidence.question)) - set(words(f"{tool['name']} {own}"))
    used = set(words(str(own)))
    offered = (choice for name in own[-1] for choice in choices_of(parameter_of(tool, name)) if isinstance(choice, str))
    return [each for each in offered if asked.intersection(words(each)) and (asked | used).issuperset(words(each))]


def _has_unused_values(evidence: Evidence, call: Call, calls: Sequence[Call]) -> bool:
    """Whether the request has a value that none of `calls` has, of a kind that `call` takes."""
    question, used = evidence.question, _used(calls)
    values = list(_leaves(call.args))
    texts = [plain(value) for value in values if isinstance(value, str) and value and stands_in(value, evidence.said)]
    candidates = _NUMBER.findall(question) if any(not isinstance(value, str) for value in values) else []
    if texts:
        candidates += _NAME.findall(question)
    if not all(_is_used(candidate, used) for candidate in candidates):
        return True
    listed_after = (re.findall(rf"{re.escape(text)}{_LISTED}(?:the )?(\w\w)", plain(question)) for text in texts)
    return any(start not in used for starts in listed_after for start in starts)


def _covers_more(evidence: Evidence, tool: Spec, call: Call, calls: Sequence[Call]) -> bool:
    """Whether `call` has a value of the request that none of `calls` has."""
    used, choices = _used(calls), _unused_choices(evidence, tool, calls)
    for value in _leaves(call.args):
        if isinstance(value, str):
            is_said = value in choices or (bool(value) and stands_in(value.partition(",")[0], plain(evidence.question)))
        else:
            is_said = bool({value, round(value * 100, 6)} & evidence.numbers_said)
        if is_said and not _is_used(str(value), used):
            return True
    return False


def _used(calls: Sequence[Call]) -> str:
    values = [value for call in calls for value in _leaves(call.args)]
    numbers = [value for value in values if not isinstance(value, str)]
    return plain(" ".join(map(str, [*values, *(f"{each:g} {each * 100:g} {each:.0f}" for each in numbers)])))


def _is_used(value: str, used: str) -> bool:
    return stands_in(value.replace(",", "").removesuffix(".0"), used.replace(",", ""))


def _leaves(value: object) -> Iterator[str | float]:
    if isinstance(value, Mapping | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(part)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield value
