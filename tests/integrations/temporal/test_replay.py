"""Runs in flight survive an upgrade: every stored history must replay, to the same thread.

When the workflow changes, keep the old files and add one: python -m tests.integrations.temporal.test_replay NAME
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

from tests.support.runs import add, call
from tests.support.temporal import DevServer, history_of, working
from toolbind import Command, ModelError, ToolbindError, ToolRuntime, create_agent, tool
from toolbind.agent.loop import OUTCOME_UNKNOWN
from toolbind.integrations.temporal import workflow
from toolbind.integrations.temporal.feed import Feed, state_of
from toolbind.middleware import before_model
from toolbind.testing import ScriptedModel

FOLDER = Path(__file__).with_name("histories")
THREAD = ["退款", "", "3", "refunded 甲", "done", "wait", "", OUTCOME_UNKNOWN, "fail"]


@pytest.fixture(params=sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def replay(request):
    history = WorkflowHistory.from_json("stored", request.param.read_text(encoding="utf-8"))
    return lambda: asyncio.run(Replayer(workflows=[workflow.ThreadWorkflow]).replay_workflow(history))


def test_a_stored_history_replays(replay, monkeypatch):
    feed = Feed()
    monkeypatch.setattr(workflow, "Feed", lambda: feed)
    replay()
    assert [message.text for message in state_of(map(json.loads, feed.entries)).messages] == THREAD


def test_a_change_of_commands_would_be_noticed(replay, monkeypatch):
    monkeypatch.setattr(workflow.workflow, "upsert_memo", lambda memo: None)
    with pytest.raises(workflow.workflow.NondeterminismError):
        replay()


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


if __name__ == "__main__":
    with patch("socket.gethostname", lambda: "worker"):
        events = ",\n".join(json.dumps(event, separators=(",", ":")) for event in record()["events"])
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{sys.argv[1]}.json").write_text(f'{{"events":[\n{events}\n]}}\n', encoding="utf-8")
