"""The Model Context Protocol: using other servers' tools, and serving toolbind's. See docs/mcp.md."""

from typing import TYPE_CHECKING

from toolbind._internal.lazy import lazy_exports

if TYPE_CHECKING:
    from toolbind.integrations.mcp.client import MCPAdapter, MultiServerMCPClient, ServerTools, connect
    from toolbind.integrations.mcp.server import create_server

__all__ = ["MCPAdapter", "MultiServerMCPClient", "ServerTools", "connect", "create_server"]

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(
        __name__, {"client": "MCPAdapter ServerTools MultiServerMCPClient connect", "server": "create_server"}
    )
