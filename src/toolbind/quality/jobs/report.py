"""The outcome of a set of jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, get_args

from toolbind.messages import BaseMessage, as_messages
from toolbind.quality.evaluation.report import CaseResult, Report, Score, scores_by
from toolbind.quality.evaluation.scoring import JobFailure


@dataclass
class JobResult(CaseResult):
    """What became of one job. `failure` is the gravest kind among its `reasons`; `seconds` include the tools' time."""

    language: str = "any"
    tags: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    unasked_writes: list[dict[str, Any]] = field(default_factory=list)
    messages: list[BaseMessage] = field(default_factory=list, repr=False)

    def to_dict(self) -> dict[str, Any]:
        fields = CaseResult.to_dict(replace(self, messages=[]))
        return {**fields, "messages": [_stored(message) for message in self.messages]}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return super().from_dict({**data, "messages": as_messages(data["messages"])})


@dataclass
class JobReport(Report):
    """The results of `evaluate_jobs`. `accuracy` is the share of jobs that passed."""

    results: Sequence[JobResult] = field(repr=False)

    kind: ClassVar[str] = "jobs"
    _result_type: ClassVar[type[CaseResult]] = JobResult
    _failure_kinds: ClassVar[tuple[str, ...]] = get_args(JobFailure)
    _breakdowns: ClassVar[tuple[str, ...]] = ("by_language", "by_tag", "unasked_writes")

    @property
    def by_language(self) -> dict[str, Score]:
        return scores_by(self.results, lambda result: [result.language])

    @property
    def by_tag(self) -> dict[str, Score]:
        return scores_by(self.results, lambda result: result.tags)

    @property
    def unasked_writes(self) -> int:
        """Calls of a tool that changes something, which no job asked for or which had other values."""
        return sum(len(result.unasked_writes) for result in self.results)


def _stored(message: BaseMessage) -> dict[str, Any]:
    """Without a result's artifact or a reply's metadata, which need not be JSON."""
    kept = ("name", "tool_calls", "invalid_tool_calls", "tool_call_id", "status")
    fields = {name: value for name in kept if (value := getattr(message, name, None))}
    return {"type": message.type, "content": message.text, **fields}
