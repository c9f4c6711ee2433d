"""`toolbind chat`: a conversation, typed or piped in line by line."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from typer import Exit

from toolbind.cli.approval import YES
from toolbind.cli.conversation import Conversation, open_conversation
from toolbind.cli.display.terminal import one_line, say, say_error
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
from toolbind.cli.stdin import ask, has_person, piped_lines
from toolbind.errors import ToolbindError

_LEAVE = ("/exit", "/quit", "exit", "quit", "退出")
_RESUME = "/resume"
_HELP = "/resume goes on with an unfinished answer. Ctrl-C stops an answer. /exit or Ctrl-D leaves."


def command(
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
    """Hold a conversation, one question a line. With --json, each answer is one line of JSON.

    Without --tools, the model has `calculate` and `get_current_time`.
    """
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
        remembers=True,
    ) as conversation:
        if has_person():
            names = ", ".join(tool.name for tool in conversation.agent.tools)
            say(f"{conversation.agent.model.model_name}, with {one_line(names)}\n{_HELP}", "dim")
        if thread and _pick_up(conversation, thread):
            _take_turn(conversation, _RESUME, as_json)
        succeeded = [_take_turn(conversation, line, as_json) for line in _lines()]
    if not all(succeeded) and not has_person():
        raise Exit(1)


def _pick_up(conversation: Conversation, thread: str) -> bool:
    """Say where the thread stands. Returns whether to finish its last run first."""
    state = conversation.agent.get_state(conversation.config)
    messages = state.values.get("messages", [])
    if not messages:
        return False
    question = next((message.text for message in reversed(messages) if message.type == "human"), "")
    say(f"Thread {thread!r} has {len(messages)} message(s). Its last question: {one_line(question, 80)}", "dim")
    if not state.next:
        return False
    if not has_person():
        say(f"That run is unfinished: {_RESUME} goes on with it, and a new question drops it.", "yellow")
        return False
    if state.interrupts:
        return True
    answer = ask("That run was stopped before its answer. Go on with it? [Y/n] ")
    return answer is not None and answer.lower() in ("", *YES)


def _lines() -> Iterator[str]:
    if has_person():
        with suppress(ImportError):  # Windows has none, and edits lines by itself.
            import readline  # noqa: F401
        lines = iter(lambda: ask("> "), None)
    else:
        lines = (line.strip() for line in piped_lines())
    for line in filter(None, lines):
        if line.lower() in _LEAVE:
            return
        yield line
    if has_person():
        say("")


def _take_turn(conversation: Conversation, line: str, as_json: bool) -> bool:
    """Returns whether it went well. A failure ends the turn, not the conversation."""
    try:
        if line == "/help":
            say(_HELP)
        elif line == _RESUME and not conversation.agent.get_state(conversation.config).next:
            say("Nothing is unfinished.")
        else:
            conversation.answer(None if line == _RESUME else line, as_json=as_json, indent=None)
    except ToolbindError as error:
        say_error(error)
        return False
    except KeyboardInterrupt:
        if not has_person():
            raise
        say("\nStopped.", "yellow")
    return True
