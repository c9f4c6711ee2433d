"""PostgreSQL's saver and store on a real server, through dropped connections, deaths and restarts."""

import asyncio
import itertools
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import psycopg_pool
import pytest

from tests.support.postgres import PASSWORD, Line, sql
from toolbind import (
    AsyncPostgresSaver,
    AsyncPostgresStore,
    PostgresSaver,
    PostgresStore,
    StoreError,
    ThreadBusyError,
    create_agent,
    tool,
)
from toolbind.store.postgres import session
from toolbind.testing import ScriptedModel

pytestmark = pytest.mark.real
THREAD = {"configurable": {"thread_id": "订单"}}
NEW_LOCKS = """SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND backend_start > '{}'"""
FINISHED = ["付款", "", "已付", "好了"]


@pytest.fixture
def url(postgres):
    return postgres.new_schema()


@pytest.fixture
def line(postgres, url):
    with Line(postgres, url) as line:
        yield line


def payer(saver, during_payment=lambda: None):
    @tool
    def pay() -> str:
        """Pay."""
        during_payment()
        return "已付"

    model = ScriptedModel(lambda messages: {"name": "pay", "args": {}} if messages[-1].type == "human" else "好了")
    return create_agent(model, [pay], checkpointer=saver)


def texts(url, thread=THREAD):
    with PostgresSaver(url) as saver:
        return [message.text for message in payer(saver).get_state(thread).values["messages"]]


def assert_busy(saver, thread_id):
    with pytest.raises(ThreadBusyError), saver.lock(thread_id):
        pass


def test_langgraphs_ways_to_open_one(url):
    with PostgresSaver.from_conn_string(url) as saver, PostgresStore.from_conn_string(url, pipeline=True) as store:
        saver.setup()
        store.setup()
        payer(saver).invoke("付款", THREAD)
        store.put(("users",), "k", {"text": "茶"})
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": psycopg.rows.dict_row}
    with psycopg.connect(url, **options) as connection, psycopg_pool.ConnectionPool(url, kwargs=options) as pool:
        for given in (
            connection,
            pool,
            url.replace("postgresql", "postgresql+asyncpg"),
            psycopg.conninfo.make_conninfo(url),
        ):
            assert texts(given) == FINISHED
        assert not connection.closed

    async def main():
        async with await psycopg.AsyncConnection.connect(url) as connection:
            store = AsyncPostgresStore(connection)
            await store.setup()
            assert (await store.aget(("users",), "k")).value == {"text": "茶"}
        async with AsyncPostgresSaver.from_conn_string(url) as saver:
            await saver.setup()
            assert len((await payer(saver).ainvoke("付款", THREAD))["messages"]) == 8
            await saver.adelete_thread("订单")
            assert saver.list_threads() == []

    asyncio.run(main())


@pytest.mark.parametrize("failure", ["request", "reply", "silent"])
def test_a_connection_that_drops_at_any_statement_loses_and_repeats_nothing(url, line, failure):
    paid, saver, reader = [], PostgresSaver(line.url), PostgresSaver(url)
    agent = payer(saver, lambda: paid.append(1))
    agent.invoke("付款", THREAD)
    for point in itertools.count():
        line.fault = lambda data: None
        saver.delete_thread(name := f"thread {point}")  # Connects.
        sent, paid[:] = itertools.count(), []
        line.fault = lambda data, sent=sent, point=point: failure if next(sent) == point else None
        agent.invoke("付款", thread := {"configurable": {"thread_id": name}})
        assert (texts(url, thread), paid, len(reader.read(name))) == (FINISHED, [1], len(reader.read("订单")))
        with reader.lock(name):
            pass
        if next(sent) <= point:
            break
    assert point > 8


def test_a_store_loses_nothing_over_a_line_that_keeps_dropping(line):
    chance = random.Random(0)
    with PostgresStore(line.url) as store:
        line.fault = lambda data: chance.choice(["request", "reply", "silent", *[None] * 50])
        for number in range(15):
            store.put(("n",), str(number), {"n": number})
        assert [item.value["n"] for item in store.search((), limit=99)] == list(reversed(range(15)))


def test_every_held_thread_is_taken_again_after_a_drop(url, line):
    saver, other, names = PostgresSaver(line.url), PostgresSaver(url), "abcdefgh"
    with ExitStack() as held:
        for name in names:
            held.enter_context(saver.lock(name))
        [(before,)] = sql(url, "SELECT now()")
        line.cut()
        while sql(url, NEW_LOCKS.format(before)) != [(len(names),)]:  # With no use of the saver meanwhile.
            time.sleep(0.05)
        for name in names:
            assert_busy(other, name)


@pytest.mark.parametrize("meanwhile", ["resumes", "holds", "deletes"])
def test_a_run_that_was_overtaken_while_cut_off_stores_nothing_more(url, line, meanwhile):
    other, stored = PostgresSaver(url), []

    def cut_off():
        line.is_down = True
        line.cut()
        if meanwhile == "resumes":
            payer(other, lambda: pytest.fail("paid twice")).invoke(None, THREAD)
        elif meanwhile == "holds":
            held.enter_context(other.lock("订单"))
        else:
            other.delete_thread("订单")
        stored.append(other.read("订单"))
        line.is_down = False

    with ExitStack() as held, pytest.raises(StoreError, match="another took over"):
        payer(PostgresSaver(line.url), cut_off).invoke("付款", THREAD)
    assert [other.read("订单")] == stored
    if meanwhile == "resumes":
        assert "outcome is unknown" in texts(url)[2]


