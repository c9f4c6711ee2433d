"""Middleware and context, under every driver."""

import operator
from dataclasses import dataclass, field
from typing import Annotated, NotRequired

import pytest
from pydantic import BaseModel

from tests.support.runs import add, assert_valid_history, call, new_thread, results, texts
from toolbind import (
    REMOVE_ALL_MESSAGES,
    AIMessage,
    ConfigurationError,
    HumanMessage,
    InMemorySaver,
    RemoveMessage,
    RunLimitError,
    ToolMessage,
    ToolRuntime,
    create_agent,
    tool,
)
from toolbind.middleware import (
    AgentMiddleware,
    AgentState,
    after_model,
    before_agent,
    before_model,
    dynamic_prompt,
    hook_config,
    wrap_model_call,
    wrap_tool_call,
)
from toolbind.testing import ScriptedModel


def test_hooks_run_in_order_whether_sync_or_async(deploy):
    log = []

    class Sync(AgentMiddleware):
        def before_agent(self, state, runtime):
            log.append("S start")

        def before_model(self, state, runtime):
            log.append("S before")

        @hook_config(can_jump_to=["end"])
        def after_model(self, state, runtime):
            log.append("S after")

        def after_agent(self, state, runtime):
            log.append("S end")

        def wrap_model_call(self, request, handler):
            log.append("S model")
            return handler(request)

        def wrap_tool_call(self, request, handler):
            log.append("S tool")
            return handler(request)

    class Async(AgentMiddleware[AgentState, dict]):
        async def abefore_model(self, state, runtime):
            log.append("A before")

        async def after_model(self, state, runtime):
            log.append("A after")

        async def awrap_model_call(self, request, handler):
            log.append("A model")
            return await handler(request)

        async def awrap_tool_call(self, request, handler):
            log.append("A tool")
            return await handler(request)

    model = ScriptedModel([call("add", a=1, b=2), "ok"])
    assert texts(deploy(create_agent(model, [add], middleware=[Sync(), Async()])).invoke("go")) == ["3"]
    step = ["S before", "A before", "S model", "A model", "A after", "S after"]
    assert log == ["S start", *step, "S tool", "A tool", *step, "S end"]


@tool
def fill_context_for_report(runtime: ToolRuntime):
    """Switch to the report."""
    runtime.context["flags"]["report"] = True


@dynamic_prompt
def switch(request):
    return "报告" if request.runtime.context["flags"].get("report") else "客服"


def test_a_flag_switches_the_prompt_for_that_run_only(deploy):
    model = ScriptedModel([call("fill_context_for_report"), "a", "b"])
    agent = deploy(create_agent(model, [fill_context_for_report], middleware=[switch], checkpointer=InMemorySaver()))
    context, thread = {"flags": {}}, new_thread()
    agent.invoke("one", thread, context=context)
    agent.invoke("two", thread, context=context)
    assert [request.messages[0].text for request in model.requests] == ["客服", "报告", "客服"]
    assert context == {"flags": {}}


def test_parallel_changes_to_the_context_merge_in_call_order(deploy):
    @tool
    def note(n: int, runtime: ToolRuntime):
        """Note."""
        runtime.context["seen"].append(n)
        runtime.context["last"] = n
        runtime.context.pop("gone")

    @dynamic_prompt
    async def show(request):
        return str(request.runtime.context)

    model = ScriptedModel([[call("note", n=n) for n in range(3)], "ok"])
    deploy(create_agent(model, [note], middleware=[show])).invoke("go", context={"seen": [], "gone": 1})
    assert model.requests[1].messages[0].text == "{'seen': [0, 1, 2], 'last': 2}"


@dataclass(slots=True)
class Context:
    user: str
    visits: list = field(default_factory=list)


@pytest.mark.parametrize("context", [Context("u1"), {"user": "u1"}])
def test_a_dataclass_context_is_copied_too(local, context):
    @tool
    def visit(runtime: ToolRuntime[Context]):
        """Visit."""
        runtime.context.visits.append(runtime.context.user)
        return len(runtime.context.visits)

    agent = local(
        create_agent(ScriptedModel([call("visit"), call("visit"), "ok"] * 2), [visit], context_schema=Context)
    )
    assert [texts(agent.invoke("go", context=context)) for _ in range(2)] == [["1", "2"]] * 2


