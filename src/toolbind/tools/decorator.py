"""`@tool`, and reading whatever a user lists as a tool."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeVar, Unpack, overload

from toolbind.errors import ToolDefinitionError
from toolbind.tools.base import Tool
from toolbind.tools.define.options import ToolOptions

P = ParamSpec("P")
R = TypeVar("R")


@overload
def tool(name_or_callable: Callable[P, R], **options: Unpack[ToolOptions]) -> Tool[Callable[P, R]]: ...
@overload
def tool(name_or_callable: str, runnable: Callable[P, R], **options: Unpack[ToolOptions]) -> Tool[Callable[P, R]]: ...
@overload
def tool(
    name_or_callable: str | None = None, **options: Unpack[ToolOptions]
) -> Callable[[Callable[P, R]], Tool[Callable[P, R]]]: ...


def tool(
    name_or_callable: str | Callable[..., Any] | None = None,
    runnable: Callable[..., Any] | None = None,
    **options: Unpack[ToolOptions],
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Turn a function into a tool: `@tool`, `@tool("name")` or `@tool(description=..., ...)`.

    The tool can still be called as the function was. docs/tools.md explains each option.
    """
    if isinstance(name_or_callable, str):
        options["name"] = name_or_callable
    elif name_or_callable is not None:
        runnable = name_or_callable

    def decorate(function: Callable[..., Any]) -> Tool:
        return Tool._made("decorator", {**options, "func": function})

    return decorate if runnable is None else decorate(runnable)


def as_tool(value: Any) -> Tool:
    """A Tool from a Tool, a plain function or a LangChain tool."""
    if isinstance(value, Tool):
        if value._is_unbound:
            raise ToolDefinitionError(f"The tool {value.name!r} is a method. Take it from an instance of its class.")
        if not hasattr(value, "_interface"):
            raise ToolDefinitionError(f"{type(value).__name__}.__init__ must call super().__init__().")
        return value
    if isinstance(value, type):
        advice = f"Pass an instance: {value.__name__}()." if hasattr(value, "invoke") else "Pass a function."
        raise ToolDefinitionError(f"The class {value.__name__} is not a tool that can be run. {advice}")
    if is_langchain_tool(value):
        from toolbind.integrations.langchain import from_langchain

        return from_langchain(value)
    if not callable(value):
        raise ToolDefinitionError(f"{value!r:.80} is not a tool. Pass a function, or a tool made with @tool.")
    return as_tool(tool(value))


def as_tools(values: Iterable[Any] | None) -> list[Tool]:
    """Read a list of tools. Two with one name are refused, since a model could reach only one of them."""
    if isinstance(values, str | Mapping) or hasattr(values, "invoke") or callable(values):
        raise ToolDefinitionError(f"Tools are given as a list, not as {values!r:.80}.")
    tools: dict[str, Tool] = {}
    distinct = {id(value): value for value in values or ()}  # A middleware may bring a tool that the agent has.
    for each in map(as_tool, distinct.values()):
        if each.name in tools:
            raise ToolDefinitionError(f'Two tools are called {each.name!r}. Rename one with @tool("other_name").')
        tools[each.name] = each
    return list(tools.values())


def is_langchain_tool(value: object) -> bool:
    return not isinstance(value, type | Tool) and all(
        hasattr(type(value), name) for name in ("invoke", "tool_call_schema", "args")
    )
