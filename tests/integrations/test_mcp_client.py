"""Using servers' tools, against a real process that misbehaves on request."""

import asyncio
import gc
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.chat_server import ChatServer
from tests.support.cli import start_toolbind, toolbind
from tests.support.mcp_server import NAMES, TEXT, command, command_line, ends, is_running
from toolbind import ToolException, create_agent
from toolbind.errors import ConfigurationError, ToolArgumentError
from toolbind.integrations.mcp import MultiServerMCPClient, connect, session
from toolbind.testing import ScriptedModel

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def named(tools):
    return {tool.name: tool for tool in tools}


def offering(*tools):
    return {**command(), "env": {"TOOLS": json.dumps(tools)}}


@pytest.fixture(scope="module")
def sample():
    with connect(command("chatty", "circular")) as tools:
        yield named(tools)


def test_every_page_is_read_once(sample):
    assert tuple(sample) == NAMES
    assert (sample["echo"].description, sample["echo"].parameters) == ("The echo tool.", TEXT)


def test_an_agent_gets_results_errors_and_artifacts(sample, local):
    calls = [{"name": "echo", "args": {"text": "你好"}}, {"name": "fail", "args": {"text": "no"}}, {"name": "rich"}]
    echo, fail, rich = local(create_agent(ScriptedModel([calls, "ok"]), sample.values())).invoke("go")["messages"][2:5]
    assert (echo.content, echo.artifact, fail.content, fail.status) == ("你好", None, "Error: no", "error")
    assert rich.content == [
        {"type": "text", "text": "found\n笔记"},
        {"type": "image", "mime_type": "image/png", "base64": "AAAA"},
    ]
    assert (rich.artifact["structured_content"], rich.artifact["content"][0]["data"]) == ({"count": 1}, "AAAA")


def test_arguments_are_checked_before_they_are_sent(sample):
    with pytest.raises(ToolArgumentError, match="txet"):
        sample["die"].invoke({"txet": ""})


def test_an_answer_past_the_limit_is_refused_and_the_server_starts_again(sample):
    with pytest.raises(ToolException, match="took the call, but its answer is over the limit of 50 MB"):
        sample["echo"].invoke({"text": "endless"})
    assert sample["echo"].invoke({"text": "x" * 1_000_000}) == "x" * 1_000_000


def test_answers_reach_their_own_callers(sample):
    texts = [str(number) for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(sample["echo"].invoke, texts)) == texts


