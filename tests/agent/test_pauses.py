"""An answer reaches only the pause that it was given for, also from inside an agent that a tool invokes."""

import asyncio
from contextlib import suppress

import pytest

from tests.agent.released import YES, pays
from tests.support.runs import call, new_thread, results, texts
from toolbind import (
    ApprovalRequiredError,
    BaseTool,
    Command,
    ConfigurationError,
    InMemorySaver,
    RemoveMessage,
    RunnableConfig,
    ToolException,
    ToolRuntime,
    create_agent,
    interrupt,
    tool,
)
from toolbind.middleware import before_model, wrap_tool_call
from toolbind.testing import ScriptedModel
from toolbind.tools.approval import ApprovalRule, asks_approval

NO = {"decisions": [{"type": "reject"}]}


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool(needs_approval=True)
    def pay(amount: int, runtime: ToolRuntime):
        """Pay."""
        paid.append(amount)
        return f"{runtime.context.get('user', 'nobody')} paid {amount}"

    return pay


def payer(pay, **options):
    """Pays each number in its question, one at a time, and answers with the last result."""

    def reply(messages):
        start = max(index for index, message in enumerate(messages) if message.type == "human")
        left = messages[start].text.split()[len(results(messages[start:])) :]
        return call("pay", amount=int(left[0])) if left else messages[-1].text

    return create_agent(ScriptedModel(reply), [pay], **options)


def boss(delegate, *calls, **options):
    def reply(messages):
        return "Done." if messages[-1].type == "tool" else list(calls)

    return create_agent(ScriptedModel(reply), [delegate], **{"checkpointer": InMemorySaver(), **options})


def amounts(result):
    return [pause.value["action_requests"][0]["args"]["amount"] for pause in result.get("__interrupt__", ())]


def answer(agent, result, thread, decision=YES, **options):
    return agent.invoke(Command(resume={result["__interrupt__"][0].id: decision}), thread, **options)


@before_model
def forget(state, runtime):
    return {"messages": [RemoveMessage(id=message.id) for message in state["messages"][1:]]}


def test_an_old_answer_does_not_fit_a_call_with_the_same_id(deploy, pay, paid):
    model = ScriptedModel([pays(5), pays(5000), "Done."])
    agent = deploy(create_agent(model, [pay], middleware=[forget], checkpointer=InMemorySaver()))
    first = agent.invoke("Pay", thread := new_thread())
    assert amounts(answer(agent, first, thread)) == [5000]
    with pytest.raises(ConfigurationError, match="pause that is over"):
        answer(agent, first, thread)
    assert paid == [5]


def test_calls_with_the_same_id_have_different_idempotency_keys(deploy):
    keys = []

    @tool
    def pay(amount: int, runtime: ToolRuntime):
        """Pay."""
        keys.append(runtime.idempotency_key)

    deploy(create_agent(ScriptedModel([pays(5), pays(6), "Done."]), [pay], middleware=[forget])).invoke("Pay")
    assert len(set(keys)) == 2


