"""The sentences and labels that the terminal, the page and a failed test share."""

from collections import Counter
from collections.abc import Sequence

from toolbind.quality.evaluation.matching import NO_CALL, signatures
from toolbind.quality.evaluation.report import CaseResult, Comparison, Report

MAX_MATRIX_TOOLS = 12


def label(kind: str) -> str:
    return kind.replace("_", " ")


def outcome(result: CaseResult) -> str:
    return "provider error" if result.error else label(result.failure or "right")


def expectation(result: CaseResult) -> str:
    return "; ".join(signatures([call]) if call["args"] else call["name"] for call in result.expected) or NO_CALL


def span(interval: Sequence[float]) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}"


def headline(report: Report) -> str:
    if report.accuracy is None:
        return f"No accuracy: none of the {len(report.results)} cases got a reply."
    apart = f" Provider errors, not counted: {report.errors}." if report.errors else ""
    right = f"{report.passed} of {len(report.scored)}"
    return f"Accuracy {report.accuracy:.1%} ({right}; 95% interval {span(report.interval)}).{apart}"


def costs(report: Report) -> str:
    tokens, latency = report.tokens, report.latency
    return (
        f"Tokens: {tokens['input']:,} in, {tokens['output']:,} out. "
        f"Latency: median {latency['median']:.2f} s, 95th percentile {latency['p95']:.2f} s."
    )


def verdict(comparison: Comparison) -> str:
    if not comparison.pairs:
        return "The baseline and this run scored no question in common."
    before, after = (sum(pair[side].passed for pair in comparison.pairs) for side in (0, 1))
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
            for name in (expected, called):
                mistakes[name] += count * (expected != called)
    mistakes.pop(NO_CALL, None)
    if len(mistakes) > MAX_MATRIX_TOOLS:
        mistakes = +mistakes or mistakes
    return [*sorted(name for name, _ in mistakes.most_common(MAX_MATRIX_TOOLS)), NO_CALL]


def case_lines(result: CaseResult) -> list[str]:
    if result.error:
        return [result.error]
    facts = [f"expected: {expectation(result)}", f"called: {signatures(result.calls)}"]
    shows_more = result.failure in ("wrong_arguments", "wrong_answer")
    return [*facts, *[f"fault: {result.detail}"] * shows_more, *(f"- {line}" for line in result.diagnosis)]


def plain_report(report: Report) -> str:
    lines = [headline(report)]
    for result in report.results:
        if not result.passed:
            lines.append(f"[{result.id}] {outcome(result)}: {result.question}")
            lines += [f"    {line}" for line in case_lines(result)]
    return "\n".join(lines)
