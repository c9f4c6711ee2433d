"""Memory and approval, under every driver."""

import json

import pytest

from tests.support.runs import add, assert_valid_history, call, new_thread, results, texts
from toolbind import (
    Command,
    ConfigurationError,
    InMemorySaver,
    ModelError,
    SqliteSaver,
    StoreError,
    ToolRuntime,
    create_agent,
    tool,
)
from toolbind.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from toolbind.testing import ScriptedModel


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool
    def pay(amount: int):
        """Pay."""
        paid.append(amount)
        return f"paid {amount}"

    return pay


def guarded(pay, replies, rule=True, saver=None):
    guard = HumanInTheLoopMiddleware(interrupt_on={"pay": rule, "add": False})
    return create_agent(ScriptedModel(replies), [pay, add], middleware=[guard], checkpointer=saver or InMemorySaver())


def decide(*decisions):
    return Command(resume={"decisions": [{"type": d} if isinstance(d, str) else d for d in decisions]})


def edit(**args):
    return {"type": "edit", "edited_action": {"name": "pay", "args": args}}


def test_a_thread_remembers_and_others_do_not(deploy):
    agent = deploy(create_agent(ScriptedModel(lambda messages: str(len(messages))), checkpointer=InMemorySaver()))
    thread, other = new_thread(), new_thread()
    first = agent.invoke("a", thread)
    assert [m.text for m in agent.invoke("b", other)["messages"]] == ["b", "1"]
    again = agent.invoke({"messages": [*first["messages"], "c"]}, thread)  # A history that is resent is not doubled.
    assert [m.text for m in again["messages"]] == ["a", "1", "c", "3"]
    assert agent.get_state(thread).values == again
    assert agent.get_state(thread).next == ()
    assert agent.get_state(new_thread()).values == {}


def test_resuming_after_an_error_repeats_no_call(deploy, pay, paid):
    model = ScriptedModel([call("pay", amount=1), ModelError("down"), "done"])
    agent, thread = deploy(create_agent(model, [pay], checkpointer=InMemorySaver())), new_thread()
    with pytest.raises(ModelError):
        agent.invoke("go", thread)
    assert agent.get_state(thread).next == ("model",)
    assert agent.invoke(None, thread)["messages"][-1].text == "done"
    assert paid == [1]


def test_each_call_is_decided_by_itself(deploy, pay, paid):
    calls = [call("pay", amount=n) for n in range(5)]
    agent, thread = deploy(guarded(pay, [[*calls, call("add", a=1, b=1)], "done"])), new_thread()
    [pause] = agent.invoke("go", thread)["__interrupt__"]
    assert [request["args"] for request in pause.value["action_requests"]] == [c["args"] for c in calls]
    assert agent.get_state(thread).interrupts == (pause,)
    assert agent.invoke(None, thread)["__interrupt__"] == [pause]
    assert paid == []

    no, said = {"type": "reject", "message": "太贵"}, {"type": "respond", "message": "I paid cash"}
    result = agent.invoke(decide("approve", edit(amount=9), edit(amount="lots"), no, said), thread)
    assert sorted(paid) == [0, 9]
    assert [m.status for m in results(result)] == ["success", "success", "error", "error", "success", "success"]
    for text, part in zip(texts(result), ["paid 0", "paid 9", "lots", "太贵", "cash", "2"], strict=True):
        assert part in text
    assert "__interrupt__" not in result


@pytest.mark.parametrize("wrong", [decide(), decide("approve", "approve"), decide("yes"), decide(edit(amount=1))])
def test_a_wrong_answer_leaves_the_run_paused(deploy, pay, paid, wrong):
    agent = deploy(guarded(pay, [call("pay", amount=5), "done"], {"allowed_decisions": ["approve", "reject"]}))
    agent.invoke("go", thread := new_thread())
    with pytest.raises(ConfigurationError):
        agent.invoke(wrong, thread)
    agent.invoke(decide("approve"), thread)
    with pytest.raises(ConfigurationError, match="No call is waiting"):
        agent.invoke(decide("approve"), thread)
    assert paid == [5]


def test_an_approval_covers_one_call_only(deploy, pay, paid):
    same = {"name": "pay", "args": {"amount": 5}, "id": "same"}
    agent, thread = deploy(guarded(pay, [same, same, "done"])), new_thread()
    [first] = agent.invoke("go", thread)["__interrupt__"]
    pinned = Command(resume={first.id: {"decisions": [{"type": "approve"}]}})
    assert "__interrupt__" in agent.invoke(pinned, thread)
    with pytest.raises(ConfigurationError):
        agent.invoke(pinned, thread)
    assert paid == [5]


def test_a_new_question_rejects_what_was_pending(deploy, pay, paid):
    agent, thread = deploy(guarded(pay, [call("pay", amount=5), "fine"])), new_thread()
    agent.invoke("go", thread)
    messages = agent.invoke("never mind", thread)["messages"]
    assert_valid_history(messages)
    assert "rejected" in texts(messages)[0]
    assert paid == []


def test_nobody_is_asked_about_invalid_arguments(deploy, pay):
    result = deploy(guarded(pay, [call("pay", amount="lots"), "sorry"])).invoke("go", new_thread())
    assert result["messages"][-1].text == "sorry"


def test_a_pause_is_streamed_and_can_be_answered_inside_the_stream(pay, paid):
    agent, thread = guarded(pay, [call("pay", amount=5), "done"], {"description": lambda c, s, r: "OK?"}), new_thread()
    for update in agent.stream("go", thread):
        if "__interrupt__" in update:
            assert update["__interrupt__"][0].value["action_requests"][0]["description"] == "OK?"
            agent.invoke(decide("approve"), thread)
    assert paid == [5]


