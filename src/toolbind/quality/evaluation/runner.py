"""Running many cases at once, and going on where an earlier run stopped."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from queue import SimpleQueue

from toolbind._threads import next_item, start_thread
from toolbind.agent.definition import as_model
from toolbind.errors import ConfigurationError
from toolbind.events import emit
from toolbind.models.base import ChatModel
from toolbind.quality.cases.case import Case
from toolbind.quality.evaluation.attempt import Attempt, blank_result, opening
from toolbind.quality.evaluation.diagnosis import diagnose, has_dropped_tools
from toolbind.quality.evaluation.journal import Journal, fingerprint
from toolbind.quality.evaluation.offer import Offer
from toolbind.quality.evaluation.report import CaseResult, Report

MAX_CONCURRENCY = 256
_ERRORS_IN_A_ROW = 20


class Runner:
    def __init__(
        self,
        model: ChatModel | str,
        *,
        system_prompt: str | None = None,
        execute: bool = False,
        concurrency: int | None = None,
        journal: str | PathLike[str] | None = None,
    ) -> None:
        if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
            raise ConfigurationError(f"concurrency must be from 1 to {MAX_CONCURRENCY}, not {concurrency}.")
        self.model = as_model(model)
        self.system_prompt, self.execute = system_prompt, execute
        # The embedded model takes one request at a time; a queue would only blur its latency.
        self.concurrency = concurrency or (1 if self.model.provider == "local" else 8)
        self.journal = Journal(Path(journal)) if journal else None

    def run(self, cases: Sequence[Case], offer: Offer | None, task: str = "Evaluating") -> Report:
        """`offer` goes to every case; with None, each case brings its own tools."""
        jobs = [(case, offer or _own_tools(case)) for case in cases]
        for case, tools in jobs:
            tools.check(case, execute=self.execute)
        keys = [self._key(*job) for job in jobs]
        results = {index: kept for index, key in enumerate(keys) if self.journal and (kept := self.journal.get(key))}
        resumed = len(results)
        _show_progress(task, resumed, len(jobs))
        for index, result in self._attempts({index: job for index, job in enumerate(jobs) if index not in results}):
            results[index] = result
            if self.journal and result.error is None:
                self.journal.add(keys[index], result)
            _show_progress(task, len(results), len(jobs))
        ordered = [replace(results[index], id=case.id) for index, case in enumerate(cases)]
        self._diagnose(jobs, ordered)
        return Report(f"{self.model.provider}:{self.model.model_name}", ordered, resumed)

    def _attempts(self, jobs: dict[int, tuple[Case, Offer]]) -> Iterator[tuple[int, CaseResult]]:
        waiting, running, errors = deque(jobs), 0, 0
        finished: SimpleQueue[tuple[int, CaseResult, BaseException | None]] = SimpleQueue()

        def finish(index: int, result: CaseResult, error: BaseException | None) -> None:
            finished.put((index, result, error))

        while running or (waiting and errors < _ERRORS_IN_A_ROW):
            while waiting and running < self.concurrency and errors < _ERRORS_IN_A_ROW:
                index = waiting.popleft()
                attempt = Attempt(*jobs[index], self.model, self.system_prompt, self.execute)
                start_thread(attempt.run, partial(finish, index))
                running += 1
            index, result, error = next_item(finished)
            running -= 1
            if error:
                raise error
            errors = errors + 1 if result.error else 0
            yield index, result
        for index in waiting:
            yield index, blank_result(jobs[index][0], f"Not tried, after {_ERRORS_IN_A_ROW} provider errors in a row.")

    def _diagnose(self, jobs: Sequence[tuple[Case, Offer]], results: Sequence[CaseResult]) -> None:
        failed = [(*job, result) for job, result in zip(jobs, results, strict=True) if result.failure]
        silent = [job for job in failed if job[2].failure == "not_called"]
        dropped = False
        # One call shows that the tools arrive, and the embedded model has no server that could drop them.
        if silent and not any(result.calls for result in results) and self.model.provider != "local":
            case, offer, result = silent[0]
            dropped = has_dropped_tools(result, offer, self.model, opening(case, self.system_prompt))
        for _, offer, result in failed:
            result.diagnosis = diagnose(result, offer, dropped_tools=dropped and result.failure == "not_called")

    def _key(self, case: Case, offer: Offer) -> str:
        model = self.model
        identity = (model.provider, model.model_name, model._address, model.recovery, model._options)
        question = [(message.type, message.content, getattr(message, "tool_calls", None)) for message in case.messages]
        asked = (case.id, question, case.calls, case.answer, self.system_prompt, self.execute)
        return fingerprint(identity, offer.fingerprint, asked)


def _show_progress(task: str, done: int, total: int) -> None:
    if total > 1:
        emit("progress", task=task, done=done, total=total)


def _own_tools(case: Case) -> Offer:
    if case.tools is None:
        raise ConfigurationError(f"Case {case.id} brings no tools of its own. Give the tools to offer (--tools).")
    return Offer(case.tools)
