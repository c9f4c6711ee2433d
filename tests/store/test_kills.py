"""Runs are killed at random moments and resumed. A journal outside the store says what really happened."""

import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter, deque
from contextlib import closing

import pytest

from toolbind import create_agent
from toolbind.store.threads.choice import saver_at
from toolbind.testing import ScriptedModel

ROUNDS = 4
WORKER = """
import os, sys, time
from toolbind import create_agent, tool
from toolbind.store.threads.choice import saver_at
from toolbind.testing import ScriptedModel

folder, database, rounds = sys.argv[1], sys.argv[2], int(sys.argv[3])
journal = os.open(folder + "/journal", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def note(line):
    os.write(journal, line.encode() + b"\\n")

@tool
def pay(order: str) -> str:
    "Pay for an order."
    note("ran " + order)
    time.sleep(0.002)
    return "paid " + order

def reply(messages):
    question = max(index for index, message in enumerate(messages) if message.type == "human")
    if len(messages) - question > rounds * 3:
        return "done"
    return [{"name": "pay", "args": {"order": os.urandom(8).hex()}} for _ in range(2)]

tools = [pay]
create_agent(ScriptedModel(["warm"]), tools).invoke("up")
thread, *last = input().split()
agent = create_agent(ScriptedModel(reply), tools, checkpointer=saver_at(database))
config = {"configurable": {"thread_id": thread}}
agent.get_state(config)
with agent.checkpointer.lock(thread):  # Connects.
    print(flush=True)
while True:
    unfinished = agent.get_state(config).next
    if last and not unfinished:
        break
    for update in agent.stream(None if unfinished else "go", config):
        for change in update.values():
            note("stored " + change["messages"][0].id)
"""


def start(folder, database):
    command = [sys.executable, "-c", WORKER, str(folder), database, str(ROUNDS)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.real
@pytest.mark.parametrize(("kind", "kills"), [("sqlite", 100), ("postgres", 25)])
def test_kills_lose_no_stored_step_and_repeat_no_call(tmp_path, request, kind, kills):
    database = str(tmp_path / "threads.db") if kind == "sqlite" else request.getfixturevalue("postgres").new_schema()
    chance = random.Random(0)
    threads = [f"thread-{number}" for number in range(5)]
    waiting = deque([start(tmp_path, database)])  # The next worker imports while this one runs.
    for kill in range(kills):
        waiting.append(start(tmp_path, database))
        with waiting.popleft() as worker:
            print(threads[kill % len(threads)], file=worker.stdin, flush=True)
            assert worker.stdout.readline() == "\n"
            time.sleep(chance.uniform(0, 0.08))
            assert worker.poll() is None
            worker.kill()
    for thread in threads:
        with waiting.pop() if waiting else start(tmp_path, database) as worker:
            worker.communicate(f"{thread} last\n")
        assert worker.returncode == 0

    journal = [line.split() for line in (tmp_path / "journal").read_text(encoding="utf-8").splitlines()]
    ran = Counter(subject for what, subject in journal if what == "ran")
    reader = create_agent(ScriptedModel(), checkpointer=saver_at(database))
    states = [reader.get_state({"configurable": {"thread_id": thread}}) for thread in threads]
    messages = [message for state in states for message in state.values["messages"]]
    orders = {call["id"]: call["args"]["order"] for m in messages if m.type == "ai" for call in m.tool_calls}
    results = [message for message in messages if message.type == "tool"]

    assert all(not state.next and state.values["messages"][-1].text == "done" for state in states)
    assert {subject for what, subject in journal if what == "stored"} <= {message.id for message in messages}
    assert set(ran.values()) == {1}
    assert ran.keys() <= set(orders.values())
    assert [result.tool_call_id for result in results] == list(orders)
    unknown = [result for result in results if result.status == "error"]
    assert unknown and all("outcome is unknown" in result.text for result in unknown)
    assert all(orders[result.tool_call_id] in ran for result in results if result.status == "success")
    if kind == "sqlite":
        with closing(sqlite3.connect(database)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
