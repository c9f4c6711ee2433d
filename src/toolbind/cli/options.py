"""Options that several commands share."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel

Model = Annotated[
    str | None,
    Option(
        "--model",
        "-m",
        metavar="NAME",
        help="provider:model, local, or local:<repository or GGUF file>. Default: TOOLBIND_MODEL, else local.",
    ),
]
BaseUrl = Annotated[str | None, Option("--base-url", metavar="URL", help="The address of the model's server.")]
ToolCalling = Annotated[
    Literal["native", "guided", "prompted"] | None,
    Option(
        "--tool-calling",
        case_sensitive=False,
        help="How the model calls tools; guided suits a small one. Default: guided for local, else native.",
    ),
]
Tools = Annotated[
    list[str] | None,
    Option(
        "--tools",
        "-t",
        metavar="TARGET",
        help="A Python file, a folder, a module, toolkit names, an OpenAPI document or an MCP server. May be repeated.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
System = Annotated[str | None, Option("--system", "-s", metavar="TEXT", help="The system prompt.")]
ThreadName = Annotated[str | None, Option("--thread", metavar="NAME", help="Keep the conversation, or go on with it.")]
DatabaseUrl = Annotated[
    str | None,
    Option(
        "--database",
        metavar="URL",
        help="Where threads are kept: a PostgreSQL URL or a SQLite file. Default: TOOLBIND_THREADS_URL.",
    ),
]
MaxSteps = Annotated[int, Option("--max-steps", metavar="N", min=1, help="The most model calls for one question.")]
NoTrace = Annotated[bool, Option("--no-trace", help="Record no trace. TOOLBIND_TRACE=0 does the same.")]


def open_model(model: str | None, base_url: str | None = None, tool_calling: str | None = None) -> ChatModel:
    """The model that the options name. A key in the environment never chooses one."""
    from toolbind.errors import ConfigurationError
    from toolbind.models import init_chat_model

    name = model or os.environ.get("TOOLBIND_MODEL", "").strip()
    options: dict[str, Any] = {"tool_calling": tool_calling} if tool_calling else {}
    if base_url is None:
        return init_chat_model(name or "local", **options)
    if not name:
        raise ConfigurationError("--base-url needs --model too, with the name that the server gives its model.")
    return init_chat_model(name, base_url=base_url, **options)


def wants_trace(no_trace: bool) -> bool:
    """Commands record by default, unlike the library."""
    if no_trace:
        os.environ["TOOLBIND_TRACE"] = "0"  # The flag wins over the library's own switch too.
    return os.environ.get("TOOLBIND_TRACE", "").strip().lower() not in ("0", "false", "no", "off")
