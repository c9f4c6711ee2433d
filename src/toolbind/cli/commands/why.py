"""`toolbind why`: one question, and the reason for what the model did with it."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Exit, Option

from toolbind.cli.display.terminal import print_json, say
from toolbind.cli.options import AsJson, BaseUrl, Model, NoTrace, System, ToolCalling, Tools, open_model, wants_trace
from toolbind.cli.quality_options import PROVIDER_FAILED, open_definitions
from toolbind.cli.targets import DEFAULT_TOOLS


def command(
    question: Annotated[str, Argument(metavar="QUESTION")],
    expect: Annotated[
        list[str], Option("--expect", "-e", metavar="NAME", help="The tool to call, or none. May be repeated.")
    ],
    args: Annotated[
        str | None, Option(metavar="TEXT", help='The arguments to expect: JSON, or "city=Paris; days=3".')
    ] = None,
    tools: Tools = None,
    model: Model = None,
    base_url: BaseUrl = None,
    tool_calling: ToolCalling = None,
    system: System = None,
    no_trace: NoTrace = False,
    as_json: AsJson = False,
) -> None:
    """Ask one question, and explain why the expected tool was not called. No tool is run.

    Exits with 1 if the model did something else, and with 3 if the provider failed.
    """
    from toolbind.cli.display.quality_views import show_case
    from toolbind.events import Event, listen
    from toolbind.quality import why
    from toolbind.store.traces import recorder

    traces: list[str] = []

    def note_trace(event: Event) -> None:
        if event.type == "model_start":
            traces.append(event.root)

    chat = open_model(model, base_url, tool_calling)
    sinks = (recorder(), note_trace) if wants_trace(no_trace) else ()
    with open_definitions(tools or DEFAULT_TOOLS, lambda: chat) as offered, listen(*sinks):
        result = why(question, offered, expect=",".join(expect), args=args, model=chat, system_prompt=system)
    if as_json:
        print_json(result.to_dict())
    else:
        show_case(result, numbered=False)
    if traces:
        say(f"The exact request: toolbind trace show {traces[0][:8]} --request 1", "dim")
    if result.error:
        raise Exit(PROVIDER_FAILED)
    raise Exit(0 if result.passed else 1)
