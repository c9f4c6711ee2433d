"""Running many cases at once, and going on where an earlier run stopped."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from queue import SimpleQueue
from typing import Generic

from toolbind._internal.threads import next_item, start_thread
from toolbind.agent.definition import as_model
from toolbind.errors import ConfigurationError
from toolbind.events import emit
from toolbind.models.base import ChatModel
from toolbind.quality.cases.case import Case
from toolbind.quality.evaluation.attempt import Attempt, blank_result, opening
from toolbind.quality.evaluation.diagnosis import diagnose, has_dropped_tools
from toolbind.quality.evaluation.journal import Journal, fingerprint
from toolbind.quality.evaluation.offer import Offer
from toolbind.quality.reports.report import Report
from toolbind.quality.reports.results import CaseResult, Result

MAX_CONCURRENCY = 256
_ERRORS_IN_A_ROW = 20


@dataclass(frozen=True)
class Trial(Generic[Result]):
    """One case or job to run. `key` names it in the journal, and `blank` is its result if it is never tried."""

    key: str
    run: Callable[[], Result]
    blank: Result


def run_trials(
    trials: Sequence[Trial[Result]], journal: Journal[Result], concurrency: int, task: str
) -> tuple[list[Result], int]:
    """The results in order, and how many of them came from the journal."""
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise ConfigurationError(f"concurrency must be from 1 to {MAX_CONCURRENCY}, not {concurrency}.")
    results = {index: kept for index, trial in enumerate(trials) if (kept := journal.get(trial.key))}
    resumed = len(results)
    _show_progress(task, resumed, len(trials))
    remaining = {index: trial for index, trial in enumerate(trials) if index not in results}
    for index, result in _as_finished(remaining, concurrency):
        results[index] = result
        if result.error is None:
            journal.add(trials[index].key, result)
        _show_progress(task, len(results), len(trials))
    return [results[index] for index in range(len(trials))], resumed


def _as_finished(trials: dict[int, Trial[Result]], concurrency: int) -> Iterator[tuple[int, Result]]:
    waiting, running, errors = deque(trials), 0, 0
    finished: SimpleQueue[tuple[int, Result, BaseException | None]] = SimpleQueue()

    def finish(index: int, result: Result, error: BaseException | None) -> None:
        finished.put((index, result, error))

    while running or (waiting and errors < _ERRORS_IN_A_ROW):
        while waiting and running < concurrency and errors < _ERRORS_IN_A_ROW:
            index = waiting.popleft()
            start_thread(trials[index].run, partial(finish, index))
            running += 1
        index, result, error = next_item(finished)
        running -= 1
        if error:
            raise error
        errors = errors + 1 if result.error else 0
        yield index, result
    not_tried = f"Not tried, after {_ERRORS_IN_A_ROW} provider errors in a row."
    for index in waiting:
        yield index, replace(trials[index].blank, error=not_tried)


def model_label(model: ChatModel) -> str:
    return f"{model.provider}:{model.model_name}"


def model_identity(model: ChatModel) -> tuple[object, ...]:
    identity = (model.provider, model.model_name, model._address, model.recovery, model._options)
    return identity if model.tool_calling == "native" else (*identity, model.tool_calling)


class Runner:
    """Runs single-call cases."""

    def __init__(
        self,
        model: ChatModel | str,
        *,
        system_prompt: str | None = None,
        execute: bool = False,
        concurrency: int | None = None,
        journal: str | PathLike[str] | None = None,
    ) -> None:
        self.model = as_model(model)
        self.system_prompt, self.execute = system_prompt, execute
        if concurrency is None:  # The embedded model takes one request at a time; a queue would only blur its latency.
            concurrency = 1 if self.model.provider == "local" else 8
        self.concurrency = concurrency
        self.journal = Journal(journal, CaseResult)

    def run(self, cases: Sequence[Case], offer: Offer | None, task: str = "Evaluating") -> Report:
        """`offer` goes to every case; with None, each case brings its own tools."""
        offered = [(case, offer or _own_tools(case)) for case in cases]
        for case, tools in offered:
            tools.check(case, execute=self.execute)
        trials = [Trial(self._key(*each), partial(self._attempt, *each), blank_result(each[0])) for each in offered]
        results, resumed = run_trials(trials, self.journal, self.concurrency, task)
        self._diagnose(offered, results)
        return Report(model_label(self.model), results, resumed)

    def _attempt(self, case: Case, offer: Offer) -> CaseResult:
        return Attempt(case, offer, self.model, self.system_prompt, self.execute).run()

    def _diagnose(self, offered: Sequence[tuple[Case, Offer]], results: Sequence[CaseResult]) -> None:
        failed = [(*each, result) for each, result in zip(offered, results, strict=True) if result.failure]
        silent = [(case, offer, result) for case, offer, result in failed if result.failure == "not_called"]
        dropped = False
        # One call shows that the tools arrive, and the embedded model has no server that could drop them.
        if silent and not any(result.calls for result in results) and self.model.provider != "local":
            case, offer, result = silent[0]
            dropped = has_dropped_tools(result, offer, self.model, opening(case, self.system_prompt))
        for _, offer, result in failed:
            result.diagnosis = diagnose(result, offer, dropped_tools=dropped and result.failure == "not_called")

    def _key(self, case: Case, offer: Offer) -> str:
        question = [(message.type, message.content, getattr(message, "tool_calls", None)) for message in case.messages]
        asked = (case.id, question, case.calls, case.answer, self.system_prompt, self.execute)
        return fingerprint(model_identity(self.model), offer.fingerprint, asked)


def _show_progress(task: str, done: int, total: int) -> None:
    if total > 1:
        emit("progress", task=task, done=done, total=total)


def _own_tools(case: Case) -> Offer:
    if case.tools is None:
        raise ConfigurationError(f"Case {case.id} brings no tools of its own. Give the tools to offer (--tools).")
    return Offer(case.tools)
