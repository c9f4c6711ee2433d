import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from toolbind import ConfigurationError, InMemorySaver, SqliteSaver, StoreError, ThreadBusyError, create_agent
from toolbind.testing import ScriptedModel

CONFIG = {"configurable": {"thread_id": 1}}


@pytest.fixture(params=["memory", "file", ":memory:"])
def saver(request, tmp_path):
    if request.param == "memory":
        return InMemorySaver()
    return SqliteSaver(tmp_path / "新建" / "threads.db" if request.param == "file" else ":memory:")


def python(code, *arguments):
    command = [sys.executable, "-c", f"import sys; from toolbind import SqliteSaver\n{code}", *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_threads_are_separate_ordered_logs(saver):
    for number in range(3):
        saver.append("甲", json.dumps({"n": number}))
        saver.append("b'; --", '{"text": "你好"}')
    assert saver.read("甲") == [{"n": 0}, {"n": 1}, {"n": 2}]
    assert saver.read("unknown") == []
    assert {name for name, _ in saver.list_threads()} == {"甲", "b'; --"}
    saver.delete_thread("甲")
    assert saver.read("甲") == []
    assert [name for name, _ in saver.list_threads()] == ["b'; --"]
    assert len(saver.read("b'; --")) == 3


def test_a_held_thread_is_busy_and_others_are_free(saver):
    with saver.lock("a"), saver.lock("b"):
        with pytest.raises(ThreadBusyError, match="'a'"), saver.lock("a"):
            pass
        with pytest.raises(ThreadBusyError):
            saver.delete_thread("a")
    with saver.lock("a"):
        pass


def test_a_lock_may_be_left_on_another_thread(saver):
    held = ExitStack()
    taker = threading.Thread(target=lambda: held.enter_context(saver.lock("a")))
    taker.start()
    taker.join()
    held.close()
    with saver.lock("a"):
        pass


def test_an_agent_remembers(saver):
    model = ScriptedModel(["你好，小明", "小明"])
    agent = create_agent(model, checkpointer=saver)
    agent.invoke("我叫小明", CONFIG)
    agent.invoke("我叫什么？", CONFIG)
    assert [message.text for message in model.requests[1].messages] == ["我叫小明", "你好，小明", "我叫什么？"]
    saver.delete_thread(1)
    assert agent.get_state(CONFIG).values == {}


def test_two_savers_on_one_file_share_their_locks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SqliteSaver("t.db").lock("a"), pytest.raises(ThreadBusyError), SqliteSaver(tmp_path / "t.db").lock("a"):
        pass


def test_another_process_holds_a_thread_until_it_is_killed(tmp_path):
    holder = """
saver = SqliteSaver(sys.argv[1])
with saver.lock("a"):
    with SqliteSaver(sys.argv[1]).lock("b"):  # Leaving this must not free "a".
        pass
    print("held", flush=True)
    input()
"""
    saver = SqliteSaver(tmp_path / "t.db")
    with python(holder, saver.path) as process:
        assert process.stdout.readline() == "held\n"
        with pytest.raises(ThreadBusyError), saver.lock("a"):
            pass
        with saver.lock("b"):
            pass
        process.kill()
    with saver.lock("a"):
        pass


def test_processes_that_start_together_lose_nothing(tmp_path):
    writer = """
print(flush=True); input()
saver = SqliteSaver(sys.argv[1])
for n in range(25):
    saver.append(sys.argv[2], '{"n": %d}' % n)
"""
    with ExitStack() as stack:
        processes = [stack.enter_context(python(writer, tmp_path / "t.db", name)) for name in "abcd"]
        for process in processes:
            process.stdout.readline()
        for process in processes:
            print(file=process.stdin, flush=True)
    assert [process.returncode for process in processes] == [0] * 4
    for name in "abcd":
        assert SqliteSaver(tmp_path / "t.db").read(name) == [{"n": n} for n in range(25)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_goes_on_after_its_parent_closes(tmp_path):
    forking = """
import os
saver = SqliteSaver(sys.argv[1])
saver.append("a", "1")
closed, say_closed = os.pipe()
if os.fork():
    saver.append("a", "2")
    saver.close()
    os.write(say_closed, b".")
    os.wait()
else:
    os.read(closed, 1)
    saver.append("a", "3")
    os._exit(0)
"""
    python(forking, tmp_path / "t.db").communicate()
    assert SqliteSaver(tmp_path / "t.db").read("a") == [1, 2, 3]


def test_langgraphs_ways_to_open_one(tmp_path):
    path = tmp_path / "app.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = lambda cursor, row: dict(enumerate(row, 10))
        connection.executescript(
            "CREATE TABLE checkpoints (x); INSERT INTO checkpoints VALUES (7); PRAGMA user_version=9"
        )
        SqliteSaver(connection).append("a", "{}")
        assert connection.execute("SELECT x FROM checkpoints").fetchall() == [{10: 7}]
    with SqliteSaver.from_conn_string(str(path)) as saver:
        saver.setup()
        assert saver.read("a") == [{}]
    assert SqliteSaver.from_conn_string(f"sqlite:///{path}").read("a") == [{}]
    with closing(sqlite3.connect(":memory:")) as connection:
        assert SqliteSaver(conn=connection).read("a") == []


@pytest.mark.parametrize("given", ["", None, 3, "postgresql://me:hunter2@db/app"])
def test_what_is_no_path_is_refused(given):
    with pytest.raises(ConfigurationError, match="path") as refusal:
        SqliteSaver(given)
    assert "hunter2" not in str(refusal.value)


def test_a_newer_file_is_left_as_it_is(tmp_path):
    path = tmp_path / "t.db"
    with SqliteSaver(path) as running:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE toolbind_versions SET version = 99")
        with pytest.raises(StoreError, match="newer toolbind"):
            running.append("a", "{}")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="Upgrade toolbind"):
        SqliteSaver(path)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_left_as_it_is(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes\n" * 50, encoding="utf-8")
    with pytest.raises(StoreError, match=r"notes\.txt.*not a database"):
        SqliteSaver(path)
    assert path.read_text(encoding="utf-8") == "my notes\n" * 50
    for unusable in (tmp_path, path / "t.db"):
        with pytest.raises(StoreError, match="Check that the path"):
            SqliteSaver(unusable)


def test_a_full_disk_damages_nothing(tmp_path):
    saver = SqliteSaver(tmp_path / "t.db")
    agent = create_agent(ScriptedModel(["one", "长" * 100_000, "two"]), checkpointer=saver)
    agent.invoke("first", CONFIG)
    # SQLite then fails exactly as it does on a full disk.
    saver._database.use(lambda connection: connection.execute("PRAGMA max_page_count = 20").fetchall())
    with pytest.raises(StoreError, match="Free some disk space"):
        agent.invoke("second", CONFIG)
    saver.close()
    assert [message.text for message in agent.invoke(None, CONFIG)["messages"]] == ["first", "one", "second", "two"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_the_files_are_the_users_alone(tmp_path):
    saver = SqliteSaver(tmp_path / "new" / "t.db")
    with saver.lock("a"):
        saver.append("a", "{}")
    paths = [tmp_path / "new", *(tmp_path / "new").iterdir()]
    assert len(paths) == 5
    assert [path.name for path in paths if path.stat().st_mode & 0o077] == []
