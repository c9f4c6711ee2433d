"""A message's size in tokens, without a tokenizer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from toolbind._internal.media import media_in
from toolbind.messages import AIMessage, BaseMessage, as_message

TokenCounter = Callable[[list[BaseMessage]], int]

_PER_MESSAGE = 4
_PER_MEDIUM = 1_000


def count_tokens_approximately(messages: Iterable[Any]) -> int:
    """Four ASCII characters make about a token, and so does any other character, such as a Chinese one."""
    return sum(estimate_tokens(as_message(message)) for message in messages)


def estimate_tokens(message: BaseMessage) -> int:
    text = message.text
    if isinstance(message, AIMessage):
        text += "".join(f"{call['name']}{call['args']}" for call in message.tool_calls)
    media = 0 if isinstance(message.content, str) else sum(media_in(block) is not None for block in message.content)
    ascii_count = len(text.encode("ascii", "ignore"))
    return _PER_MESSAGE + _PER_MEDIUM * media + ascii_count // 4 + len(text) - ascii_count
