"""A conversation's size as users state it: in messages, in tokens, or as a fraction of the model's context."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from toolbind.errors import ConfigurationError
from toolbind.models.base import ChatModel
from toolbind.models.costs.prices import listed_context_size

ContextSize = tuple[Literal["messages", "tokens", "fraction"], float]


class TriggerClause(TypedDict, total=False):
    """Sizes that must all be reached."""

    messages: int
    tokens: int
    fraction: float


def read_size(option: str, size: Any, model: ChatModel) -> tuple[str, int]:
    """As ("messages", n) or ("tokens", n)."""
    kind, amount = size if isinstance(size, tuple | list) and len(size) == 2 else (None, None)
    if isinstance(amount, int | float) and not isinstance(amount, bool) and amount > 0:
        if kind in ("messages", "tokens") and amount % 1 == 0:
            return kind, int(amount)
        if kind == "fraction" and amount <= 1:
            return "tokens", max(1, int(amount * _context_size(model)))
    raise ConfigurationError(
        f'{option} takes ("messages", n) or ("tokens", n) with n above zero, or ("fraction", 0.8), not {size!r:.80}.'
    )


def read_trigger(trigger: Any, model: ChatModel) -> list[list[tuple[str, int]]]:
    """Any one of the lists, with all of its sizes."""
    if trigger is None:
        return []
    is_several = isinstance(trigger, list) and not any(isinstance(item, str) for item in trigger)
    return [
        [read_size("trigger", size, model) for size in (each.items() if each and isinstance(each, Mapping) else [each])]
        for each in (trigger if is_several else [trigger])
    ]


def _context_size(model: ChatModel) -> int:
    size = model.profile.get("max_input_tokens") or listed_context_size(model.provider, model.model_name)
    if not isinstance(size, int):
        raise ConfigurationError(
            f"A fraction needs the size of {model.model_name}'s context. Make the model with "
            'profile={"max_input_tokens": 128_000}, or give ("tokens", n).'
        )
    return size
