"""Runs in flight survive an upgrade: every stored history must replay, to the same thread.

When the workflow changes, keep the old files and add new ones: python -m tests.integrations.temporal.test_replay NAME
"""

import asyncio
import json
import sys
import threading
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from tests.agent import released
from tests.support.runs import add, call, texts
from tests.support.temporal import DevServer, history_of, working
from toolbind import Command, InMemorySaver, ModelError, ToolbindError, ToolRuntime, create_agent, tool
from toolbind.agent.core.loop import OUTCOME_UNKNOWN
from toolbind.integrations.temporal import workflow
from toolbind.integrations.temporal.feed import Feed, state_of
from toolbind.middleware import before_model
from toolbind.testing import ScriptedModel

FOLDER = Path(__file__).with_name("histories")
THREAD = ["退款", "", "3", "refunded 甲", "done", "wait", "", OUTCOME_UNKNOWN, "fail"]


def replayed(path, monkeypatch):
    """The records of the thread that a stored history leads to."""
    feed = Feed()
    monkeypatch.setattr(workflow, "Feed", lambda: feed)
    history = WorkflowHistory.from_json("stored", path.read_text(encoding="utf-8"))
    asyncio.run(Replayer(workflows=[workflow.ThreadWorkflow]).replay_workflow(history))
    return [json.loads(entry) for entry in feed.entries]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v?.json")), ids=lambda path: path.stem)
def test_a_stored_history_replays(path, monkeypatch):
    assert [message.text for message in state_of(replayed(path, monkeypatch)).messages] == THREAD


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v?-paused.json")), ids=lambda path: path.stem)
def test_a_paused_history_replays_and_is_answered_by_the_id_that_it_was_given(path, monkeypatch):
    saver, was_seen = InMemorySaver(), json.loads(path.with_suffix(".seen").read_bytes())
    for entry in replayed(path, monkeypatch):
        if "record" in entry:
            saver.append("stored", json.dumps(entry["record"]))
    agent = released.shop(["done"], saver)
    assert released.seen(agent, "stored") == was_seen
    answer = Command(resume={was_seen["interrupts"][0]["id"]: released.YES})
    assert texts(released.ask(agent, answer, "stored"))[-1].startswith("paid 6")


def test_a_change_of_commands_would_be_noticed(monkeypatch):
    monkeypatch.setattr(workflow.workflow, "upsert_memo", lambda memo: None)
    with pytest.raises(workflow.workflow.NondeterminismError):
        replayed(FOLDER / "v1.json", monkeypatch)


def record_paused():
    """Removed messages, history sent again, calls that change one key, an answer by id, and a pause left open."""
    spends = [call("spend", amount=30), call("spend", amount=40)]
    local = released.shop(["forget me", spends, released.pays(5), "done", released.pays(6)], None)
    with DevServer() as server, working(local, server.address, "toolbind") as agent:
        released.ask(agent, ["forget me", "你好"], "stored")
        history = ["你好", ("assistant", "forget me"), "付款"]
        [pause] = released.ask(agent, history, "stored")["__interrupt__"]
        released.ask(agent, Command(resume={pause.id: released.YES}), "stored")
        run = agent.start("再付", {"configurable": {"thread_id": "stored"}})
        run.result()
        return history_of(agent, run).to_json_dict(), released.seen(agent, "stored")


def record():
    """A hook, parallel calls, a pause, a refused answer, a cancellation, a busy thread and a failure."""
    stalled = threading.Event()

    @tool(needs_approval=True)
    def refund(runtime: ToolRuntime):
        """Refund."""
        runtime.context["refunded"] = True
        return f"refunded {runtime.context['name']}"

    @tool
    async def stall():
        """Wait."""
        stalled.set()
        await asyncio.sleep(60)

    replies = [[call("add", a=1, b=2), call("refund")], "done", call("stall"), ModelError("down")]
    hook = before_model(lambda state, runtime: None)
    config = {"configurable": {"thread_id": "stored"}}
    local = create_agent(ScriptedModel(replies), [add, refund, stall], middleware=[hook])
    with DevServer() as server, working(local, server.address, "toolbind") as agent:
        agent.invoke("退款", config, context={"name": "甲"})
        for decisions in ([], [{"type": "approve"}]):
            with suppress(ToolbindError):
                agent.invoke(Command(resume={"decisions": decisions}), config)
        run = agent.start("wait", config)
        stalled.wait()
        with suppress(ToolbindError):
            agent.invoke("me too", config)
        run.cancel()
        with suppress(ToolbindError):
            agent.invoke("fail", config)
        return history_of(agent, run).to_json_dict()


def save(name, history):
    events = ",\n".join(json.dumps(event, separators=(",", ":")) for event in history["events"])
    (FOLDER / f"{name}.json").write_text(f'{{"events":[\n{events}\n]}}\n', encoding="utf-8")


if __name__ == "__main__":
    with patch("socket.gethostname", lambda: "worker"):
        save(sys.argv[1], record())
        paused, seen = record_paused()
    save(f"{sys.argv[1]}-paused", paused)
    (FOLDER / f"{sys.argv[1]}-paused.seen").write_text(json.dumps(seen, ensure_ascii=False) + "\n", encoding="utf-8")
