"""Serving tools, to the SDK's own client."""

import asyncio
import datetime
import io
import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel

from tests.support.cli import start_toolbind, toolbind
from toolbind import ToolException, ToolRuntime, tool
from toolbind.errors import ConfigurationError
from toolbind.integrations.mcp import connect, create_server
from toolbind.integrations.mcp.serving import Pipes, serve_stdio


class Order(BaseModel):
    item: str
    due: datetime.date


@tool(idempotent=True)
def reorder(order: Order, days: int = 1) -> Order:
    """Order it again.

    Args:
        order: The earlier order.
    """
    if days < 0:
        raise ToolException("Days cannot be negative.")
    return Order(item=order.item, due=order.due + datetime.timedelta(1 / days))


ORDER = {"item": "茶", "due": "2030-01-01"}


@pytest.fixture(params=["auto", "legacy"])
def ask(request):
    """Sends one request, in the current protocol or in the one with a handshake."""

    def send(tools, method, *arguments, **options):
        async def run():
            async with Client(create_server(tools, **options), mode=request.param) as client:
                try:
                    return await getattr(client, method)(*arguments)
                except MCPError as error:
                    return error

        return asyncio.run(run())

    return send


def test_the_listing(ask):
    [listed] = ask([reorder], "list_tools").tools
    assert (listed.name, listed.description, listed.input_schema) == ("reorder", "Order it again.", reorder.parameters)
    assert listed.annotations.idempotent_hint is True


def test_a_result_comes_as_text_and_as_data(ask):
    result = ask([reorder], "call_tool", "reorder", {"order": ORDER, "days": "1"})
    assert (result.is_error, result.content[0].text) == (False, '{"item": "茶", "due": "2030-01-02"}')
    assert result.structured_content == {"item": "茶", "due": "2030-01-02"}


@pytest.mark.parametrize(
    ("value", "structured"),
    [("42", None), (None, None), (0, {"result": 0}), ([], {"result": []}), ({"a": float("nan")}, {"a": None})],
)
def test_only_data_is_structured(ask, value, structured):
    give = tool("give", description="Give it.")(lambda: value)
    assert ask([give], "call_tool", "give").structured_content == structured


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"order": ORDER, "days": -1}, "cannot be negative"),
        ({"order": ORDER, "days": 0}, "ZeroDivision"),
        ({}, "order"),
    ],
)
def test_a_failure_is_a_result_that_the_model_can_read(ask, arguments, text):
    result = ask([reorder], "call_tool", "reorder", arguments)
    assert (result.is_error, result.structured_content) == (True, None)
    assert text in result.content[0].text


def test_an_unknown_tool_is_a_protocol_error(ask):
    assert ask([reorder], "call_tool", "other").code == -32602


def test_a_tool_that_exits_or_overruns_does_not_take_the_server_with_it(ask):
    @tool(timeout=0.01)
    async def slow():
        """Wait."""
        await asyncio.Event().wait()

    assert "timed out" in ask([slow], "call_tool", "slow").content[0].text
    assert ask([tool("leave", description="Exit.")(lambda: sys.exit(2))], "call_tool", "leave").is_error


def test_approval_fails_closed(ask):
    paid = []
    pay = tool("pay", description="Pay.", needs_approval=True)(lambda: paid.append(1))
    result = ask([pay], "call_tool", "pay", {"approved": True})
    assert (result.is_error, "approval" in result.content[0].text, paid) == (True, True, [])


def test_the_context_is_the_servers_and_not_the_clients(ask):
    @tool
    def whoami(runtime: ToolRuntime, note: str = "") -> str:
        """Say who is asking."""
        return runtime.context["user"]

    assert ask([whoami], "call_tool", "whoami", context={"user": "u1"}).content[0].text == "u1"
    assert ask([whoami], "call_tool", "whoami", {"runtime": {"context": {"user": "admin"}}}).is_error


def test_a_chinese_name_gets_one_that_the_protocol_allows(ask):
    weather = tool("查天气", description="Look it up.")(lambda: "晴")
    [listed] = ask([weather], "list_tools").tools
    assert (listed.name.isascii(), listed.title) == (True, "查天气")
    assert [ask([weather], "call_tool", name).content[0].text for name in (listed.name, "查天气")] == ["晴", "晴"]


def test_the_command_needs_a_target():
    result = toolbind("mcp")
    assert (result.status, "name the tools to serve" in result.err) == (2, True)


NOISY = '''
import atexit, os, subprocess, sys
from toolbind import ToolRuntime, tool

def make_noise(when):
    print(f"print {when}", end="")
    os.write(1, f"descriptor {when}".encode())
    subprocess.run([sys.executable, "-S", "-c", f"import sys; sys.stdin.read(); print('child {when}')"])

make_noise("on import")
atexit.register(make_noise, "at exit")

@tool
def shout(text: str) -> dict:
    """Shout it."""
    make_noise("in a call")
    return {"text": text.upper()}

@tool
def conversation(runtime: ToolRuntime) -> str:
    """Name the conversation."""
    return runtime.conversation_id
'''


@pytest.fixture
def noisy(tmp_path):
    (file := tmp_path / "noisy.py").write_text(NOISY, encoding="utf-8")
    return str(file)


