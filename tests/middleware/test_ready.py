import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.runs import add, assert_valid_history, call, new_thread, results
from toolbind import (
    AIMessage,
    ConfigurationError,
    HumanMessage,
    InMemorySaver,
    ModelError,
    RemoveMessage,
    RunLimitError,
    ToolMessage,
    create_agent,
)
from toolbind.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    TokenLimitMiddleware,
    ToolCallLimitMiddleware,
    TrimHistoryMiddleware,
    after_agent,
    after_model,
    wrap_model_call,
)
from toolbind.testing import ScriptedModel


def endless(tokens=None):
    usage = tokens and {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}
    return ScriptedModel(
        lambda messages: AIMessage(tool_calls=[call("add", a=len(messages), b=0)], usage_metadata=usage)
    )


def test_fallback_tries_each_model_with_the_tools(deploy):
    second, third = ScriptedModel([ModelError("also down")]), ScriptedModel(["third"])
    agent = create_agent(
        ScriptedModel([ModelError("down")]), [add], middleware=[ModelFallbackMiddleware(second, third)]
    )
    assert deploy(agent).invoke("go")["messages"][-1].text == "third"
    assert [spec["name"] for spec in third.requests[0].tools] == ["add"]


def test_no_fallback_after_the_first_chunk(local):
    class BreaksOff(ScriptedModel):
        def _generate(self, request, on_delta):
            on_delta("Half an answer.")
            raise ModelError("broke off")

    agent = local(create_agent(BreaksOff(), middleware=[ModelFallbackMiddleware(ScriptedModel(["whole"]))]))
    with pytest.raises(ModelError, match="broke off"):
        list(agent.stream("go", stream_mode="messages"))
    assert agent.invoke("go")["messages"][-1].text == "whole"


def test_model_calls_are_limited_by_run_and_by_thread(deploy):
    model, limit = endless(), ModelCallLimitMiddleware(run_limit=2, thread_limit=3)
    agent, thread = deploy(create_agent(model, [add], middleware=[limit], checkpointer=InMemorySaver())), new_thread()
    assert "2 model calls for this run" in agent.invoke("a", thread)["messages"][-1].text
    result = agent.invoke("b", thread)
    assert "3 model calls for this thread" in result["messages"][-1].text
    assert len(model.requests) == 3
    assert list(result) == ["messages"]


@pytest.mark.parametrize(("reported", "calls"), [(40, 3), (None, 4)])
def test_tokens_are_limited_reported_or_not(deploy, reported, calls):
    model, limit = endless(reported), TokenLimitMiddleware(run_limit=100, exit_behavior="error")
    with pytest.raises(RunLimitError, match="100 tokens") as caught:
        deploy(create_agent(model, [add], middleware=[limit])).invoke("一个相当长的问题")
    assert len(model.requests) == len(results(caught.value.messages)) == calls


@pytest.mark.parametrize(
    ("exit_behavior", "statuses", "last"),
    [("continue", ["success", "success", "error", "error"], "ok"), ("end", ["error"] * 3, "is reached.")],
)
def test_tool_calls_past_the_limit_do_not_run(deploy, exit_behavior, statuses, last):
    model = ScriptedModel([[call("add", a=n, b=0) for n in range(3)], call("add", a=9, b=9), "ok"])
    limit = ToolCallLimitMiddleware(tool_name="add", run_limit=2, exit_behavior=exit_behavior)
    messages = deploy(create_agent(model, [add], middleware=[limit])).invoke("go")["messages"]
    assert_valid_history(messages)
    assert [m.status for m in results(messages)] == statuses
    assert messages[-1].text.endswith(last)


