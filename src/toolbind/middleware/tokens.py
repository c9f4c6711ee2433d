"""A message's size in tokens, without a tokenizer."""

from __future__ import annotations

from toolbind.messages import AIMessage, BaseMessage

_PER_MESSAGE = 4


def estimate_tokens(message: BaseMessage) -> int:
    """Four ASCII characters make about a token, and so does any other character, such as a Chinese one."""
    text = message.text
    if isinstance(message, AIMessage):
        text += "".join(f"{call['name']}{call['args']}" for call in message.tool_calls)
    ascii_count = len(text.encode("ascii", "ignore"))
    return _PER_MESSAGE + ascii_count // 4 + len(text) - ascii_count
