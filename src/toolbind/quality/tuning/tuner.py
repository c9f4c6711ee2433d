"""Half of the cases teach the rewriting; the other half, which it never sees, judge it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from os import PathLike
from typing import Any, Literal

from toolbind.agent.definition import as_model
from toolbind.errors import ModelError
from toolbind.events import emit
from toolbind.models.base import ChatModel
from toolbind.quality.cases.case import Case
from toolbind.quality.cases.files import Cases, load_cases
from toolbind.quality.evaluation.journal import fingerprint
from toolbind.quality.evaluation.offer import Offer
from toolbind.quality.evaluation.runner import Runner
from toolbind.quality.linting.definition import define
from toolbind.quality.reports.report import FORMAT_VERSION, Comparison, Report, compare
from toolbind.quality.tuning.rewriting import rewrite

MIN_HELD_OUT = 4

TuningOutcome = Literal["improved", "shortened", "no_gain", "no_failures", "too_few_cases"]


@dataclass
class Rewrite:
    """One tool's proposed description. `new` is None if there was none to try."""

    tool: str
    file: str | None
    line: int | None
    old: str
    new: str | None = None
    kept: bool = False
    reason: str = ""


@dataclass
class Tuning:
    """`held_out` compares the old descriptions with the kept ones, on the cases that the rewriting never saw."""

    outcome: TuningOutcome
    summary: str
    rewrites: list[Rewrite] = field(default_factory=list)
    held_out: Comparison | None = field(default=None, repr=False)

    @property
    def descriptions(self) -> dict[str, str]:
        """The descriptions to adopt, by tool."""
        return {rewrite.tool: rewrite.new for rewrite in self.rewrites if rewrite.kept and rewrite.new}

    def to_dict(self) -> dict[str, Any]:
        scores = self.held_out and {
            "cases": len(self.held_out.pairs),
            "before": self.held_out.baseline.passed,
            "after": self.held_out.candidate.passed,
            "p_value": self.held_out.p_value,
        }
        rewrites = [asdict(rewrite) for rewrite in self.rewrites]
        about = {"version": FORMAT_VERSION, "outcome": self.outcome, "summary": self.summary}
        return {**about, "held_out": scores, "rewrites": rewrites}


def tune(
    cases: Cases,
    tools: Iterable[Any],
    *,
    model: ChatModel | str,
    rewriter: ChatModel | str | None = None,
    system_prompt: str | None = None,
    concurrency: int | None = None,
    journal: str | PathLike[str] | None = None,
) -> Tuning:
    """Have `rewriter` (by default `model`) rewrite the descriptions behind `model`'s failures, and test each rewrite.

    Neither the tools nor their files are changed.
    """
    loaded, offer = load_cases(cases), Offer(tools)
    for case in loaded:
        offer.check(case, execute=False)
    teaching, held_out = split(loaded)
    if len(held_out) < MIN_HELD_OUT or not teaching:
        return Tuning(
            "too_few_cases",
            f"Too few cases to tell a better description from a lucky one: {len(loaded)}. Write at least "
            f"{2 * MIN_HELD_OUT} different questions; ten for each tool give a clear answer.",
        )
    runner = Runner(model, system_prompt=system_prompt, concurrency=concurrency, journal=journal)
    writer = runner.model if rewriter is None else as_model(rewriter)
    seen = _complete(runner.run(teaching, offer, "Finding failures"))
    rewrites = _propose(offer, seen, held_out, writer)
    if not rewrites:
        return Tuning(
            "no_failures",
            f"No failure to learn from among the {len(teaching)} cases that the rewriting may see. Add harder ones.",
        )
    proposed = {rewrite.tool: rewrite for rewrite in rewrites if rewrite.new}
    if not proposed:
        untestable = all(rewrite.reason.startswith("too few") for rewrite in rewrites)
        return Tuning("too_few_cases" if untestable else "no_gain", "No gain: there was no rewrite to test.", rewrites)
    comparison = _select(proposed, runner, offer, held_out)
    return Tuning(*_conclusion(comparison, any(rewrite.kept for rewrite in rewrites)), rewrites, comparison)


