"""Where inner agents go beyond LangChain's: limits, restarts, traces and stopping."""

import asyncio
import threading

import pytest

from tests.agent.released import YES
from tests.support.runs import add, call, new_thread, texts
from toolbind import (
    AIMessage,
    Command,
    ConfigurationError,
    InMemorySaver,
    RunLimitError,
    SqliteSaver,
    create_agent,
    interrupt,
    tool,
)
from toolbind.middleware import ModelCallLimitMiddleware, TokenLimitMiddleware, ToolCallLimitMiddleware, before_model
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel


def endless():
    """An agent that never answers, at ten tokens a reply."""

    def reply(messages):
        return AIMessage(tool_calls=[call("add", a=len(messages), b=1)], usage_metadata={"total_tokens": 10})

    return create_agent(ScriptedModel(reply), [add], name="inner")


def above(inner, calls=1, **options):
    def reply(messages):
        tasks = [call("inner", task=str(number)) for number in range(calls)]
        made = AIMessage("Done.") if messages[-1].type == "tool" else AIMessage(tool_calls=tasks)
        return made.model_copy(update={"usage_metadata": {"total_tokens": 10}})

    return create_agent(ScriptedModel(reply), [inner.as_tool("inner", "Work.")], **options)


def test_inner_model_calls_count_against_max_steps_at_any_depth(deploy):
    inner = endless()
    with pytest.raises(RunLimitError, match="max_steps=6") as stopped:
        deploy(above(above(inner), max_steps=6)).invoke("Go")
    assert len(inner.model.requests) == 4
    assert "calling agent's max_steps=6" in texts(stopped.value.messages)[0]


def test_parallel_inner_agents_share_what_is_left(local):
    inner = endless()
    with pytest.raises(RunLimitError):
        local(above(inner, calls=4, max_steps=8)).invoke("Go")
    assert len(inner.model.requests) == 7


@pytest.mark.parametrize("limit", [ModelCallLimitMiddleware(thread_limit=4), TokenLimitMiddleware(thread_limit=40)])
def test_inner_agents_spend_the_budgets_of_middleware(deploy, limit):
    inner = endless()
    agent = deploy(above(inner, middleware=[limit], checkpointer=InMemorySaver()))
    answers = [agent.invoke("Go", thread)["messages"][-1].text for thread in [new_thread()] * 2]
    assert (len(inner.model.requests), all("for this thread is reached" in text for text in answers)) == (3, True)


def test_inner_calls_past_the_outer_limit_are_refused(deploy):
    model = ScriptedModel([call("add", a=1, b=1), call("add", a=2, b=2), lambda messages: " ".join(texts(messages))])
    agent = above(create_agent(model, [add]), middleware=[ToolCallLimitMiddleware(run_limit=2)])
    assert texts(deploy(agent).invoke("Go")) == [
        "2 Error: The calling agent's limit of 2 tool calls for this run is reached."
    ]


def test_an_inner_pause_survives_a_restart_and_nests_in_the_trace(tmp_path):
    ran = []

    @tool(needs_approval=True)
    def pay():
        """Pay."""
        ran.append("pay")
        return interrupt("Receipt to?")

    def after_a_restart(input, *replies):
        with SqliteSaver(tmp_path / "threads.db") as saver, ScriptedModel(replies) as model:
            return above(create_agent(model, [pay], name="payer"), checkpointer=saver, trace=True).invoke(input, thread)

    thread = new_thread()
    [approval] = after_a_restart("Go", call("pay"))["__interrupt__"]
    [question] = after_a_restart(Command(resume={approval.id: YES}))["__interrupt__"]
    result = after_a_restart(Command(resume={question.id: "小明"}), lambda messages: messages[-1].text)
    assert (question.value, texts(result), ran) == ("Receipt to?", ["小明"], ["pay", "pay"])
    [inner_run] = TraceStore().get()["spans"][0]["spans"]
    assert (inner_run["name"], [span["kind"] for span in inner_run["spans"]]) == ("payer", ["tool", "model"])


def test_an_inner_breakpoint_stops_the_outer_run(deploy):
    inner = create_agent(ScriptedModel([call("add", a=1, b=2), "3"]), [add], interrupt_before=["tools"])
    agent = deploy(above(inner, checkpointer=InMemorySaver()))
    thread = new_thread()
    assert texts(agent.invoke("Go", thread)) == []
    with pytest.raises(ConfigurationError, match="breakpoint"):
        agent.invoke(Command(resume={"decisions": [{"type": "reject"}]}), thread)
    assert texts(agent.invoke(None, thread)) == ["3"]


def test_an_agent_in_a_hook_pauses_the_run(deploy):
    confirm = tool("confirm", description="Confirm.")(lambda: interrupt("Allowed?"))
    judge = create_agent(ScriptedModel([call("confirm"), lambda messages: messages[-1].text]), [confirm])
    guard = before_model(lambda state, runtime: {"verdict": judge.invoke("?")["messages"][-1].text})
    agent = deploy(create_agent(ScriptedModel(["Done."]), middleware=[guard], checkpointer=InMemorySaver()))
    [pause] = agent.invoke("Go", thread := new_thread())["__interrupt__"]
    assert agent.invoke(Command(resume={pause.id: "yes"}), thread)["verdict"] == "yes"


def test_an_inner_run_stops_when_its_call_has_timed_out(local):
    released, ended, ran = threading.Event(), threading.Event(), []
    note = tool("note", description="Note.")(lambda: ran.append(1))
    inner = create_agent(ScriptedModel([lambda _: released.wait(10) and call("note"), "Done."]), [note])

    @tool(timeout=0.05)
    def delegate():
        """Delegate."""
        try:
            inner.invoke("Go")
        finally:
            ended.set()

    [text] = texts(local(create_agent(ScriptedModel([call("delegate"), "Done."]), [delegate])).invoke("Go"))
    released.set()
    assert ("timed out" in text, ended.wait(10), ran) == (True, True, [])


def test_mistakes_say_what_to_do():
    with pytest.raises(ConfigurationError, match="as_tool"):
        create_agent(ScriptedModel(), [endless()])
    with pytest.raises(ConfigurationError, match="name and description"):
        endless().as_tool()
    with pytest.raises(RuntimeError, match="inside a tool"):
        create_agent(ScriptedModel(), checkpointer=True).invoke("?")


@pytest.mark.parametrize("together", ["batch", "abatch"])
def test_a_pause_waits_for_the_call_of_an_inner_run_beside_it(local, together):
    began, paused = threading.Event(), threading.Event()

    @tool
    def work(slow: bool):
        """Work."""
        if slow:
            began.set()
            paused.wait(10)
            threading.Event().wait(0.03)
            return "finished"
        began.wait(10)
        paused.set()
        return interrupt("Sure?")

    def reply(messages):
        return messages[-1].text if len(messages) > 1 else call("work", slow=messages[0].text == "slow")

    inner = create_agent(ScriptedModel(reply), [work])

    @tool
    def delegate():
        """Delegate."""
        runs = getattr(inner, together)(["asks", "slow"])
        return [run["messages"][-1].text for run in (runs if together == "batch" else asyncio.run(runs))]

    agent = local(create_agent(ScriptedModel([call("delegate"), "Done."]), [delegate], checkpointer=InMemorySaver()))
    agent.invoke("Go", thread := new_thread())
    assert texts(agent.invoke(Command(resume="yes"), thread)) == ['["yes", "finished"]']