def test_a_run_outlasts_a_crash_of_the_server(postgres, url):
    def crash():
        postgres.crash()
        restart.start()

    restart = threading.Timer(0.2, postgres.start)
    payer(PostgresSaver(url), crash).invoke("付款", THREAD)
    restart.join()
    assert texts(url) == FINISHED


def test_a_long_outage_is_an_error_and_the_run_can_be_resumed(url, line, monkeypatch):
    monkeypatch.setattr(session, "PATIENCE_SECONDS", 0.3)

    def go_down():
        line.is_down = True
        line.cut()

    agent = payer(PostgresSaver(line.url), go_down)
    with pytest.raises(StoreError, match="the server is running"):
        agent.invoke("付款", THREAD)
    line.is_down = False
    _, _, result, answer = agent.invoke(None, THREAD)["messages"]
    assert "outcome is unknown" in result.text and answer.text == "好了"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_killed_holder_frees_its_thread_though_its_forked_child_lives(url):
    holder = """
import os, sys
from toolbind import PostgresSaver
saver = PostgresSaver(sys.argv[1])
with saver.lock("a"):
    if not os.fork():
        saver.append("child", "{}")
        saver.close()
        print("held", flush=True)
        sys.stdin.read()
        os._exit(0)
    os.wait()
"""
    saver = PostgresSaver(url)
    with subprocess.Popen(
        [sys.executable, "-c", holder, url], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"held\n"
        assert_busy(saver, "a")
        process.kill()
        process.wait()
        with saver.lock("a"):
            assert saver.read("child") == [{}]


def test_200_runs_at_once_need_four_connections(url):
    everyone, connections = asyncio.Barrier(200), set()

    @tool
    async def wait() -> str:
        """Wait for the others."""
        if await everyone.wait() == 0:
            connections.update(sql(url, "SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'many %'"))
        return "已付"

    async def main():
        await asyncio.gather(*(agent.ainvoke("付款", {"configurable": {"thread_id": n}}) for n in range(200)))

    model = ScriptedModel(lambda messages: {"name": "wait", "args": {}} if len(messages) == 1 else "好了")
    with PostgresSaver(f"{url}&application_name=many") as saver:
        agent = create_agent(model, [wait], checkpointer=saver)
        asyncio.run(main())
        assert len(connections) == 4 and len({len(saver.read(str(n))) for n in range(200)}) == 1


def test_hosts_that_start_together_make_the_tables_once(url):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda kind: kind(url).setup(), [PostgresSaver, PostgresStore] * 3))
    assert sorted(sql(url, "SELECT * FROM toolbind_versions")) == [("items", 1), ("threads", 1)]


def test_schemas_share_neither_threads_nor_locks(postgres, url):
    with PostgresSaver(url).lock("订单"):
        payer(PostgresSaver(postgres.new_schema())).invoke("付款", THREAD)
    assert PostgresSaver(url).list_threads() == []


def test_a_role_that_may_not_create_tables_uses_those_that_exist(url):
    schema, limited = url.rpartition("%3D")[2], url.replace("//test:", "//limited:")
    sql(url, f"CREATE ROLE limited LOGIN PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA {schema} TO limited")
    with pytest.raises(StoreError, match=r"Call setup\(\) once as a role"):
        PostgresSaver(limited).setup()
    PostgresSaver(url).setup()
    sql(url, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO limited")
    payer(PostgresSaver(limited)).invoke("付款", THREAD)
    assert texts(url) == FINISHED


def test_newer_tables_are_refused_and_left_as_they_are(url):
    with PostgresSaver(url) as running:
        sql(url, "UPDATE toolbind_versions SET version = 99")
        for saver in (running, PostgresSaver(url)):
            with pytest.raises(StoreError, match="Upgrade toolbind"):
                saver.append("a", "{}")
    assert sql(url, "SELECT version, (SELECT count(*) FROM toolbind_records) FROM toolbind_versions") == [(99, 0)]


@pytest.mark.parametrize(
    ("name", "advice"), [(random.Random(0).randbytes(4000).hex(), "2,000 bytes"), ("\0", "NUL")], ids=["long", "nul"]
)
def test_an_id_that_cannot_be_stored_harms_no_other_run(url, name, advice):
    saver, outsider = PostgresSaver(url), PostgresSaver(url)
    with ExitStack() as held:
        for other in "abcdefgh":
            held.enter_context(saver.lock(other))
        with pytest.raises(StoreError, match=advice):
            saver.append(name, "{}")
        for other in "abcdefgh":
            assert_busy(outsider, other)


def test_a_connection_that_a_pooler_shares_is_refused(url):
    marked_by_another = url.replace("options=", "options=-ctoolbind.session%3Danother%20")
    with pytest.raises(StoreError, match="session mode"):
        payer(PostgresSaver(marked_by_another), lambda: pytest.fail("ran unlocked")).invoke("付款", THREAD)


def test_a_wrong_password_is_named_and_not_shown(url):
    with pytest.raises(StoreError, match="password authentication failed") as failure:
        PostgresSaver(url.replace(PASSWORD, "hunter2")).setup()
    assert "hunter2" not in f"{failure.value} {failure.value.__cause__}"
