"""`toolbind run`: one question."""

from __future__ import annotations

from typing import Annotated

from typer import Argument

from toolbind.cli.conversation import open_conversation
from toolbind.cli.options import (
    AsJson,
    BaseUrl,
    DatabaseUrl,
    MaxSteps,
    Model,
    NoTrace,
    System,
    ThreadName,
    ToolCalling,
    Tools,
)
from toolbind.cli.stdin import piped_lines
from toolbind.errors import ConfigurationError


def command(
    question: Annotated[list[str], Argument(metavar="QUESTION", help="The question, or - to read it from stdin.")],
    model: Model = None,
    base_url: BaseUrl = None,
    tool_calling: ToolCalling = None,
    tools: Tools = None,
    system: System = None,
    thread: ThreadName = None,
    database: DatabaseUrl = None,
    max_steps: MaxSteps = 50,
    as_json: AsJson = False,
    no_trace: NoTrace = False,
) -> None:
    """Answer one question. The answer goes to stdout, and calls to stderr as they happen.

    Without --tools, the model has `calculate` and `get_current_time`.
    """
    text = ("".join(piped_lines()) if question == ["-"] else " ".join(question)).strip()
    if not text:
        raise ConfigurationError('The question is empty. Try: toolbind run "What is 175 * 23 + 456?"')
    with open_conversation(
        model=model,
        base_url=base_url,
        tool_calling=tool_calling,
        tools=tools,
        system=system,
        thread=thread,
        database=database,
        max_steps=max_steps,
        no_trace=no_trace,
        remembers=False,
    ) as conversation:
        conversation.answer(text, as_json=as_json)
