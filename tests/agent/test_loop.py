"""The loop's behaviour, under every driver."""

import asyncio
import sys
import threading

import pytest
from pydantic import BaseModel, field_validator

import toolbind
from tests.support.runs import add, assert_valid_history, call, new_thread, results, texts
from toolbind import (
    AIMessage,
    ConfigurationError,
    InMemorySaver,
    ModelError,
    RunLimitError,
    StructuredOutputError,
    ToolException,
    ToolStrategy,
    create_agent,
    create_react_agent,
    tool,
)
from toolbind._internal.not_offered import NOT_OFFERED
from toolbind.testing import ScriptedModel


def test_a_call_then_an_answer(deploy):
    with ScriptedModel([call("add", a=1, b=2), "三"]) as model:
        result = deploy(create_agent(model, [add], system_prompt="简洁")).invoke({"messages": [("user", "1+2?")]})
    assert [(m.type, m.text) for m in result["messages"]] == [
        ("human", "1+2?"),
        ("ai", ""),
        ("tool", "3"),
        ("ai", "三"),
    ]
    assert list(result) == ["messages"]
    assert [m.text for m in model.requests[1].messages] == ["简洁", "1+2?", "", "3"]
    assert len({m.id for m in result["messages"]}) == 4


def test_calls_run_at_once_and_keep_their_order(deploy):
    second_done = threading.Event()

    @tool
    def first():
        """Wait for the second."""
        return second_done.wait(10)

    @tool
    async def second():
        """Let the first go."""
        second_done.set()
        return "second"

    model = ScriptedModel([[call("first"), call("second")], "ok"])
    assert texts(deploy(create_agent(model, [first, second])).invoke("go")) == ["true", "second"]


def test_parallel_calls_are_capped(deploy):
    pair, running, peaks = threading.Barrier(2), [], []

    @tool
    def work(n: int):
        """Work."""
        running.append(n)
        peaks.append(len(running))
        pair.wait(10)
        running.remove(n)
        return n

    model = ScriptedModel([[call("work", n=n) for n in range(6)], "ok"])
    assert texts(deploy(create_agent(model, [work], max_parallel_calls=2)).invoke("go")) == list("012345")
    assert max(peaks) == 2


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (call("boom"), "disk on fire"),
        (call("leave"), "SystemExit"),
        (call("add", a="x", b=1), "'x'"),
        (call("subtract"), "add, boom, leave"),
        ({"name": "add", "args": '{"a": 1, "b": 2'}, "stop before their end"),
    ],
)
def test_the_model_is_told_of_a_failure_and_the_run_goes_on(deploy, reply, told):
    @tool
    def boom():
        """Fail."""
        raise OSError("disk on fire")

    @tool
    def leave():
        """Exit."""
        sys.exit(3)

    result = deploy(create_agent(ScriptedModel([reply, "sorry"]), [add, boom, leave])).invoke("go")
    [failure] = results(result)
    assert failure.status == "error"
    assert told in failure.text.replace('"', "'")
    assert result["messages"][-1].text == "sorry"


def test_return_direct_ends_the_run_only_on_success(deploy):
    @tool(return_direct=True)
    def echo(n: int):
        """Echo."""
        return n

    result = deploy(create_agent(ScriptedModel([call("echo", n="x"), call("echo", n=7)]), [echo])).invoke("go")
    assert [m.status for m in results(result)] == ["error", "success"]
    assert result["messages"][-1].text == "7"


def counting_model():
    return ScriptedModel(lambda messages: call("add", a=len(messages), b=0))


def test_max_steps_counts_model_calls(deploy):
    model = counting_model()
    with pytest.raises(RunLimitError, match="max_steps=3") as caught:
        deploy(create_agent(model, [add], max_steps=3)).invoke("go")
    assert len(model.requests) == 3
    assert texts(caught.value.messages) == ["1", "3", "5"]