def test_a_server_gets_only_the_variables_that_it_is_given(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    with connect(f"GIVEN=yes {command_line()}") as tools:
        assert [named(tools)["env"].invoke(name) for name in ("GIVEN", "OPENAI_API_KEY")] == ["yes", "unset"]


def test_clashing_names_get_their_servers_name():
    def tools(*names):
        return offering(*({"name": name, "description": "A tool.", "inputSchema": TEXT} for name in names))

    servers = {"a": tools("pid", "b_pid"), "b": tools("pid", "echo")}
    with connect(servers, tools("pid")) as found:
        assert list(named(found)) == ["a_pid", "b_pid", "b_pid_2", "echo", "sample_pid"]
        assert len({named(found)[name].invoke({}) for name in ("a_pid", "b_pid_2", "sample_pid")}) == 3


def test_what_cannot_be_checked_is_left_to_the_server_and_nothing_is_fetched():
    with ChatServer() as elsewhere:
        schemas = {
            "remote": {"properties": {"a": {"$ref": elsewhere.url}}},
            "file": {"properties": {"a": {"$ref": "file:///no/such.json"}}},
            "pattern": {"properties": {"a": {"pattern": "(", "minLength": -1}}},
            "invalid": {"properties": {"a": {"type": "text"}}},
            "endless": {"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"allOf": [{"$ref": "#/$defs/a"}]}}},
            "echo": TEXT,
        }
        listed = [
            {"name": n, "description": "A tool.", "inputSchema": {"type": "object", **s}} for n, s in schemas.items()
        ]
        listed[-1].update(annotations={"idempotentHint": True}, outputSchema={"type": "object", "$ref": elsewhere.url})
        with connect(offering(*listed)) as tools:
            echo = tools[-1]
            assert (echo.invoke("a"), echo.idempotent, echo.metadata["idempotentHint"]) == ("a", False, True)
            assert list(named(tools)) == list(schemas)
            assert [tool.checked_kwargs({"a": 1}) for tool in tools[:-1]] == [{"a": 1}] * 5
    assert elsewhere.requests == []


def test_sloppy_listings_are_mended_and_a_bad_tool_costs_only_itself(caplog):
    number = {"n": {"type": "integer"}}
    listed = [
        {"name": "php", "inputSchema": {"type": "object", "properties": []}, "annotations": [], "outputSchema": []},
        {"name": "bare", "description": None},
        {"description": "It has no name."},
        "junk",
        {"name": "cut", "inputSchema": '{"type": "obj'},
        {"name": "untyped", "inputSchema": {"properties": number, "required": "n"}},
        {"name": "map", "inputSchema": number},
        {"name": "text", "inputSchema": json.dumps({"properties": {"n": {"type": "int"}}})},
        {"name": "ref", "inputSchema": {"$ref": "#/$defs/a", "$defs": {"a": {"properties": number}}}},
    ]
    with connect(offering(*listed)) as tools:
        assert list(named(tools)) == ["php", "bare", "untyped", "map", "text", "ref"]
        assert [tool.parameters["properties"] for tool in tools] == [{}] * 2 + [number] * 4
        assert named(tools)["untyped"].parameters["required"] == ["n"]
    assert caplog.text.count("is left out") == 3


@pytest.mark.parametrize(
    ("result", "content"),
    [
        ({"content": "好", "isError": None}, "好"),
        ({"structuredContent": {"a": 1}}, {"a": 1}),
        ({"content": [{"type": "text", "text": {"a": 1}}, {"text": "b"}, {"type": "x"}]}, '{"a": 1}\nb\n{"type": "x"}'),
        (
            {"content": [{"type": "image", "data": "R0lGODlh"}]},
            [{"type": "image", "mime_type": "image/gif", "base64": "R0lGODlh"}],
        ),
    ],
)
def test_a_sloppy_result_still_arrives(sample, result, content):
    assert sample["echo"].invoke({"text": f"raw {json.dumps(result)}"}) == content


def test_a_tool_that_is_switched_off_stays_off():
    servers = {
        "a": {**command(), "disabledTools": list(NAMES[2:]), "disabledAutoApproveTools": ["pid"]},
        "b": {**command(), "includeTools": ["env", "die"], "excludeTools": ["die"]},
    }
    with connect(servers) as tools:
        assert {tool.name: tool.needs_approval for tool in tools} == {"echo": False, "pid": True, "env": False}


def test_a_server_that_cannot_start_says_why_without_its_keys():
    with pytest.raises(ConfigurationError, match=r"'db'.*cannot log in with \[hidden\]"):
        connect({"db": {**command("broken"), "env": {"PASS": "correct-horse-battery"}}})
    with pytest.raises(ConfigurationError, match="no program 'no-such-server'"):
        connect("no-such-server --flag")


def test_one_broken_server_of_a_file_leaves_the_others(caplog):
    with connect({"mcpServers": {"bad": command("broken"), "good": command()}}) as tools:
        assert tuple(named(tools)) == NAMES
    assert "'bad'" in caplog.text


def test_a_call_that_kills_the_server_is_not_repeated_and_the_next_gets_a_new_one(tmp_path, local, caplog):
    calls = tmp_path / "calls"
    script = [{"name": "pid"}, {"name": "die", "args": {"text": str(calls)}}, {"name": "pid"}, "ok"]
    with connect(command()) as tools:
        named(tools)["die"].retries = 2
        before, death, after = local(create_agent(ScriptedModel(script), tools)).invoke("go")["messages"][2::2]
    assert (death.status, after.status) == ("error", "success")
    assert "outcome is unknown" in death.content
    assert before.content != after.content
    assert calls.read_text(encoding="utf-8") == "die\n"
    assert "out of memory" in caplog.text


def test_a_slow_call_does_not_cost_a_working_server_its_life():
    with connect(command()) as tools:
        pid, ignore = named(tools)["pid"], named(tools)["ignore"]
        before, ignore.timeout = pid.invoke({}), 0.05
        agent = create_agent(ScriptedModel([{"name": "ignore"}, "ok"]), tools)
        assert "outcome is unknown" in asyncio.run(agent.ainvoke("go"))["messages"][2].content
        assert pid.invoke({}) == before


def test_closing_ends_the_server_and_what_it_started():
    with connect(command()) as tools:
        server, helper = (int(named(tools)[name].invoke({})) for name in ("pid", "spawn"))
        assert is_running(helper)
    assert not is_running(server)
    assert ends(helper)
    with pytest.raises(ToolException, match="has been closed"):
        tools[0].invoke({})


def test_a_server_lives_as_long_as_any_of_its_tools():
    pid = named(asyncio.run(MultiServerMCPClient({"a": {**command(), "transport": "stdio"}}).get_tools()))["pid"]
    gc.collect()
    server = int(asyncio.run(pid.ainvoke({})))
    del pid
    gc.collect()
    assert ends(server)


def test_the_async_client():
    async def use():
        async with MultiServerMCPClient({"a": command(), "b": command("broken")}, tool_name_prefix=True) as client:
            first, second = [named(await client.get_tools(server_name="a"))["a_pid"] for _ in range(2)]
            with pytest.raises(ConfigurationError, match="The servers are: a, b"):
                await client.get_tools(server_name="c")
            return {await first.ainvoke({}), await second.ainvoke({})}

    [server] = asyncio.run(use())
    assert not is_running(int(server))


@pytest.mark.real
def test_the_commands_take_servers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"s": command()}}), encoding="utf-8")
    (tmp_path / "own_echo.py").write_text('def echo():\n    """Mine."""', encoding="utf-8")
    (tmp_path / "cases.jsonl").write_text('{"question": "Say hi", "tool": "echo"}', encoding="utf-8")
    listed = toolbind("tools", "calculate,mcp.json", "own_echo.py", "--json").json
    assert [spec["name"] for spec in listed[:4]] == ["calculate", "echo", "s_echo", "pid"]
    linted = toolbind("lint", command_line("--config", "a.json"))
    assert f"in {len(NAMES)} tools" in linted.out, linted

    def reply(body):
        last = body["messages"][-1]
        return f"It said {last['content']}" if last["role"] == "tool" else {"name": "echo", "args": {"text": "你好"}}

    with ChatServer(reply) as model:
        options = ("--model", "mock", "--base-url", model.url, "--tools")
        assert toolbind("run", "Say hi", *options, command_line("a,calculate")).out == "It said 你好\n"
        assert "It said 你好" in toolbind("chat", *options, "mcp.json", stdin="Say hi\n").out
        evaluated = toolbind("eval", "cases.jsonl", *options, "mcp.json", "--json")
        assert evaluated.status == 0, evaluated
        assert evaluated.json["accuracy"] == 1


