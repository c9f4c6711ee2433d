"""Where updates of the state go beyond LangChain's: nothing is dropped, and no mistake blocks a thread."""

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

import pytest

from tests.agent.released import YES
from tests.support.runs import assert_valid_history, call, new_thread, texts
from toolbind import (
    END,
    AIMessage,
    Command,
    HumanMessage,
    InMemorySaver,
    InvalidUpdateError,
    ToolMessage,
    ToolRuntime,
    create_agent,
    interrupt,
    tool,
)
from toolbind.middleware import AgentState, before_agent
from toolbind.testing import ScriptedModel


@dataclass
class Line:
    price: Decimal


def append_in_place(old, new):
    old.append(new)
    return old


class Shop(AgentState):
    best: Annotated[int, max]
    log: Annotated[list, append_in_place]
    names: Annotated[dict, lambda old, new: old | new]
    anything: object


def returning(**command):
    @tool
    def change(runtime: ToolRuntime):
        """Change."""
        update = command.get("update", {})
        messages = [*update.get("messages", ()), ToolMessage("ok", tool_call_id=runtime.tool_call_id)]
        return Command(**{**command, "update": {**update, "messages": messages}})

    return change


def shop(tools, *replies, **options):
    return create_agent(ScriptedModel(replies), tools, state_schema=Shop, checkpointer=InMemorySaver(), **options)


def test_values_keep_their_types_and_wait_out_a_pause(deploy):
    value = {"lines": (Line(Decimal("1.10")),), "seen": {3}, "said": [AIMessage("好")]}
    ask = tool("ask", description="Ask.")(lambda: str(interrupt(value) == [1]))
    change = returning(update={"anything": value, "log": "a", "messages": [HumanMessage("Note")]})
    agent = deploy(shop([change, ask], [call("change"), call("ask")], "Done."))
    paused = agent.invoke("Go", thread := new_thread())
    assert (paused["log"], paused["__interrupt__"][0].value) == ([], value)
    result = agent.invoke(Command(resume=[1]), thread)
    assert (result["anything"], result["log"], texts(result)) == (value, ["a"], ["ok", "True"])
    assert [message.type for message in result["messages"]] == ["human", "ai", "tool", "tool", "human", "ai"]
    assert agent.get_state(thread).values == result


def test_a_failing_reducer_does_not_block_the_thread(deploy):
    agent = deploy(shop([returning(update={"best": "x", "log": "kept"})], call("change"), "Done."))
    with pytest.raises(InvalidUpdateError, match="reducer of 'best'"):
        agent.invoke("Go", thread := new_thread())
    result = agent.invoke(None, thread)
    assert (result["best"], result["log"], texts(result)) == (0, ["kept"], ["ok"])


def test_an_undeclared_key_is_kept_and_goto_ends_the_run(deploy, caplog):
    result = deploy(shop([returning(update={"bset": 1}, goto=END)], call("change"))).invoke("Go", new_thread())
    assert (result["bset"], result["messages"][-1].text, "'bset'" in caplog.text) == (1, "ok", True)


def test_a_command_for_a_graph_is_refused(local):
    with pytest.raises(InvalidUpdateError, match="as_tool") as refused:
        local(shop([returning(goto="sales", graph=Command.PARENT)], call("change"))).invoke("Go", new_thread())
    assert_valid_history(refused.value.messages)


def test_an_update_beside_an_approval_cannot_change_the_call(deploy):
    pay = tool("pay", description="Pay.", needs_approval=True)(lambda amount: amount)
    agent = deploy(shop([pay], call("pay", amount=5), "Done."))
    reply = agent.invoke("Go", thread := new_thread())["messages"][-1]
    reply.tool_calls[0]["args"]["amount"] = 5000
    with pytest.raises(InvalidUpdateError, match="cannot change the calls"):
        agent.invoke(Command(resume=YES, update={"messages": [reply]}), thread)
    assert texts(agent.invoke(Command(resume=YES), thread)) == ["5"]


def test_reduced_values_grow_in_step_with_the_turns():
    grow = before_agent(lambda state, runtime: {"log": "x" * 500, "names": {str(len(state["messages"])): "y" * 500}})
    agent, thread, sizes = shop([], *["ok"] * 20, middleware=[grow]), new_thread(), []
    for _ in range(20):
        result = agent.invoke("Go", thread)
        sizes.append(len(json.dumps(agent.checkpointer.read(thread["configurable"]["thread_id"]))))
    assert sizes[19] < 2.1 * sizes[9]
    assert (len(result["names"]), agent.get_state(thread).values) == (20, result)
