"""`toolbind lint`: mistakes in tool definitions, found without a model."""

from __future__ import annotations

import warnings
from dataclasses import asdict
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from toolbind.cli.display.terminal import one_line, print_json
from toolbind.cli.options import AsJson, Tools
from toolbind.cli.quality_options import counted, open_definitions, place


def command(
    targets: Annotated[
        list[str] | None, Argument(metavar="TARGET...", help="Anything that --tools takes, or a JSON list of schemas.")
    ] = None,
    tools: Tools = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="RULE", help="Silence RULE or TOOL:RULE. May be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find mistakes in tool definitions, with no model. Exits with 1 if there are any."""
    from toolbind.quality import lint

    if not targets and not tools:
        raise BadParameter("name the tools to check, as in: toolbind lint tools.py")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*no description")  # A finding says so.
        with open_definitions([*(targets or ()), *(tools or ())]) as found:
            findings = lint(found, ignore=ignore or ())
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            where = f"{place(finding.file, finding.line)}: " if finding.file else ""
            print(one_line(f"{where}{finding.tool} [{finding.rule}] {finding.message}", 600))
            print(f"    fix: {one_line(finding.fix, 600)}")
        print(f"{counted(len(findings), 'finding')} in {counted(len(found), 'tool')}.")
    raise Exit(1 if findings else 0)
