import asyncio
import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from toolbind import (
    AIMessage,
    HumanMessage,
    RateLimitError,
    RunLimitError,
    StoreError,
    create_agent,
    tool,
)
from toolbind.events import Span, listen
from toolbind.store.database import may_pass
from toolbind.store.traces import TraceStore, recorder, recording
from toolbind.testing import ScriptedModel

THREAD = {"configurable": {"thread_id": "t"}}


@tool
def get_weather(city: str) -> str:
    """查询天气。"""
    return f"{city}：晴"


@tool
def divide(a: float, b: float) -> float:
    """Divide."""
    return a / b


def call(name, **args):
    return {"name": name, "args": args}


def run(replies, tools=(get_weather, divide), question="问题", config=None, **options):
    return create_agent(ScriptedModel(replies), tools, **{"trace": True, **options}).invoke(question, config)


def kinds(node):
    return [span["kind"] for span in node["spans"]]


def test_a_run_holds_all_that_happened():
    usage = {"input_tokens": 30, "output_tokens": 5, "total_tokens": 35}
    broken = {"name": "get_weather", "args": "{'city': '北京'}"}
    run([broken, call("divide", a=1, b=0), AIMessage("晴", usage_metadata=usage)], system_prompt="简短", name="助手")
    trace = TraceStore().get()
    assert json.loads(json.dumps(trace)) == trace
    assert kinds(trace) == ["model", "tool", "model", "tool", "model"]
    first, weather, _, division, last = trace["spans"]
    assert (trace["name"], trace["question"], trace["answer"], trace["reason"]) == ("助手", "问题", "晴", "answer")
    assert (trace["input_tokens"], trace["output_tokens"], trace["model_calls"], trace["failed"]) == (30, 5, 3, True)
    assert first["system"] == last["system"] == "简短"
    assert first["tools"][0]["parameters"] == get_weather.parameters
    assert first["raw"]["tool_calls"][0]["arguments"] == first["repairs"][0]["original"] == "{'city': '北京'}"
    assert (weather["args"], weather["result"], weather["failed"]) == ({"city": "北京"}, "北京：晴", False)
    assert division["error"]["type"] == "ZeroDivisionError"
    assert "return a / b" in division["error"]["traceback"]
    assert len(last["requests"][0]["body"]["messages"]) == 6
    assert 0 < weather["seconds"] < trace["seconds"] + 0.02


def test_size_is_linear_in_the_steps(tmp_path):
    def size(steps):
        path = tmp_path / f"{steps}.db"
        calls = [call("get_weather", city=os.urandom(100).hex()) for _ in range(steps)]
        run([*calls, "done"], trace=path, max_steps=200)
        assert len(TraceStore(path).get()["spans"][-1]["requests"][0]["body"]["messages"]) == 2 * steps + 1
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute("PRAGMA page_count").fetchone()[0]

    assert size(120) < 4 * size(30)


@pytest.mark.parametrize("whole_call", [True, False])
def test_interleaved_hand_written_loops_come_out_as_one_run_each(whole_call):
    def loop(city):
        model = ScriptedModel([[call("get_weather", city=city)] * 1, call("get_weather", city=city * 2), city])
        messages = [HumanMessage(city)]
        while (reply := model.bind_tools([get_weather]).invoke(messages)).tool_calls:
            yield
            [made] = reply.tool_calls
            result = get_weather.invoke(made if whole_call else made["args"])
            messages += [
                reply,
                {"role": "tool", "content": getattr(result, "text", result), "tool_call_id": made["id"]},
            ]
            yield

    with listen(recorder()):
        for _ in zip(loop("北京"), loop("上海"), strict=True):
            pass
        get_weather.invoke({"city": "北京"})
    lone, *loops = (TraceStore().get(row["id"]) for row in TraceStore().runs())
    assert (lone["reason"], lone["name"], lone["spans"][0]["result"]) == ("result", "get_weather", "北京：晴")
    assert [trace["question"] for trace in loops] == [trace["answer"] for trace in loops] == ["上海", "北京"]
    for trace in loops:
        assert kinds(trace) == ["model", "tool", "model", "tool", "model"]
        assert trace["spans"][1]["args"] == {"city": trace["question"]}


