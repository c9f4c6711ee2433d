"""`toolbind tools`: what the model will see."""

from __future__ import annotations

import json
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from toolbind.cli.display.terminal import console, plain, print_json, say
from toolbind.cli.options import AsJson, Tools, open_model
from toolbind.cli.targets import open_tools

if TYPE_CHECKING:
    from rich.text import Text

    from toolbind.tools import Tool


def command(
    targets: Annotated[
        list[str] | None, Argument(metavar="TARGET", help="Anything that --tools takes. Default: those of `run`.")
    ] = None,
    tools: Tools = None,
    as_json: AsJson = False,
) -> None:
    """Show each tool's name, description and parameters, as the model will see them."""
    from toolbind.toolkit.catalog import NAMES
    from toolbind.tools import tool_spec

    named = [*(targets or ()), *(tools or ())]
    with open_tools(named, model=lambda: open_model(None)) as found:
        if as_json:
            print_json([tool_spec(tool) for tool in found])
            return
        for tool in found:
            console().print(_card(tool, tool_spec(tool)), soft_wrap=True)
    if not named:
        say(f"These are the default tools. The toolkit's names for --tools: {', '.join(NAMES)}", "dim")


def _card(tool: Tool, spec: dict[str, Any]) -> Text:
    from rich.text import Text

    card = Text.assemble((plain(spec["name"]), "bold"), ("  needs approval" if tool.needs_approval else "", "yellow"))
    card.append(f"\n{indent(plain(spec['description'] or '(no description)'), '  ')}\n")
    schema = dict(spec["parameters"])
    required = schema.pop("required", ())
    for name, parameter in schema.pop("properties", {}).items():
        rest = dict(parameter) if isinstance(parameter, dict) else {}
        description, kind = rest.pop("description", "(no description)"), rest.pop("type", None)
        facts = ["required" if name in required else "optional", *_keywords(rest)]
        if kind:
            facts.insert(0, " or ".join(kind) if isinstance(kind, list) else kind)
        card.append(f"  - {plain(name)}", "cyan").append(f" ({plain(', '.join(facts))})", "dim")
        card.append(f": {plain(description)}\n")
    schema.pop("type", None)
    for keyword in _keywords(schema):
        card.append(f"  {plain(keyword)}\n", "dim")
    return card


def _keywords(schema: dict[str, Any]) -> list[str]:
    return [f"{keyword} {json.dumps(value, ensure_ascii=False)}" for keyword, value in schema.items()]
