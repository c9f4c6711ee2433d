"""Spacing a model's requests out."""

from __future__ import annotations

import threading
import time

from toolbind.errors import ConfigurationError


class InMemoryRateLimiter:
    """For a model's `rate_limiter=`. After a lull, up to `max_bucket_size` requests go at once. Models may share one.

    Each request is given its own time to start, so `check_every_n_seconds` has no effect.
    """

    def __init__(
        self, *, requests_per_second: float = 1, check_every_n_seconds: float = 0.1, max_bucket_size: float = 1
    ) -> None:
        if not (requests_per_second > 0 and max_bucket_size >= 1):
            raise ConfigurationError("requests_per_second must be above 0, and max_bucket_size at least 1.")
        self._rate, self._size = requests_per_second, max_bucket_size
        self._tokens, self._counted_at = 1.0, time.monotonic()
        self._lock = threading.Lock()

    def acquire(self) -> None:
        time.sleep(self._reserve())

    async def aacquire(self) -> None:
        import asyncio

        await asyncio.sleep(self._reserve())

    def _reserve(self) -> float:
        """Take the next turn, and give the seconds until it comes."""
        with self._lock:
            now = time.monotonic()
            self._tokens = min(self._size, self._tokens + (now - self._counted_at) * self._rate) - 1
            self._counted_at = now
            return max(0, -self._tokens / self._rate)