def test_a_list_of_schemas_is_for_lint_and_not_for_running(tmp_path):
    (file := tmp_path / "tools.json").write_text(json.dumps([{"name": "echo", "parameters": TEXT}]), encoding="utf-8")
    assert "in 1 tool" in toolbind("lint", file).out
    assert "schemas alone cannot be run" in toolbind("tools", file).err
    assert "program 'no-such-server'" in toolbind("tools", "no-such-server -v").err


@pytest.mark.real
def test_a_frozen_server_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_PROBE_SECONDS", 0.1)
    with connect(command(), timeout=3) as tools:
        frozen = named(tools)["pid"].invoke({})
        with pytest.raises(ToolException, match=r"within 3 s\. Its outcome is unknown"):
            named(tools)["freeze"].invoke(str(tmp_path / "calls"))
        assert named(tools)["pid"].invoke({}) != frozen
        assert not is_running(int(frozen))
    assert (tmp_path / "calls").read_text(encoding="utf-8") == "freeze\n"


@pytest.mark.real
def test_an_agent_with_a_short_time_limit_gets_its_frozen_server_back(local, monkeypatch):
    monkeypatch.setattr(session, "_PROBE_SECONDS", 0.5)

    def reply(messages):
        if len(messages) == 1:
            return {"name": "freeze"}
        return {"name": "echo", "args": {"text": f"try {len(messages)}"}} if messages[-1].status == "error" else "ok"

    with connect(command()) as tools:
        agent = local(create_agent(ScriptedModel(reply), tools, tool_timeout=0.3, max_steps=100))
        assert agent.invoke("go")["messages"][-2].content.startswith("try")


