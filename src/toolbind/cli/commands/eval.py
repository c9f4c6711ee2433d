"""`toolbind eval`: how often a model makes the right call, or finishes a whole job."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Exit, Option

from toolbind._internal.user_files import read_json
from toolbind.cli.display.terminal import print_json, reserved_stdout, say
from toolbind.cli.options import AsJson, BaseUrl, Model, System, ToolCalling, Tools, open_model
from toolbind.cli.quality_options import PROVIDER_FAILED, CasesFile, Concurrency, Fresh, open_definitions, resumable
from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel
    from toolbind.quality import Report, World


@dataclass(frozen=True)
class _Setup:
    """What a run and its baseline may differ in."""

    tools: list[str] | None
    world: str | None
    model: str | None
    base_url: str | None
    tool_calling: str | None


def command(
    cases: CasesFile,
    tools: Tools = None,
    world: Annotated[
        str | None, Option(metavar="FILE:NAME", help="Run whole jobs, each in a fresh World from this function.")
    ] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    tool_calling: ToolCalling = None,
    system: System = None,
    baseline_model: Annotated[str | None, Option(metavar="NAME", help="Compare with this model.")] = None,
    baseline_url: Annotated[str | None, Option(metavar="URL", help="The server of --baseline-model.")] = None,
    baseline_tools: Annotated[
        list[str] | None, Option(metavar="TARGET", help="Compare with this version of the tools.")
    ] = None,
    baseline_world: Annotated[str | None, Option(metavar="FILE:NAME", help="Compare with this world.")] = None,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="Compare with an earlier --json output.")] = None,
    execute: Annotated[bool, Option("--execute", help="Run the expected calls that have no canned result.")] = False,
    min_accuracy: Annotated[
        float, Option(metavar="SHARE", min=0, max=1, help="Exit with 1 under this accuracy, such as 0.9.")
    ] = 1.0,
    html: Annotated[Path | None, Option(metavar="FILE", dir_okay=False, help="Also write the report as HTML.")] = None,
    concurrency: Concurrency = None,
    fresh: Fresh = False,
    as_json: AsJson = False,
) -> None:
    """Measure how often a model makes the right call. No tool is run unless you give --execute or --world.

    Exits with 1 under --min-accuracy, and with 3 if the provider failed on a case.
    """
    runs_baseline = bool(baseline_model or baseline_url or baseline_tools or baseline_world)
    if baseline and runs_baseline:
        raise BadParameter("give --baseline FILE or the other --baseline options, not both.")
    if world and (tools or baseline_tools or execute):
        raise BadParameter("a world brings its own tools and runs them: leave out --tools and --execute.")
    if baseline_world and not world:
        raise BadParameter("--baseline-world needs --world.")
    _check_page(html)
    earlier = _read_report(baseline, of_jobs=bool(world)) if baseline else None
    own = _Setup(tools, world, model, base_url, tool_calling)
    other = _Setup(baseline_tools or tools, baseline_world or world, baseline_model or model, baseline_url, None)
    if not baseline_url and _shares_server(other.model, model):
        other = replace(other, base_url=base_url, tool_calling=tool_calling)

    with resumable("eval", cases, tools or world, model, base_url, fresh=fresh) as journal, reserved_stdout():
        evaluation = _Evaluation(cases, system, execute, concurrency, journal)
        if baseline_model or baseline_url:
            evaluation.open_model(other)  # A wrong name should fail before the first run is paid for.
        report = evaluation.run(own)
        if runs_baseline:
            say("Now the baseline.", "dim")
            earlier = evaluation.run(other)

    _present(report, earlier, html, as_json)
    if report.errors or (runs_baseline and earlier and earlier.errors):
        say(f"The same command tries again only the {report.kind} that the provider failed on.", "yellow")
        raise Exit(PROVIDER_FAILED)
    journal.unlink(missing_ok=True)
    raise Exit(1 if (report.accuracy or 0) < min_accuracy else 0)


@dataclass
class _Evaluation:
    """What a run and its baseline share."""

    source: str
    system: str | None
    execute: bool
    concurrency: int | None
    journal: Path
    models: dict[tuple[str | None, ...], ChatModel] = field(default_factory=dict)

    def open_model(self, setup: _Setup) -> ChatModel:
        key = (setup.model, setup.base_url, setup.tool_calling)
        if key not in self.models:
            self.models[key] = open_model(*key)
        return self.models[key]

    def run(self, setup: _Setup) -> Report:
        return self._run_jobs(setup, setup.world) if setup.world else self._run_cases(setup)

    def _run_cases(self, setup: _Setup) -> Report:
        from toolbind.quality import evaluate, load_cases

        cases, model = load_cases(self.source), self.open_model(setup)
        with open_definitions(setup.tools or (), lambda: model) as offered:
            return evaluate(
                cases,
                offered or None,
                model=model,
                system_prompt=self.system,
                execute=self.execute,
                concurrency=self.concurrency,
                journal=self.journal,
            )

    def _run_jobs(self, setup: _Setup, target: str) -> Report:
        from toolbind.quality import evaluate_jobs, load_jobs
        from toolbind.quality.jobs.world import fresh_world
        from toolbind.tools.loading import load_object

        jobs = load_jobs(self.source)
        maker = load_object(f"{target}:world" if target.lower().endswith(".py") else target)

        def make_world() -> World:
            world = fresh_world(maker)
            return replace(world, system_prompt=self.system) if self.system else world

        keeps_own_model = make_world().agent and not (setup.model or setup.base_url or setup.tool_calling)
        model = None if keeps_own_model else self.open_model(setup)
        return evaluate_jobs(jobs, make_world, model=model, concurrency=self.concurrency or 1, journal=self.journal)


def _shares_server(baseline_model: str | None, model: str | None) -> bool:
    if baseline_model == model:
        return True
    return baseline_model != "local" and (baseline_model or "").rpartition(":")[0] == (model or "").rpartition(":")[0]


def _check_page(html: Path | None) -> None:
    if html and not html.parent.is_dir():
        raise BadParameter(f"the folder of --html {html} does not exist.")
    if html and html.exists() and html.suffix.lower() not in (".html", ".htm"):
        raise BadParameter(f"--html would overwrite {html}. Give a name that ends in .html.")


def _read_report(path: Path, *, of_jobs: bool) -> Report:
    from toolbind.quality import JobReport, Report

    saved = read_json(path)
    try:
        return (JobReport if of_jobs else Report).from_dict(saved)
    except ConfigurationError as error:
        raise ConfigurationError(f"{path}: {error}") from error


def _present(report: Report, earlier: Report | None, html: Path | None, as_json: bool) -> None:
    from toolbind.cli.display.quality_views import show_report
    from toolbind.quality import compare

    comparison = compare(earlier, report) if earlier else None
    if not as_json:
        show_report(report, comparison)
    elif comparison:
        print_json({**report.to_dict(), "comparison": comparison.to_dict()})
    else:
        print_json(report.to_dict())
    if html:
        html.write_text(report.to_html(earlier), encoding="utf-8")
        say(f"Wrote {html}", "dim")
