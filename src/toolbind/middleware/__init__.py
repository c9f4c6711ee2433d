"""Hooks around a run, its model calls and its tool calls, and ready middleware."""

from typing import TYPE_CHECKING

from toolbind._internal.lazy import lazy_exports
from toolbind.agent.protocol import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    Runtime,
    ToolCallRequest,
)
from toolbind.errors import PIIDetectionError

if TYPE_CHECKING:
    from toolbind.middleware.approval import HumanInTheLoopMiddleware, InterruptOnConfig
    from toolbind.middleware.code_mode.offer import CodeModeMiddleware
    from toolbind.middleware.cost import CostLimitMiddleware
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
    from toolbind.middleware.emulation import LLMToolEmulator
    from toolbind.middleware.failures.models import (
        ModelFallbackMiddleware,
        ModelRefusalMiddleware,
        ModelRetryMiddleware,
    )
    from toolbind.middleware.failures.tools import ToolErrorMiddleware, ToolRetryMiddleware
    from toolbind.middleware.file_search import FilesystemFileSearchMiddleware
    from toolbind.middleware.history.editing import ClearToolUsesEdit, ContextEdit, ContextEditingMiddleware
    from toolbind.middleware.history.sizes import TriggerClause
    from toolbind.middleware.history.summarization import SummarizationMiddleware
    from toolbind.middleware.history.trimming import TrimHistoryMiddleware
    from toolbind.middleware.limits import ModelCallLimitMiddleware, TokenLimitMiddleware, ToolCallLimitMiddleware
    from toolbind.middleware.pii.guard import PIIMiddleware
    from toolbind.middleware.pii.redactor import PIIMatch
    from toolbind.middleware.todos import TodoListMiddleware
    from toolbind.middleware.tokens import count_tokens_approximately
    from toolbind.middleware.tool_search import ToolSearchMiddleware
    from toolbind.middleware.tool_selection import LLMToolSelectorMiddleware

__all__ = [
    "AgentMiddleware",
    "AgentState",
    "ClearToolUsesEdit",
    "CodeModeMiddleware",
    "ContextEdit",
    "ContextEditingMiddleware",
    "CostLimitMiddleware",
    "ExtendedModelResponse",
    "FilesystemFileSearchMiddleware",
    "HumanInTheLoopMiddleware",
    "InterruptOnConfig",
    "LLMToolEmulator",
    "LLMToolSelectorMiddleware",
    "ModelCallLimitMiddleware",
    "ModelFallbackMiddleware",
    "ModelRefusalMiddleware",
    "ModelRequest",
    "ModelResponse",
    "ModelRetryMiddleware",
    "PIIDetectionError",
    "PIIMatch",
    "PIIMiddleware",
    "Runtime",
    "SummarizationMiddleware",
    "TodoListMiddleware",
    "TokenLimitMiddleware",
    "ToolCallLimitMiddleware",
    "ToolCallRequest",
    "ToolErrorMiddleware",
    "ToolRetryMiddleware",
    "ToolSearchMiddleware",
    "TriggerClause",
    "TrimHistoryMiddleware",
    "after_agent",
    "after_model",
    "before_agent",
    "before_model",
    "count_tokens_approximately",
    "dynamic_prompt",
    "hook_config",
    "wrap_model_call",
    "wrap_tool_call",
]

_HOMES = {
    "code_mode.offer": "CodeModeMiddleware",
    "cost": "CostLimitMiddleware",
    "approval": "HumanInTheLoopMiddleware InterruptOnConfig",
    "decorators": "after_agent after_model before_agent before_model dynamic_prompt "
    "hook_config wrap_model_call wrap_tool_call",
    "emulation": "LLMToolEmulator",
    "failures.models": "ModelFallbackMiddleware ModelRefusalMiddleware ModelRetryMiddleware",
    "failures.tools": "ToolErrorMiddleware ToolRetryMiddleware",
    "file_search": "FilesystemFileSearchMiddleware",
    "history.editing": "ContextEdit ClearToolUsesEdit ContextEditingMiddleware",
    "history.sizes": "TriggerClause",
    "history.summarization": "SummarizationMiddleware",
    "history.trimming": "TrimHistoryMiddleware",
    "limits": "ModelCallLimitMiddleware TokenLimitMiddleware ToolCallLimitMiddleware",
    "pii.guard": "PIIMiddleware",
    "pii.redactor": "PIIMatch",
    "todos": "TodoListMiddleware",
    "tokens": "count_tokens_approximately",
    "tool_search": "ToolSearchMiddleware",
    "tool_selection": "LLMToolSelectorMiddleware",
}

# LangChain's names that have no twin here, and what serves in their place.
_NOT_OFFERED = {
    "ShellToolMiddleware HostExecutionPolicy DockerExecutionPolicy CodexSandboxExecutionPolicy": "Use the sandboxed "
    "PythonREPLTool and the file tools of toolbind.toolkit, or a tool of your own with needs_approval=True.",
    "RedactionRule": "Use PIIMiddleware(..., apply_to_tool_results=True).",
    "ModelRouterMiddleware ModelChoice": "Choose the model in a @wrap_model_call, with request.override(model=...).",
    "AutoModeMiddleware": "Use HumanInTheLoopMiddleware with when=, or refuse the call in a @wrap_tool_call.",
    "ProviderToolSearchMiddleware BM25ToolRetriever EmbeddingToolRetriever": "Use ToolSearchMiddleware(k=5), "
    "which works with any provider and takes embeddings=.",
    "TracePolicy configure_trace_policy omit_payload": "Nothing is sent to LangSmith, and traces stay on this "
    "machine: see create_agent(trace=).",
    "InputAgentState OutputAgentState": "Use AgentState.",
    "ModelCallResult": "Use ModelResponse | AIMessage.",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES, _NOT_OFFERED)
