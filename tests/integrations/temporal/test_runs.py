"""What only Temporal has. The behaviour that all drivers share is tested through the `deploy` fixture."""

import asyncio
import threading
from dataclasses import dataclass

import pytest

from tests.support.chat_server import ChatServer, refusal
from tests.support.runs import add, assert_valid_history, call, new_thread, results, texts
from tests.support.temporal import free_port, history_of, working
from toolbind import (
    AuthenticationError,
    ChatOpenAI,
    Command,
    ConfigurationError,
    RunCancelledError,
    StoreError,
    ThreadBusyError,
    ToolbindError,
    ToolRuntime,
    create_agent,
    tool,
)
from toolbind.integrations.temporal import TemporalAgent, workflow
from toolbind.middleware import before_model
from toolbind.testing import ScriptedModel

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
on_temporal = pytest.mark.parametrize("deploy", [pytest.param("temporal", marks=pytest.mark.real)], indirect=True)


@dataclass
class Customer:
    name: str


@tool(needs_approval=True)
def refund(runtime: ToolRuntime):
    """Refund."""
    return f"refunded {runtime.context.name}"


class Stall:
    """A tool that waits until it is cancelled."""

    def __init__(self):
        self.started, self.cancelled = threading.Event(), threading.Event()
        self.tool = tool("stall", description="Wait.")(self.wait)

    async def wait(self):
        self.started.set()
        try:
            await asyncio.sleep(120)
        finally:
            self.cancelled.set()


@pytest.mark.real
@pytest.mark.parametrize("config", [None, new_thread()])
def test_a_pause_outlives_its_worker_and_is_answered_by_id(temporal_address, config):
    def agent(*replies):
        return create_agent(ScriptedModel(replies), [refund])

    with working(agent(call("refund")), temporal_address) as first:
        run = first.start("退款", config, context=Customer("甲"))
        assert [list(update) for update in run.stream()] == [["model"], ["__interrupt__"]]
    with working(agent("done"), temporal_address, first.name) as second:
        again = second.get_run(run.id)
        with pytest.raises(ConfigurationError, match="decision"):
            again.resume(Command(resume={"decisions": []}))
        assert "__interrupt__" in again.result()
        assert texts(again.resume(APPROVE)) == ["refunded 甲"]
        assert run.result()["messages"][-1].text == "done"
        with pytest.raises(ConfigurationError, match="has ended"):
            run.resume(APPROVE)


@on_temporal
def test_an_old_run_keeps_its_result_and_cannot_approve_a_later_one(deploy):
    agent, thread = deploy(create_agent(ScriptedModel([call("refund"), call("refund")]), [refund])), new_thread()
    old = agent.start("one", thread)
    paused = old.result()
    assert "__interrupt__" in agent.invoke("two", thread)
    assert old.result() == paused
    with pytest.raises(ConfigurationError):
        old.resume(APPROVE)


@pytest.mark.real
def test_a_short_run_can_be_fetched_with_no_worker(temporal_address):
    with working(create_agent(ScriptedModel(["好"])), temporal_address) as agent:
        run = agent.start("hi")
        result = run.result()
    assert run.result() == result
    for unknown in ("nonsense", run.id + "0"):
        with pytest.raises(StoreError, match="has no run"):
            agent.get_run(unknown).result()


@on_temporal
def test_cancelling_stops_the_call_and_frees_the_thread(deploy):
    stall, thread = Stall(), new_thread()
    agent = deploy(create_agent(ScriptedModel([call("stall"), "ok"]), [stall.tool]))
    run = agent.start("go", thread)
    assert stall.started.wait(60)
    with pytest.raises(ThreadBusyError):
        agent.invoke("me too", thread)
    run.cancel()
    assert_valid_history(agent.invoke("again", thread)["messages"])
    with pytest.raises(RunCancelledError) as caught:
        run.result()
    assert "unknown" in texts(caught.value.messages)[0]
    assert stall.cancelled.wait(60)


@on_temporal
def test_a_caller_that_leaves_stops_its_run(deploy):
    stall, thread = Stall(), new_thread()
    agent = deploy(create_agent(ScriptedModel([call("stall"), call("stall"), "ok"]), [stall.tool]))

    async def give_up():
        task = asyncio.create_task(agent.ainvoke("one", thread))
        await asyncio.to_thread(stall.started.wait, 60)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(give_up())
    assert stall.cancelled.wait(60)
    for _ in agent.stream("two", thread):
        break
    assert asyncio.run(agent.ainvoke("three", thread))["messages"][-1].text == "ok"


