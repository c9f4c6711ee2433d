"""LangChain's objects in toolbind, and toolbind's in LangChain. See docs/langchain.md."""

from typing import Any

from toolbind.agent.agent import Agent
from toolbind.errors import MissingExtraError
from toolbind.messages import BaseMessage
from toolbind.models.base import ChatModel
from toolbind.models.structured import StructuredModel

try:
    from toolbind.integrations.langchain.inbound.model import LangChainModel as LangChainModel
    from toolbind.integrations.langchain.inbound.tool import from_langchain
    from toolbind.integrations.langchain.messages import langchain_message
    from toolbind.integrations.langchain.outbound.agent import ConvertedAgent
    from toolbind.integrations.langchain.outbound.model import converted_model, converted_structured
    from toolbind.integrations.langchain.outbound.tool import converted_tool
except ModuleNotFoundError as error:
    if not str(error.name).startswith("langchain_core"):
        raise
    raise MissingExtraError("This needs LangChain, which is not installed. Run: pip install langchain") from error

__all__ = ["from_langchain"]


def to_langchain(value: Any) -> Any:
    """What each class's `to_langchain()` calls."""
    if isinstance(value, BaseMessage):
        return langchain_message(value)
    if isinstance(value, Agent):
        return ConvertedAgent(value)
    if isinstance(value, ChatModel):
        return converted_model(value, name=type(value).__name__)
    if isinstance(value, StructuredModel):
        return converted_structured(value)
    return converted_tool(value)