def test_a_wrapper_sees_a_tools_exception_and_may_answer_for_it(deploy):
    @tool
    def boom():
        """Fail."""
        raise KeyError("k")

    @wrap_tool_call
    def soften(request, handler):
        try:
            return handler(request)
        except KeyError:
            return ToolMessage("softly", tool_call_id=request.tool_call["id"])

    model = ScriptedModel([call("boom"), "ok"])
    assert texts(deploy(create_agent(model, [boom], middleware=[soften])).invoke("go")) == ["softly"]


def test_a_wrapper_that_returns_nothing_ends_the_run(deploy):
    @wrap_tool_call
    def forgetful(request, handler):
        handler(request)

    agent = create_agent(ScriptedModel([call("add", a=1, b=1)]), [add], middleware=[forgetful])
    with pytest.raises(ConfigurationError, match=r"forgetful\.wrap_tool_call returned None") as caught:
        deploy(agent).invoke("go")
    assert_valid_history(caught.value.messages)


def test_a_withheld_tool_does_not_run(deploy):
    @wrap_model_call
    def hide(request, handler):
        return handler(request.override(tools=[t for t in request.tools if t.name != "add"]))

    model = ScriptedModel([call("add", a=1, b=1), "ok"])
    [result] = results(deploy(create_agent(model, [add, fill_context_for_report], middleware=[hide])).invoke("go"))
    assert "The tools are: fill_context_for_report." in result.text


def test_a_wrappers_own_reply_is_streamed(local):
    cached = wrap_model_call(lambda request, handler: AIMessage("cached"))
    chunks = local(create_agent(ScriptedModel([]), middleware=[cached])).stream("go", stream_mode="messages")
    assert [chunk.text for chunk, _ in chunks] == ["cached"]


def test_hooks_remove_and_replace_messages(deploy):
    @before_model
    def forget(state, runtime):
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), state["messages"][-1]]}

    @after_model
    def censor(state, runtime):
        return {"messages": [AIMessage("***", id=state["messages"][-1].id)]}

    agent = deploy(create_agent(ScriptedModel(["x", "y"]), middleware=[forget, censor], checkpointer=InMemorySaver()))
    agent.invoke("one", thread := new_thread())
    agent.invoke("two", thread)
    assert [m.text for m in agent.get_state(thread).values["messages"]] == ["two", "***"]


def test_state_keys_of_ones_own(deploy):
    class Counted(AgentState):
        count: int

    @after_model(state_schema=Counted)
    def count(state, runtime):
        return {"count": state["count"] + 1}

    agent = deploy(create_agent(ScriptedModel([call("add", a=1, b=1), "ok"]), [add], middleware=[count]))
    assert agent.invoke({"messages": "go", "count": 10})["count"] == 12


def test_a_jump_to_the_end_answers_open_calls_first(deploy):
    @after_model(can_jump_to=["end"])
    def stop(state, runtime):
        return {"messages": [AIMessage("blocked")], "jump_to": "end"}

    result = deploy(create_agent(ScriptedModel([call("add", a=1, b=1)]), [add], middleware=[stop])).invoke("go")
    assert_valid_history(result["messages"])
    assert "did not run" in texts(result)[0]
    assert result["messages"][-1].text == "blocked"


def test_a_guard_can_answer_before_the_model(deploy):
    guard = before_agent(lambda state, runtime: {"messages": [("assistant", "no")], "jump_to": "end"})
    assert deploy(create_agent(ScriptedModel([]), middleware=[guard])).invoke("go")["messages"][-1].text == "no"


@pytest.mark.parametrize(
    "again",
    [
        after_model(lambda state, runtime: {"messages": [HumanMessage("again")], "jump_to": "model"}),
        before_model(lambda state, runtime: {"messages": [AIMessage(tool_calls=[call("x")])], "jump_to": "tools"}),
    ],
)
def test_jumps_cannot_loop_for_ever(deploy, again):
    with pytest.raises(RunLimitError):
        deploy(create_agent(ScriptedModel(lambda messages: "a"), middleware=[again], max_steps=3)).invoke("go")


def test_a_wrong_signature_fails_at_definition():
    with pytest.raises(ConfigurationError, match=r"\(state, runtime\)"):
        before_model(lambda state: None)


