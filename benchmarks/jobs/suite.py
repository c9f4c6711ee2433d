"""Finding the toolsets, and running their jobs."""

import pkgutil
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.jobs.notation import SolvedJob
from toolbind.models.base import ChatModel
from toolbind.quality import JobReport, World
from toolbind.quality.jobs.evaluator import run_jobs
from toolbind.quality.jobs.players import AgentPlayer, Player

SPLITS = ("practice", "held_out")


@dataclass(frozen=True)
class Toolset:
    name: str
    world: Callable[[], World]
    jobs: list[SolvedJob]


def toolsets(split: str = "practice", only: Collection[str] = ()) -> list[Toolset]:
    """A split's toolsets. `only` keeps the jobs that have one of these as their toolset, id, tag or language."""
    package = import_module(f"benchmarks.jobs.{split}")
    found, unused = [], set(only)
    for entry in pkgutil.iter_modules(package.__path__):
        module = import_module(f"{package.__name__}.{entry.name}")
        chosen = []
        for solved in module.JOBS:
            names = {entry.name, solved.job.id, solved.job.language, *solved.job.tags}
            unused -= names
            if not only or names.intersection(only):
                chosen.append(solved)
        if chosen:
            found.append(Toolset(entry.name, module.world, chosen))
    if unused:
        raise ValueError(f"In {split}, no toolset, job, tag or language is called {', '.join(sorted(unused))}.")
    return found


def run(
    model: ChatModel, only: Collection[str] = (), *, split: str = "practice", journal: Path | None = None
) -> JobReport:
    """Each of the report's `results` has `passed`, `reasons`, `unasked_writes`, `messages` and `seconds`."""
    return play(toolsets(split, only), partial(AgentPlayer, model=model), journal)


def play(chosen: list[Toolset], make_player: Callable[[World], Player], journal: Path | None) -> JobReport:
    """One job at a time and toolset by toolset, so that a model finds its prompt's start already read."""
    reports = [
        run_jobs([solved.job for solved in toolset.jobs], toolset.world, make_player, journal=journal)
        for toolset in chosen
    ]
    results = [result for report in reports for result in report.results]
    return JobReport(reports[0].model, results, sum(report.resumed for report in reports))
