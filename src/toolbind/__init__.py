"""Give Python functions to any language model, run its calls, and see why a call went wrong."""

from typing import TYPE_CHECKING

from toolbind._internal.lazy import lazy_exports
from toolbind._internal.not_offered import NOT_OFFERED

if TYPE_CHECKING:
    from toolbind.agent.agent import Agent, create_agent
    from toolbind.agent.answers import (
        MultipleStructuredOutputsError,
        ProviderStrategy,
        StructuredOutputValidationError,
        ToolStrategy,
    )
    from toolbind.agent.checkpoint import Checkpointer
    from toolbind.agent.core.pauses import Interrupt
    from toolbind.agent.current import get_config, get_runtime, get_store, get_stream_writer, interrupt
    from toolbind.agent.react import create_react_agent
    from toolbind.callbacks.handlers import (
        AsyncCallbackHandler,
        BaseCallbackHandler,
        StreamingStdOutCallbackHandler,
        UsageMetadataCallbackHandler,
        adispatch_custom_event,
        dispatch_custom_event,
        get_usage_metadata_callback,
    )
    from toolbind.callbacks.reporting import ChatGeneration, LLMResult
    from toolbind.errors import (
        ApprovalRequiredError,
        AuthenticationError,
        ConfigurationError,
        ContextLengthError,
        GraphRecursionError,
        InvalidUpdateError,
        MissingExtraError,
        ModelConnectionError,
        ModelError,
        ModelRefusalError,
        ModelTimeoutError,
        OutcomeUnknownError,
        QuotaError,
        RateLimitError,
        RunCancelledError,
        RunLimitError,
        RunStateError,
        StoreError,
        StructuredOutputError,
        ThreadBusyError,
        ToolArgumentError,
        ToolbindError,
        ToolDefinitionError,
        ToolException,
    )
    from toolbind.messages import (
        REMOVE_ALL_MESSAGES,
        AIMessage,
        AIMessageChunk,
        AnyMessage,
        BaseMessage,
        HumanMessage,
        RemoveMessage,
        SystemMessage,
        ToolCall,
        ToolMessage,
    )
    from toolbind.middleware.history.lists import (
        convert_to_messages,
        dumpd,
        dumps,
        filter_messages,
        load,
        loads,
        messages_from_dict,
        messages_to_dict,
        trim_messages,
    )
    from toolbind.models import (
        AzureChatOpenAI,
        ChatAnthropic,
        ChatDeepSeek,
        ChatModel,
        ChatOllama,
        ChatOpenAI,
        ChatTongyi,
        init_chat_model,
        register_provider,
    )
    from toolbind.models.costs.payers import track_cost
    from toolbind.models.local import ChatLocal
    from toolbind.models.remote.rate_limits import InMemoryRateLimiter
    from toolbind.store.memory.base import BaseStore, TTLConfig
    from toolbind.store.memory.checks import InvalidNamespaceError
    from toolbind.store.memory.in_memory import InMemoryStore
    from toolbind.store.memory.items import GetOp, Item, ListNamespacesOp, PutOp, SearchItem, SearchOp
    from toolbind.store.memory.postgres import AsyncPostgresStore, PostgresStore
    from toolbind.store.memory.sqlite import AsyncSqliteStore, SqliteStore
    from toolbind.store.memory.vectors import IndexConfig
    from toolbind.store.threads.checkpoints import (
        BaseCheckpointSaver,
        ChannelVersions,
        Checkpoint,
        CheckpointMetadata,
        CheckpointTuple,
    )
    from toolbind.store.threads.memory import InMemorySaver, MemorySaver
    from toolbind.store.threads.postgres import AsyncPostgresSaver, PostgresSaver
    from toolbind.store.threads.sqlite import AsyncSqliteSaver, SqliteSaver
    from toolbind.tools import (
        BaseTool,
        InjectedState,
        InjectedStore,
        InjectedToolArg,
        InjectedToolCallId,
        RunnableConfig,
        StructuredTool,
        Tool,
        ToolRuntime,
        convert_to_openai_function,
        convert_to_openai_tool,
        tool,
    )
    from toolbind.tools.command import END, Command
    from toolbind.tools.search.index import ToolIndex

