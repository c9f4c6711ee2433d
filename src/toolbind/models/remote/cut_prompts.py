"""Noticing that a server cut the prompt to fit its context, which Ollama does without a word."""

from __future__ import annotations

import re
from collections.abc import Sequence

from toolbind.errors import ContextLengthError
from toolbind.messages import AIMessage, BaseMessage
from toolbind.models.remote.plan import RequestPlan

# No tokenizer makes fewer tokens than there are of these.
_PIECE = re.compile(r"[\u3040-\u9fff]{1,2}|\d{1,3}|[^\W\d\u3040-\u9fff]{1,16}")
_SMALLEST_CONTEXT = 2048
# A prompt that is cut in the middle keeps all of the context, or half of it and two tokens.
_CUT_SIZES = frozenset(size for power in range(11, 21) for size in (2**power, 2**power - 1, 2 ** (power - 1) + 2))


def check_whole_prompt(plan: RequestPlan, messages: Sequence[BaseMessage], tokens_read: int) -> int:
    """Raise if the server read too few tokens. Returns the prompt's pieces, which the next check builds on."""
    pieces = sum(_pieces(f"{tool['name']} {tool['description']}") for tool in plan.tools)
    known_tokens = known_pieces = 0
    for message in messages:
        if isinstance(message, AIMessage) and (tokens := _tokens_before(message, plan, pieces)):
            known_tokens, known_pieces = tokens, pieces
        pieces += _pieces(message.text)
    # A template may drop the thinking of earlier turns, so a longer conversation can have fewer tokens.
    thinking = sum(len(message.additional_kwargs.get("reasoning_content", "")) for message in messages)
    least = max(pieces * 0.9, known_tokens - thinking + (pieces - known_pieces) * 0.9)
    is_at_a_limit = tokens_read in _CUT_SIZES and least > tokens_read * 0.75
    if tokens_read and least > _SMALLEST_CONTEXT / 2 and (tokens_read < least or is_at_a_limit):
        raise ContextLengthError(
            f"{plan.origin} read only {tokens_read:,} tokens of a longer prompt, and dropped the rest to fit its "
            "context. Raise OLLAMA_CONTEXT_LENGTH on the server, shorten the history, or offer fewer tools.",
            provider=plan.provider.name,
        )
    return pieces


def _tokens_before(reply: AIMessage, plan: RequestPlan, pieces: int) -> int:
    """The size of the prompt that this reply answered, if the conversation up to it is still the same."""
    is_same = reply.additional_kwargs.get("replay", {}).get("prompt_pieces") == [plan.model, pieces]
    return int((reply.usage_metadata or {}).get("input_tokens", 0)) if is_same else 0


def _pieces(text: str) -> int:
    return _PIECE.subn("", text)[1]