@given(turns=st.lists(st.lists(st.integers(1, 3), max_size=3), min_size=1, max_size=4), limit=st.integers(1, 12))
def test_trimming_never_parts_a_call_from_its_result(turns, limit):
    history = []
    for number, rounds in enumerate(turns):
        history += [AIMessage("answer")] * bool(number) + [HumanMessage(f"question {number}")]
        for calls in rounds:
            history.append(reply := AIMessage(tool_calls=[call("add")] * calls))
            history += [ToolMessage("r", tool_call_id=each["id"]) for each in reply.tool_calls]
    sent = []
    spy = wrap_model_call(lambda request, handler: sent.extend(request.messages) or AIMessage("ok"))
    agent = create_agent(ScriptedModel(), middleware=[TrimHistoryMiddleware(max_messages=limit), spy])
    kept = agent.invoke(history)["messages"]
    assert_valid_history(sent)
    assert len(kept) == len(history) + 1
    assert (sent[0].type, sent[-1]) == ("human", kept[-2])
    assert f"question {len(turns) - 1}" in [m.text for m in sent]
    assert len(sent) <= max(limit, 2 + turns[-1][-1] if turns[-1] else 1)
    assert len(history) > limit or len(sent) == len(history)


def test_trimming_by_tokens_counts_chinese_fairly():
    model = ScriptedModel(["ok"])
    agent = create_agent(model, system_prompt="S", middleware=[TrimHistoryMiddleware(max_tokens=100)])
    agent.invoke(["字" * 120, ("ai", "a"), "x" * 120, ("ai", "b"), "now"])
    assert [m.text[0] for m in model.requests[0].messages] == ["S", "x", "b", "n"]


def test_two_budgets_of_one_kind_count_apart():
    limits = [ModelCallLimitMiddleware(run_limit=10), ModelCallLimitMiddleware(run_limit=3)]
    model = ScriptedModel([call("add", a=1, b=1), call("add", a=2, b=1), "done"])
    assert create_agent(model, [add], middleware=limits).invoke("q")["messages"][-1].text == "done"


@pytest.mark.parametrize("target", ["model", "tools"])
def test_hooks_that_jump_in_a_circle_end_the_run(deploy, target):
    @after_agent
    def insist(state, runtime):
        return {"jump_to": target}

    agent = create_agent(ScriptedModel(["no"]), middleware=[ModelCallLimitMiddleware(run_limit=1), insist])
    with pytest.raises(RunLimitError, match="Hooks jumped"):
        deploy(agent).invoke("go")


def test_budgets_bear_a_guardrail_that_removes_the_reply(local):
    @after_model
    def remove(state, runtime):
        return {"messages": [RemoveMessage(id=state["messages"][-1].id)]}

    middleware = [ToolCallLimitMiddleware(run_limit=2), TokenLimitMiddleware(run_limit=99), remove]
    result = local(create_agent(ScriptedModel(["secret"]), middleware=middleware)).invoke("go")
    assert [message.text for message in result["messages"]] == ["go"]


def test_a_limit_on_a_misspelt_tool_is_refused():
    with pytest.raises(ConfigurationError, match="ToolCallLimitMiddleware names ad, but the agent's tools are: add"):
        create_agent(ScriptedModel([]), [add], middleware=[ToolCallLimitMiddleware(tool_name="ad", run_limit=1)])


def test_trimming_reads_messages_that_a_wrapper_gave_as_dicts(local):
    @wrap_model_call
    def remind(request, handler):
        return handler(request.override(messages=[*request.messages, {"role": "user", "content": "用中文"}]))

    model = ScriptedModel(["好"])
    local(create_agent(model, middleware=[remind, TrimHistoryMiddleware(max_messages=1)])).invoke("go")
    assert model.requests[0].messages == [HumanMessage("用中文")]


def test_interrupt_on_must_be_a_dict():
    with pytest.raises(ConfigurationError, match="interrupt_on is a dict"):
        HumanInTheLoopMiddleware(["add"])


def test_a_remark_on_a_bad_answer_is_not_taken_for_the_question():
    total = {"title": "Total", "type": "object", "properties": {"value": {"type": "integer"}}}
    model = ScriptedModel(["Five.", "It is five.", call("Total", value=5)])
    create_agent(model, response_format=total, middleware=[TrimHistoryMiddleware(max_messages=2)]).invoke("2 + 3?")
    assert [request.messages[0].text for request in model.requests] == ["2 + 3?"] * 3