def test_an_agent_inside_a_tool_is_nested():
    @tool
    def delegate(task: str) -> str:
        """Ask another agent."""
        return create_agent(ScriptedModel(["inner answer"])).invoke(task)["messages"][-1].text

    run([call("delegate", task="inner question"), "done"], [delegate])
    [summary] = TraceStore().runs()
    [inner] = TraceStore().get(summary["id"][:6].upper())["spans"][1]["spans"]
    assert (inner["question"], inner["answer"], kinds(inner)) == ("inner question", "inner answer", ["model"])


def test_a_run_inside_a_span_that_others_watch_stands_alone():
    with listen(lambda event: None), Span("tool", name="outer"):
        run(["hello"])
    assert TraceStore().get()["answer"] == "hello"


def test_concurrent_runs_are_not_crossed_and_leave_nothing_in_memory():
    def reply(messages):
        return call("get_weather", city=messages[0].text) if len(messages) == 1 else messages[-1].text

    agent = create_agent(ScriptedModel(reply), [get_weather], trace=True)

    async def many():
        await asyncio.gather(*(agent.ainvoke(str(number)) for number in range(200)))

    asyncio.run(many())
    rows = TraceStore().runs(limit=1000)
    assert {(row["question"], row["answer"]) for row in rows} == {(str(n), f"{n}：晴") for n in range(200)}
    writer = recorder()._writer
    assert not (writer._open or writer._loops or writer._texts._bases)


def test_how_runs_end_and_how_they_are_found():
    run([call("get_weather", city="a"), call("divide", a=1, b=0), "x"], config={"configurable": {"thread_id": "ann:1"}})
    run([call("divide", a=1, b=2), "y"], config={"configurable": {"thread_id": "an%:1"}})
    with pytest.raises(RunLimitError):
        run([call("get_weather", city="b")], max_steps=1)
    with pytest.raises(RateLimitError):
        run([RateLimitError("slow down")])
    store = TraceStore()

    def endings(**filters):
        return [row["answer"] or row["reason"] for row in store.runs(**filters)]

    assert endings() == ["error", "limit", "y", "x"]
    assert endings(failed=True) == ["error", "limit", "x"]
    assert endings(failed=False) == endings(thread_prefix="an%") == endings(thread_id="an%:1") == ["y"]
    assert endings(tool="divide") == ["y", "x"]
    assert endings(tool="divide", failed=True) == ["x"]
    assert endings(tool="get_weather", failed=True) == []
    assert store.get()["error"]["message"] == "slow down"
    with pytest.raises(StoreError, match="No recorded run"):
        store.get("%")
    with pytest.raises(StoreError, match="Several"):
        store.get("")


def test_awkward_values_are_kept_or_marked():
    circle = []
    circle.append(circle)
    artifacts = [{"rows": [1]}, threading.Lock(), float("nan"), circle, {(1, 2): 3}]

    @tool(response_format="content_and_artifact")
    def give(index: int):
        """Give something odd."""
        return "lone \ud800 and \0", artifacts[index]

    run([[call("give", index=index) for index in range(5)], "done"], [give], question="\udc80")
    artifacts[0]["rows"].append("changed later")
    spans = sorted((s for s in TraceStore().get()["spans"] if s["kind"] == "tool"), key=lambda s: s["args"]["index"])
    assert spans[0]["artifact"] == {"rows": [1]}
    assert [span["artifact"]["not_stored"] for span in spans[1:]] == ["lock", "float", "list", "dict"]


def test_pruning_gives_space_back_and_does_not_disturb_a_run_under_way(caplog):
    store = TraceStore()
    assert (store.prune(), store.runs(), store.stats(), store.path.exists()) == (0, [], [], False)
    for number in range(3):
        run([f"private {number} " * 20_000])
    assert store.prune(older_than_days=1) == 0
    assert store.prune(keep=1) == 2
    assert b"private 0" not in b"".join(path.read_bytes() for path in store.path.parent.iterdir())

    @tool
    def forget() -> int:
        """Prune everything."""
        return store.prune()

    assert run([call("forget"), "done"], [forget])["messages"][2].text == "2"
    assert store.runs() == []
    assert store.path.stat().st_size < 100_000
    assert not caplog.records


