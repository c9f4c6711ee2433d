"""How sure a score is."""

import math
from collections.abc import Sequence

_Z = 1.959964  # 95%


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the usual ±, it stays sensible for few cases and at 0% or 100%."""
    if not total:
        return 0.0, 1.0
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return centre - margin if right else 0.0, centre + margin if right < total else 1.0


def sign_test(gained: int, lost: int) -> float:
    """The chance of so uneven a split between two equally good set-ups (McNemar's exact test, two-sided)."""
    changed = gained + lost
    tail = sum(math.comb(changed, count) for count in range(min(gained, lost) + 1))
    return min(1.0, 2 * tail / (1 << changed))


def percentile(values: Sequence[float], share: float) -> float:
    """The nearest-rank percentile; 0 for no values."""
    return sorted(values)[max(0, math.ceil(share * len(values)) - 1)] if values else 0.0
