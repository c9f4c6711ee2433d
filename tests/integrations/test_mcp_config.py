"""Reading commands, URLs and `mcpServers` files. Nothing here is started."""

import json
import os
import sys
from pathlib import Path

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


def saved(folder, text, name="mcp.json"):
    (file := folder / name).parent.mkdir(exist_ok=True)
    file.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    return file


def test_comments_and_last_commas_are_read_but_strings_stay(tmp_path):
    text = '// a "b\n{"servers": {/* "c": {}, */ "a": {"command": "x", '
    text += '"args": ["http://a/*b*/", ",]", "\\"//",], // d\n},},}'
    file = saved(tmp_path, text, "mcp.jsonc")
    assert [server.command for server in read_target(file)] == [["x", "http://a/*b*/", ",]", '"//']]
    assert is_mcp_server(str(file))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((path, path) for path in (r"C:\new\texts", r"D:\Users\张三", r"\\nas\temp", r"--dir=.\build", r"%TEMP%\new")),
        (r"C:\\new\texts", r"C:\new\texts"),
        (r"C:\\\u6587\\", "C:\\文\\"),
        (r"\\\\nas\\temp", r"\\nas\temp"),
        (r"Note:\nnext", "Note:\nnext"),
        (r".\/build", "./build"),
    ],
)
def test_a_windows_path_is_read_as_it_was_typed(tmp_path, written, meant):
    [server] = read_target(saved(tmp_path, '{"servers": {"a": {"command": "x", "env": {"P": "' + written + '"}}}}'))
    assert server.env == {"P": meant}


def test_the_variables_of_vs_code_and_cursor(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_INPUT_API_KEY", "k")
    (tmp_path / "notes.env").write_text('\ufeffDIR="C:\\new"\r\nOWN=file\r\n', encoding="utf-8")
    args = ["${workspaceFolder}${/}s.py", "${userHome}", "${input:api-key}", "${input:port}"]
    entry = {"command": "x", "args": args, "envFile": "notes.env", "env": {"OWN": "entry"}}
    content = {"mcp": {"inputs": [{"id": "port", "default": 80}], "servers": {"a": entry}}, "editor.tabSize": 2}
    [server] = read_target(saved(tmp_path, content, ".vscode/settings.json"))
    assert server.command == ["x", f"{tmp_path}{os.sep}s.py", str(Path.home()), "k", "80"]
    assert server.env == {"DIR": "C:\\new", "OWN": "entry"}


def test_cherry_studios_file_and_an_entry_that_cannot_be_used(tmp_path, caplog):
    servers = {
        "x1Yz": {
            "name": "地图",
            "type": "streamableHttp",
            "isActive": True,
            "command": "",
            "baseUrl": "http://localhost",
        },
        "b2": {"name": "old", "isActive": False, "command": "x"},
        "b3": {"name": "@cherry/fetch", "type": "inMemory", "isActive": True},
        "b4": {"name": "keyed", "isActive": True, "command": "x", "args": ["${input:key}"]},
    }
    for section in (servers, list(servers.values())):
        assert [server.name for server in read_target(saved(tmp_path, {"mcpServers": section}))] == ["地图"]
    assert "built into Cherry Studio" in caplog.text
    assert "Set the variable MCP_INPUT_KEY" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        {"a": {"command": "npx -y", "args": ["s"]}},
        {"mcp": {"a": {"type": "local", "command": ["npx", "-y", "s"]}, "b": {"command": ["x"], "enabled": False}}},
        {"mcp.servers": {"a": {"transport": {"type": "stdio", "command": "npx", "args": ["-y", "s"]}}}},
        {"mcpServers": {"a": {"command": "npx -y s"}, "b": {"command": "x"}}, "mcp": {"excluded": ["b"]}},
        {"mcpServers": {}, "servers": {"a": {"command": "npx -y s", "type": "stdio", "url": "http://localhost"}}},
        pytest.param(
            {"mcpServers": {"a": {"command": "cmd", "args": ["/c", "npx", "-y", "s"]}}},
            marks=pytest.mark.skipif(sys.platform == "win32", reason="Windows has cmd"),
        ),
    ],
)
def test_the_shapes_of_other_clients(tmp_path, content):
    assert [(each.name, each.command) for each in read_target(saved(tmp_path, content))] == [("a", ["npx", "-y", "s"])]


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
        ({"mcpServers": ["uvx"]}, "under its name"),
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
        ('{"mcpServers":\n{:}}', "line 2"),
        ('/* Mine\n */ {"servers":\n{"a": “b”}}', "line 3"),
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
