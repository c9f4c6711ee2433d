"""The SDK's transports, each with what it can tell about a failure."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp import StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from toolbind._internal.redaction import HIDDEN, Redactor
from toolbind.errors import ConfigurationError
from toolbind.events import logger
from toolbind.integrations._http_guard import is_loopback
from toolbind.integrations.mcp.config import ServerConfig, find_program
from toolbind.integrations.mcp.keeper import MAX_MESSAGE_BYTES, TOO_LONG

# Beside the SDK's own few, such as PATH and HOME. Launchers like uvx and npx need them to download a server.
_INHERITED = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "LANG", "LC_ALL", "TZ", "TMPDIR"}
_SHORTEST_SECRET = 12
_MAX_LINE_BYTES = 2000
_CONNECT_SECONDS = 30


def transport_for(config: ServerConfig) -> ProcessTransport | HttpTransport | ObjectTransport:
    if config.server is not None:
        return ObjectTransport(config.server)
    return ProcessTransport(config) if config.transport == "stdio" else HttpTransport(config)


class ObjectTransport:
    """A server in this process, which the SDK's client calls directly."""

    is_gone = False

    def __init__(self, server: Any) -> None:
        self._server = server

    def explanation(self) -> str:
        return ""

    def open(self) -> Any:
        return self._server


class ProcessTransport:
    """A child process. Its stderr goes to the debug log, and its last lines explain a failure."""

    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        self._last_lines: deque[str] = deque(maxlen=5)
        self._stderr_closed = threading.Event()

    @property
    def is_gone(self) -> bool:
        return self._stderr_closed.is_set()

    def explanation(self) -> str:
        self._stderr_closed.wait(0.2)  # The last lines may still be in the pipe.
        lines = self._last_lines.copy()
        return f"Its last output: {' | '.join(lines)}" if lines else ""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        parameters = self._parameters()
        reading, writing = os.pipe()
        threading.Thread(target=self._read_stderr, args=(reading,), name="toolbind-mcp-stderr", daemon=True).start()
        with os.fdopen(writing, "w", encoding="utf-8") as stderr:
            async with stdio_client(parameters, stderr) as streams:
                stderr.close()  # Now the pipe ends when the process does.
                yield streams

    def _parameters(self) -> StdioServerParameters:
        config = self._config
        if config.cwd and not Path(config.cwd).is_dir():
            raise ConfigurationError(f"there is no folder {config.cwd}")
        program = find_program(config.command[0], config.env.get("PATH"), config.cwd)
        if program is None:
            raise ConfigurationError(f"there is no program {config.command[0]!r}. Install it, or give its full path")
        keeper = ["-I", "-S", str(Path(__file__).with_name("keeper.py")), str(os.getpid())]
        env = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED} | config.env
        return StdioServerParameters(
            command=sys.executable, args=[*keeper, program, *config.command[1:]], env=env, cwd=config.cwd
        )

    def _read_stderr(self, descriptor: int) -> None:
        redact = Redactor()
        secrets = [value for value in self._config.env.values() if len(value) >= _SHORTEST_SECRET]
        with os.fdopen(descriptor, "rb") as stderr:
            for data in iter(partial(stderr.readline, _MAX_LINE_BYTES), b""):
                line = redact(data.decode(errors="replace").strip())
                for secret in secrets:
                    line = line.replace(secret, HIDDEN)
                if line:
                    self._last_lines.append(line)
                    logger.debug("MCP server %s: %s", self._config.label, line)
        self._stderr_closed.set()


class HttpTransport:
    """Streamable HTTP, or the older SSE. The SDK's errors leave out the status, so it is noted here."""

    is_gone = False

    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        self._status = 200

    def explanation(self) -> str:
        if self._status in (401, 403):
            return (
                f"It answered {self._status}. Give its token in an mcpServers entry: "
                '{"url": "...", "headers": {"Authorization": "Bearer ${TOKEN}"}}.'
            )
        if self._status in (404, 405):
            return f"It answered {self._status}. Is the URL's path right? It often ends in /mcp."
        return f"It answered {self._status}." if self._status >= 400 else ""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        url = self._config.url
        if self._config.transport == "sse":
            async with sse_client(
                url, httpx_client_factory=self._client, max_sse_event_size=MAX_MESSAGE_BYTES
            ) as streams:
                yield streams
            return
        async with (
            self._client() as client,
            streamable_http_client(
                url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    def _client(self, headers: object = None, timeout: object = None, auth: object = None) -> httpx2.AsyncClient:
        address = urlsplit(self._config.url)
        return httpx2.AsyncClient(
            headers=self._config.headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # Each call has its own limit.
            # A proxy, often set for the whole desktop, cannot reach a server on this machine.
            trust_env=address.scheme == "https" or not is_loopback(address.hostname or ""),
            event_hooks={"response": [self._note_status, _limit_length]},
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST" or self._config.transport == "sse":
            self._status = response.status_code


async def _limit_length(response: httpx2.Response) -> None:
    """The SDK limits each event of a stream, but reads any other body whole."""
    is_stream = response.is_success and response.headers.get("content-type", "").startswith("text/event-stream")
    if not is_stream and isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _LimitedBody(response.stream)


class _LimitedBody(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        length = 0
        async for data in self._body:
            length += len(data)
            if length > MAX_MESSAGE_BYTES:
                raise httpx2.ReadError(TOO_LONG)
            yield data

    async def aclose(self) -> None:
        await self._body.aclose()
