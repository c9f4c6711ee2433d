"""`toolbind tune`: better descriptions, proven on cases that the rewriting never saw."""

from __future__ import annotations

from typing import Annotated

from typer import BadParameter, Exit, Option

from toolbind.cli.display.terminal import print_json
from toolbind.cli.options import AsJson, BaseUrl, Model, System, ToolCalling, Tools, open_model
from toolbind.cli.quality_options import CasesFile, Concurrency, Fresh, open_definitions, resumable


def command(
    cases: CasesFile,
    tools: Tools = None,
    model: Model = None,
    base_url: BaseUrl = None,
    tool_calling: ToolCalling = None,
    system: System = None,
    rewriter: Annotated[
        str | None, Option(metavar="NAME", help="The model that writes the descriptions. Default: --model.")
    ] = None,
    rewriter_url: Annotated[str | None, Option(metavar="URL", help="The server of --rewriter.")] = None,
    concurrency: Concurrency = None,
    fresh: Fresh = False,
    check: Annotated[bool, Option("--check", help="Exit with 1 if a better description was found.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have a model rewrite descriptions from its failures, and test each rewrite. No file is changed.

    Exits with 1 if there are too few cases to tell.
    """
    from toolbind.cli.display.quality_views import show_tuning
    from toolbind.quality import load_cases, tune

    if not tools:
        raise BadParameter("name the tools to tune, as in: --tools tools.py")
    loaded, chat = load_cases(cases), open_model(model, base_url, tool_calling)
    writer = open_model(rewriter or model, rewriter_url) if rewriter or rewriter_url else chat
    with (
        resumable("tune", cases, tools, model, base_url, fresh=fresh) as journal,
        open_definitions(tools, lambda: chat) as offered,
    ):
        tuning = tune(
            loaded, offered, model=chat, rewriter=writer, system_prompt=system, concurrency=concurrency, journal=journal
        )
    journal.unlink(missing_ok=True)
    if as_json:
        print_json(tuning.to_dict())
    else:
        show_tuning(tuning)
    if tuning.outcome == "too_few_cases" or (check and tuning.outcome == "improved"):
        raise Exit(1)