def test_a_key_with_operator_add_accumulates(deploy):
    class Logged(AgentState):
        log: NotRequired[Annotated[list[str], operator.add]]
        parent: NotRequired["Logged"]

    hook = before_model(state_schema=Logged)(lambda state, runtime: {"log": ["问"]})
    agent = deploy(create_agent(ScriptedModel(["a", "b"]), middleware=[hook], checkpointer=InMemorySaver()))
    thread = new_thread()
    agent.invoke({"messages": "q", "log": ["一"]}, thread)
    with pytest.raises(ConfigurationError, match="cannot be added"):
        agent.invoke({"messages": "q", "log": "二"}, thread)
    assert agent.invoke({"messages": "q", "log": ["二"]}, thread)["log"] == ["一", "问", "二", "问"]


def test_messages_edited_in_place_are_stored(deploy):
    @after_model
    def guard(state, runtime):
        reply = state["messages"][-1]
        if reply.tool_calls:
            reply.tool_calls[0]["args"]["a"] = 10
        else:
            reply.content = "不能回答"

    model, thread = ScriptedModel([call("add", a=1, b=2), "秘密"]), new_thread()
    agent = deploy(create_agent(model, [add], middleware=[guard], checkpointer=InMemorySaver()))
    agent.invoke("q", thread)
    _, asked, result, answer = agent.get_state(thread).values["messages"]
    assert (asked.tool_calls[0]["args"]["a"], result.text, answer.text) == (10, "12", "不能回答")


def test_a_wrapper_may_offer_a_tool_as_its_plain_function(deploy):
    narrow = wrap_model_call(lambda request, handler: handler(request.override(tools=[add.func])))
    agent = create_agent(ScriptedModel([call("add", a=1, b=2), "3"]), [add.func], middleware=[narrow])
    assert texts(deploy(agent).invoke("q")) == ["3"]


def test_tools_bound_beforehand_are_not_offered_once_withheld():
    model = ScriptedModel(["no"]).bind_tools([add])
    hide = wrap_model_call(lambda request, handler: handler(request.override(tools=[])))
    create_agent(model, [add], middleware=[hide]).invoke("q")
    assert model.requests[0].tools == []


def test_a_flag_in_a_pydantic_contexts_extra_fields(local):
    class Context(BaseModel, extra="allow"):
        user: str

    @tool
    def count(runtime: ToolRuntime):
        """Count."""
        runtime.context.count = getattr(runtime.context, "count", 0) + 1
        return runtime.context.count

    context, model = Context(user="甲"), ScriptedModel([*[call("count")] * 3, "done"])
    assert texts(local(create_agent(model, [count])).invoke("q", context=context)) == ["1", "2", "3"]
    assert context == Context(user="甲")


class Plain:
    def __init__(self):
        self.count, self.seen = 0, []


class Slotted:
    __slots__ = ("count", "seen", "unset")
    __init__ = Plain.__init__


class Forwarding(Plain):
    def __getattr__(self, name):
        return getattr(self.seen, name)


class Resource(Plain):
    def close(self):
        self.seen.clear()


@pytest.mark.parametrize(("kind", "is_shared"), [(Plain, 0), (Slotted, 0), (Forwarding, 0), (Resource, 1)])
def test_an_object_given_as_the_context_is_copied_unless_it_is_a_resource(local, kind, is_shared):
    @tool
    def count(runtime: ToolRuntime):
        """Count."""
        runtime.context.count += 1
        runtime.context.seen.append(runtime.context.count)
        return runtime.context.seen

    context, model = kind(), ScriptedModel([call("count"), call("count"), "done"])
    assert texts(local(create_agent(model, [count])).invoke("q", context=context)) == ["[1]", "[1, 2]"]
    assert (context.count, context.seen) == ((2, [1, 2]) if is_shared else (0, []))


def test_a_schema_that_only_annotates_leaves_a_dict_as_it_is(local):
    class Keys:
        flags: dict

    model = ScriptedModel([call("fill_context_for_report"), "ok"])
    agent = create_agent(model, [fill_context_for_report], middleware=[switch], context_schema=Keys)
    local(agent).invoke("go", context={"flags": {}})
    assert model.requests[1].messages[0].text == "报告"
