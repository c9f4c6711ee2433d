"""Files that version 1 wrote must open for good. Add a sample with each new version, and never rewrite one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.postgres import sql
from toolbind import (
    Command,
    InMemorySaver,
    PostgresSaver,
    PostgresStore,
    SqliteSaver,
    SqliteStore,
    StoreError,
    create_agent,
    tool,
)
from toolbind.store.memory import postgres as postgres_items
from toolbind.store.memory import sqlite as sqlite_items
from toolbind.store.threads import postgres as postgres_threads
from toolbind.store.threads import sqlite
from toolbind.store.traces import FORMAT_VERSION, TraceStore, tables
from toolbind.testing import ScriptedModel, replay

SAMPLES = Path(__file__).with_name("samples")
THREAD = {"configurable": {"thread_id": "旅行"}}


@tool
def get_weather(city: str) -> str:
    """查询天气。"""
    return f"{city}：雨"


@tool(needs_approval=True)
def pay(amount: int) -> str:
    """Pay."""
    return f"paid {amount}"


def restored(name, folder, *changes):
    path = folder / "sample.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join([(SAMPLES / name).read_text(encoding="utf-8"), *changes]))
    return path


def as_stored(node):
    """Without the costs, which are worked out on reading."""
    return {key: value for key, value in node.items() if key != "cost"} | {"spans": list(map(as_stored, node["spans"]))}


def test_each_current_format_has_a_sample():
    names = [
        f"{schema.name}-v{len(schema.migrations)}.sql" for schema in (sqlite.TABLES, tables.TABLES, sqlite_items.TABLES)
    ]
    names += [
        f"postgres-{each.name}-v{len(each.migrations)}.sql" for each in (postgres_threads.TABLES, postgres_items.TABLES)
    ]
    assert [name for name in (*names, f"run-v{FORMAT_VERSION}.json") if not (SAMPLES / name).exists()] == []


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.real)])
def opened(request, tmp_path):
    def open_sample(name, sqlite_class, postgres_class, **options):
        if request.param == "sqlite":
            return sqlite_class(restored(name, tmp_path), **options)
        sql(url := request.getfixturevalue("postgres").new_schema(), (SAMPLES / f"postgres-{name}").read_bytes())
        return postgres_class(url, **options)

    return open_sample


def test_items_read_as_they_did_with_their_vectors(opened):
    index = {"embed": lambda texts: [[3, 4] if text == "?" else pytest.fail("embedded again") for text in texts]}
    with opened("items-v1.sql", SqliteStore, PostgresStore, index=index) as store:
        found = [(item.namespace, item.key, item.value, item.score) for item in store.search(("用户",), query="?")]
    assert found == [(("用户", "ann"), "food", {"text": "火锅"}, 0.6), (("用户",), "count", {"n": 1}, None)]


def test_a_paused_thread_is_approved_and_goes_on(opened):
    with opened("threads-v1.sql", SqliteSaver, PostgresSaver) as saver:
        agent = create_agent(ScriptedModel(["已付。"]), [get_weather, pay], checkpointer=saver)
        assert agent.get_state(THREAD).interrupts[0].value["action_requests"][0]["args"] == {"amount": 5}
        messages = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)["messages"]
    assert [m.text for m in messages] == ["北京天气？", "", "北京：晴", "北京晴。", "付款", "", "paid 5", "已付。"]


def test_records_of_a_newer_format_are_refused_and_kept(tmp_path):
    newer = "UPDATE toolbind_records SET record = json_set(record, '$.v', 99)"
    with SqliteSaver(restored("threads-v1.sql", tmp_path, newer)) as saver:
        before = saver.read("旅行")
        with pytest.raises(StoreError, match="Upgrade toolbind"):
            create_agent(ScriptedModel(), checkpointer=saver).invoke("?", THREAD)
        assert saver.read("旅行") == before


def test_a_trace_reads_as_it_did_and_takes_more_runs(tmp_path):
    store = TraceStore(restored("traces-v1.sql", tmp_path))
    run, saved = store.get(), json.loads((SAMPLES / "run-v1.json").read_bytes())
    assert (run["id"], run["question"], run["answer"]) == (saved["id"], "北京天气？", "北京晴。")
    for key in ("requests", "repairs", "message", "args", "result"):
        assert [span.get(key) for span in run["spans"]] == [span.get(key) for span in saved["spans"]]
    create_agent(ScriptedModel(["new"]), trace=store.path).invoke("?")
    assert {run["answer"] for run in store.runs()} == {"北京晴。", "new"}


def test_a_saved_run_replays():
    with replay(SAMPLES / "run-v1.json") as model:
        assert create_agent(model, [get_weather]).invoke("北京天气？")["messages"][2].text == "北京：雨"


def test_reading_an_older_trace_leaves_it_as_it_is(tmp_path):
    store = TraceStore(restored("traces-v1-paused.sql", tmp_path))
    assert store.get()["reason"] == "paused" and store.stats()
    with closing(sqlite3.connect(store.path)) as connection:
        assert connection.execute("SELECT * FROM toolbind_versions").fetchall() == [("traces", 1)]
    assert (store.delete_thread("旅行"), store.runs()) == (4, [])


@pytest.mark.parametrize("sample", ["traces-v1-paused", "traces-v2"])
def test_a_traced_thread_with_pauses_reads_as_it_did(tmp_path, sample):
    store = TraceStore(restored(f"{sample}.sql", tmp_path))
    saved = json.loads((SAMPLES / f"{sample}.json").read_bytes())
    assert [run["reason"] for run in saved] == ["paused", "answer", "paused", "answer"]
    assert [as_stored(store.get(run["id"])) for run in store.runs()] == saved
    create_agent(ScriptedModel(["new"]), checkpointer=InMemorySaver(), trace=store.path).invoke("?", THREAD)
    new, *old = (as_stored(store.get(run["id"])) for run in store.runs(thread_id="旅行"))
    assert (new["answer"], old) == ("new", saved)
    assert store.prune(keep=2) == 3
    assert [as_stored(store.get(run["id"])) for run in store.runs()] == [new, saved[0]]