__all__ = [
    "END",
    "REMOVE_ALL_MESSAGES",
    "AIMessage",
    "AIMessageChunk",
    "Agent",
    "AnyMessage",
    "ApprovalRequiredError",
    "AsyncCallbackHandler",
    "AsyncPostgresSaver",
    "AsyncPostgresStore",
    "AsyncSqliteSaver",
    "AsyncSqliteStore",
    "AuthenticationError",
    "AzureChatOpenAI",
    "BaseCallbackHandler",
    "BaseCheckpointSaver",
    "BaseMessage",
    "BaseStore",
    "BaseTool",
    "ChannelVersions",
    "ChatAnthropic",
    "ChatDeepSeek",
    "ChatGeneration",
    "ChatLocal",
    "ChatModel",
    "ChatOllama",
    "ChatOpenAI",
    "ChatTongyi",
    "Checkpoint",
    "CheckpointMetadata",
    "CheckpointTuple",
    "Checkpointer",
    "Command",
    "ConfigurationError",
    "ContextLengthError",
    "GetOp",
    "GraphRecursionError",
    "HumanMessage",
    "InMemoryRateLimiter",
    "InMemorySaver",
    "InMemoryStore",
    "IndexConfig",
    "InjectedState",
    "InjectedStore",
    "InjectedToolArg",
    "InjectedToolCallId",
    "Interrupt",
    "InvalidNamespaceError",
    "InvalidUpdateError",
    "Item",
    "LLMResult",
    "ListNamespacesOp",
    "MemorySaver",
    "MissingExtraError",
    "ModelConnectionError",
    "ModelError",
    "ModelRefusalError",
    "ModelTimeoutError",
    "MultipleStructuredOutputsError",
    "OutcomeUnknownError",
    "PostgresSaver",
    "PostgresStore",
    "ProviderStrategy",
    "PutOp",
    "QuotaError",
    "RateLimitError",
    "RemoveMessage",
    "RunCancelledError",
    "RunLimitError",
    "RunStateError",
    "RunnableConfig",
    "SearchItem",
    "SearchOp",
    "SqliteSaver",
    "SqliteStore",
    "StoreError",
    "StreamingStdOutCallbackHandler",
    "StructuredOutputError",
    "StructuredOutputValidationError",
    "StructuredTool",
    "SystemMessage",
    "TTLConfig",
    "ThreadBusyError",
    "Tool",
    "ToolArgumentError",
    "ToolCall",
    "ToolDefinitionError",
    "ToolException",
    "ToolIndex",
    "ToolMessage",
    "ToolRuntime",
    "ToolStrategy",
    "ToolbindError",
    "UsageMetadataCallbackHandler",
    "adispatch_custom_event",
    "convert_to_messages",
    "convert_to_openai_function",
    "convert_to_openai_tool",
    "create_agent",
    "create_react_agent",
    "dispatch_custom_event",
    "dumpd",
    "dumps",
    "filter_messages",
    "get_config",
    "get_runtime",
    "get_store",
    "get_stream_writer",
    "get_usage_metadata_callback",
    "init_chat_model",
    "interrupt",
    "load",
    "loads",
    "messages_from_dict",
    "messages_to_dict",
    "register_provider",
    "tool",
    "track_cost",
    "trim_messages",
]

_HOMES = {
    "agent.agent": "Agent create_agent",
    "agent.checkpoint": "Checkpointer",
    "agent.answers": "MultipleStructuredOutputsError ProviderStrategy StructuredOutputValidationError ToolStrategy",
    "agent.core.pauses": "Interrupt",
    "agent.current": "get_config get_runtime get_store get_stream_writer interrupt",
    "agent.react": "create_react_agent",
    "callbacks.handlers": "AsyncCallbackHandler BaseCallbackHandler StreamingStdOutCallbackHandler "
    "UsageMetadataCallbackHandler adispatch_custom_event dispatch_custom_event get_usage_metadata_callback",
    "callbacks.reporting": "ChatGeneration LLMResult",
    "errors": "ApprovalRequiredError AuthenticationError ConfigurationError ContextLengthError MissingExtraError "
    "ModelConnectionError ModelError ModelTimeoutError QuotaError RateLimitError RunCancelledError RunLimitError "
    "StoreError StructuredOutputError ThreadBusyError ToolArgumentError ToolbindError ToolDefinitionError "
    "ToolException GraphRecursionError InvalidUpdateError RunStateError ModelRefusalError OutcomeUnknownError",
    "messages": "AIMessage AIMessageChunk BaseMessage HumanMessage SystemMessage ToolCall ToolMessage "
    "AnyMessage RemoveMessage REMOVE_ALL_MESSAGES",
    "middleware.history.lists": "dumpd dumps load loads "
    "convert_to_messages filter_messages messages_from_dict messages_to_dict trim_messages",
    "models.costs.payers": "track_cost",
    "models": "ChatModel ChatAnthropic ChatDeepSeek ChatOpenAI ChatTongyi init_chat_model register_provider "
    "AzureChatOpenAI ChatOllama",
    "models.remote.rate_limits": "InMemoryRateLimiter",
    "models.local": "ChatLocal",
    "store.memory.base": "BaseStore TTLConfig",
    "store.memory.checks": "InvalidNamespaceError",
    "store.memory.in_memory": "InMemoryStore",
    "store.memory.items": "GetOp Item ListNamespacesOp PutOp SearchItem SearchOp",
    "store.memory.sqlite": "AsyncSqliteStore SqliteStore",
    "store.memory.vectors": "IndexConfig",
    "store.memory.postgres": "AsyncPostgresStore PostgresStore",
    "store.threads.postgres": "AsyncPostgresSaver PostgresSaver",
    "store.threads.checkpoints": "BaseCheckpointSaver ChannelVersions Checkpoint CheckpointMetadata CheckpointTuple",
    "store.threads.memory": "InMemorySaver MemorySaver",
    "store.threads.sqlite": "AsyncSqliteSaver SqliteSaver",
    "tools": "BaseTool StructuredTool Tool ToolRuntime convert_to_openai_function convert_to_openai_tool tool "
    "InjectedState InjectedStore InjectedToolArg InjectedToolCallId RunnableConfig",
    "tools.command": "Command END",
    "tools.search.index": "ToolIndex",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES, NOT_OFFERED)
