"""A LangChain tool as one of toolbind's. It still runs through its own `invoke`, with its validators and callbacks."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, partialmethod
from typing import TYPE_CHECKING, Any

from langchain_core.messages import ToolMessage as LangChainToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import Tool as SingleInputTool
from langchain_core.tools import ToolException as LangChainToolException
from pydantic import BaseModel, PydanticUserError, ValidationError, create_model

from toolbind.errors import ToolArgumentError, ToolDefinitionError, ToolException
from toolbind.integrations.langchain.inbound.injection import Injection
from toolbind.integrations.langchain.outbound.tool import ConvertedTool
from toolbind.messages import new_call_id
from toolbind.schema.nodes import Schema
from toolbind.tools import Tool, ToolRuntime, result_text
from toolbind.tools.define.context_use import may_change_context
from toolbind.tools.define.signatures import is_placeholder
from toolbind.tools.runtime import CONTEXT

if TYPE_CHECKING:
    from toolbind.integrations.langchain.inbound.graph_shell import GraphShell

_GRAPH_FUNCTIONS = {"interrupt", "get_store", "get_stream_writer", "get_runtime", "get_config"}
_SHARED_OPTIONS = ("return_direct", "response_format", "tags", "metadata", "extras")
_ONLY_KEY = "__arg1"


def from_langchain(tool: BaseTool) -> Tool:
    """The Tool that runs a LangChain tool. Needed only to set toolbind's own options, such as `needs_approval`."""
    if not isinstance(tool, BaseTool):
        raise ToolDefinitionError(f"{tool!r:.80} is not a LangChain tool.")
    if isinstance(tool, ConvertedTool):  # The original still knows that it needs approval.
        changes = {key: getattr(tool, key) for key in ("name", "description", "return_direct")}
        original: Tool = tool.original
        return original.model_copy(update=changes)
    sync_body, async_body = _bodies(tool)
    if (body := sync_body or async_body) is None:
        raise ToolDefinitionError(f"The LangChain tool {tool.name!r} has nothing to run.")
    injection = Injection(tool, body)
    adapter = _Adapter(tool, injection, _needs_graph(body))
    on_invalid = tool.handle_validation_error
    converted = Tool(
        tool.name,
        adapter.run if sync_body else None,
        tool.description,
        coroutine=adapter.arun if async_body else None,
        args_schema=adapter.schema(),
        shares=[CONTEXT] if injection.runtime_names and may_change_context(body, injection.runtime_names) else [],
        handle_tool_error=bool(tool.handle_tool_error or on_invalid),
        handle_validation_error=on_invalid if isinstance(on_invalid, str) else bool(on_invalid),
        **{key: getattr(tool, key) for key in _SHARED_OPTIONS},
    )
    if _takes_any_key(tool):
        converted._interface.any_key = _ONLY_KEY
    code = getattr(inspect.unwrap(body), "__code__", None)
    converted.defined_at = (code.co_filename, code.co_firstlineno) if code else None  # For lint to point at.
    return converted


def _needs_graph(body: Callable[..., Any]) -> bool:
    """Whether the function or its module names one of LangGraph's functions that work only inside a graph."""
    function = inspect.unwrap(getattr(body, "func", body))
    imported = (each for each in getattr(function, "__globals__", {}).values() if inspect.isfunction(each))
    if any(each.__name__ in _GRAPH_FUNCTIONS and each.__module__.startswith("langgraph.") for each in imported):
        return True
    names = set(getattr(getattr(function, "__code__", None), "co_names", ()))
    return "langgraph.config" in sys.modules and not names.isdisjoint(_GRAPH_FUNCTIONS)


def _takes_any_key(tool: BaseTool) -> bool:
    return isinstance(tool, SingleInputTool) and tool.args_schema is None


def _bodies(tool: BaseTool) -> tuple[Callable[..., Any] | None, Callable[..., Any] | None]:
    if type(tool)._run in (StructuredTool._run, SingleInputTool._run):
        return getattr(tool, "func", None), getattr(tool, "coroutine", None)
    has_async = type(tool)._arun is not BaseTool._arun and not is_placeholder(tool._arun)
    return None if is_placeholder(tool._run) else tool._run, tool._arun if has_async else None


def _accepting_any_context(tool: BaseTool) -> BaseTool:
    """LangChain dumps the arguments only for their names, and pydantic then warns of a context of an undeclared type.

    That is every run's `{}` under a bare `ToolRuntime`, and the warning would print a context that may hold keys.
    """
    schema: Any = tool.args_schema
    members = {"__module__": schema.__module__, "model_dump": partialmethod(schema.model_dump, warnings=False)}
    return tool.model_copy(update={"args_schema": type(schema.__name__, (schema,), members)})


