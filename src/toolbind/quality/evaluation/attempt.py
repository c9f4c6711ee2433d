"""Putting one case to the model."""

import time
from collections.abc import Sequence

from toolbind.errors import AuthenticationError, ModelError, QuotaError
from toolbind.messages import AIMessage, BaseMessage, SystemMessage, ToolCall, ToolMessage
from toolbind.models.base import ChatModel
from toolbind.models.costs.payers import track_cost
from toolbind.quality.cases.case import Case, ExpectedCall
from toolbind.quality.cases.matching import describe, matches
from toolbind.quality.evaluation.offer import Offer
from toolbind.quality.evaluation.scoring import Judgement, calls_of, fault_finder, judge, pair_up
from toolbind.quality.reports.results import CaseResult
from toolbind.tools import Tool, ToolRuntime
from toolbind.tools.run.executor import execute

_TOOL_SECONDS = 120


def blank_result(case: Case) -> CaseResult:
    expected = [{"name": call.name, "args": call.args} for call in case.calls]
    return CaseResult(case.id, case.question, expected)


def opening(case: Case, system_prompt: str | None) -> list[BaseMessage]:
    return [SystemMessage(system_prompt), *case.messages] if system_prompt else list(case.messages)


class Attempt:
    def __init__(self, case: Case, offer: Offer, model: ChatModel, system_prompt: str | None, execute: bool) -> None:
        self._case, self._offer, self._execute = case, offer, execute
        self._model = model.bind_tools(offer.specs.values())
        self._history = opening(case, system_prompt)
        self._faults = fault_finder(case, offer.specs, offer.refusal)
        self._result = blank_result(case)

    def run(self) -> CaseResult:
        with track_cost() as spending:
            result = self._judged()
        result.cost = spending.cost
        return result

    def _judged(self) -> CaseResult:
        result = self._result
        try:
            if self._case.needs_results or self._execute:
                verdict = self._converse()
            else:
                verdict = judge(self._case.calls, calls_of(self._ask()), self._faults)
        except (AuthenticationError, QuotaError):
            raise  # Every other case would meet it too.
        except ModelError as error:
            result.error = f"{type(error).__name__}: {error}"
            return result
        result.failure, result.detail = verdict.failure, verdict.detail
        result.pairs += [pair for pair in verdict.pairs if any(pair) or not result.pairs]
        return result

    def _converse(self) -> Judgement:
        """Each reply must make some of the calls that are due, so the conversation cannot go on for ever."""
        pending = sorted(self._case.calls, key=lambda call: call.step)
        while True:
            reply = self._ask()
            calls = calls_of(reply)
            due = [call for call in pending if call.step == pending[0].step]
            paired = pair_up(due, calls, self._faults)
            if not calls or len(paired) < len(calls):
                break
            for index, call in enumerate(reply.tool_calls):
                self._history.append(self._answer(call, due[paired[index]]))
                self._result.pairs.append((call["name"], call["name"]))
                pending.remove(due[paired[index]])
            if not pending and self._case.answer is None:
                return Judgement(None)
        if calls:  # The calls that it has not come to yet are not the fault.
            met, called = [due[index] for index in paired.values()], {call["name"] for call in calls}
            due = sorted(due, key=lambda call: (call not in met, call.name not in called))[: len(calls)]
        verdict = judge(due, calls, self._faults)
        if verdict.failure or self._case.answer is None or matches(self._case.answer, reply.text):
            return verdict
        return Judgement("wrong_answer", f"the answer is not a {describe(self._case.answer)}", verdict.pairs)

    def _ask(self) -> AIMessage:
        started = time.perf_counter()
        reply = self._model.complete(list(self._history))
        self._history.append(reply)
        result, usage = self._result, reply.usage_metadata or {}
        result.seconds += time.perf_counter() - started
        result.input_tokens += usage.get("input_tokens", 0)
        result.output_tokens += usage.get("output_tokens", 0)
        result.calls += [{"name": call["name"], "args": call["args"]} for call in calls_of(reply)]
        result.answer = reply.text
        result.cut_off = reply.response_metadata.get("finish_reason") == "length"
        return reply

    def _answer(self, call: ToolCall, expected: ExpectedCall) -> ToolMessage:
        if expected.result is None and self._execute and (tool := self._offer.runnable.get(call["name"])):
            return _execute(tool, call, self._history)
        return ToolMessage(expected.result or "OK", tool_call_id=call["id"], name=call["name"])


def _execute(tool: Tool, call: ToolCall, history: Sequence[BaseMessage]) -> ToolMessage:
    runtime: ToolRuntime[object] = ToolRuntime({"messages": list(history)}, tool_call_id=call["id"])
    return execute(tool, call, runtime, timeout=_TOOL_SECONDS).message(call)
