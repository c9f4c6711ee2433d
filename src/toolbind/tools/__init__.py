"""From a function to a tool: its schema, the checks on its arguments and result, and the text for the model."""

from toolbind.tools.base import BaseTool, StructuredTool, Tool
from toolbind.tools.decorator import as_tool, as_tools, tool
from toolbind.tools.run.results import error_message, result_text
from toolbind.tools.runtime import (
    InjectedState,
    InjectedStore,
    InjectedToolArg,
    InjectedToolCallId,
    RunnableConfig,
    ToolRuntime,
)
from toolbind.tools.specs import convert_to_openai_function, convert_to_openai_tool, tool_spec

__all__ = [
    "BaseTool",
    "InjectedState",
    "InjectedStore",
    "InjectedToolArg",
    "InjectedToolCallId",
    "RunnableConfig",
    "StructuredTool",
    "Tool",
    "ToolRuntime",
    "as_tool",
    "as_tools",
    "convert_to_openai_function",
    "convert_to_openai_tool",
    "error_message",
    "result_text",
    "tool",
    "tool_spec",
]
