"""Judging one reply against the calls that were expected."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from toolbind.messages import AIMessage
from toolbind.quality.cases.case import Case, ExpectedCall
from toolbind.quality.cases.matching import argument_faults
from toolbind.quality.reports.results import Failure

MadeCall = Mapping[str, Any]
Faults = Callable[[ExpectedCall, MadeCall], list[str]]


@dataclass(frozen=True)
class Judgement:
    """`failure` is None for a right reply. `pairs` sets each expected tool beside the one called; None is no call."""

    failure: Failure | None
    detail: str = ""
    pairs: list[tuple[str | None, str | None]] = field(default_factory=list)


def calls_of(reply: AIMessage) -> list[MadeCall]:
    """Every attempt counts, also one that could not be read."""
    return [*reply.tool_calls, *reply.invalid_tool_calls]


def fault_finder(
    case: Case, specs: Mapping[str, Mapping[str, Any]], refusal: Callable[[MadeCall], str | None]
) -> Faults:
    """`refusal` gives the reason why the tool itself would not accept a call. BFCL's rules do not ask it."""

    def faults(expected: ExpectedCall, call: MadeCall) -> list[str]:
        if "error" in call:
            return [call["error"]]
        schema = specs[expected.name]["parameters"]
        found = argument_faults(expected.args, call["args"], schema, bfcl_rules=case.bfcl_rules)
        return found if found or case.bfcl_rules else list(filter(None, [refusal(call)]))

    return faults


def pair_up(expected: Sequence[ExpectedCall], calls: Sequence[MadeCall], faults: Faults) -> dict[int, int]:
    """The largest pairing of calls with expectations that they meet, as {call's index: expectation's index}.

    Taking the first fit would let a loose expectation use up the only call that a strict one accepts.
    """
    fits = [
        [index for index, call in enumerate(calls) if call["name"] == wanted.name and not faults(wanted, call)]
        for wanted in expected
    ]
    paired: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for index in fits[wanted]:
            if index not in tried:
                tried.add(index)
                if index not in paired or place(paired[index], tried):
                    paired[index] = wanted
                    return True
        return False

    for wanted in range(len(expected)):
        place(wanted, set())
    return paired


def judge(expected: Sequence[ExpectedCall], calls: Sequence[MadeCall], faults: Faults) -> Judgement:
    """Name the most basic thing that went wrong: the choice of tools comes before their arguments."""
    paired = pair_up(expected, calls, faults)
    pairs: list[tuple[str | None, str | None]] = [(calls[index]["name"],) * 2 for index in sorted(paired)]
    spare = [call for index, call in enumerate(calls) if index not in paired]
    missing: list[str] = []
    wrong_arguments: list[str] = []
    for wanted in (wanted for index, wanted in enumerate(expected) if index not in paired.values()):
        if attempts := [call for call in spare if call["name"] == wanted.name]:
            nearest = min(attempts, key=lambda call: len(faults(wanted, call)))
            spare.remove(nearest)
            pairs.append((wanted.name, wanted.name))
            wrong_arguments.append(f"{wanted.name}: {'; '.join(faults(wanted, nearest))}")
        else:
            missing.append(wanted.name)
    needless = [call["name"] or "(unnamed)" for call in spare]
    swapped = list(zip(missing, needless, strict=False))
    pairs += swapped
    pairs += [(name, None) for name in missing[len(swapped) :]] + [(None, name) for name in needless[len(swapped) :]]

    if swapped:
        return Judgement("wrong_tool", "; ".join(f"called {got} in place of {name}" for name, got in swapped), pairs)
    if missing:
        return Judgement("not_called", _miscount(missing[0], expected, calls), pairs)
    if needless:
        return Judgement("needless_call", _miscount(needless[0], expected, calls), pairs)
    if wrong_arguments:
        return Judgement("wrong_arguments", "; ".join(wrong_arguments), pairs)
    return Judgement(None, pairs=pairs or [(None, None)])


def _miscount(name: str, expected: Sequence[ExpectedCall], calls: Sequence[MadeCall]) -> str:
    wanted, made = sum(call.name == name for call in expected), sum(call["name"] == name for call in calls)
    if wanted and made:
        return f"calls of {name}: {made}, expected {wanted}"
    return f"{name} was not called" if wanted else f"called {name}, which was not needed"
