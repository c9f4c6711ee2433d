"""Reading commands, URLs and `mcpServers` files. Nothing here is started."""

import json
import sys

import pytest

from tests.support.cli import toolbind
from toolbind.cli.targets import is_mcp_server
from toolbind.errors import ConfigurationError
from toolbind.integrations.mcp.config import read_target


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("section", ["mcpServers", "servers", "MCPServers"])
def test_a_file_as_other_clients_save_it(tmp_path, monkeypatch, encoding, section):
    monkeypatch.setenv("MY_TOKEN", "abc")
    servers = {
        "时间": {"command": "uvx", "args": ["--port", 80, "${NO_SUCH:-上海}"], "env": {"K": "${env:MY_TOKEN}"}, "x": 1},
        "web": {"type": "Streamable-HTTP", "url": "http://localhost/a", "headers": {"A": "Bearer ${MY_TOKEN}"}},
        "old": {"URL": "http://localhost/sse", "disabled": "false"},
        "joined": {"command": "npx -y 'a b'"},
        "off": {"command": "${NO_SUCH}", "disabled": True},
    }
    file = tmp_path / "MCP.JSON"
    file.write_text(json.dumps({section: servers}, ensure_ascii=False, indent=1), encoding=encoding, newline="\r\n")
    time, web, old, joined = read_target(file)
    assert (time.name, time.command, time.env) == ("时间", ["uvx", "--port", "80", "上海"], {"K": "abc"})
    assert (web.transport, web.headers, old.transport) == ("http", {"A": "Bearer abc"}, "sse")
    assert joined.command == ["npx", "-y", "a b"]
    assert "abc" not in repr(web)
    assert is_mcp_server(str(file))


def test_a_command_may_set_variables_and_quote():
    [server] = read_target('KEY=a=b node "my server.js" --config x.json #1')
    assert (server.env, server.command) == ({"KEY": "a=b"}, ["node", "my server.js", "--config", "x.json", "#1"])


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"a": {}}, 'either a "command" or a "url"'),
        ({"a": {"command": "x", "args": "-y b"}}, 'a list as its "args"'),
        ({"a": {"command": "x", "type": "http"}}, "has the type 'http'"),
        ({"a": {"url": "ws://localhost"}}, "Give one like"),
        ({"a": {"url": "http://localhost:x/?key=hunter2"}}, "Give one like"),
        ({"a": {"url": "http://localhost", "headers": {"A": "hunter2\nB: c"}}}, "one line"),
        ({"a": {"command": "x", "env": {"K": "${NO_SUCH}"}}}, "NO_SUCH}, which is not set"),
        ({"mcpServers": []}, "under its name"),
        ({"mcpServers": {}}, "no server"),
        ("missing.json", "no file missing.json"),
        ("node 'hunter2", "no closing quotation"),
        pytest.param(__file__, "the command that runs it", id="a script"),
        ("", "needs a command"),
        (["uvx", "a"], "not a list"),
    ],
)
def test_a_mistake_is_named_without_quoting_keys(target, message):
    with pytest.raises(ConfigurationError, match=message) as raised:
        read_target(target)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"mcpServers":\n{,}}', "line 2"),
        ('// Mine\n{"servers": {}}', "no comments"),
        ('{"mcpServers": {"a": {"command": "x"}}, "mcpServers": {"b": {"command": "y"}}}', "appears twice"),
        ('{"mcpServers": {"a": {"command": "x"}}}\n{"mcpServers": {"b": {"command": "y"}}}', "line 2: a second"),
    ],
)
def test_a_slip_in_the_file_is_named(tmp_path, text, message):
    (file := tmp_path / "mcp.json").write_text(text, encoding="utf-8")
    with pytest.raises(ConfigurationError, match=message):
        read_target(file)
    assert message in toolbind("tools", file).err


def test_what_counts_as_a_server_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "python tools.py").write_text("", encoding="utf-8")
    (tmp_path / "schemas.json").write_text('[{"name": "a", "parameters": {"servers": {}}}]', encoding="utf-8")
    servers = ["https://localhost/mcp", "python server.py", "K=1 python -m a --config b.json", sys.executable]
    others = [
        "python",
        "pytest",
        "a.b:c",
        "python tools.py",
        "python tools.py:f",
        "schemas.json",
        "no-such x",
        "it's.py",
    ]
    assert [target for target in [*servers, *others] if is_mcp_server(target)] == servers
    assert is_mcp_server("python " + "x" * 5000)