@pytest.mark.real
def test_a_server_that_never_answers_is_given_up_on_and_ended(tmp_path):
    with pytest.raises(ConfigurationError, match="did not answer within 1 s"):
        connect({**command("silent"), "env": {"PID_FILE": tmp_path / "pid"}}, timeout=1)
    assert not is_running(int((tmp_path / "pid").read_text(encoding="utf-8")))


@posix_only
def test_a_server_that_died_between_calls_is_started_again():
    with connect(command()) as tools:
        before = int(named(tools)["pid"].invoke({}))
        os.kill(before, signal.SIGKILL)
        assert tools._connections[0]._session.transport._stderr_closed.wait(60)
        assert int(named(tools)["pid"].invoke({})) != before


PROGRAM = """
import sys
from toolbind.integrations.mcp import connect

tools = {tool.name: tool for tool in connect(sys.argv[1])}
print(tools["pid"].invoke({}), tools["spawn"].invoke({}), flush=True)
if sys.argv[2] != "exit":
    tools["freeze"].invoke({})
"""


@pytest.mark.real
@pytest.mark.parametrize("ending", ["exit", pytest.param("SIGINT", marks=posix_only), "kill"])
def test_no_process_outlives_a_program_that_never_closes(ending):
    arguments = [sys.executable, "-c", PROGRAM, command_line("stubborn"), ending]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as program:
        server, helper = map(int, program.stdout.readline().split())
        if ending == "SIGINT":
            program.send_signal(signal.SIGINT)
        elif ending == "kill":
            program.kill()
        errors = program.communicate(timeout=60)[1]
    assert ends(server, helper)
    assert ending == "SIGINT" or errors == ""


@pytest.mark.real
@posix_only
def test_ctrl_c_while_a_server_starts_ends_it_before_the_command_exits(tmp_path):
    file = tmp_path / "pid"
    with start_toolbind("tools", f"PID_FILE={file} {command_line('silent')}") as program:
        while program.poll() is None and not (file.exists() and file.stat().st_size):
            time.sleep(0.02)
        program.send_signal(signal.SIGINT)
        assert program.wait(60) == 130
    assert not is_running(int(file.read_text(encoding="utf-8")))


@pytest.mark.real
def test_the_published_time_server(time_server):
    call = {
        "name": "convert_time",
        "args": {"source_timezone": "UTC", "time": "04:00", "target_timezone": "Asia/Shanghai"},
    }
    wrong = {"name": "get_current_time", "args": {"timezone": "Mars/Olympus"}}
    with connect(time_server) as tools:
        agent = create_agent(ScriptedModel([[call, wrong], "ok"] * 2), tools)
        for result in (agent.invoke("go"), asyncio.run(agent.ainvoke("go"))):
            converted, refused = result["messages"][2:4]
            assert json.loads(converted.content)["target"]["datetime"].endswith("T12:00:00+08:00")
            assert (refused.status, "Mars/Olympus" in refused.content) == ("error", True)


@pytest.fixture
def time_server(tmp_path):
    """In an environment of its own, where it may ask for any version of the SDK."""
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, tmp_path / "env"], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "--python", tmp_path / "env", "mcp-server-time"], check=True)
    return next(tmp_path.glob("env/*/mcp-server-time*"))
