"""One thread under random turns, answers, trimming, edits, forks, cancels and crashes.

For a long run, set STATEFUL_EXAMPLES=1000.
"""

import asyncio
import itertools
import os
from contextlib import ExitStack, aclosing, closing, suppress
from typing import Annotated

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.support.runs import assert_valid_history, new_thread, results
from tests.support.temporal import working
from toolbind import (
    AIMessage,
    Command,
    ConfigurationError,
    InMemorySaver,
    PostgresSaver,
    RemoveMessage,
    SqliteSaver,
    StoreError,
    ToolMessage,
    ToolRuntime,
    create_agent,
    interrupt,
    tool,
)
from toolbind.middleware import AgentState, before_model
from toolbind.testing import ScriptedModel

EXAMPLES = int(os.environ.get("STATEFUL_EXAMPLES", "6"))
ROUNDS = st.lists(st.lists(st.sampled_from(["pay", "note", "delegate", "confirm"]), min_size=1, max_size=3), max_size=3)
TROUBLE = st.none() | st.tuples(st.sampled_from(["cancel", "crash"]), st.integers(0, 7))


class Crashing:
    """A store that keeps nothing after its next `writes_left` writes, as if the process had died."""

    def __init__(self, saver):
        self._saver, self.writes_left = saver, None

    def __getattr__(self, name):
        return getattr(self._saver, name)

    def append(self, thread_id, record):
        if self.writes_left == 0:
            raise StoreError("crashed")
        if self.writes_left:
            self.writes_left -= 1
        self._saver.append(thread_id, record)


class Notes(AgentState):
    notes: Annotated[list, lambda old, number: [*old, number]]


class Shop:
    """Every call has a number of its own, and every reply uses the same call ids."""

    def __init__(self):
        self.numbers = itertools.count()
        self.ran, self.rounds, self.trims = [], [], False

    def agent(self, saver):
        @tool(needs_approval=True)
        def pay(number: int):
            """Pay."""
            self.ran.append(("pay", number))
            return f"paid {number}"

        @tool(shares="notes")
        def note(number: int, runtime: ToolRuntime):
            """Note."""
            self.ran.append(("note", number))
            result = ToolMessage(f"noted {number}", tool_call_id=runtime.tool_call_id)
            return Command(update={"messages": [result], "notes": number})

        @tool
        def confirm(number: int):
            """Ask, then pay."""
            answer = interrupt({"action_requests": [{"args": {"number": number}}]})
            return pay.func(number) if answer["decisions"][0]["type"] == "approve" else "no"

        @tool
        def delegate(number: int):
            """Delegate."""
            return create_agent(ScriptedModel(self.inner_reply), [pay]).invoke(str(number))["messages"][-1].text

        @before_model
        def trim(state, runtime):
            return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][1:] if self.trims]}

        tools = [pay, note, delegate, confirm]
        return create_agent(ScriptedModel(self.reply), tools, middleware=[trim], state_schema=Notes, checkpointer=saver)

    def reply(self, messages):
        return self.calling([(name, next(self.numbers)) for name in self.rounds.pop()]) if self.rounds else "Done."

    def inner_reply(self, messages):
        return messages[-1].text if len(messages) > 1 else self.calling([("pay", int(messages[0].text))])

    def calling(self, calls):
        listed = [{"name": name, "args": {"number": n}, "id": f"call_{at}"} for at, (name, n) in enumerate(calls)]
        return AIMessage("", tool_calls=listed)


