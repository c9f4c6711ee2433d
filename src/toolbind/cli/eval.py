"""`toolbind eval`: how often a model makes the right call."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Exit, Option

from toolbind._user_files import read_json
from toolbind.cli.options import BaseUrl, Json, Model, System, Tools, open_model
from toolbind.cli.quality_options import PROVIDER_FAILED, CasesFile, Concurrency, Fresh, open_definitions, resumable
from toolbind.cli.terminal import print_json, reserved_stdout, say
from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    from toolbind.quality import Report


def command(
    cases: CasesFile,
    tools: Tools = None,
    model: Model = None,
    base_url: BaseUrl = None,
    system: System = None,
    baseline_model: Annotated[str | None, Option(metavar="NAME", help="Compare with this model.")] = None,
    baseline_url: Annotated[str | None, Option(metavar="URL", help="The server of --baseline-model.")] = None,
    baseline_tools: Annotated[
        list[str] | None, Option(metavar="TARGET", help="Compare with this version of the tools.")
    ] = None,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="Compare with an earlier --json output.")] = None,
    execute: Annotated[bool, Option("--execute", help="Run the expected calls that have no canned result.")] = False,
    min_accuracy: Annotated[
        float, Option(metavar="SHARE", min=0, max=1, help="Exit with 1 under this accuracy, such as 0.9.")
    ] = 1.0,
    html: Annotated[Path | None, Option(metavar="FILE", dir_okay=False, help="Also write the report as HTML.")] = None,
    concurrency: Concurrency = None,
    fresh: Fresh = False,
    as_json: Json = False,
) -> None:
    """Measure how often a model makes the right call. No tool is run unless you give --execute.

    Exits with 1 under --min-accuracy, and with 3 if the provider failed on a case.
    """
    from toolbind.cli.quality_views import show_report
    from toolbind.quality import compare, evaluate, load_cases

    runs_baseline = bool(baseline_model or baseline_url or baseline_tools)
    if baseline and runs_baseline:
        raise BadParameter("give --baseline FILE or the other --baseline options, not both.")
    if html and not html.parent.is_dir():
        raise BadParameter(f"the folder of --html {html} does not exist.")
    if html and html.exists() and html.suffix.lower() not in (".html", ".htm"):
        raise BadParameter(f"--html would overwrite {html}. Give a name that ends in .html.")
    loaded, earlier = load_cases(cases), _read_report(baseline) if baseline else None
    chat = other = open_model(model, base_url)
    if baseline_model or baseline_url:
        name = baseline_model or model
        same_provider = (name or "").rpartition(":")[0] == (model or "").rpartition(":")[0]
        other = open_model(name, baseline_url or (base_url if same_provider and name != "local" else None))

    with resumable("eval", cases, tools, model, base_url, fresh=fresh) as journal, reserved_stdout():
        run = partial(evaluate, loaded, system_prompt=system, execute=execute, concurrency=concurrency, journal=journal)
        with open_definitions(tools or (), lambda: chat) as offered:
            report = run(offered or None, model=chat)
            if runs_baseline:
                say("Now the baseline.", "dim")
                with open_definitions(baseline_tools or (), lambda: other) as older:
                    earlier = run(older or offered or None, model=other)

    comparison = compare(earlier, report) if earlier else None
    if as_json:
        print_json({**report.to_dict(), **({"comparison": comparison.to_dict()} if comparison else {})})
    else:
        show_report(report, comparison)
    if html:
        html.write_text(report.to_html(earlier), encoding="utf-8")
        say(f"Wrote {html}", "dim")
    if report.errors or (runs_baseline and earlier and earlier.errors):
        say("The same command tries again only the cases that the provider failed on.", "yellow")
        raise Exit(PROVIDER_FAILED)
    journal.unlink(missing_ok=True)
    raise Exit(1 if (report.accuracy or 0) < min_accuracy else 0)


def _read_report(path: Path) -> Report:
    from toolbind.quality import Report

    saved = read_json(path)
    try:
        return Report.from_dict(saved)
    except ConfigurationError as error:
        raise ConfigurationError(f"{path}: {error}") from error
