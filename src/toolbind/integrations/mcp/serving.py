"""Running a server on stdio or on HTTP."""

from __future__ import annotations

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple, TextIO

from toolbind._internal.threads import in_thread
from toolbind.errors import needs_extra

with needs_extra("mcp"):
    import anyio
    import uvicorn
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
    from mcp.server.transport_security import TransportSecuritySettings

    from toolbind.integrations._http_guard import MAX_BODY_BYTES, HttpGuard

PATH = "/mcp"
_GRACE_SECONDS = 10


class Pipes(NamedTuple):
    requests: TextIO
    replies: TextIO


@contextmanager
def claimed_stdio() -> Iterator[Pipes]:
    """Keep stdin and stdout for the protocol. All else in this process and its children reads nothing and writes to
    stderr. The SDK does the same only while it serves, which misses what is printed on import and at exit.
    """
    pipes = Pipes(
        os.fdopen(os.dup(0), encoding="utf-8", errors="replace"),
        os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n"),
    )
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):  # Unlike stdout, it shows each line at once.
            yield pipes
    except Exception:
        os.dup2(pipes.requests.fileno(), 0)
        os.dup2(pipes.replies.fileno(), 1)
        raise


def serve_stdio(server: Server[Any], pipes: Pipes) -> None:
    """Serve until the client closes stdin."""

    async def requests() -> AsyncIterator[str]:
        # Not on the SDK's own thread, which would keep Ctrl-C waiting for one more line.
        while line := await in_thread(pipes.requests.readline):
            yield line

    async def serve() -> None:
        lines: Any = requests()
        async with stdio_server(lines, anyio.wrap_file(pipes.replies)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(serve())


def serve_http(
    server: Server[Any], listener: socket.socket, *, token: str, host: str, allowed_hosts: Iterable[str]
) -> None:
    """Serve until a signal, after which calls under way get a moment to finish."""
    app = server.streamable_http_app(
        streamable_http_path=PATH,
        stateless_http=True,
        json_response=True,  # Clients cap the size of a streamed event.
        json_cancel_on_disconnect=True,
        max_request_body_size=MAX_BODY_BYTES,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # The guard's job.
    )
    guarded = HttpGuard(app, token=token, host=host, allowed_hosts=allowed_hosts)
    config = uvicorn.Config(
        guarded,
        access_log=False,
        log_config=None,
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    uvicorn.Server(config).run([listener])
