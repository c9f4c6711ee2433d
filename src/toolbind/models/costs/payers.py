"""Who is told of each model call, however deep inside a run it is made. With nobody, a call is not priced at all."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol

from toolbind.models.costs.prices import Prices, cost_at, cost_of, total_cost

if TYPE_CHECKING:
    from toolbind.messages import AIMessage, BaseMessage
    from toolbind.models.base import ChatModel


class Payer(Protocol):
    prices: Prices | None
    """For the models that have none of their own."""

    def allow(self, model: ChatModel) -> None:
        """Raises to keep the request from being sent."""

    def pay(self, model: ChatModel, sent: list[BaseMessage], reply: AIMessage) -> None: ...


payers: ContextVar[tuple[Payer, ...]] = ContextVar("toolbind_payers", default=())
"""The innermost comes first."""


def prices_for(model: ChatModel) -> Prices | None:
    return model.prices or next((payer.prices for payer in payers.get() if payer.prices), None)


def settle(model: ChatModel, sent: list[BaseMessage], reply: AIMessage) -> None:
    """The user's prices are known only here, so the reply keeps what it cost by them."""
    if (prices := prices_for(model)) and reply.usage_metadata:
        reply.response_metadata["cost"] = cost_at(prices, reply.usage_metadata)
    for payer in payers.get():
        payer.pay(model, sent, reply)


class Spending:
    """What the model calls of a `track_cost` block have used so far."""

    prices: Prices | None = None

    def __init__(self) -> None:
        self._calls: list[tuple[dict[str, Any], dict[str, Any] | None, str, float]] = []

    @property
    def cost(self) -> float | None:
        """In US dollars. None if a call's price or usage is unknown."""
        return total_cost(cost_of(*call) for call in list(self._calls))

    @property
    def input_tokens(self) -> int:
        return sum(usage.get("input_tokens", 0) for _, usage, _, _ in list(self._calls) if usage)

    @property
    def output_tokens(self) -> int:
        return sum(usage.get("output_tokens", 0) for _, usage, _, _ in list(self._calls) if usage)

    def allow(self, model: ChatModel) -> None:
        """It only counts."""

    def pay(self, model: ChatModel, sent: list[BaseMessage], reply: AIMessage) -> None:
        self._calls.append((reply.response_metadata, reply.usage_metadata, model.model_name, time.time()))


@contextmanager
def track_cost() -> Iterator[Spending]:
    """Add up the model calls of this block, with those of sub-agents, tools and middleware."""
    spending = Spending()
    token = payers.set((spending, *payers.get()))
    try:
        yield spending
    finally:
        payers.reset(token)
