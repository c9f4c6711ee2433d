"""Chat models: one interface over hosted providers, self-hosted servers and the embedded model."""

from typing import TYPE_CHECKING

from toolbind._internal.lazy import lazy_exports

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel
    from toolbind.models.choosing.factory import init_chat_model
    from toolbind.models.remote.model import (
        AzureChatOpenAI,
        ChatAnthropic,
        ChatDeepSeek,
        ChatOllama,
        ChatOpenAI,
        ChatTongyi,
    )
    from toolbind.models.remote.registration import register_provider

__all__ = [
    "AzureChatOpenAI",
    "ChatAnthropic",
    "ChatDeepSeek",
    "ChatModel",
    "ChatOllama",
    "ChatOpenAI",
    "ChatTongyi",
    "init_chat_model",
    "register_provider",
]

_HOMES = {
    "base": "ChatModel",
    "choosing.factory": "init_chat_model",
    "remote.registration": "register_provider",
    "remote.model": "AzureChatOpenAI ChatOllama ChatAnthropic ChatDeepSeek ChatOpenAI ChatTongyi",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