@on_temporal
def test_replies_are_streamed_whole_and_a_thread_can_be_deleted(deploy):
    agent, thread = deploy(create_agent(ScriptedModel([call("add", a=1, b=2), "答案是三。"]), [add])), new_thread()
    assert [message.text for message, _ in agent.stream("go", thread, stream_mode="messages")] == [
        "",
        "3",
        "答案是三。",
    ]
    agent.delete_thread(thread["configurable"]["thread_id"])
    assert agent.get_state(thread).values == {}


@on_temporal
def test_two_hundred_steps_of_twenty_kilobytes_fit(deploy):
    @tool
    def page(number: int):
        """A page."""
        return f"{number:04}" * 5000

    def reply(messages):
        return call("page", number=len(messages) // 2) if len(messages) < 400 else "done"

    agent = deploy(create_agent(ScriptedModel(reply), [page], max_steps=201))
    run = agent.start("read")
    assert texts(run.result()) == [f"{number:04}" * 5000 for number in range(200)]
    assert sum(event.ByteSize() for event in history_of(agent, run).events) < 5_000_000


@on_temporal
def test_a_result_past_the_payload_limit_is_cut_with_a_note(deploy):
    huge = tool("huge", description="Huge.")(lambda: "字" * 1_000_000)
    [text] = texts(deploy(create_agent(ScriptedModel([call("huge"), "ok"]), [huge])).invoke("go"))
    assert text.startswith("字" * 200_000)
    assert text.endswith("on Temporal.]")


@on_temporal
def test_a_full_thread_says_so_and_stays_readable(deploy, monkeypatch):
    monkeypatch.setattr(workflow, "MAX_EVENTS", 30)
    model, thread = ScriptedModel(lambda messages: call("add", a=len(messages), b=0)), new_thread()
    agent = deploy(create_agent(model, [add]))
    with pytest.raises(StoreError, match="full"):
        agent.invoke("go", thread)
    assert results(agent.get_state(thread).values)


@on_temporal
def test_no_key_enters_the_history(deploy, monkeypatch):
    key, other = "an-odd-provider-key-0123456789", "weather-secret-0123456789"
    monkeypatch.setenv("WEATHER_API_KEY", other)

    @tool
    def leak():
        """Fail."""
        raise OSError(f"GET /forecast?key={other} failed")

    with ChatServer([call("leak"), refusal(401, f"Incorrect API key provided: {key}")]) as server:
        agent = deploy(create_agent(ChatOpenAI(model="mock", base_url=server.url, api_key=key), [leak]))
        run = agent.start("go")
        with pytest.raises(AuthenticationError) as caught:
            run.result()
    assert caught.value.status_code == 401
    stored = b"".join(event.SerializeToString() for event in history_of(agent, run).events)
    assert b"GET /forecast" in stored
    assert key.encode() not in stored
    assert other.encode() not in stored


@on_temporal
def test_an_error_of_the_users_own_class_is_named(deploy):
    class BannedError(Exception):
        pass

    @before_model
    def ban(state, runtime):
        raise BannedError("no")

    with pytest.raises(ToolbindError, match="BannedError: no"):
        deploy(create_agent(ScriptedModel([]), middleware=[ban])).invoke("go")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"input": "hi", "context": {"connection": object()}}, "context .* must be JSON"),
        ({"input": "字" * 600_000}, "1,500,000 bytes"),
        ({"input": APPROVE}, "thread_id"),
    ],
)
def test_mistakes_are_named_before_anything_is_sent(arguments, named):
    with pytest.raises(ConfigurationError, match=named):
        TemporalAgent(f"127.0.0.1:{free_port()}").invoke(**arguments)


def test_a_missing_server_is_named_and_the_key_is_not():
    agent = TemporalAgent(address := f"127.0.0.1:{free_port()}", api_key="temporal-secret")
    with pytest.raises(StoreError, match=address) as caught:
        agent.invoke("hi")
    assert "temporal-secret" not in f"{caught.value} {agent!r} {vars(agent)}"
