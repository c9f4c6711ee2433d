"""One thread under random turns, answers, trimming, cancels and crashes.

For a long run, set STATEFUL_EXAMPLES=1000.
"""

import asyncio
import itertools
import os
from contextlib import ExitStack, aclosing, closing, suppress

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
    RemoveMessage,
    SqliteSaver,
    StoreError,
    create_agent,
    tool,
)
from toolbind.middleware import before_model
from toolbind.testing import ScriptedModel

EXAMPLES = int(os.environ.get("STATEFUL_EXAMPLES", "6"))
ROUNDS = st.lists(st.lists(st.sampled_from(["pay", "note", "delegate"]), min_size=1, max_size=3), max_size=3)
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
        def note(number: int):
            """Note."""
            self.ran.append(("note", number))

        @tool
        def delegate(number: int):
            """Delegate."""
            return create_agent(ScriptedModel(self.inner_reply), [pay]).invoke(str(number))["messages"][-1].text

        @before_model
        def trim(state, runtime):
            return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][1:] if self.trims]}

        return create_agent(ScriptedModel(self.reply), [pay, note, delegate], middleware=[trim], checkpointer=saver)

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

    def run(self, input, trouble):
        kind, count = trouble or (None, None)
        if kind == "crash" and self.store:
            self.store.writes_left = count
        try:
            result = self.drive(input, count if kind == "cancel" else None)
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
            assert not message.text.startswith("paid") or ("pay", int(message.text[5:])) in self.shop.ran

    def drive(self, input, items):
        """The result, or None if the caller left after so many `items` of a stream."""
        if self.driver == "async":
            return asyncio.run(self.adrive(input, items))
        if items is None:
            return self.agent.invoke(input, self.thread)
        with closing(self.agent.stream(input, self.thread)) as stream:
            list(itertools.islice(stream, items + 1))
        if self.driver == "temporal":  # The workflow takes a moment to stop.
            with suppress(StoreError):
                self.agent.invoke(None, self.thread)
        return None

    async def adrive(self, input, items):
        if items is None:
            return await self.agent.ainvoke(input, self.thread)
        async with aclosing(self.agent.astream(input, self.thread)) as stream:
            for _ in range(items + 1):
                await anext(stream, None)
        return None

    @invariant()
    def nothing_runs_twice_or_unapproved(self):
        ran = [(name, number) for name, number in list(self.shop.ran) if number > self.first_number]
        assert len(ran) == len(set(ran))
        assert {number for name, number in ran if name == "pay"} <= self.approved


def check(driver, start, shop, examples):
    options = settings(max_examples=examples, stateful_step_count=10)
    run_state_machine_as_test(lambda: OneThread(driver, shop, start), settings=options)


@pytest.mark.parametrize("driver", ["sync", "async"])
@pytest.mark.parametrize("store", ["memory", "sqlite"])
def test_a_thread_keeps_its_promises(driver, store, tmp_path):
    shop, memory = Shop(), InMemorySaver()
    with ExitStack() as opened:

        def restart():
            opened.close()
            saver = Crashing(memory if store == "memory" else opened.enter_context(SqliteSaver(tmp_path / "t.db")))
            return shop.agent(saver), saver

        check(driver, restart, shop, EXAMPLES)


@pytest.mark.real
def test_a_thread_keeps_its_promises_on_temporal(temporal_address):
    shop = Shop()
    with working(shop.agent(None), temporal_address) as agent:
        check("temporal", lambda: (agent, None), shop, EXAMPLES // 3)
