"""Listening on a port, and stopping gracefully."""

from __future__ import annotations

import asyncio
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from toolbind.errors import ConfigurationError
from toolbind.web.running import Running

GRACE_SECONDS = 10.0
_CLEAN_UP_SECONDS = 5


def open_port(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigurationError(
            f"Cannot listen on {host}, port {port}: {error.strerror or error}. Choose another with --port or --host."
        ) from None
    # Connections inherit this. Without it, each small piece of a stream can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """On a signal, runs get `grace` seconds to finish; then they are cancelled, and their clients are told.

    A second signal cancels them at once.
    """

    def __init__(self, app: ASGIApp, running: Running, grace: float = GRACE_SECONDS) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                access_log=False,  # The link's token would be in it.
                log_config=None,
                lifespan="off",
                ws="none",
                server_header=False,
                timeout_graceful_shutdown=int(grace) + _CLEAN_UP_SECONDS,
            )
        )
        self._running = running
        self._grace = grace

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(self._grace, self._running.cancel_all)
        await super().shutdown(sockets)
        await self._running.wait(self._grace + _CLEAN_UP_SECONDS)  # For turns that no client watches.

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Unlike uvicorn's, this does not raise the signal again, which would kill the process before it cleans up."""
        loop = asyncio.get_running_loop()

        def stop(number: int, frame: object) -> None:
            if self.should_exit:
                loop.call_soon_threadsafe(self._running.cancel_all)
            self.should_exit = True

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