@pytest.mark.parametrize("fault", ["folder", "no database", "newer", "locked", "flooded"])
def test_a_trace_that_cannot_be_written_warns_once(fault, tmp_path, caplog, monkeypatch):
    path = tmp_path / "trace.db"
    monkeypatch.setattr(recording, "_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(recording, "_PATIENCE_SECONDS", 0.02)
    if fault == "folder":
        path.mkdir()
    elif fault == "no database":
        path.write_bytes(b"notes\n" * 100)
    elif fault == "flooded":
        monkeypatch.setattr(recording, "_MAX_QUEUED_BYTES", -1)
    with closing(sqlite3.connect(path if fault in ("newer", "locked") else ":memory:")) as other:
        other.executescript("CREATE TABLE toolbind_versions AS SELECT 'traces' AS name, 99 AS version")
        if fault == "locked":
            other.execute("BEGIN EXCLUSIVE")
        for _ in range(2):
            assert run([call("get_weather", city="a"), "fine"], trace=path)["messages"][-1].text == "fine"
            recorder(path).flush()
    [warning] = caplog.records
    assert "trace is incomplete" in warning.getMessage()


@pytest.mark.parametrize("fault", ["locked", "full"])
def test_a_passing_fault_of_the_file_loses_nothing(fault, tmp_path, caplog, monkeypatch):
    path, failed = tmp_path / "trace.db", threading.Semaphore(0)
    monkeypatch.setattr(recording, "_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(recording, "may_pass", lambda error: failed.release() or may_pass(error))
    database = recorder(path)._database
    monkeypatch.setattr(database, "close", lambda: None)  # The limit on pages lasts as long as the connection.

    @tool
    def block() -> str:
        """Make the file unwritable."""
        recorder(path).flush()
        if fault == "locked":
            other.execute("BEGIN IMMEDIATE")
        else:
            database.use(lambda connection: connection.execute("PRAGMA max_page_count = 1").fetchall())
        return "x" * 50_000

    @tool
    def unblock() -> str:
        """Mend it, once writes have failed."""
        assert failed.acquire(timeout=20) and failed.acquire(timeout=20)
        other.rollback()
        database.use(lambda connection: connection.execute("PRAGMA max_page_count = 100000").fetchall())
        return "mended"

    with closing(sqlite3.connect(path, check_same_thread=False)) as other:
        run([call("block"), call("unblock"), "done"], [block, unblock], config=THREAD, trace=path)
    [summary] = TraceStore(path).runs()
    trace = TraceStore(path).get()
    assert (summary["reason"], summary["thread_id"], caplog.records) == ("answer", "t", [])
    assert kinds(trace) == ["model", "tool", "model", "tool", "model"]
    assert [m["content"] for m in trace["spans"][-1]["requests"][0]["body"]["messages"][2::2]] == [
        "x" * 50_000,
        "mended",
    ]


def test_dropped_events_leave_no_steps_as_runs_of_their_own(monkeypatch):
    def flood(limit, reply):
        return lambda messages: monkeypatch.setattr(recording, "_MAX_QUEUED_BYTES", limit) or reply

    run([flood(-1, call("get_weather", city="a")), "first"], config=THREAD)
    run([flood(10**6, call("get_weather", city="b")), "second"], config=THREAD)
    assert [(row["thread_id"], row["answer"]) for row in TraceStore().runs()] == [("t", "first")]
    assert not recorder()._lost_spans


def test_the_environment_switch_records_a_script_up_to_its_exit():
    script = "from toolbind.testing import ScriptedModel; ScriptedModel(['hello']).invoke('hi')"
    subprocess.run([sys.executable, "-c", script], env={**os.environ, "TOOLBIND_TRACE": "1"}, check=True)
    store = TraceStore()
    assert store.get()["answer"] == "hello"
    assert os.name == "nt" or store.path.stat().st_mode & 0o077 == 0
