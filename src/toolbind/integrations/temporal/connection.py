"""Reaching a Temporal server, and riding out its restarts."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from temporalio.client import Client, WorkflowHandle
from temporalio.common import RawValue
from temporalio.envconfig import ClientConfig
from temporalio.service import PayloadLimitsConfig, RPCError, RPCStatusCode, TLSConfig

from toolbind.errors import StoreError
from toolbind.events import logger
from toolbind.integrations.temporal.protocol import FEED_QUERY, unpack

T = TypeVar("T")
ThreadHandle = WorkflowHandle[Any, Any]

PATIENCE_SECONDS = 600
_WARN_SECONDS = 10
_PASSING = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.INTERNAL,
    RPCStatusCode.ABORTED,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.FAILED_PRECONDITION,  # A query that finds no worker.
)


@dataclass
class TemporalConnection:
    """What is left at None comes from Temporal's own variables, such as TEMPORAL_ADDRESS and TEMPORAL_API_KEY."""

    address: str | None = None
    namespace: str | None = None
    tls: bool | TLSConfig | None = None
    api_key: str | None = field(default=None, repr=False)
    _client: Client | None = field(default=None, repr=False, init=False)

    async def client(self) -> Client:
        if self._client is None:
            given = {"target_host": self.address, "namespace": self.namespace, "tls": self.tls, "api_key": self.api_key}
            options: dict[str, Any] = {
                "target_host": "localhost:7233",
                **ClientConfig.load_client_connect_config(disable_file=True),
                **{name: value for name, value in given.items() if value is not None},
            }
            try:
                client = await Client.connect(**options, payload_limits=PayloadLimitsConfig(payloads_warn_size=0))
            except (RuntimeError, ValueError) as error:
                raise StoreError(
                    f"No Temporal server answers at {options['target_host']}. Check the address, TLS and the API key, "
                    f"or start a server with: temporal server start-dev ({str(error)[:200]})"
                ) from error
            self._client = self._client or client
        return self._client


class NotFoundError(StoreError):
    """The server has no such workflow, or it has ended."""


async def patiently(request: Callable[[], Awaitable[T]]) -> T:
    """Ask until the server, and for a query a worker, is back. The request must be safe to repeat."""
    failing_since: float | None = None
    warned = False
    while True:
        try:
            return await request()
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND and not error.message.startswith("Namespace"):
                raise NotFoundError(error.message) from error
            failing_since = failing_since or time.monotonic()
            waited = time.monotonic() - failing_since
            if error.status not in _PASSING or waited > PATIENCE_SECONDS:
                raise StoreError(f"Temporal refused or failed a request: {error.message}") from error
            if waited > _WARN_SECONDS and not warned:
                logger.warning("Waiting for Temporal or for a worker: %s", error.message)
                warned = True
        await asyncio.sleep(0.5)


async def read_feed(thread: ThreadHandle, entries: list[dict[str, Any]]) -> int:
    """Bring `entries` up to date. Returns how many events the history had when the feed last grew."""
    while True:
        start = len(entries)
        page = unpack(await patiently(partial(thread.query, FEED_QUERY, start, result_type=RawValue)))
        entries[start : start + len(page["entries"])] = page["entries"]  # Another reader may have been quicker.
        if len(entries) >= page["total"]:
            return int(page["fed_at"])
