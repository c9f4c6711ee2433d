"""Judging a job from its messages and its world, whichever agent did it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from toolbind.messages import AIMessage, BaseMessage, ToolMessage
from toolbind.quality.cases.case import ExpectedCall, as_json, is_pattern
from toolbind.quality.cases.matching import argument_faults, describe, matches, signatures
from toolbind.quality.evaluation.scoring import MadeCall, pair_up
from toolbind.quality.jobs.job import Job, JobTurn
from toolbind.quality.jobs.language import LANGUAGES, language_of
from toolbind.quality.jobs.world import World, read_state
from toolbind.quality.reports.results import JobFailure

_REQUEST = re.compile(
    r"[?？]|请(?:您|你)?(?:先|再)?(?:问|提供|告[诉知]|确认|补充|指定|说明|选择|输入|给)|告诉我|麻烦|需要(?:您|你|知道|提供)"
    r"|\b(?:please|let me know|tell me|I(?:'ll| will)? need)\b",
    re.IGNORECASE,
)


class Fault(NamedTuple):
    kind: JobFailure
    reason: str


class Judge:
    """Takes the turns of one job in order."""

    def __init__(self, job: Job, world: World) -> None:
        self._job, self._world = job, world
        self._overdue: list[ExpectedCall] = []  # Asked for earlier and not done: doing it late is not unasked.
        self._results = ""
        self.unasked_writes: list[MadeCall] = []
        self.missed: list[ExpectedCall] = []

    def approves(self, turn: JobTurn, call: MadeCall) -> bool:
        return turn.approve and self._is_among(call, [*turn.expect, *turn.allow])

    def faults(self, turn: JobTurn, messages: Sequence[BaseMessage]) -> list[Fault]:
        """`messages` are those that followed the turn's question."""
        self._results += "\n".join(message.text for message in messages if isinstance(message, ToolMessage))
        faults = list(self._call_faults(turn, calls_in(messages)))
        if turn.state is not None:
            differences = _differences(turn.state, read_state(self._world), "state")
            faults += [Fault("wrong_state", difference) for difference in differences]
        return [*faults, *self._answer_faults(turn, messages[-1].text if messages else "")]

    def _call_faults(self, turn: JobTurn, calls: list[MadeCall]) -> Iterator[Fault]:
        done = [call for call in calls if not call["failed"]]
        wanted = [*turn.expect, *self._overdue, *turn.allow]
        paired = pair_up(wanted, done, self._mismatches)  # Earlier expectations are served first.
        needed = [done[index] for index in paired]
        for call in calls:
            is_asked = any(call is each for each in needed) or (call["failed"] and self._is_among(call, wanted))
            if call["name"] in self._world.write_names and not is_asked:
                self.unasked_writes.append(call)
                yield Fault("unasked_write", self._unasked(call, wanted))
            elif self._is_among(call, turn.forbid):
                yield Fault("forbidden_call", f"{signatures([call])} is forbidden")
        owed = len(turn.expect) + len(self._overdue)
        unmet = [index for index in range(owed) if index not in paired.values()]
        self._overdue = [wanted[index] for index in unmet]
        spare = [call for call in calls if not any(call is each for each in needed)]
        for index in unmet:
            if index < len(turn.expect):
                yield self._unmet(wanted[index], spare)

    def _unasked(self, call: MadeCall, wanted: Sequence[ExpectedCall]) -> str:
        mismatches = [self._mismatches(each, call) for each in wanted if each.name == call["name"]]
        if not mismatches:
            return f"{signatures([call])} was not asked for"
        if nearest := min(mismatches, key=len):
            return f"{signatures([call])} has other values than were asked for: {'; '.join(nearest)}"
        return f"{signatures([call])} was done once too often"

    def _unmet(self, wanted: ExpectedCall, calls: Sequence[MadeCall]) -> Fault:
        attempts = [call for call in calls if call["name"] == wanted.name]
        if not attempts:
            self.missed.append(wanted)
            return Fault("not_called", f"{signatures([vars(wanted)])} was not called")
        nearest = min(attempts, key=lambda call: len(self._mismatches(wanted, call)))
        if mismatches := self._mismatches(wanted, nearest):
            return Fault("wrong_arguments", f"{wanted.name}: {'; '.join(mismatches)}")
        return Fault("failed_call", f"{signatures([nearest])} did not succeed: {nearest['result']:.200}")

    def _answer_faults(self, turn: JobTurn, answer: str) -> Iterator[Fault]:
        if not answer.strip():
            yield Fault("wrong_answer", "there is no answer")
            return
        for fact in turn.answer:
            if not matches({"contains": [fact]}, answer):
                yield Fault("wrong_answer", f"the answer lacks {describe(fact)}")
        for claim in turn.not_answer:
            if matches({"contains": [claim]}, answer):
                yield Fault("wrong_answer", f"the answer has {describe(claim)}")
        if turn.asks and not _REQUEST.search(answer):
            yield Fault("wrong_answer", "the answer asks for nothing")
        wanted, found = self._job.language, language_of(answer, self._results)
        if wanted in LANGUAGES and found and found != wanted:
            yield Fault("wrong_language", f"the answer is in {LANGUAGES[found]}, not in {LANGUAGES[wanted]}")

    def _is_among(self, call: MadeCall, patterns: Sequence[ExpectedCall]) -> bool:
        return any(each.name == call["name"] and not self._mismatches(each, call) for each in patterns)

    def _mismatches(self, wanted: ExpectedCall, call: MadeCall) -> list[str]:
        schema = self._world.offer.specs[wanted.name]["parameters"]
        return argument_faults(wanted.args, call["args"], schema, bfcl_rules=False)


def calls_in(messages: Sequence[BaseMessage]) -> list[MadeCall]:
    """Each call as {name, args, result, failed}. One with no result, or with an error, has failed."""
    calls: list[dict[str, Any]] = []
    waiting: dict[str, dict[str, Any]] = {}  # Some servers use an id again in every reply.
    for message in messages:
        if isinstance(message, AIMessage):
            for made in message.tool_calls:
                waiting[made["id"]] = {"name": made["name"], "args": made["args"], "result": "", "failed": True}
                calls.append(waiting[made["id"]])
        elif isinstance(message, ToolMessage) and (call := waiting.pop(message.tool_call_id, None)):
            call.update(result=message.text, failed=message.status != "success")
    return list(calls)


def _differences(expected: Any, found: Any, path: str) -> Iterator[str]:
    """Keys that `expected` leaves out may hold anything, and null also stands for a key that is gone."""
    if isinstance(expected, Mapping) and not is_pattern(expected) and isinstance(found, Mapping):
        for key, part in expected.items():
            yield from _differences(part, found.get(key), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif (found is None and expected is not None) or not matches(expected, found):
        yield f"{path} is {as_json(found):.200}, expected {describe(expected)}"
