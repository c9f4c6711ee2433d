"""A budget in money, for a run or a whole thread."""

from __future__ import annotations

from typing import Any

from toolbind.agent.allowance import Budget
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import StepHandle, charge
from toolbind.agent.protocol import AgentMiddleware, Runtime, Update
from toolbind.errors import ConfigurationError
from toolbind.messages import AIMessage, BaseMessage
from toolbind.middleware.tokens import estimate_tokens
from toolbind.models.base import ChatModel
from toolbind.models.costs.payers import payers, prices_for
from toolbind.models.costs.prices import Prices, cost_at, cost_of, dollars, read_amount, read_prices
from toolbind.models.request import token_usage

_UNIT = "US dollars"
_KEY = f"_spent {_UNIT}"
_ROUNDING = 1e-12


class CostLimitMiddleware(AgentMiddleware):
    """Ends the run before its next request once this many US dollars are spent, with a message that says why.

    Args:
        run_limit: For one question, across its pauses.
        thread_limit: For all the runs of a thread.
        prices: For a million tokens, as in `{"input": 2, "output": 8}`. They hold for every model of the run that has
            no `prices` of its own. A model whose price is unknown is refused before its first request.
    """

    def __init__(
        self, run_limit: float | None = None, thread_limit: float | None = None, prices: Prices | None = None
    ) -> None:
        given = {"thread": thread_limit, "run": run_limit}
        self._limits = {scope: read_amount(f"{scope}_limit", each) for scope, each in given.items() if each is not None}
        if not self._limits:
            raise ConfigurationError("CostLimitMiddleware needs run_limit, thread_limit or both, in US dollars.")
        self.prices = read_prices(prices)
        self._budgets = [Budget(_KEY, _UNIT, self._limits)]

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> Update:
        return {_KEY: {"thread": 0, **state.get(_KEY, {}), "run": 0}}

    def before_model(self, state: Any, runtime: Runtime[Any]) -> Update:
        for scope, limit in self._limits.items():
            if (spent := state.get(_KEY, {}).get(scope, 0)) + _ROUNDING >= limit:
                why = f"The cost limit of {dollars(limit)} for this {scope} is reached: {dollars(spent)} is spent."
                return {"messages": [AIMessage(why)], "jump_to": "end"}
        return None

    def _enter_step(self, work: Work) -> None:
        step = work.step
        for payer in payers.get():
            if isinstance(payer, _Account) and payer.step is step:  # Two limits of one agent share a count.
                payer.prices = payer.prices or self.prices
                return
        payers.set((_Account(step, self.prices), *payers.get()))


class _Account:
    """Charges a step for the model calls made inside it."""

    def __init__(self, step: StepHandle, prices: Prices | None) -> None:
        self.step = step
        self.prices = prices

    def allow(self, model: ChatModel) -> None:
        if _cost(model, {"model_provider": model.provider}, token_usage(1, 1)) is None:
            raise ConfigurationError(
                f"No price is known for {model.model_name} ({model.provider}), so its cost cannot be limited. "
                'Give CostLimitMiddleware or the model prices={"input": ..., "output": ...}, for a million tokens.'
            )
        if self.step.node == "tools":  # The run's own requests are stopped by `before_model`.
            charge([self.step], {_UNIT: 0})

    def pay(self, model: ChatModel, sent: list[BaseMessage], reply: AIMessage) -> None:
        usage = reply.usage_metadata or token_usage(sum(map(estimate_tokens, sent)), estimate_tokens(reply))
        charge([self.step], {_UNIT: _cost(model, reply.response_metadata, usage) or 0}, may_refuse=False)


def _cost(model: ChatModel, metadata: dict[str, Any], usage: dict[str, Any]) -> float | None:
    prices = prices_for(model)
    return cost_at(prices, usage) if prices else cost_of(metadata, usage, model.model_name)
