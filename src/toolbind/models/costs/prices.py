"""The price of a model call, by the user's own prices or by those that genai-prices ships. Nothing is fetched."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from toolbind.errors import ConfigurationError

Prices = Mapping[str, float]
"""US dollars for a million tokens of each kind."""

_KINDS = ("input", "output", "cache_read", "cache_write", "reasoning")
_LISTED_AS = {
    **{name: name for name in ("anthropic", "azure", "deepseek", "groq", "minimax", "mistral", "openai", "openrouter")},
    "gemini": "google",
    "glm": "zhipuai",
    "kimi": "moonshotai",
    "xai": "x-ai",
    "openai-compatible": None,  # A gateway, which is taken to charge what the model's maker does.
}


def read_prices(given: object) -> Prices | None:
    if given is None:
        return None
    if not isinstance(given, Mapping) or not {"input", "output"} <= given.keys() <= {*_KINDS}:
        raise ConfigurationError(
            f'prices are for a million tokens, as in {{"input": 2, "output": 8}}, not {given!r:.80}. '
            f"They may also have: {', '.join(_KINDS[2:])}."
        )
    return {kind: read_amount(f"The price of {kind}", price) for kind, price in given.items()}


def read_amount(what: str, given: Any) -> float:
    with suppress(TypeError, ValueError):
        if not isinstance(given, bool | str) and 0 <= float(given) < math.inf:
            return float(given)
    raise ConfigurationError(f"{what} must be a number, 0 or more, not {given!r:.60}.")


def cost_at(prices: Prices, usage: Mapping[str, Any]) -> float:
    """Cached tokens with no price of their own cost as input does, and reasoning as output."""
    counts = _counts(usage)
    counts["input"] -= counts["cache_read"] + counts["cache_write"]
    counts["output"] -= counts["reasoning"]
    every = {"cache_read": prices["input"], "cache_write": prices["input"], "reasoning": prices["output"], **prices}
    return sum(count * every[kind] for kind, count in counts.items()) / 1e6


def cost_of(
    metadata: Mapping[str, Any], usage: Mapping[str, Any] | None, asked_for: str, when: float | None = None
) -> float | None:
    """A reply's cost, or None if its price or its usage is unknown. `when` is the time of the request."""
    if "cost" in metadata:
        return float(metadata["cost"])
    provider = metadata.get("model_provider")
    if provider == "local":
        return 0.0
    if usage is None or provider not in _LISTED_AS:
        return None
    from datetime import UTC, datetime

    from genai_prices import Usage, calc_price

    counts = _counts(usage)
    counts["output_reasoning"] = counts.pop("reasoning")
    listed = Usage(**{f"{kind}_tokens": count for kind, count in counts.items()})
    moment = None if when is None else datetime.fromtimestamp(when, UTC)
    for name in metadata.get("model_name", asked_for), asked_for:
        with suppress(LookupError, ValueError):
            found = calc_price(listed, str(name), provider_id=_LISTED_AS[provider], genai_request_timestamp=moment)
            return float(found.total_price)
    return None


def listed_context_size(provider: str, model_name: str) -> int | None:
    """In tokens. The list of prices has it for many hosted models."""
    if provider not in _LISTED_AS:
        return None
    from genai_prices import Usage, calc_price

    try:
        return calc_price(Usage(), model_name, provider_id=_LISTED_AS[provider]).model.context_window
    except LookupError:
        return None


def total_cost(costs: Iterable[float | None]) -> float | None:
    """None if a part is unknown, since a sum without it would look smaller than it is."""
    parts = list(costs)
    return None if None in parts else math.fsum(filter(None, parts))


def dollars(cost: float) -> str:
    """With enough digits to show a fraction of a cent."""
    places = min(max(2, 2 - math.floor(math.log10(cost))), 8) if 0 < cost < 1 else 2
    whole, _, fraction = f"{cost:,.{places}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def _counts(usage: Mapping[str, Any]) -> dict[str, int]:
    """The input includes what was cached, and the output the reasoning. Some servers report otherwise."""
    read, written = usage.get("input_token_details") or {}, usage.get("output_token_details") or {}
    counts = {"cache_read": read.get("cache_read") or 0, "cache_write": read.get("cache_creation") or 0}
    counts["input"] = max(usage.get("input_tokens") or 0, sum(counts.values()))
    counts["reasoning"] = written.get("reasoning") or 0
    counts["output"] = max(usage.get("output_tokens") or 0, counts["reasoning"])
    return counts
