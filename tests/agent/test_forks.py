"""Going back in a thread, or changing it, never carries a person's answer along."""

import pytest

from tests.agent.released import YES
from tests.support.runs import assert_valid_history, call, new_thread, texts
from toolbind import (
    AIMessage,
    Command,
    ConfigurationError,
    InMemorySaver,
    RemoveMessage,
    ToolRuntime,
    create_agent,
    interrupt,
    tool,
)
from toolbind.middleware import after_model
from toolbind.testing import ScriptedModel


@after_model
def confirm_calls(state, runtime):
    if state["messages"][-1].tool_calls:
        interrupt("Sure?")


def payer(guard, paid):
    @tool(needs_approval=guard in ("approval", "inner agent"))
    def pay(amount: int, runtime: ToolRuntime):
        """Pay."""
        if guard == "interrupt":
            interrupt("Sure?")
        paid[runtime.idempotency_key] = amount

    def calling(name, **args):
        return ScriptedModel(lambda m: "Done." if m[-1].type == "tool" else {**call(name, **args), "id": "call_0"})

    model, tools = calling("pay", amount=5), [pay]
    if guard == "inner agent":
        model, tools = calling("inner", task="Pay"), [create_agent(model, tools).as_tool("inner", "Pays.")]
    return create_agent(model, tools, middleware=[confirm_calls] * (guard == "hook"), checkpointer=InMemorySaver())


def approval(result):
    return Command(resume={result["__interrupt__"][0].id: YES})


@pytest.mark.parametrize("guard", ["approval", "interrupt", "hook", "inner agent"])
def test_a_fork_asks_again(deploy, guard):
    paid, thread = {}, new_thread()
    agent = deploy(payer(guard, paid))
    old_answer = approval(agent.invoke("Pay", thread))
    agent.invoke(old_answer, thread)
    before_paying = [each.config for each in agent.get_state_history(thread) if len(each.values["messages"]) < 3]
    for config in before_paying:
        with pytest.raises(ConfigurationError):
            agent.invoke(Command(resume=YES), config)
        asked_again = agent.invoke(None, config)
        with pytest.raises(ConfigurationError):
            agent.invoke(old_answer, thread)
        assert (len(asked_again["__interrupt__"]), len(paid)) == (1, 1)
    asked_again = agent.invoke(None, before_paying[0])
    assert_valid_history(agent.invoke(approval(asked_again), before_paying[0])["messages"])
    assert list(paid.values()) == [5, 5]


def test_an_approval_does_not_fit_a_call_that_was_changed_since(deploy):
    paid, thread = {}, new_thread()
    agent = deploy(payer("approval", paid))
    shown = agent.invoke("Pay", thread)
    changed = AIMessage(id=shown["messages"][-1].id, tool_calls=[{**call("pay", amount=5000), "id": "call_0"}])
    agent.update_state(thread, {"messages": [changed]})
    with pytest.raises(ConfigurationError):
        agent.invoke(approval(shown), thread)
    shown = agent.invoke(None, thread)
    assert (shown["__interrupt__"][0].value["action_requests"][0]["args"], paid) == ({"amount": 5000}, {})
    agent.update_state(thread, {"messages": [{"role": "user", "content": "Edited", "id": shown["messages"][0].id}]})
    agent.invoke(approval(shown), thread)
    assert list(paid.values()) == [5000]


@pytest.mark.parametrize("answered", [False, True])
def test_a_hook_that_asks_is_not_skipped_by_a_changed_call(deploy, answered):
    paid, thread = {}, new_thread()
    agent = deploy(payer("hook", paid))
    shown = agent.invoke("Pay", thread)
    if answered:
        agent.invoke(approval(shown), thread, interrupt_before=["tools"])
    changed = AIMessage(id=shown["messages"][-1].id, tool_calls=[{**call("pay", amount=5000), "id": "call_0"}])
    agent.update_state(thread, {"messages": [changed]})
    assert (len(agent.invoke(None, thread)["__interrupt__"]), paid) == (1, {})


def test_a_new_reply_closes_the_calls_that_wait(deploy):
    agent, thread = deploy(payer("approval", {})), new_thread()
    agent.invoke("Pay", thread)
    state = agent.get_state(agent.update_state(thread, {"messages": [AIMessage("Never mind.")]}))
    assert_valid_history(state.values["messages"])
    assert (state.next, state.interrupts, "did not run" in texts(state.values)[0]) == ((), (), True)


def test_what_is_refused_changes_nothing(deploy):
    agent, thread = deploy(payer("approval", {})), new_thread()
    agent.invoke("Pay", thread)
    before = list(agent.get_state_history(thread))
    old, unknown = before[1].config, {"configurable": {**thread["configurable"], "checkpoint_id": "no-such"}}
    for refused in (
        lambda: agent.update_state(old, {"messages": [RemoveMessage(id="nobody")]}),
        lambda: agent.update_state(old, {"typo": 1}),
        lambda: agent.update_state(old, {}, as_node="nowhere"),
        lambda: agent.invoke("Again", unknown),
        lambda: agent.get_state(unknown),
    ):
        with pytest.raises(ConfigurationError):
            refused()
    assert list(agent.get_state_history(thread)) == before
    assert texts(agent.invoke(Command(resume=YES), thread))
