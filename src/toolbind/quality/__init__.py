"""Find out why a tool was not called: lint its definition, measure it on cases, and tune its description."""

from typing import TYPE_CHECKING

from toolbind._lazy import lazy_exports

if TYPE_CHECKING:
    from toolbind.quality.cases.files import load_cases
    from toolbind.quality.evaluation.evaluator import assert_cases, evaluate, why
    from toolbind.quality.evaluation.report import CaseResult, Comparison, Report, compare
    from toolbind.quality.linting.linter import Finding, lint
    from toolbind.quality.tuning.tuner import Rewrite, Tuning, tune

__all__ = [
    "CaseResult",
    "Comparison",
    "Finding",
    "Report",
    "Rewrite",
    "Tuning",
    "assert_cases",
    "compare",
    "evaluate",
    "lint",
    "load_cases",
    "tune",
    "why",
]

_HOMES = {
    "cases.files": "load_cases",
    "evaluation.evaluator": "assert_cases evaluate why",
    "evaluation.report": "CaseResult Comparison Report compare",
    "linting.linter": "Finding lint",
    "tuning.tuner": "Rewrite Tuning tune",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