class OneThread(RuleBasedStateMachine):
    def __init__(self, driver, shop, start):
        super().__init__()
        self.driver, self.shop, self.start = driver, shop, start
        shop.ran.clear()
        self.first_number = next(shop.numbers)  # A call that the last example left behind may yet end.
        self.thread = new_thread()
        self.approved, self.due, self.old_answers = set(), set(), []
        self.ran_on_other_branches = set()
        self.agent, self.store = start()

    def pauses(self):
        return self.agent.get_state(self.thread).interrupts

    @rule(rounds=ROUNDS, trims=st.booleans(), trouble=TROUBLE)
    def ask(self, rounds, trims, trouble):
        self.shop.rounds, self.shop.trims = list(rounds), trims
        self.due = set()
        self.run("Go", trouble)

    @precondition(lambda self: self.pauses())
    @rule(data=st.data(), trouble=TROUBLE)
    def answer(self, data, trouble):
        pause = data.draw(st.sampled_from(range(3)).map(lambda at: self.pauses()[at % len(self.pauses())]))
        numbers = [request["args"]["number"] for request in pause.value["action_requests"]]
        kinds = [data.draw(st.sampled_from(["approve", "reject"])) for _ in numbers]
        approved = {number for number, kind in zip(numbers, kinds, strict=True) if kind == "approve"}
        self.approved |= approved
        self.due |= approved
        command = Command(resume={pause.id: {"decisions": [{"type": kind} for kind in kinds]}})
        self.run(command, trouble)
        if pause not in self.pauses():
            self.old_answers.append(command)

    @precondition(lambda self: self.old_answers)
    @rule(back=st.integers(0, 3))
    def answer_again(self, back):
        before = self.agent.get_state(self.thread)
        with pytest.raises(ConfigurationError):
            self.agent.invoke(self.old_answers[-1 - back % len(self.old_answers)], self.thread)
        assert self.agent.get_state(self.thread) == before

    @precondition(lambda self: self.agent.get_state(self.thread).values)
    @rule(trouble=TROUBLE)
    def go_on(self, trouble):
        self.run(None, trouble)

    @precondition(lambda self: len(list(self.agent.get_state_history(self.thread, limit=2))) == 2)
    @rule(back=st.integers(0, 12), rounds=ROUNDS)
    def fork(self, back, rounds):
        """The calls that are open at that point may run once more, if they are approved once more."""
        earlier = list(self.agent.get_state_history(self.thread))[1:]
        point = earlier[back % len(earlier)]
        again = {call["args"]["number"] for call in last_calls(point)}
        self.ran_on_other_branches.update(self.shop.ran)
        self.shop.ran[:] = [(name, number) for name, number in self.shop.ran if number not in again]
        self.approved, self.due, self.shop.rounds = self.approved - again, set(), list(rounds)
        self.old_answers += [Command(resume={pause.id: {"decisions": []}}) for pause in self.pauses()]
        self.run(None, None, point.config)
        assert self.agent.get_state(point.config).values == point.values

    @precondition(lambda self: self.pauses())
    @rule()
    def change_a_call(self):
        state = self.agent.get_state(self.thread)
        reply = state.values["messages"][-1]
        self.due.discard(reply.tool_calls[0]["args"]["number"])
        reply.tool_calls[0]["args"]["number"] = next(self.shop.numbers)
        self.agent.update_state(self.thread, {"messages": [reply]})
        for pause in state.interrupts:
            decisions = [{"type": "approve"} for _ in pause.value["action_requests"]]
            self.old_answers.append(Command(resume={pause.id: {"decisions": decisions}}))

    def run(self, input, trouble, config=None):
        kind, count = trouble or (None, None)
        if kind == "crash" and self.store:
            self.store.writes_left = count
        try:
            result = self.drive(input, count if kind == "cancel" else None, config or self.thread)
        except StoreError:
            result = None
        if self.store:
            self.agent, self.store = self.start()
        if result is None:  # What was approved may have been cut short.
            self.due = set()
            return
        stored = self.agent.get_state(self.thread)
        assert (stored.values["messages"], list(stored.interrupts)) == (
            result["messages"],
            result.get("__interrupt__", []),
        )
        if not stored.interrupts:
            assert_valid_history(result["messages"])
            assert all(("pay", number) in self.shop.ran for number in self.due)
        for message in results(result):
            verb, _, number = message.text.partition(" ")
            assert verb != "paid" or ("pay", int(number)) in {*self.shop.ran, *self.ran_on_other_branches}
            assert verb != "noted" or result["notes"].count(int(number)) == 1

    def drive(self, input, items, config):
        """The result, or None if the caller left after so many `items` of a stream."""
        if self.driver == "async":
            return asyncio.run(self.adrive(input, items, config))
        if items is None:
            return self.agent.invoke(input, config)
        with closing(self.agent.stream(input, self.thread)) as stream:
            list(itertools.islice(stream, items + 1))
        if self.driver == "temporal":  # The workflow takes a moment to stop.
            with suppress(StoreError):
                self.agent.invoke(None, self.thread)
        return None

    async def adrive(self, input, items, config):
        if items is None:
            return await self.agent.ainvoke(input, config)
        async with aclosing(self.agent.astream(input, self.thread)) as stream:
            for _ in range(items + 1):
                await anext(stream, None)
        return None

    @invariant()
    def nothing_runs_twice_or_unapproved(self):
        ran = [(name, number) for name, number in list(self.shop.ran) if number > self.first_number]
        assert len(ran) == len(set(ran))
        assert {number for name, number in ran if name == "pay"} <= self.approved


def last_calls(snapshot):
    return [call for message in snapshot.values["messages"][-1:] for call in getattr(message, "tool_calls", ())]


def check(driver, start, shop, examples):
    options = settings(max_examples=examples, stateful_step_count=10)
    run_state_machine_as_test(lambda: OneThread(driver, shop, start), settings=options)


@pytest.mark.parametrize("driver", ["sync", "async"])
@pytest.mark.parametrize("store", ["memory", "sqlite", pytest.param("postgres", marks=pytest.mark.real)])
def test_a_thread_keeps_its_promises(driver, store, tmp_path, request):
    shop, memory = Shop(), InMemorySaver()
    kind, place = SqliteSaver, tmp_path / "t.db"
    if store == "postgres":
        kind, place = PostgresSaver, request.getfixturevalue("postgres").new_schema()
    with ExitStack() as opened:

        def restart():
            opened.close()
            saver = Crashing(memory if store == "memory" else opened.enter_context(kind(place)))
            return shop.agent(saver), saver

        check(driver, restart, shop, EXAMPLES)


@pytest.mark.real
def test_a_thread_keeps_its_promises_on_temporal(temporal_address):
    shop = Shop()
    with working(shop.agent(None), temporal_address) as agent:
        check("temporal", lambda: (agent, None), shop, EXAMPLES // 3)
