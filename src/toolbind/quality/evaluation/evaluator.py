"""The ways in: many cases, one question, or a test."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from toolbind.errors import ConfigurationError, ModelError
from toolbind.models.base import ChatModel
from toolbind.quality.cases.files import Cases, load_cases
from toolbind.quality.evaluation.offer import Offer
from toolbind.quality.evaluation.runner import Runner
from toolbind.quality.reports.report import Report
from toolbind.quality.reports.results import CaseResult


def evaluate(
    cases: Cases,
    tools: Iterable[Any] | None = None,
    *,
    model: ChatModel | str,
    system_prompt: str | None = None,
    execute: bool = False,
    concurrency: int | None = None,
    journal: str | PathLike[str] | None = None,
) -> Report:
    """Ask the model each case's question, and check the calls that it makes.

    Without `tools`, each case must bring its own, as those of BFCL and of a trace do. No tool runs unless `execute`
    is set, and then only for an expected call with no canned result. Finished cases are added to the file `journal`,
    and a later run with the same case, tools and model takes them from there.
    """
    loaded = load_cases(cases)
    runner = Runner(model, system_prompt=system_prompt, execute=execute, concurrency=concurrency, journal=journal)
    return runner.run(loaded, None if tools is None else Offer(tools))


def why(
    question: str,
    tools: Iterable[Any],
    *,
    expect: Any,
    args: Mapping[str, Any] | str | None = None,
    model: ChatModel | str,
    system_prompt: str | None = None,
) -> CaseResult:
    """Ask one question. If the model does not call `expect` (None: no tool), the result's `diagnosis` says why."""
    case = {"question": question, "expect": expect, "args": args}
    [result] = evaluate(case, tools, model=model, system_prompt=system_prompt).results
    return result


def assert_cases(
    cases: Cases,
    tools: Iterable[Any] | None = None,
    *,
    model: ChatModel | str,
    min_accuracy: float = 1.0,
    **options: Any,
) -> Report:
    """`evaluate` for a test: too low an accuracy raises AssertionError, with every diagnosis.

    A provider's error raises ModelError, since it says nothing about the tools.
    """
    __tracebackhide__ = True
    if not 0 <= min_accuracy <= 1:
        raise ConfigurationError(f"min_accuracy is a share from 0 to 1, such as 0.9, not {min_accuracy}.")
    report = evaluate(cases, tools, model=model, **options)
    if error := next((result.error for result in report.results if result.error), None):
        raise ModelError(f"{report.errors} of {len(report.results)} cases got no reply. The first: {error}")
    if (report.accuracy or 0) < min_accuracy:
        raise AssertionError(f"The accuracy is under {min_accuracy:.0%}.\n{report}")
    return report