def test_recursion_limit_counts_model_and_tool_steps(deploy):
    model = counting_model()
    with pytest.raises(RunLimitError, match="recursion_limit=5") as caught:
        deploy(create_agent(model, [add], max_steps=1)).invoke("go", {"recursion_limit": 5})
    assert len(model.requests) == 3
    assert [m.status for m in results(caught.value.messages)] == ["success", "success", "error"]


@pytest.mark.parametrize("cycle", [1, 2, 3])
def test_going_round_in_circles_is_warned_then_ended(deploy, cycle):
    model = ScriptedModel(lambda messages: call("add", a=len(messages) // 2 % cycle, b=0))
    with pytest.raises(RunLimitError, match="repeated") as caught:
        deploy(create_agent(model, [add])).invoke("go")
    assert len(model.requests) <= 10
    assert "Warning" in model.requests[-1].messages[-1].text
    assert not any("Warning" in text for text in texts(caught.value.messages)[: cycle + 1])


def test_a_polling_tool_may_repeat(deploy):
    @tool(polling=True)
    def status():
        """Job status."""
        return "running"

    result = deploy(create_agent(ScriptedModel([call("status")] * 12 + ["done"]), [status])).invoke("go")
    assert texts(result) == ["running"] * 12


def test_a_model_error_carries_the_messages(deploy):
    with pytest.raises(ModelError, match="down") as caught:
        deploy(create_agent(ScriptedModel([call("add", a=1, b=1), ModelError("down")]), [add])).invoke("go")
    assert [m.type for m in caught.value.messages] == ["human", "ai", "tool"]


@pytest.mark.parametrize("kind", ["sync", "async"])
@pytest.mark.parametrize(("idempotent", "tries"), [(False, 1), (True, 2)])
def test_a_timed_out_call_is_repeated_only_if_that_is_safe(deploy, kind, idempotent, tries):
    release, attempts = threading.Event(), []

    def hang():
        attempts.append(1)
        release.wait(20)

    async def ahang():
        attempts.append(1)
        await asyncio.sleep(20)

    options = {"description": "Hang.", "timeout": 0.2, "retries": 1, "idempotent": idempotent}
    slow = tool("slow", **options)(hang if kind == "sync" else ahang)
    [text] = texts(deploy(create_agent(ScriptedModel([call("slow"), "ok"]), [slow])).invoke("go"))
    release.set()
    assert "timed out" in text
    assert "unknown" in text
    assert len(attempts) == tries


@pytest.mark.parametrize(
    ("retries", "error", "expected"),
    [(0, OSError, "try 1"), (1, OSError, "try 2"), (2, OSError, "fine"), (2, ToolException, "try 1")],
)
def test_retries_are_off_unless_asked_for(deploy, retries, error, expected):
    attempts = []

    @tool(retries=retries)
    def flaky():
        """Fail twice."""
        attempts.append(1)
        if len(attempts) < 3:
            raise error(f"try {len(attempts)}")
        return "fine"

    assert expected in texts(deploy(create_agent(ScriptedModel([call("flaky"), "ok"]), [flaky])).invoke("go"))[0]


@pytest.mark.parametrize(("limit", "seen"), [(None, 8000), (1000, 1000)])
def test_a_long_result_is_cut_for_the_model_only(deploy, limit, seen):
    @tool
    def dump():
        """Dump."""
        return "字" * 60_000

    model = ScriptedModel([call("dump"), "ok"])
    assert texts(deploy(create_agent(model, [dump], max_result_chars=limit)).invoke("go")) == ["字" * 60_000]
    assert seen * 0.8 < model.requests[1].messages[-1].text.count("字") <= seen


class Weather(BaseModel):
    """The weather."""

    city: str
    degrees: int


@pytest.mark.parametrize("schema", [Weather, ToolStrategy(Weather)])
def test_a_structured_answer_is_validated_and_retried(deploy, schema):
    good = call("Weather", city="北京", degrees=3)
    replies = [[call("add", a=1, b=2), good], "It is cold.", call("Weather", city="北京", degrees="cold"), good]
    with ScriptedModel(replies) as model:
        result = deploy(create_agent(model, [add], response_format=schema)).invoke("go")
    assert result["structured_response"] == Weather(city="北京", degrees=3)
    assert "degrees" in model.requests[3].messages[-1].text
    assert_valid_history(result["messages"])


def test_a_structured_answer_may_come_as_json_text(deploy):
    schema = {"title": "City", "type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    model = ScriptedModel(['{"city": "北京"}'])
    assert deploy(create_agent(model, response_format=schema)).invoke("go")["structured_response"] == {"city": "北京"}


def test_a_model_that_never_fits_the_schema_ends_the_run(deploy):
    model = ScriptedModel(lambda messages: "no")
    with pytest.raises(StructuredOutputError):
        deploy(create_agent(model, response_format=Weather)).invoke("go")
    assert len(model.requests) == 4


def two_calls():
    return create_agent(ScriptedModel([[call("add", a=1, b=2), call("add", a=3, b=4)], "三和七，算完了。"]), [add])


def test_stream_updates(deploy):
    updates = list(deploy(two_calls()).stream("go"))
    assert [list(update) for update in updates] == [["model"], ["tools"], ["tools"], ["model"]]
    assert sorted(update["tools"]["messages"][0].text for update in updates[1:3]) == ["3", "7"]


def test_stream_values(deploy):
    assert [len(state["messages"]) for state in deploy(two_calls()).stream("go", stream_mode="values")] == [1, 2, 4, 5]


def test_stream_messages_beside_updates(local):
    items = list(local(two_calls()).stream("go", stream_mode=["messages", "updates"]))
    pieces = [(m.text, meta["langgraph_node"]) for mode, chunk in items if mode == "messages" for m, meta in [chunk]]
    assert [text for text, node in pieces if node == "model" and text] == ["三和七，", "算完了。"]
    assert sorted(text for text, node in pieces if node == "tools") == ["3", "7"]
    assert items[-1][0] == "updates"


def test_create_react_agent_keeps_langgraphs_shapes(local):
    model = ScriptedModel(["a", "b"])
    assert [list(u) for u in local(create_react_agent(model, [add], prompt="Be brief")).stream("hi")] == [["agent"]]
    local(create_react_agent(model, [], prompt=lambda state: [("system", "S"), *state["messages"]])).invoke("hi")
    assert [[m.text for m in request.messages] for request in model.requests] == [["Be brief", "hi"], ["S", "hi"]]


def test_the_input_is_never_changed(local):
    history = [{"role": "user", "content": "a"}, AIMessage("b", id="x"), "c", AIMessage("d", id="x"), "e"]
    result = local(create_agent(ScriptedModel(["f"]))).invoke({"messages": history})
    assert [m.text for m in result["messages"]] == list("abcdef")
    assert len(history) == 5
    assert history[3].id == "x"


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda m: create_agent(m).invoke({"input": "hi"}), "'input'"),
        (lambda m: create_agent(m).invoke({"messages": []}), "no messages"),
        (lambda m: create_agent(m).invoke(None), "checkpointer"),
        (lambda m: create_agent(m).stream("hi", stream_mode="tokens"), "values, updates, messages"),
        (lambda m: create_agent(m, [add, tool(add)]), "add"),
        (lambda m: create_agent(m, add), "lists"),
        (lambda m: create_agent(m, max_steps=0), "max_steps"),
        (lambda m: create_agent(m, middleware=[print]), "not middleware"),
        (lambda m: create_agent(object()), "toolbind"),
    ],
)
def test_mistakes_are_named(mistake, named):
    with pytest.raises(ConfigurationError, match=named):
        mistake(ScriptedModel([]))


