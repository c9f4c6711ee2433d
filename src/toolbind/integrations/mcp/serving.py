"""Running a server on stdio or on HTTP."""

from __future__ import annotations

import asyncio
import json
import os
import re
import socket
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TextIO

from toolbind._internal.threads import in_thread
from toolbind.errors import needs_extra

with needs_extra("mcp"):
    import anyio
    import uvicorn
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
    from mcp.shared.message import SessionMessage
    from sse_starlette.sse import AppStatus

    from toolbind.integrations._http_guard import MAX_BODY_BYTES, HttpGuard
    from toolbind.integrations.mcp.http_app import http_app

_GRACE_SECONDS = 10
_EDGE_BYTES = 1000
_ID = rb'"id"\s*:\s*(-?\d{1,20}|"[\w .:-]*")'
_OTHER_MEMBERS = rb'(?:\s*,?\s*"\w+"\s*:\s*"[^"\\]*")*\s*,?\s*'


class Pipes(NamedTuple):
    requests: BinaryIO
    replies: TextIO


@contextmanager
def claimed_stdio() -> Iterator[Pipes]:
    """Keep stdin and stdout for the protocol. All else in this process and its children reads nothing and writes to
    stderr. The SDK does the same only while it serves, which misses what is printed on import and at exit.
    """
    pipes = Pipes(
        os.fdopen(os.dup(0), "rb"),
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

    async def serve() -> None:
        async def requests() -> AsyncIterator[str]:
            # Not on the SDK's own thread, which would keep Ctrl-C waiting for one more line.
            while line := await in_thread(lambda: pipes.requests.readline(MAX_BODY_BYTES + 1)):
                if len(line) > MAX_BODY_BYTES:
                    await writing.send(await in_thread(partial(_refuse_long, line, pipes.requests)))
                else:
                    yield line.decode(errors="replace")

        lines: Any = requests()
        async with stdio_server(lines, anyio.wrap_file(pipes.replies)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(serve())


def _refuse_long(start: bytes, requests: BinaryIO) -> SessionMessage:
    """Skip the rest of a request. Its id, which the client waits on, stands before its parameters or after them."""
    end = start[-_EDGE_BYTES:]
    while not end.endswith(b"\n") and (more := requests.readline(1 << 20)):
        end = (end + more)[-_EDGE_BYTES:]
    found = re.match(rb"\s*\{" + _OTHER_MEMBERS + _ID, start[:_EDGE_BYTES])
    found = found or re.search(_ID + _OTHER_MEMBERS + rb"\}\s*$", end)
    error = types.ErrorData(
        code=types.INVALID_REQUEST, message=f"The request is over the limit of {MAX_BODY_BYTES:,} bytes."
    )
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=json.loads(found[1]) if found else None, error=error))


def serve_http(
    server: Server[Any], listener: socket.socket, *, token: str, host: str, allowed_hosts: Iterable[str]
) -> None:
    """Serve until a signal, after which calls under way get a moment to finish."""
    AppStatus.enable_automatic_graceful_drain = False  # Or the signal would end their streams at once.
    guarded = HttpGuard(http_app(server), token=token, host=host, allowed_hosts=allowed_hosts)
    config = uvicorn.Config(
        guarded,
        access_log=False,
        log_config=None,
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    uvicorn.Server(config).run([listener])
