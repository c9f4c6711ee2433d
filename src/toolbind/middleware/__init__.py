"""Hooks around a run, its model calls and its tool calls, and ready middleware."""

from toolbind.agent.protocol import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    Runtime,
    ToolCallRequest,
)
from toolbind.middleware.approval import HumanInTheLoopMiddleware
from toolbind.middleware.decorators import (
    after_agent,
    after_model,
    before_agent,
    before_model,
    dynamic_prompt,
    hook_config,
    wrap_model_call,
    wrap_tool_call,
)
from toolbind.middleware.fallback import ModelFallbackMiddleware
from toolbind.middleware.limits import ModelCallLimitMiddleware, TokenLimitMiddleware, ToolCallLimitMiddleware
from toolbind.middleware.tool_search import ToolSearchMiddleware
from toolbind.middleware.trimming import TrimHistoryMiddleware

__all__ = [
    "AgentMiddleware",
    "AgentState",
    "ExtendedModelResponse",
    "HumanInTheLoopMiddleware",
    "ModelCallLimitMiddleware",
    "ModelFallbackMiddleware",
    "ModelRequest",
    "ModelResponse",
    "Runtime",
    "TokenLimitMiddleware",
    "ToolCallLimitMiddleware",
    "ToolCallRequest",
    "ToolSearchMiddleware",
    "TrimHistoryMiddleware",
    "after_agent",
    "after_model",
    "before_agent",
    "before_model",
    "dynamic_prompt",
    "hook_config",
    "wrap_model_call",
    "wrap_tool_call",
]
