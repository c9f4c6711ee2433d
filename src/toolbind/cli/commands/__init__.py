"""The subcommands. Each is the module of its name, which defines `command` (a function) or `app` (a typer group)."""

from __future__ import annotations

from importlib import import_module
from typing import Any

COMMANDS = {
    "run": "Answer one question, using tools.",
    "chat": "Hold a conversation, using tools.",
    "tools": "Show tools as the model will see them.",
    "call": "Run one tool, with no model.",
    "trace": "List, show and prune recorded runs.",
    "why": "Explain why a tool was not called.",
    "lint": "Find mistakes in tool definitions.",
    "eval": "Measure how often a model makes the right call.",
    "tune": "Improve tool descriptions against test cases.",
    "serve": "Serve an agent as an OpenAI-compatible API and a web page.",
    "mcp": "Serve tools over the Model Context Protocol.",
    "worker": "Run agents for a Temporal server.",
}


def overview() -> str:
    rows = "\n".join(f"  {name:<7}{summary}" for name, summary in COMMANDS.items())
    return f"""\
Usage: toolbind COMMAND [ARGS]...

  Give Python functions to any language model, run its calls, and see why a call went wrong.

Commands:
{rows}

Options:
  --version   Show the version.
  -h, --help  Show this page. Each command has its own: toolbind run --help

Try: toolbind run "What is 175 * 23 + 456?"\
"""


def load_command(name: str) -> Any:
    """Import one subcommand, and return it as typer's command object."""
    import typer

    module = import_module(f"toolbind.cli.commands.{name}")
    app = getattr(module, "app", None)
    if not isinstance(app, typer.Typer):
        app = typer.Typer()
        app.command(name)(module.command)
    app.rich_markup_mode = None  # Plain help starts sooner, and keeps brackets as they are written.
    app._add_completion = False
    return typer.main.get_command(app)