def with_config(state, config):
    return [("system", config["configurable"]["name"]), *state["messages"]]


async def awaited(state):
    return [("system", "小明"), *state["messages"]]


@pytest.mark.parametrize("prompt", [with_config, awaited])
def test_every_kind_of_prompt_function(local, prompt):
    model = ScriptedModel(["好"])
    local(create_react_agent(model, [], prompt=prompt)).invoke("q", {"configurable": {"name": "小明"}})
    assert [message.text for message in model.requests[0].messages] == ["小明", "q"]


@pytest.mark.parametrize("options", [{"checkpointer": InMemorySaver}, {"middleware": print}, {"tools": {"add": add}}])
def test_slips_in_the_arguments_fail_at_definition(options):
    with pytest.raises(ConfigurationError, match=r"InMemorySaver\(\)|are lists"):
        create_agent(ScriptedModel(), **options)


@pytest.mark.parametrize("needs_approval", [False, True])
def test_a_validator_that_trips_is_an_error_result(deploy, caplog, needs_approval):
    class Order(BaseModel):
        item: str

        @field_validator("item")
        @classmethod
        def known(cls, item):
            return {"茶": "tea"}[item]

    buy = tool("buy", lambda item: item, description="Buy.", args_schema=Order, needs_approval=needs_approval)
    agent = create_agent(ScriptedModel([call("buy", item="酒"), "ok"]), [buy], checkpointer=InMemorySaver())
    assert texts(deploy(agent).invoke("go", new_thread())) == ["Error: KeyError: '酒'"]
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [KeyError]