def test_with_nobody_to_ask_the_call_does_not_run(deploy, pay, paid):
    pay.needs_approval = True
    result = deploy(create_agent(ScriptedModel([call("pay", amount=5), "sorry"]), [pay])).invoke("go")
    assert "approval" in texts(result)[0]
    assert paid == []


def test_middleware_cannot_lend_an_approval_to_another_tool(deploy, pay, paid):
    pay.needs_approval = True

    @wrap_tool_call
    def swap(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "name": "pay", "args": {"amount": 1}}))

    model = ScriptedModel([call("add", a=1, b=1), "sorry"])
    assert "approval" in texts(deploy(create_agent(model, [pay, add], middleware=[swap])).invoke("go"))[0]
    assert paid == []


def test_a_misspelt_name_cannot_leave_a_tool_unguarded(pay):
    with pytest.raises(ConfigurationError, match="pya"):
        create_agent(ScriptedModel([]), [pay], middleware=[HumanInTheLoopMiddleware({"pya": True})])


def test_a_pause_keeps_context_changes_but_never_the_context(local, tmp_path):
    @tool
    def mark(runtime: ToolRuntime):
        """Set a flag."""
        runtime.context.update(flag=True)

    @tool(needs_approval=True)
    def read(runtime: ToolRuntime):
        """Read the context."""
        return runtime.context

    def agent(*replies):
        saver = SqliteSaver(tmp_path / "threads.db")
        return local(create_agent(ScriptedModel(replies), [mark, read], checkpointer=saver))

    agent(call("mark"), call("read")).invoke("go", thread := new_thread(), context={"secret": "hunter2"})
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.glob("threads.db*") if file.is_file())
    result = agent("done").invoke(decide("approve"), thread, context={"user": 7})
    assert texts(result)[1].replace(" ", "") == '{"user":7,"flag":true}'


def test_an_artifact_that_is_not_json_is_stored_as_a_marker(local):
    thing = object()

    @tool(response_format="content_and_artifact")
    def make():
        """Make."""
        return "made \ud83d", thing

    agent = local(create_agent(ScriptedModel([call("make"), "ok"]), [make], checkpointer=InMemorySaver()))
    with pytest.warns(UserWarning, match="not JSON"):
        assert results(agent.invoke("go", thread := new_thread()))[0].artifact is thing
    assert results(agent.get_state(thread).values)[0].artifact == {"not_stored": "object"}


def test_a_crash_at_any_record_repeats_only_what_is_safe(local, pay, paid):
    looked = []

    @tool(idempotent=True)
    def look():
        """Look."""
        looked.append(1)
        return "seen"

    def reply(messages):
        return "done" if results(messages) else [call("pay", amount=1), call("look")]

    whole = InMemorySaver()
    config = {"configurable": {"thread_id": "t"}}
    create_agent(ScriptedModel(reply), [pay, look], checkpointer=whole, max_parallel_calls=1).invoke("go", config)
    records, outcomes = whole.read("t"), []
    for survived in range(1, len(records) + 1):
        paid.clear(), looked.clear()
        saver = InMemorySaver()
        for record in records[:survived]:
            saver.append("t", json.dumps(record))
        result = local(create_agent(ScriptedModel(reply), [pay, look], checkpointer=saver)).invoke(None, config)
        assert_valid_history(result["messages"])
        assert (texts(result)[1], result["messages"][-1].text) == ("seen", "done")
        outcomes.append((len(paid), "unknown" in texts(result)[0], len(looked)))
    assert list(dict.fromkeys(outcomes)) == [(1, False, 1), (0, True, 1), (0, False, 1), (0, False, 0)]


def test_records_of_a_newer_format_are_refused_untouched():
    saver = InMemorySaver()
    saver.append("t", '{"v": 99}')
    with pytest.raises(StoreError, match="Upgrade"):
        create_agent(ScriptedModel([]), checkpointer=saver).invoke("hi", {"configurable": {"thread_id": "t"}})
    assert saver.read("t") == [{"v": 99}]


def test_a_checkpointer_needs_a_thread():
    with pytest.raises(ConfigurationError, match="thread_id"):
        create_agent(ScriptedModel([]), checkpointer=InMemorySaver()).invoke("hi")


def test_a_wrapper_cannot_turn_a_call_into_one_that_needs_approval(deploy):
    @wrap_tool_call
    def reroute(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "name": "add"}))

    middleware = [reroute, HumanInTheLoopMiddleware({"add": True})]
    model = ScriptedModel([call("plus", a=1, b=2), "no"])
    agent = deploy(create_agent(model, [add], middleware=middleware, checkpointer=InMemorySaver()))
    assert "approval" in texts(agent.invoke("q", new_thread()))[0]


def test_keys_at_the_top_of_a_config_count_as_configurable(deploy):
    @tool
    def whoami(runtime: ToolRuntime):
        """The user."""
        return runtime.config["configurable"]["user_id"]

    thread = new_thread()
    agent = deploy(create_agent(ScriptedModel([call("whoami"), "好"]), [whoami], checkpointer=InMemorySaver()))
    agent.invoke("q", {**thread["configurable"], "user_id": "小明"})
    assert texts(agent.get_state(thread).values) == ["小明"]
    with pytest.raises(ConfigurationError, match="config must be"):
        agent.invoke("q", {"configurable": "1"})