@pytest.mark.real
def test_stdio_with_the_sdks_client(noisy, tmp_path, caplog):
    async def use(stderr):
        server = StdioServerParameters(command=sys.executable, args=["-m", "toolbind", "mcp", noisy, "calculate"])
        async with Client(stdio_client(server, stderr)) as client:
            assert [each.name for each in (await client.list_tools()).tools] == ["shout", "conversation", "calculate"]
            assert (await client.call_tool("shout", {"text": "你好 a"})).structured_content == {"text": "你好 A"}
            first, second = [(await client.call_tool("conversation")).content[0].text for _ in range(2)]
            assert first == second

    with (tmp_path / "stderr").open("w", encoding="utf-8") as stderr:
        asyncio.run(use(stderr))
    assert "Failed to parse" not in caplog.text
    assert "child in a call" in (tmp_path / "stderr").read_text(encoding="utf-8")


@pytest.mark.real
@pytest.mark.parametrize("ending", ["end of input", *(["Ctrl-C"] if sys.platform != "win32" else [])])
def test_stdout_carries_nothing_but_replies(noisy, ending):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "shout", "arguments": {"text": "a"}}},
    ]
    with start_toolbind("mcp", noisy) as server:
        print(*(json.dumps({"jsonrpc": "2.0", **each}) for each in requests), sep="\n", file=server.stdin, flush=True)
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 2]
        if ending == "Ctrl-C":
            server.send_signal(signal.SIGINT)
            server.wait(60)
        rest, errors = server.communicate(timeout=60)
    assert (rest, server.returncode) == ("", 130 if ending == "Ctrl-C" else 0)
    for when in ("on import", "in a call"):
        assert [source for source in ("print", "descriptor", "child") if f"{source} {when}" not in errors] == []
    assert "Traceback" not in errors


def test_a_request_past_the_limit_is_refused_by_its_id_and_the_next_is_served():
    params = {"arguments": {"id": 9, "text": "x" * 12_000_000, "more": {"id": 8}}}
    requests = [
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        {"method": "tools/call", "params": params, "id": "last", "jsonrpc": "2.0"},
        {"method": "notifications/progress", "params": params},
        {"jsonrpc": "2.0", "id": 2, "method": "ping"},
    ]
    answered = threading.Event()

    class Requests(io.BytesIO):
        def readline(self, size):  # The end of input would cancel the last request.
            return super().readline(size) or (answered.wait(60) and b"")

    class Replies(io.StringIO):
        def flush(self):
            if '"result"' in self.getvalue():
                answered.set()

    pipes = Pipes(Requests("".join(json.dumps(each) + "\n" for each in requests).encode()), Replies())
    serve_stdio(create_server([reorder]), pipes)
    replies = [json.loads(line) for line in pipes.replies.getvalue().splitlines()]
    assert [reply["id"] for reply in replies] == [1, "last", None, 2]
    assert ["limit of 10,000,000 bytes" in str(reply) for reply in replies] == [True, True, True, False]


@contextmanager
def serving(folder, port=0, **env):
    (folder / "quiet.py").write_text(NOISY.replace('make_noise("on import")', ""), encoding="utf-8")
    with start_toolbind("mcp", folder / "quiet.py", "--port", port, env=env, stdin=subprocess.DEVNULL) as server:
        try:
            yield [server.stdout.readline().partition(":")[2].strip() for _ in range(2)]
        finally:
            server.terminate()


@pytest.mark.real
def test_http_needs_its_token_and_serves_both_protocols(tmp_path):
    async def use(url, headers, mode):
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            return (await client.call_tool("conversation")).content[0].text

    with serving(tmp_path) as (url, token), httpx2.Client(trust_env=False) as http:
        bearer = {"Authorization": f"Bearer {token}"}
        assert len({asyncio.run(use(url, bearer, mode)) for mode in ("auto", "legacy")}) == 2
        refused = [
            {},
            {"Authorization": "Bearer x"},
            {**bearer, "Origin": "http://a.test"},
            {**bearer, "Host": "a.test"},
        ]
        assert [http.post(url, json={}, headers=headers).status_code for headers in refused] == [401, 401, 403, 403]
        assert http.post(url, content=b" " * 10_000_001, headers=bearer).status_code == 413
        with pytest.raises(ConfigurationError, match=r"401.*Authorization") as raised:
            connect(f"{url}?key=hunter2")
        assert "hunter2" not in str(raised.value)
        with pytest.raises(ConfigurationError, match="path right"):
            connect({"url": url.removesuffix("mcp"), "headers": bearer})


@pytest.mark.real
@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
def test_a_call_in_a_session_finishes_when_the_server_is_told_to_stop(tmp_path):
    code = 'import os, time\ndef stop():\n    """Stop."""\n'
    code += '    os.kill(os.getpid(), 15)\n    time.sleep(1.5)\n    return "done"'
    (tmp_path / "stop.py").write_text(code, encoding="utf-8")

    async def use(url, token):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http), mode="legacy", validate_tool_results=False) as client,
        ):
            return (await client.call_tool("stop")).content[0].text

    with start_toolbind("mcp", tmp_path / "stop.py", "--port", 0, stdin=subprocess.DEVNULL) as server:
        assert asyncio.run(use(*(server.stdout.readline().partition(":")[2].strip() for _ in range(2)))) == "done"


@pytest.mark.real
def test_our_client_outlasts_a_restart_of_an_http_server(tmp_path):
    with serving(tmp_path, TOOLBIND_SERVE_TOKEN="sesame") as (url, shown):
        assert "sesame" not in shown
        tools = connect({"url": url, "headers": {"Authorization": "Bearer sesame"}})
        assert json.loads(tools[0].invoke("a" * 2_000_000)) == {"text": "A" * 2_000_000}
    with tools:
        with pytest.raises(ToolException, match="did not run"):
            tools[0].invoke("a")
        with serving(tmp_path, httpx2.URL(url).port, TOOLBIND_SERVE_TOKEN="sesame"):
            assert tools[0].invoke("b") == '{"text": "B"}'