class _Adapter:
    def __init__(self, tool: BaseTool, injection: Injection, needs_graph: bool) -> None:
        self._needs_graph = needs_graph
        fields = getattr(tool.args_schema, "model_fields", {})
        self._tool = _accepting_any_context(tool) if injection.runtime_names & fields.keys() else tool
        self._injection = injection
        self._has_artifact = tool.response_format == "content_and_artifact"
        # LangChain shows the model a field's name, and then validates by its alias.
        self._aliases = {name: field.alias for name, field in fields.items() if field.alias}
        # Only a whole call gets an id, an artifact and a status. Bare arguments get the value, and not its repr.
        self._sends_call = bool(
            self._has_artifact or injection.needs_call_id or tool.handle_tool_error or tool.handle_validation_error
        )

    def schema(self) -> Schema:
        if _takes_any_key(self._tool):
            return {"type": "object", "properties": {_ONLY_KEY: {"type": "string"}}, "required": [_ONLY_KEY]}
        if isinstance(self._tool.args_schema, dict):
            return self._tool.args_schema
        model: Any = self._tool.tool_call_schema
        if not issubclass(model, BaseModel):
            return dict(model.schema())  # Pydantic 1.
        # LangChain hides its own injected parameters, but not one typed with toolbind's ToolRuntime.
        fields: dict[str, Any] = {
            name: (field.annotation, field) for name, field in model.model_fields.items() if name not in self._injection
        }
        try:
            if len(fields) < len(model.model_fields):
                model = create_model(model.__name__, __config__=model.model_config, **fields)
            return dict(model.model_json_schema())
        except PydanticUserError as error:
            raise ToolDefinitionError(f"The LangChain tool {self._tool.name!r} has no JSON Schema: {error}") from error

    def run(self, /, *, _runtime: ToolRuntime | None = None, **arguments: Any) -> Any:
        runtime = _runtime or ToolRuntime()
        with self._own_errors():
            shell = self._shell(arguments, runtime)
            return self._result(shell.run() if shell else self._invoke(arguments, runtime))

    async def arun(self, /, *, _runtime: ToolRuntime | None = None, **arguments: Any) -> Any:
        runtime = _runtime or ToolRuntime()
        with self._own_errors():
            shell = self._shell(arguments, runtime)
            return self._result(await (shell.arun() if shell else self._ainvoke(arguments, runtime)))

    def _invoke(self, arguments: dict[str, Any], runtime: ToolRuntime) -> Any:
        return self._tool.invoke(*self._input(arguments, runtime))

    async def _ainvoke(self, arguments: dict[str, Any], runtime: ToolRuntime) -> Any:
        return await self._tool.ainvoke(*self._input(arguments, runtime))

    def _shell(self, arguments: dict[str, Any], runtime: ToolRuntime) -> GraphShell | None:
        if not self._needs_graph:
            return None
        from toolbind.integrations.langchain.inbound.graph_shell import GraphShell

        return GraphShell(runtime, partial(self._invoke, arguments), partial(self._ainvoke, arguments))

    def _input(self, arguments: dict[str, Any], runtime: ToolRuntime) -> tuple[Any, Any]:
        arguments = {name: value for name, value in arguments.items() if name not in self._injection}
        arguments.update(self._injection.values(runtime))
        arguments = {self._aliases.get(name, name): value for name, value in arguments.items()}
        if self._sends_call or arguments.get("type") == "tool_call":
            call_id = runtime.tool_call_id or new_call_id()
            arguments = {"type": "tool_call", "name": self._tool.name, "args": arguments, "id": call_id}
        return arguments, runtime.config

    def _result(self, value: Any) -> Any:
        artifact = None
        if isinstance(value, LangChainToolMessage):
            if value.status == "error":
                raise ToolException(result_text(_content(value)))
            value, artifact = _content(value), value.artifact
        return (value, artifact) if self._has_artifact else value

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except LangChainToolException as error:
            raise ToolException(str(error)) from error
        except ValidationError as error:
            if error.title != getattr(self._tool.args_schema, "__name__", None):
                raise  # From the function's own work, so no fault of the model's.
            # Pydantic's own text quotes the input, which may hold injected values.
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}".lstrip(": ") for each in error.errors())
            raise ToolArgumentError(f"Invalid arguments for {self._tool.name}: {'; '.join(problems)}.") from error


def _content(message: LangChainToolMessage) -> Any:
    """Blocks of text, as MCP adapters return them, become the text itself."""
    blocks = message.content if isinstance(message.content, list) else []
    texts = [block["text"] for block in blocks if isinstance(block, dict) and block.get("type") == "text"]
    return "\n".join(texts) if texts and len(texts) == len(blocks) else message.content
