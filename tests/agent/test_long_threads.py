"""A thread stays whole and usable: as it grows, when history comes again, and whenever a run is stopped."""

import asyncio
import itertools
import operator
import signal
import sys
import threading
from contextlib import suppress
from typing import Annotated

import pytest

from tests.support.runs import add, assert_valid_history, call, new_thread
from toolbind import (
    REMOVE_ALL_MESSAGES,
    AIMessage,
    ConfigurationError,
    ContextLengthError,
    HumanMessage,
    InMemorySaver,
    RemoveMessage,
    create_agent,
)
from toolbind.middleware import AgentState, before_agent, before_model, dynamic_prompt
from toolbind.testing import ScriptedModel


def said(result):
    return [message.text for message in result["messages"]]


def small_model(messages):
    if sum(len(message.text) for message in messages) > 1000:
        raise ContextLengthError("too long")
    return f"{messages[0].text}, {len(messages)}"


@pytest.mark.parametrize("middleware", [[], [dynamic_prompt(lambda request: "Rules")]])
def test_old_turns_are_left_out_of_a_request_that_is_too_long(deploy, middleware):
    local = create_agent(
        ScriptedModel(small_model), system_prompt="Rules", middleware=middleware, checkpointer=InMemorySaver()
    )
    agent, thread = deploy(local), new_thread()
    for _ in range(3):
        result = agent.invoke("x" * 400, thread)
    assert said(result)[1::2] == ["Rules, 2", "Rules, 4", "Rules, 4"]
    with pytest.raises(ContextLengthError):
        agent.invoke("x" * 2000, thread)
    assert said(agent.invoke("hi", thread))[-3:] == ["x" * 2000, "hi", "Rules, 2"]


def test_a_caller_who_keeps_the_history_is_told_that_it_is_too_long(local):
    with pytest.raises(ContextLengthError):
        local(create_agent(ScriptedModel(small_model))).invoke(["x" * 2000, ("ai", "ok"), "hi"])


@pytest.mark.parametrize(
    "history",
    [
        lambda reply: [HumanMessage("Q1"), reply],
        lambda reply: [{"role": "user", "content": "Q1"}, {"role": "assistant", "content": reply.text}],
        lambda reply: [AIMessage(reply.text)],
        lambda reply: [HumanMessage("Q1")],
    ],
)
def test_history_that_is_sent_again_is_kept_once(deploy, history):
    agent = deploy(create_agent(ScriptedModel(["A1", "A2"]), checkpointer=InMemorySaver()))
    reply = agent.invoke("Q1", thread := new_thread())["messages"][-1]
    assert said(agent.invoke({"messages": [*history(reply), HumanMessage("Q2")]}, thread)) == ["Q1", "A1", "Q2", "A2"]


def test_a_repeated_question_is_not_taken_for_history(local):
    agent, thread = local(create_agent(ScriptedModel(list("abcd")), checkpointer=InMemorySaver())), new_thread()
    again = HumanMessage("yes")
    for input in again, again, "no", [again, "and?"]:
        result = agent.invoke(input, thread)
    assert said(result) == ["yes", "a", "yes", "b", "no", "c", "yes", "and?", "d"]


def test_trimmed_history_is_not_streamed_again(deploy):
    @before_model
    def trim(state, runtime):
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *state["messages"][-3:]]}

    agent = deploy(create_agent(ScriptedModel(["First.", "Second."]), middleware=[trim], checkpointer=InMemorySaver()))
    agent.invoke("One?", thread := new_thread())
    assert "".join(chunk.text for chunk, _ in agent.stream("Two?", thread, stream_mode="messages")) == "Second."


def test_an_accumulated_key_is_stored_in_step_with_the_turns():
    class Notes(AgentState):
        notes: Annotated[list, operator.add]

    note = before_agent(state_schema=Notes)(lambda state, runtime: {"notes": ["x" * 1000]})
    saver, config, sizes = InMemorySaver(), {"configurable": {"thread_id": "t"}}, []
    agent = create_agent(ScriptedModel(lambda messages: "ok"), middleware=[note], checkpointer=saver)
    for _ in range(20):
        agent.invoke("?", config)
        sizes.append(len(str(saver.read("t"))))
    assert sizes[19] < 11 * sizes[1]
    assert agent.get_state(config).values["notes"] == ["x" * 1000] * 20


@pytest.mark.parametrize("extra", [{"callbacks": [object()]}, {"checkpoint_id": "no-such"}])
def test_a_config_that_cannot_be_honoured_is_refused(deploy, extra):
    agent = deploy(create_agent(ScriptedModel([]), checkpointer=InMemorySaver()))
    with pytest.raises(ConfigurationError, match=f"{next(iter(extra))}|must be JSON"):
        agent.invoke("?", {**new_thread(), **extra})


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # It may land in a finaliser.
def test_ctrl_c_at_any_point_leaves_a_thread_that_goes_on():
    model = ScriptedModel(lambda messages: "5" if messages[-1].type == "tool" else call("add", a=2, b=3))
    agent = create_agent(model, [add], checkpointer=InMemorySaver())
    agent.invoke("?", new_thread())
    for point in itertools.count():
        returns, thread = itertools.count(), new_thread()

        def interrupt(frame, event, argument, returns=returns, point=point):
            # Python 3.14 and later also report a lock's `__enter__`. What happens inside `with` itself is Python's.
            if event == "c_return" and argument.__name__ != "__enter__" and next(returns) == point:
                signal.raise_signal(signal.SIGINT)

        with suppress(KeyboardInterrupt):
            sys.setprofile(interrupt)
            try:
                agent.invoke("?", thread)
            finally:
                sys.setprofile(None)
        if next(returns) <= point:
            break
        messages = agent.invoke(None if agent.get_state(thread).values else "?", thread)["messages"]
        assert [message.type for message in messages] == ["human", "ai", "tool", "ai"], point
        assert_valid_history(messages)
    assert point > 100


def test_cancelling_a_run_whose_store_is_slow_leaves_the_event_loop_free():
    writing, freed, in_time = threading.Event(), threading.Event(), []

    class SlowSaver(InMemorySaver):
        blocking = True

        def append(self, thread_id, record):
            writing.set()
            in_time.append(freed.wait(3))
            super().append(thread_id, record)

    async def main():
        agent = create_agent(ScriptedModel(["ok"]), checkpointer=SlowSaver())
        task = asyncio.create_task(agent.ainvoke("hi", thread := new_thread()))
        await asyncio.to_thread(writing.wait)
        task.cancel()
        await asyncio.sleep(0.01)
        freed.set()
        await asyncio.wait([task])
        return task.cancelled(), said(await agent.ainvoke(None, thread))

    assert asyncio.run(main()) == (True, ["hi", "ok"])
    assert all(in_time)