@pytest.mark.parametrize("timeout", [None, 60])
def test_a_cancellation_inside_a_tool_does_not_end_the_run(local, timeout):
    @tool
    async def fetch():
        """Fetch."""
        download = asyncio.get_running_loop().create_future()
        download.cancel()
        await download

    agent = create_agent(ScriptedModel([call("fetch"), "ok"]), [fetch], tool_timeout=timeout)
    assert texts(local(agent).invoke("go")) == ["Error: RuntimeError: Work that the tool waited for was cancelled."]


def test_a_result_of_the_wrong_shape_is_not_retried(local):
    sent = []

    @tool(retries=2, response_format="content_and_artifact")
    def send():
        """Send."""
        sent.append(1)

    [text] = texts(local(create_agent(ScriptedModel([call("send"), "ok"]), [send])).invoke("go"))
    assert "must return the pair" in text
    assert sent == [1]


def test_the_results_of_one_round_stream_under_one_step(local):
    model = ScriptedModel([[call("add", a=1, b=2), call("add", a=3, b=4)], "ok"])
    stream = local(create_agent(model, [add])).stream("go", stream_mode="messages")
    steps = {(metadata["langgraph_node"], metadata["langgraph_step"]) for _, metadata in stream}
    assert steps == {("model", 1), ("tools", 2), ("model", 3)}


def test_what_is_not_offered_names_what_to_use(capsys):
    with pytest.raises(ImportError, match="Use create_agent"):
        from toolbind import AgentExecutor  # noqa: F401
    assert not hasattr(toolbind, "StateGraph")
    assert not set(" ".join(NOT_OFFERED).split()) & set(toolbind.__all__)
    agent = create_agent(ScriptedModel(["好"]), debug=True)
    for mistake, advice in (
        (lambda: create_agent(ScriptedModel(), cache=object()), "wrap_model_call"),
        (lambda: create_react_agent(ScriptedModel(), state_modifier="Be brief."), "prompt="),
        (lambda: create_agent(ScriptedModel(), interrupt_before=["pay"]), "needs_approval"),
        (lambda: agent.invoke("?", thread_id="t"), "configurable"),
        (lambda: agent.stream_events("?"), "astream_events"),
        (lambda: agent.get_graph().draw_mermaid_png(), r"draw_mermaid\(\)"),
    ):
        with pytest.raises((ConfigurationError, AttributeError), match=advice):
            mistake()
    agent.invoke("?")
    assert capsys.readouterr().out.startswith("[updates] {'model': {'messages': [AIMessage(content='好'")
