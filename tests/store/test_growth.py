"""A trace grows in step with its conversation, and its runs stay whole when those that they build on go."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from toolbind import HumanMessage, InMemorySaver, SystemMessage, create_agent, tool
from toolbind.events import listen
from toolbind.store.traces import TraceStore, recorder, recording
from toolbind.testing import ScriptedModel


def text():
    return os.urandom(250).hex()


def thread(name):
    return {"configurable": {"thread_id": name}}


def on_a_thread(model, path):
    agent = create_agent(model, checkpointer=InMemorySaver(), trace=path)
    return lambda question: agent.invoke(question, thread("t"))


def in_a_new_process_each_time(model, path):
    saver = InMemorySaver()

    def ask(question):
        create_agent(model, checkpointer=saver, trace=path).invoke(question, thread("t"))
        recording._recorders.pop(path).flush()

    return ask


def sent_whole_by_a_client(model, path):
    agent, history = create_agent(model, trace=path), []

    def ask(question):
        history[:] = agent.invoke({"messages": [*history, HumanMessage(question)]}, thread(text()))["messages"]

    return ask


def by_hand_with_a_changing_prompt(model, path):
    history = []

    def ask(question):
        with listen(recorder(path)):
            history.append(HumanMessage(question))
            history.append(model.invoke([SystemMessage(f"Turn {len(history)}"), *history]))

    return ask


def stored_characters(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT sum(length(data)) FROM toolbind_notes").fetchone()[0]


def sent(store, run_id):
    span = store.get(run_id, requests=False)["spans"][-1]
    return [message["content"] for message in json.loads(store.request_texts(run_id, span["id"])[0])["messages"]]


@pytest.mark.parametrize(
    "conversation", [on_a_thread, in_a_new_process_each_time, sent_whole_by_a_client, by_hand_with_a_changing_prompt]
)
def test_a_late_turn_costs_what_an_early_one_does(conversation, tmp_path):
    model, store = ScriptedModel(lambda messages: text()), TraceStore(tmp_path / "trace.db")
    ask, sizes = conversation(model, store.path), []
    for _ in range(3):
        for _ in range(8):
            ask(text())
        assert store.runs()
        sizes.append(stored_characters(store.path))
    assert sizes[2] - sizes[1] < 1.3 * sizes[0]
    requests = [[message.text for message in request.messages] for request in reversed(model.requests)]
    assert [sent(store, run["id"]) for run in store.runs(limit=24)] == requests


def test_deleting_runs_spares_those_that_build_on_them():
    store, agent = TraceStore(), create_agent(ScriptedModel(lambda messages: text()), trace=True)
    history, secret = [], text()
    for name, question in [("ann", text()), ("ann", secret), ("bo", text()), ("bo", text()), ("bo", text())]:
        history = [message for message in history if secret not in message.text]
        history = agent.invoke({"messages": [*history, HumanMessage(question)]}, thread(name))["messages"]
    before = [store.get(run["id"]) for run in store.runs(thread_id="bo")]
    with closing(sqlite3.connect(store.path)) as reader:  # While it is open, the write-ahead log is not removed.
        assert reader.execute("SELECT count(*) FROM toolbind_notes WHERE base_run IS NOT NULL").fetchone()[0] >= 3
        assert store.delete_thread("ann") == 2
        assert secret.encode() not in b"".join(path.read_bytes() for path in store.path.parent.iterdir())
    assert [store.get(run["id"]) for run in store.runs()] == before
    assert (store.prune(keep=1), store.get()) == (2, before[0])


def test_a_run_goes_on_after_the_run_that_it_builds_on_is_pruned():
    @tool
    def prune() -> int:
        """Delete the earlier runs."""
        return TraceStore().prune(keep=1)

    model, question = ScriptedModel(["first", {"name": "prune"}, "second"]), text()
    agent = create_agent(model, [prune], checkpointer=InMemorySaver(), trace=True)
    agent.invoke(question, thread("t"))
    agent.invoke("again", thread("t"))
    assert sent(TraceStore(), None) == [question, "first", "again", "", "1"]
