"""The sentences and labels that the terminal, the page and a failed test share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeGuard

from toolbind.models.costs.prices import dollars
from toolbind.quality.cases.matching import NO_CALL, signatures
from toolbind.quality.reports.results import CaseResult, JobResult

if TYPE_CHECKING:
    from toolbind.quality.reports.report import Comparison, JobReport, Report, Score

MAX_MATRIX_TOOLS = 12


def label(kind: str) -> str:
    return kind.replace("_", " ")


def outcome(result: CaseResult) -> str:
    return "provider error" if result.error else label(result.failure or "right")


def tone(result: CaseResult) -> Literal["good", "bad", "apart"]:
    if result.error:
        return "apart"
    return "good" if result.passed else "bad"


def expectation(result: CaseResult) -> str:
    return "; ".join(signatures([call]) if call["args"] else call["name"] for call in result.expected) or NO_CALL


def span(interval: Sequence[float]) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}"


def is_of_jobs(report: Report) -> TypeGuard[JobReport]:
    return report.kind == "jobs"


def measure(report: Report) -> str:
    return "Pass rate" if is_of_jobs(report) else "Accuracy"


def breakdowns(report: Report) -> dict[str, dict[str, Score]]:
    """The scores by group, under what the groups are."""
    if is_of_jobs(report):
        tables = {"Language": report.by_language, "Tag": report.by_tag}
    else:
        tables = {"Expected tool": report.by_tool}
    return {title: scores for title, scores in tables.items() if scores}


def headline(report: Report) -> str:
    if report.accuracy is None:
        return f"No {measure(report).lower()}: none of the {len(report.results)} {report.kind} got a reply."
    right = f"{report.passed} of {len(report.scored)}"
    line = f"{measure(report)} {report.accuracy:.1%} ({right}; 95% interval {span(report.interval)})."
    if is_of_jobs(report):
        line += f" Unasked or made-up writes: {report.unasked_writes}."
    if report.errors:
        line += f" Provider errors, not counted: {report.errors}."
    return line


def costs(report: Report) -> str:
    tokens, latency = report.tokens, report.latency
    time = "Time for a job" if is_of_jobs(report) else "Latency"
    cost = f"Cost: {dollars(report.cost)}. " if report.cost else ""
    return (
        f"Tokens: {tokens['input']:,} in, {tokens['output']:,} out. {cost}"
        f"{time}: median {latency['median']:.2f} s, 95th percentile {latency['p95']:.2f} s."
    )


def verdict(comparison: Comparison) -> str:
    if not comparison.pairs:
        return "The baseline and this run scored no question in common."
    before = sum(old.passed for old, _ in comparison.pairs)
    after = before + comparison.gain
    if not comparison.fixed and not comparison.broken:
        return f"No case changed: both get {after} of {len(comparison.pairs)}."
    judgement = "could be chance" if comparison.p_value >= 0.05 else "is unlikely to be chance"
    return (
        f"From {before} to {after} of {len(comparison.pairs)}: {len(comparison.fixed)} fixed, "
        f"{len(comparison.broken)} broken. The difference {judgement} (p = {comparison.p_value:.2g})."
    )


def matrix_names(report: Report) -> list[str]:
    """The confusion matrix's columns, and its rows where expected. Of too many tools, those mixed up most."""
    mistakes: Counter[str] = Counter()
    for expected, row in report.confusion.items():
        for called, count in row.items():
            wrong = 0 if expected == called else count
            mistakes[expected] += wrong
            mistakes[called] += wrong
    mistakes.pop(NO_CALL, None)
    if len(mistakes) > MAX_MATRIX_TOOLS:
        mistakes = Counter({name: count for name, count in mistakes.items() if count}) or mistakes
    return [*sorted(name for name, _ in mistakes.most_common(MAX_MATRIX_TOOLS)), NO_CALL]


def case_lines(result: CaseResult) -> list[str]:
    if result.error:
        return [result.error]
    called = f"called: {signatures(result.calls)}"
    if isinstance(result, JobResult):
        lines = [called, f"answered: {' '.join(result.answer.split()) or '(nothing)':.300}"]
        lines += [f"fault: {reason}" for reason in result.reasons]
    else:
        lines = [f"expected: {expectation(result)}", called]
        if result.failure in ("wrong_arguments", "wrong_answer"):
            lines.append(f"fault: {result.detail}")
    return lines + [f"- {line}" for line in result.diagnosis]


def plain_report(report: Report) -> str:
    lines = [headline(report)]
    for result in report.results:
        if not result.passed:
            lines.append(f"[{result.id}] {outcome(result)}: {result.question}")
            lines += [f"    {line}" for line in case_lines(result)]
    return "\n".join(lines)
