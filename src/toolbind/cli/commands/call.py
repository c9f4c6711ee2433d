"""`toolbind call`: one tool, with no model."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer
from typer.core import TyperCommand

from toolbind.cli.approval import decide
from toolbind.cli.display.terminal import plain, print_json, reserved_stdout, say
from toolbind.cli.options import AsJson, NoTrace, Tools, open_model, wants_trace
from toolbind.cli.stdin import piped_lines
from toolbind.cli.targets import open_tools
from toolbind.errors import ApprovalRequiredError, ConfigurationError
from toolbind.events import listen
from toolbind.messages import ToolMessage, new_call_id
from toolbind.schema.digits import WrittenFloat, keep_digits
from toolbind.schema.nodes import allows_type

if TYPE_CHECKING:
    from toolbind.tools import Tool


_SHIELD = "\0"  # No argument of a process can hold this.


class _TakesNegativeValues(TyperCommand):
    """Reads -3 and -(1+2) as values, where the parser would see unknown options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [_SHIELD + word if re.match(r"-[\d.(]", word) else word for word in args])


app = Typer()


@app.command("call", cls=_TakesNegativeValues)
def command(
    name: Annotated[str, Argument(metavar="TOOL", help="A toolkit name, FILE:NAME, or a name among --tools.")],
    arguments: Annotated[
        list[str] | None,
        Argument(metavar="ARGUMENTS", help="name=value pairs, values in order, one JSON object, or - for stdin."),
    ] = None,
    tools: Tools = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Approve the call, if the tool needs approval.")] = False,
    as_json: AsJson = False,
    no_trace: NoTrace = False,
) -> None:
    """Run one tool and print the result that a model would get.

    \b
    toolbind call calculate "175 * 23 + 456"
    toolbind call my_tools.py:get_weather city=北京
    """
    from toolbind.store.traces import recorder
    from toolbind.tools import ToolRuntime, error_message
    from toolbind.tools.approval import asks_approval
    from toolbind.tools.command import Command, result_in
    from toolbind.tools.run.executor import Limits
    from toolbind.tools.run.invocation import Invocation

    sinks = [recorder()] if wants_trace(no_trace) else []
    words = [word.removeprefix(_SHIELD) for word in arguments or ()]
    with reserved_stdout() as out, open_tools(tools or [name], model=lambda: open_model(None)) as found:
        tool = _choose(found, name, words, name_is_target=not tools)
        args = _read_arguments(tool, ["".join(piped_lines())] if words == ["-"] else words)
        if asks_approval(tool, {"args": args, "id": ""}, ToolRuntime()):
            _get_approval(tool, args, yes)
        call_id = new_call_id()
        call = {"name": tool.name, "args": args, "id": call_id, "type": "tool_call"}
        try:
            with listen(*sinks):
                result = Invocation(tool, call, None, None).run(approved=True, limits=Limits())
            if isinstance(result, Command):  # There is no state to update.
                result = result_in(result, call_id) or ToolMessage(tool_call_id=call_id)
        except Exception as error:
            if not as_json:
                raise
            result = error_message(call, error)
        if as_json:
            outcome = {"result": result.text, "status": result.status, "artifact": result.artifact}
            print_json({"name": tool.name, "args": args, **outcome}, out)
        elif result.status == "error":
            say(result.text, "red")
        else:
            print(plain(result.text), file=out)
    if result.status == "error":
        raise Exit(1)


def _get_approval(tool: Tool, args: dict[str, Any], yes: bool) -> None:
    if "approve" not in tool._approval_rule.allowed_decisions:
        raise ApprovalRequiredError(f"{tool.name} did not run: its agent lets nobody approve a call to it as it is.")
    if not yes and decide(tool.name, args)["type"] != "approve":
        raise ApprovalRequiredError(f"{tool.name} did not run. In a script, approve it with --yes.")


def _choose(found: list[Tool], name: str, words: list[str], *, name_is_target: bool) -> Tool:
    """After a file's name, the tool's may follow as a word of its own, which is then taken from `words`."""
    by_name = {tool.name: tool for tool in found}
    if name in by_name:
        return by_name[name]
    if name_is_target and words and words[0] in by_name:
        return by_name[words.pop(0)]
    if name_is_target and len(found) == 1:
        return found[0]
    problem = f"Say which tool of {name} to call" if name_is_target else f"There is no tool {name!r}"
    raise ConfigurationError(f"{problem}. The tools are: {', '.join(by_name)}.")


def _read_arguments(tool: Tool, words: list[str]) -> dict[str, Any]:
    if len(words) == 1 and words[0].lstrip().startswith("{"):
        try:
            return dict(keep_digits(json.loads(words[0], parse_float=WrittenFloat), tool.parameters))
        except ValueError as error:
            raise ConfigurationError(f"The arguments are not valid JSON: {error}. Or write name=value.") from error
    parameters = tool.parameters.get("properties", {})
    args: dict[str, Any] = {}
    for word in words:
        key, *rest = re.split("[=＝]", word, maxsplit=1)  # The second is what a Chinese keyboard may type.
        if rest and (key in parameters or (key.isidentifier() and word[len(key)] == "=")):
            [text] = rest
        else:
            key, text = next((name for name in parameters if name not in args), ""), word
        if not key or key in args:
            raise ConfigurationError(
                f"{word!r} is one value too many for {tool.name}({', '.join(parameters)}). "
                "Put a value that has spaces in quotes."
            )
        args[key] = _value(text, parameters.get(key))
    return args


def _value(text: str, schema: Any) -> Any:
    """Text stays as typed wherever text is allowed, so that 007 or null can be a string."""
    if not allows_type(schema, {}, "string"):
        with suppress(ValueError):
            return json.loads(text)
    return text
