"""A toolbind tool as one of LangChain's."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Annotated, Any

from langchain_core.messages import ToolMessage as LangChainToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, create_model, model_validator

from toolbind.errors import ToolException
from toolbind.integrations.langchain.outbound.graph_run import as_graph_step, graph_command
from toolbind.messages import ToolMessage, as_messages
from toolbind.schema.nodes import copy_json
from toolbind.tools import Tool, ToolRuntime, as_tool, error_message
from toolbind.tools.command import Command

_RUNTIME = "toolbind_runtime"
_GraphRuntime: Any = None
with suppress(ImportError):  # langchain-core alone has no agent, and so no runtime to hand over.
    _GraphRuntime = import_module("langgraph.prebuilt").ToolRuntime


def converted_tool(tool: Any) -> BaseTool:
    """A LangChain tool that runs `tool`, with toolbind's validation, approval check and result text."""
    original = as_tool(tool)
    return ConvertedTool(
        original=original,
        name=original.name,
        description=original.description,
        args_schema=copy_json(original.parameters),
        return_direct=original.return_direct,
        response_format="content" if original.response_format == "content" else "content_and_artifact",
        tags=original.tags,
        metadata=original.metadata,
        extras=original.extras,
    )


class ConvertedTool(BaseTool):
    original: Annotated[Any, SkipValidation()] = Field(exclude=True)

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        return self._input_model

    @cached_property
    def _input_model(self) -> type[BaseModel]:
        """The model reads `args_schema`. This is where LangGraph looks for a parameter to put its runtime in."""
        tool: Tool = self.original

        def check(args: dict[str, Any]) -> dict[str, Any]:
            tool.checked_kwargs({name: value for name, value in args.items() if name != _RUNTIME})
            return args

        fields: dict[str, Any] = {}
        if _GraphRuntime and tool._takes_runtime:
            fields[_RUNTIME] = (Annotated[Any, _GraphRuntime, InjectedToolArg], None)
        validators: dict[str, Any] = {"check": model_validator(mode="before")(staticmethod(check))}
        config = ConfigDict(extra="allow", json_schema_extra=copy_json(tool.parameters))
        return create_model(self.name, __config__=config, __validators__=validators, **fields)

    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The arguments stay in one dict, so that none is taken for LangChain's `config` or `run_manager`."""
        runtime = None
        if isinstance(tool_input, dict):
            tool_input = dict(tool_input)
            runtime = tool_input.pop(_RUNTIME, None)
        return (), {"input": tool_input, "call_id": tool_call_id, _RUNTIME: runtime}

    def _run(
        self,
        input: Any,
        call_id: str | None,
        config: RunnableConfig,
        toolbind_runtime: Annotated[Any, InjectedToolArg],  # The mark keeps it out of LangChain's traces.
    ) -> Any:
        input = self._input(input, call_id, toolbind_runtime)
        try:
            with as_graph_step(config):
                result = self.original.invoke(input, config)
            return self._output(result, call_id)
        except ToolException as error:
            return self._failure(error, call_id)

    async def _arun(self, input: Any, call_id: str | None, config: RunnableConfig, toolbind_runtime: Any) -> Any:
        input = self._input(input, call_id, toolbind_runtime)
        try:
            with as_graph_step(config):
                result = await self.original.ainvoke(input, config)
            return self._output(result, call_id)
        except ToolException as error:
            return self._failure(error, call_id)

    def _input(self, args: Any, call_id: str | None, runtime: Any) -> Any:
        if _GraphRuntime and isinstance(runtime, _GraphRuntime):  # What a model sends is never one.
            args = {**args, _RUNTIME: _own_runtime(runtime)}
        return args if call_id is None else {"type": "tool_call", "name": self.name, "args": args, "id": call_id}

    def _output(self, result: Any, call_id: str | None) -> Any:
        if isinstance(result, Command) and _GraphRuntime:
            result = graph_command(result)
        elif call_id is not None:
            message: ToolMessage = result
            result = LangChainToolMessage(
                message.content, tool_call_id=call_id, name=self.name, artifact=message.artifact, status=message.status
            )
        # LangChain wants a pair from such a tool, and passes on a whole message as it is.
        return (result, None) if self.response_format == "content_and_artifact" else result

    def _failure(self, error: ToolException, call_id: str | None) -> Any:
        """The error is meant for the model. Raised, it would end LangChain's run."""
        if call_id is None:
            raise error
        return self._output(error_message({"id": call_id, "name": self.name}, error), call_id)


def _own_runtime(runtime: Any) -> ToolRuntime:
    state = runtime.state
    if not isinstance(state, Mapping):
        state = {"messages": state} if isinstance(state, list) else vars(state)
    messages = as_messages(state.get("messages", []))
    call_id = runtime.tool_call_id or ""
    # With no thread, the id that LangGraph gave the first message tells this run from others.
    conversation = runtime.config.get("configurable", {}).get("thread_id") or (messages and messages[0].id) or call_id
    return ToolRuntime(
        state={**state, "messages": messages},
        context={} if runtime.context is None else runtime.context,
        config=dict(runtime.config),
        tool_call_id=call_id,
        conversation_id=str(conversation),
        idempotency_key=f"{getattr(runtime.execution_info, 'task_id', conversation)}:{call_id}",
        stream_writer=runtime.stream_writer,
        store=runtime.store,
    )
