"""Using a server written with the SDK, over its older HTTP transports."""

import itertools

import pytest
from mcp.server.mcpserver import MCPServer
from starlette.responses import Response, StreamingResponse

from tests.support.asgi import running
from toolbind import ToolException, tool
from toolbind.integrations.mcp import connect, create_server


@pytest.fixture
def adder():
    server = MCPServer("adder", log_level="CRITICAL")
    server.sums = []

    @server.tool()
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        server.sums.append(a + b)
        return a + b

    return server


def test_sse_on_this_machine_goes_past_a_proxy(adder, monkeypatch):
    with running(Response(status_code=502)) as proxy, running(adder.sse_app()) as url:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        with connect(f"{url}/sse") as [add]:
            result = add.invoke({"type": "tool_call", "name": "add", "args": {"a": 1, "b": "2"}, "id": "c1"})
    assert (result.content, result.artifact) == ("3", {"structured_content": {"result": 3}})


def test_an_expired_session_is_opened_again_and_the_call_runs_once(adder):
    app, sessions, expired = adder.streamable_http_app(), set(), set()

    async def older_server(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        sessions.update(filter(None, [session := headers.get(b"mcp-session-id")]))
        status = 400 if headers.get(b"mcp-method") == b"server/discover" else 404 if session in expired else None
        await (Response(status_code=status) if status else app)(scope, receive, send)

    with running(older_server) as url, connect(f"{url}/mcp") as [add]:
        expired.update(sessions)
        assert add.invoke({"a": 1, "b": 2}) == "3"
    assert (adder.sums, len(sessions)) == ([3], 2)


def test_media_and_a_chinese_name_cross_both_ways():
    blocks = [
        {"type": "text", "text": "图"},
        {"type": "image", "mime_type": "image/gif", "base64": "R0lGODlh"},
        {"type": "audio", "mime_type": "audio/ogg", "base64": "T2dnUw=="},
        {"type": "file", "mime_type": "application/pdf", "base64": "JVBERi0x", "filename": "报告.pdf"},
    ]
    draw = tool("画图", description="Draw it.")(lambda: blocks)
    with running(create_server([draw]).streamable_http_app()) as url, connect(f"{url}/mcp") as [remote]:
        message = remote.invoke({"type": "tool_call", "name": "画图", "args": {}, "id": "c1"})
    assert (remote.name, remote.description, message.content) == ("画图", "Draw it.", blocks)
    assert [block["type"] for block in message.artifact["content"]] == ["image", "audio", "resource"]
    assert "structured_content" not in message.artifact


def test_a_plain_answer_past_the_limit_is_refused(adder):
    app = adder.streamable_http_app()

    async def endless_answers(scope, receive, send):
        is_call = dict(scope.get("headers", ())).get(b"mcp-method") == b"tools/call"
        endless = StreamingResponse(itertools.repeat(b" " * 1_000_000, 60), media_type="application/json")
        await (endless if is_call else app)(scope, receive, send)

    with running(endless_answers) as url, connect(f"{url}/mcp") as [add], pytest.raises(ToolException, match="50 MB"):
        add.invoke({"a": 1, "b": 2})
