"""Find out why a tool was not called: lint its definition, measure it on cases, and tune its description."""

from typing import TYPE_CHECKING

from toolbind._internal.lazy import lazy_exports

if TYPE_CHECKING:
    from toolbind.quality.cases.case import Case, ExpectedCall
    from toolbind.quality.cases.files import load_cases
    from toolbind.quality.evaluation.evaluator import assert_cases, evaluate, why
    from toolbind.quality.jobs.evaluator import evaluate_jobs
    from toolbind.quality.jobs.job import Job, JobTurn, load_jobs
    from toolbind.quality.jobs.world import World
    from toolbind.quality.linting.linter import Finding, lint
    from toolbind.quality.reports.report import Comparison, JobReport, Report, Score, compare
    from toolbind.quality.reports.results import CaseResult, JobResult
    from toolbind.quality.tuning.tuner import Rewrite, Tuning, tune

__all__ = [
    "Case",
    "CaseResult",
    "Comparison",
    "ExpectedCall",
    "Finding",
    "Job",
    "JobReport",
    "JobResult",
    "JobTurn",
    "Report",
    "Rewrite",
    "Score",
    "Tuning",
    "World",
    "assert_cases",
    "compare",
    "evaluate",
    "evaluate_jobs",
    "lint",
    "load_cases",
    "load_jobs",
    "tune",
    "why",
]

_HOMES = {
    "cases.case": "ExpectedCall Case",
    "cases.files": "load_cases",
    "evaluation.evaluator": "assert_cases evaluate why",
    "jobs.evaluator": "evaluate_jobs",
    "jobs.job": "JobTurn Job load_jobs",
    "jobs.world": "World",
    "linting.linter": "Finding lint",
    "reports.report": "Score Comparison JobReport Report compare",
    "reports.results": "CaseResult JobResult",
    "tuning.tuner": "Rewrite Tuning tune",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
