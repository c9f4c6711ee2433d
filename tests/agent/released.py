"""An agent whose threads each record format has a sample of.

With a new format, keep the old files and add one: python -m tests.agent.released NAME
"""

import json
import operator
import sys
from pathlib import Path
from typing import Annotated

from tests.support.runs import add, call
from toolbind import AIMessage, Command, InMemorySaver, RemoveMessage, ToolRuntime, create_agent, tool
from toolbind.middleware import AgentState, before_agent, before_model
from toolbind.testing import ScriptedModel

FOLDER = Path(__file__).with_name("samples")
YES = {"decisions": [{"type": "approve"}]}


class Notes(AgentState):
    notes: Annotated[list, operator.add]


@before_agent(state_schema=Notes)
def note(state, runtime):
    return {"notes": [state["messages"][-1].text], "tags": {"$type": "a key like any other"}}


@before_model
def forget(state, runtime):
    return {"messages": [RemoveMessage(id=m.id) for m in state["messages"] if m.text == "forget me"]}


@tool
def spend(amount: int, runtime: ToolRuntime):
    """Spend."""
    runtime.context["budget"] -= amount
    runtime.context["log"].append({"$type": amount})


@tool(needs_approval=True)
def pay(amount: int, runtime: ToolRuntime):
    """Pay."""
    return f"paid {amount} with {runtime.context}"


def shop(replies, saver):
    return create_agent(ScriptedModel(replies), [add, spend, pay], middleware=[note, forget], checkpointer=saver)


def ask(agent, input, thread_id):
    return agent.invoke(input, {"configurable": {"thread_id": thread_id}}, context={"budget": 100, "log": []})


def pays(amount):
    return AIMessage("", tool_calls=[{"name": "pay", "args": {"amount": amount}, "id": "call_0"}])


def seen(agent, thread_id):
    state = agent.get_state({"configurable": {"thread_id": thread_id}})
    messages = [message.model_dump() for message in state.values["messages"]]
    interrupts = [{"id": pause.id, "value": pause.value} for pause in state.interrupts]
    return {"values": {**state.values, "messages": messages}, "next": list(state.next), "interrupts": interrupts}


def record():
    saver = InMemorySaver()
    agent = shop([call("add", a=1, b=2), "三", "好"], saver)
    ask(agent, ["forget me", "1 + 2?"], "finished")
    ask(agent, "谢谢", "finished")
    ask(shop([call("spend", amount=30), pays(5)], saver), "付款", "paused")
    agent = shop([pays(5), "done"], saver)
    ask(agent, "付款", "whole")
    ask(agent, Command(resume=YES), "whole")
    whole = saver.read("whole")
    started = next(index for index, each in enumerate(whole) if "started" in each)
    for thread_id, survived in ("approved", started), ("crashed", started + 1):
        for each in whole[:survived]:
            saver.append(thread_id, json.dumps(each))
    names = ("finished", "paused", "approved", "crashed")
    return {name: {"records": saver.read(name), "seen": seen(agent, name)} for name in names}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{sys.argv[1]}.json").write_text(json.dumps(record(), ensure_ascii=False) + "\n", encoding="utf-8")