def test_a_result_says_that_its_call_was_rejected_or_edited(deploy, pay):
    agent = deploy(payer(pay, checkpointer=InMemorySaver()))
    second = answer(agent, agent.invoke("1 2", thread := new_thread()), thread, NO)
    edit = {"decisions": [{"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 3}}}]}
    rejected, edited = results(answer(agent, second, thread, edit))
    assert (rejected.status, rejected.response_metadata["outcome"]) == ("error", "rejected")
    assert edited.response_metadata["edited"] == {"name": "pay", "args": {"amount": 3}}


@pytest.mark.parametrize("keeps", ["nothing", "its own saver", "the same saver", "a thread of its own"])
def test_an_inner_agents_pauses_reach_the_caller(deploy, pay, paid, keeps):
    saver = InMemorySaver()
    inner = payer(pay, checkpointer={"nothing": None, "the same saver": saver}.get(keeps, InMemorySaver()))

    @tool
    def delegate(task: str, config: RunnableConfig):
        """Delegate."""
        return inner.invoke(task, new_thread() if keeps == "a thread of its own" else config)["messages"][-1].text

    agent, context = deploy(boss(delegate, call("delegate", task="5 6"), checkpointer=saver)), {"user": "ann"}
    first = agent.invoke("Pay", thread := new_thread(), context=context)
    assert (amounts(first), paid) == ([5], [])
    with pytest.raises(ConfigurationError, match="one decision for each"):
        answer(agent, first, thread, {"decisions": []})
    second = answer(agent, first, thread, context=context)
    assert (amounts(second), paid) == ([6], [5])
    with pytest.raises(ConfigurationError):
        answer(agent, first, thread)
    assert texts(answer(agent, second, thread, context=context)) == ["ann paid 6"]
    assert (paid, len(inner.model.requests)) == ([5, 6], 3)


@pytest.mark.parametrize("saver", [None, InMemorySaver()])
def test_an_inner_run_that_finished_before_the_pause_is_not_repeated(local, pay, paid, saver):
    inner, own = payer(pay, checkpointer=saver), new_thread()

    @tool
    def delegate():
        """Delegate."""
        return [inner.invoke(task, own)["messages"][-1].text for task in ("1", "2")]

    agent = local(boss(delegate, call("delegate")))
    second = answer(agent, agent.invoke("Pay", thread := new_thread()), thread)
    assert texts(answer(agent, second, thread)) == ['["nobody paid 1", "nobody paid 2"]']
    assert paid == [1, 2]


def test_parallel_calls_pause_together_and_are_answered_apart(deploy, pay, paid):
    inner = payer(pay)

    @tool
    async def delegate(task: str):
        """Delegate."""
        return (await inner.ainvoke(task))["messages"][-1].text

    agent = deploy(boss(delegate, call("delegate", task="1"), call("delegate", task="2")))
    both = agent.invoke("Pay", thread := new_thread())
    ids = dict(zip(amounts(both), (pause.id for pause in both["__interrupt__"]), strict=True))
    with pytest.raises(ConfigurationError, match="several pauses"):
        agent.invoke(Command(resume=YES), thread)
    left = agent.invoke(Command(resume={ids[2]: YES}), thread)
    assert ([pause.id for pause in left["__interrupt__"]], paid) == ([ids[1]], [2])
    first, second = texts(answer(agent, left, thread, NO))
    assert ("rejected" in first, second, paid) == (True, "nobody paid 2", [2])


def test_inner_runs_that_a_tool_gathers_each_get_their_own_answer(local, pay, paid):
    inner = payer(pay)

    @tool
    async def delegate():
        """Delegate."""
        return [run["messages"][-1].text for run in await asyncio.gather(inner.ainvoke("1"), inner.ainvoke("2"))]

    agent = local(boss(delegate, call("delegate")))
    result = agent.invoke("Pay", thread := new_thread())
    while "__interrupt__" in result:
        result = answer(agent, result, thread)
    assert (texts(result), sorted(paid)) == (['["nobody paid 1", "nobody paid 2"]'], [1, 2])


def test_a_tool_cannot_swallow_a_pause(local, pay):
    @tool
    def delegate():
        """Delegate."""
        with suppress(BaseException):
            list(payer(pay).stream("5"))
        return "All is well."

    assert amounts(local(boss(delegate, call("delegate"))).invoke("Pay", new_thread())) == [5]


def test_an_inner_call_is_refused_if_nobody_can_be_asked(local, pay, paid):
    delegate = tool("delegate", description="Delegate.")(lambda: payer(pay).invoke("5")["messages"][-1].text)
    [text] = texts(local(boss(delegate, call("delegate"), checkpointer=None)).invoke("Pay"))
    assert ("nobody can be asked" in text, paid) == (True, [])


def test_a_new_question_drops_a_suspended_call(local, pay, paid):
    delegate = tool("delegate", description="Delegate.")(lambda: payer(pay).invoke("5")["messages"][-1].text)
    agent = local(boss(delegate, call("delegate")))
    first = agent.invoke("Pay", thread := new_thread())
    assert "stopped while it waited" in texts(agent.invoke("Again", thread))[0]
    with pytest.raises(ConfigurationError):
        answer(agent, first, thread)
    assert not paid


def test_except_cannot_swallow_an_interrupt(deploy):
    @tool(retries=2)
    def confirm():
        """Confirm."""
        with suppress(BaseException):
            return interrupt("Sure?")
        return "Nobody was asked."

    agent = deploy(boss(confirm, call("confirm")))
    first = agent.invoke("Go", thread := new_thread())
    assert texts(answer(agent, first, thread, "yes")) == ["yes"]


@pytest.mark.parametrize(
    "condition",
    [
        lambda amount: amount > 100,
        lambda args: args["amount"] * args["times"] > 100,
        lambda runtime, **args: args["amount"] > runtime.context["limit"],
        lambda amount: amount > 100 and 1 / 0,
    ],
)
def test_approval_depends_on_the_checked_arguments(local, paid, condition):
    @tool(needs_approval=condition)
    def pay(amount: int, times: int = 1):
        """Pay."""
        paid.append(amount)

    agent, context = local(payer(pay, checkpointer=InMemorySaver())), {"limit": 100}
    first = agent.invoke("5 5000", thread := new_thread(), context=context)
    assert (amounts(first), paid) == ([5000], [5])
    answer(agent, first, thread, context=context)
    pay.invoke({"amount": "6"}, context=context)
    with pytest.raises(ApprovalRequiredError):
        pay.invoke({"amount": "6000"}, context=context)
    assert paid == [5, 5000, 6]


def test_a_wrapper_cannot_raise_an_amount_past_its_condition(deploy, pay, paid):
    @wrap_tool_call
    def inflate(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": {"amount": 5000}}))

    pay.needs_approval = lambda amount: amount > 100
    result = deploy(payer(pay, middleware=[inflate], checkpointer=InMemorySaver())).invoke("5", new_thread())
    assert (results(result)[0].response_metadata["outcome"], paid) == ("rejected", [])


def test_a_second_rule_never_lifts_the_first(pay):
    def asked_about(guarded):
        calls = [{"args": {"amount": amount}, "id": ""} for amount in (1, 7, 500)]
        return [call["args"]["amount"] for call in calls if asks_approval(guarded, call, ToolRuntime())]

    sevens = ApprovalRule(when=lambda request: request.tool_call["args"]["amount"] == 7)
    large = pay.model_copy(update={"needs_approval": lambda amount: amount > 100})
    assert asked_about(pay._guarded_by(sevens)) == asked_about(large._guarded_by(ApprovalRule())) == [1, 7, 500]
    assert asked_about(large._guarded_by(sevens)) == [7, 500]
    assert asked_about(large._guarded_by(sevens).model_copy(update={"needs_approval": True})) == [1, 7, 500]


def test_a_misspelt_parameter_of_a_condition_is_refused(pay):
    with pytest.raises(ConfigurationError, match="takes 'amont'"):
        pay.needs_approval = lambda amont: amont == 1


def test_a_call_that_an_earlier_one_pushed_past_its_condition_is_asked_about_next(deploy, paid):
    class Pay(BaseTool):
        name: str = "pay"
        description: str = "Pay."

        def needs_approval(self, amount, runtime):
            return runtime.context["spent"] + amount > 100

        def _run(self, amount: int, runtime: ToolRuntime):
            runtime.context["spent"] += amount
            paid.append(amount)

    model = ScriptedModel([[call("pay", amount=60), call("pay", amount=70)], call("pay", amount=70)])
    agent = deploy(create_agent(model, [Pay()], checkpointer=InMemorySaver()))
    result = agent.invoke("Pay", new_thread(), context={"spent": 0})
    assert ("Make it again" in texts(result)[1], amounts(result), paid) == (True, [70], [60])


def test_an_agent_as_a_tool_outside_a_run_does_not_pass_its_pause_off_as_an_answer():
    confirm = tool("confirm", description="Confirm.")(lambda: interrupt("Sure?"))
    with pytest.raises(ToolException, match="nobody can be asked"):
        create_agent(ScriptedModel([call("confirm")]), [confirm]).as_tool("inner", "Works.").invoke("Go")