def split(cases: Sequence[Case]) -> tuple[list[Case], list[Case]]:
    """Two halves with each tool's cases spread over both. The file's order has no say, and twins stay together."""
    by_question: dict[str, list[Case]] = {}
    for case in cases:
        by_question.setdefault("".join(filter(str.isalnum, case.question.casefold())), []).append(case)
    order = sorted(by_question, key=lambda key: ([call.name for call in by_question[key][0].calls], fingerprint(key)))
    first, second = ([case for key in order[start::2] for case in by_question[key]] for start in (0, 1))
    return first, second


def _complete(report: Report) -> Report:
    """A case that is missing on one side would count for the other."""
    if error := next((result.error for result in report.results if result.error), None):
        raise ModelError(f"Tuning stopped, since {report.errors} cases got no reply. The first: {error}")
    return report


def _propose(offer: Offer, seen: Report, held_out: Sequence[Case], writer: ChatModel) -> list[Rewrite]:
    failures = [result for result in seen.results if result.failure and not result.cut_off]
    blamed = {
        name
        for result in failures
        for expected, called in result.pairs
        for name in (expected, called)
        if expected != called or result.failure == "wrong_arguments"
    }
    tested = {call.name for case in held_out for call in case.calls}
    definitions = [tool for tool in map(define, offer.given) if tool.name in blamed]
    rewrites = []
    for done, tool in enumerate(definitions):
        emit("progress", task="Rewriting", done=done, total=len(definitions))
        file, line = tool.source or (None, None)
        proposal = Rewrite(tool.name, file, line, tool.description)
        if tool.name not in tested:
            proposal.reason = "too few cases: no held-out one expects this tool, so a rewrite cannot be tested"
        elif (text := rewrite(tool.name, offer, seen.results, writer)) and text != tool.description:
            proposal.new = text
        else:
            proposal.reason = "the model gave no new description that could be used"
        rewrites.append(proposal)
    emit("progress", task="Rewriting", done=len(definitions), total=len(definitions))
    return rewrites


def _select(proposed: Mapping[str, Rewrite], runner: Runner, offer: Offer, held_out: Sequence[Case]) -> Comparison:
    """Start with every rewrite and take each out in turn, since two tools that are mixed up may need both changed."""

    @cache
    def trial(names: frozenset[str]) -> Report:
        task = f"Testing {len(names)} of {len(proposed)} rewrites" if names else "Testing the old descriptions"
        descriptions = {name: proposed[name].new or "" for name in names}
        return _complete(runner.run(held_out, Offer(offer.given, descriptions), task))

    def merit(names: frozenset[str]) -> tuple[int, int]:
        return trial(names).passed, sum(len(proposed[name].old) - len(proposed[name].new or "") for name in names)

    none, kept = frozenset[str](), frozenset(proposed)
    trial(none)
    for name, proposal in proposed.items():
        rest = kept - {name}
        scores = f"{trial(kept).passed} of {len(held_out)} held-out cases with it, {trial(rest).passed} without"
        tie = trial(kept).passed == trial(rest).passed
        if merit(kept) > merit(rest):
            proposal.reason = f"{scores}, and it is shorter" if tie else scores
        else:
            proposal.reason, kept = f"{scores}, and it is no shorter" if tie else scores, rest
    if merit(kept) <= merit(none):
        for name in kept:
            proposed[name].reason = "together, the rewrites do not beat the old descriptions"
        kept = none
    for name in kept:
        proposed[name].kept = True
    return compare(trial(none), trial(kept))


def _conclusion(comparison: Comparison, changed: bool) -> tuple[TuningOutcome, str]:
    before, after, total = comparison.baseline.passed, comparison.candidate.passed, len(comparison.pairs)
    if not changed:
        return (
            "no_gain",
            f"No gain: the old descriptions get {before} of {total} held-out cases, and no rewrite does better.",
        )
    if after == before:
        return "shortened", f"No gain, but shorter descriptions do as well: {after} of {total} held-out cases."
    doubt = " These are too few cases to rule out chance; add more." if comparison.p_value >= 0.05 else ""
    return "improved", f"From {before} to {after} of {total} held-out cases (p = {comparison.p_value:.2g}).{doubt}"
