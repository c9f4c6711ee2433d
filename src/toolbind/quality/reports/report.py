"""The outcome of an evaluation, and of a comparison between two."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypedDict, get_args

from toolbind.errors import ConfigurationError
from toolbind.models.costs.prices import total_cost
from toolbind.quality.cases.matching import NO_CALL
from toolbind.quality.reports.page import report_page
from toolbind.quality.reports.results import CaseResult, Failure, JobFailure, JobResult, Result
from toolbind.quality.reports.statistics import percentile, sign_test, wilson_interval
from toolbind.quality.reports.wording import plain_report

FORMAT_VERSION = 1


class Score(TypedDict):
    passed: int
    total: int
    accuracy: float
    interval: tuple[float, float]


@dataclass
class Report:
    """The results of `evaluate`. `resumed` counts those that came from the journal."""

    model: str
    results: Sequence[CaseResult] = field(repr=False)
    resumed: int = 0

    kind: ClassVar[str] = "cases"
    _result_type: ClassVar[type[CaseResult]] = CaseResult
    _failure_kinds: ClassVar[tuple[str, ...]] = get_args(Failure)

    @property
    def scored(self) -> list[CaseResult]:
        return [result for result in self.results if result.error is None]

    @property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def errors(self) -> int:
        return len(self.results) - len(self.scored)

    @property
    def accuracy(self) -> float | None:
        """The share of right cases among those that got a reply; None if none did."""
        return self.passed / len(self.scored) if self.scored else None

    @property
    def interval(self) -> tuple[float, float]:
        """The accuracy's 95% confidence interval."""
        return wilson_interval(self.passed, len(self.scored))

    @property
    def failures(self) -> dict[str, int]:
        counts = Counter[str | None](result.failure for result in self.results)
        return {kind: counts[kind] for kind in self._failure_kinds}

    @property
    def by_tool(self) -> dict[str, Score]:
        """For each tool, the cases that expect it; the weakest tool comes first."""
        return _scores_by(self.results, lambda result: [call["name"] for call in result.expected] or [NO_CALL])

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """`confusion[expected][called]` counts calls."""
        matrix: dict[str, Counter[str]] = {}
        for result in self.scored:
            for expected, called in result.pairs:
                matrix.setdefault(expected or NO_CALL, Counter())[called or NO_CALL] += 1
        return {expected: dict(row) for expected, row in matrix.items()}

    @property
    def tokens(self) -> dict[str, int]:
        return {
            "input": sum(result.input_tokens for result in self.results),
            "output": sum(result.output_tokens for result in self.results),
        }

    @property
    def cost(self) -> float | None:
        """In US dollars. None if a price is unknown."""
        return total_cost(result.cost for result in self.results if result.cost is not None or not result.error)

    @property
    def latency(self) -> dict[str, float]:
        """Seconds for a case, in the model, or for a whole job."""
        seconds = [result.seconds for result in self.scored]
        return {"median": percentile(seconds, 0.5), "p95": percentile(seconds, 0.95)}

    def to_dict(self) -> dict[str, Any]:
        summary = ("model", "accuracy", "interval", "passed", "errors", "failures", "by_tool", "confusion", "tokens")
        return {
            "version": FORMAT_VERSION,
            "kind": self.kind,
            "total": len(self.results),
            **{name: getattr(self, name) for name in (*summary, "cost", "latency", "resumed")},
            "results": [result.to_dict() for result in self.results],
        }

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        try:
            if data["version"] == FORMAT_VERSION and data.get("kind", "cases") == cls.kind:
                return cls(data["model"], [cls._result_type.from_dict(result) for result in data["results"]])
        except (AttributeError, KeyError, TypeError):
            pass
        raise ConfigurationError(
            f"This is not a report of `toolbind eval --json` in format {FORMAT_VERSION}, on {cls.kind}."
        )

    def to_html(self, baseline: Report | None = None) -> str:
        """One page with charts, which needs no network and no script."""
        return report_page(self, compare(baseline, self) if baseline else None)

    def __str__(self) -> str:
        return plain_report(self)


@dataclass
class JobReport(Report):
    """The results of `evaluate_jobs`. `accuracy` is the share of jobs that passed."""

    results: Sequence[JobResult] = field(repr=False)

    kind: ClassVar[str] = "jobs"
    _result_type: ClassVar[type[CaseResult]] = JobResult
    _failure_kinds: ClassVar[tuple[str, ...]] = get_args(JobFailure)

    @property
    def by_language(self) -> dict[str, Score]:
        """The weakest language comes first."""
        return _scores_by(self.results, lambda result: [result.language])

    @property
    def by_tag(self) -> dict[str, Score]:
        """The weakest tag comes first."""
        return _scores_by(self.results, lambda result: result.tags)

    @property
    def unasked_writes(self) -> int:
        """Calls of a tool that changes something, which no job asked for or which had other values."""
        return sum(len(result.unasked_writes) for result in self.results)

    def to_dict(self) -> dict[str, Any]:
        own = {"by_language": self.by_language, "by_tag": self.by_tag, "unasked_writes": self.unasked_writes}
        return super().to_dict() | own


@dataclass
class Comparison:
    """Two reports on the cases that both scored. Each pair is (baseline's result, candidate's result)."""

    baseline: Report
    candidate: Report
    pairs: list[tuple[CaseResult, CaseResult]] = field(repr=False)

    @property
    def fixed(self) -> list[tuple[CaseResult, CaseResult]]:
        return [(old, new) for old, new in self.pairs if new.passed and not old.passed]

    @property
    def broken(self) -> list[tuple[CaseResult, CaseResult]]:
        return [(old, new) for old, new in self.pairs if old.passed and not new.passed]

    @property
    def gain(self) -> int:
        return len(self.fixed) - len(self.broken)

    @property
    def p_value(self) -> float:
        """Under 0.05, the difference is unlikely to be chance."""
        return sign_test(len(self.fixed), len(self.broken))

    def to_dict(self) -> dict[str, Any]:
        return {
            "cases": len(self.pairs),
            "fixed": [new.id for _, new in self.fixed],
            "broken": [new.id for _, new in self.broken],
            "p_value": self.p_value,
            "baseline": self.baseline.to_dict(),
        }


def compare(baseline: Report, candidate: Report) -> Comparison:
    """Set two reports side by side. Cases pair up by their question, so a file may have grown in between."""
    earlier: dict[str, list[CaseResult]] = {}
    for result in baseline.results:
        earlier.setdefault(result.question, []).append(result)
    pairs = [(earlier[new.question].pop(0), new) for new in candidate.results if earlier.get(new.question)]
    return Comparison(baseline, candidate, [(old, new) for old, new in pairs if not old.error and not new.error])


def _scores_by(results: Iterable[Result], groups_of: Callable[[Result], Iterable[str]]) -> dict[str, Score]:
    """The score of each group, the weakest first."""
    groups: dict[str, list[bool]] = {}
    for result in results:
        if result.error is None:
            for name in dict.fromkeys(groups_of(result)):
                groups.setdefault(name, []).append(result.passed)
    scores = {name: _score(sum(outcomes), len(outcomes)) for name, outcomes in groups.items()}
    return dict(sorted(scores.items(), key=lambda item: (item[1]["accuracy"], -item[1]["total"])))


def _score(right: int, total: int) -> Score:
    return {"passed": right, "total": total, "accuracy": right / total, "interval": wilson_interval(right, total)}
