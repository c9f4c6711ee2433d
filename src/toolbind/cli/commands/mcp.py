"""`toolbind mcp`: any tools, served to MCP clients."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from toolbind.cli.commands.serve import AllowedHosts, warn_if_exposed
from toolbind.cli.display.terminal import one_line, say
from toolbind.cli.options import Tools, open_model
from toolbind.cli.stdin import has_person
from toolbind.cli.targets import open_tools


def command(
    targets: Annotated[list[str] | None, Argument(metavar="TARGET...", help="Anything that --tools takes.")] = None,
    tools: Tools = None,
    http: Annotated[bool, Option("--http", help="Serve streamable HTTP in place of stdio.")] = False,
    host: Annotated[
        str | None, Option(metavar="ADDRESS", help="Where to listen. Implies --http. Default: 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="NUMBER", help="Implies --http. Default: 8000; 0 takes any.")
    ] = None,
    allowed_hosts: AllowedHosts = None,
) -> None:
    """Serve tools over the Model Context Protocol, on stdio or HTTP.

    Over HTTP every request needs a token: TOOLBIND_SERVE_TOKEN, or else a new one that is printed.
    """
    from toolbind.integrations.mcp.serving import claimed_stdio, serve_stdio

    if not (named := [*(targets or ()), *(tools or ())]):
        raise BadParameter("name the tools to serve, as in: toolbind mcp tools.py")
    if http or host or port is not None or allowed_hosts:
        _serve_http(named, host or "127.0.0.1", 8000 if port is None else port, allowed_hosts or [])
        return
    is_typed_at = has_person()
    with claimed_stdio() as pipes, _server_of(named) as server:
        if is_typed_at:
            say("Waiting for an MCP client on stdin. Give this command to one, or add --http. Ctrl-C stops.", "dim")
        serve_stdio(server, pipes)


def _serve_http(targets: list[str], host: str, port: int, allowed_hosts: list[str]) -> None:
    from toolbind.integrations._http_guard import TOKEN_VARIABLE, serve_token
    from toolbind.integrations.mcp.http_app import PATH
    from toolbind.integrations.mcp.serving import serve_http
    from toolbind.web.server import address_of, open_port

    token, generated = serve_token()
    with _server_of(targets) as server, open_port(host, port) as listener:
        print(f"MCP server: {address_of(listener)}{PATH}")
        print(f"Token:      {token if generated else f'the value of {TOKEN_VARIABLE}'}", flush=True)
        say("Clients send the header 'Authorization: Bearer TOKEN'. Press Ctrl-C to stop.", "dim")
        warn_if_exposed(host)
        serve_http(server, listener, token=token, host=host, allowed_hosts=allowed_hosts)


@contextmanager
def _server_of(targets: list[str]) -> Iterator[Any]:
    from toolbind.integrations.mcp.server import create_server

    with open_tools(targets, model=lambda: open_model(None)) as tools:
        if guarded := ", ".join(tool.name for tool in tools if tool.needs_approval):
            say(
                f"These need approval, so a client that cannot ask its user is refused: {one_line(guarded, 500)}",
                "yellow",
            )
        yield create_server(tools)
