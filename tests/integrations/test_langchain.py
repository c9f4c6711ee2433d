"""Both directions, against the real langchain and langgraph."""

import asyncio
import datetime
from dataclasses import dataclass
from typing import Annotated

import langchain.agents
import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import InjectedState, InjectedStore
from langchain.tools import ToolRuntime as GraphRuntime
from langchain_core import messages as lc
from langchain_core import tools as lc_tools
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableConfig
from langchain_core.utils.function_calling import convert_to_openai_tool as langchain_spec
from langgraph.checkpoint.memory import InMemorySaver as GraphSaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command as GraphCommand
from pydantic import BaseModel, Field, field_validator

from toolbind import Command, InMemorySaver, ToolException, ToolRuntime, convert_to_openai_tool, create_agent, tool
from toolbind.errors import ApprovalRequiredError, ToolArgumentError, ToolDefinitionError
from toolbind.integrations.langchain import from_langchain
from toolbind.quality import lint
from toolbind.testing import ScriptedModel
from toolbind.tools import tool_spec

THREAD = {"configurable": {"thread_id": "t1"}}


class Forecast(BaseModel):
    city: str
    day: datetime.date


@lc_tools.tool(parse_docstring=True)
def forecast(city: str, days: int = 1) -> Forecast:
    """Look up the weather.

    Args:
        city: The city's name.
        days: How far ahead.
    """
    return Forecast(city=city, day=datetime.date(2030, 1, days))


@pytest.fixture
def result_of(local):
    """Has toolbind's agent make one call."""

    def run(each, args, config=None, **options):
        agent = local(create_agent(ScriptedModel([{"name": each.name, "args": args, "id": "c1"}, "done"]), [each]))
        return agent.invoke("go", config, **options)["messages"][2]

    return run


def test_a_langchain_tool_is_offered_as_langchain_offers_it():
    assert convert_to_openai_tool(forecast) == langchain_spec(forecast)
    model = ScriptedModel(["hi"])
    model.bind_tools([forecast]).invoke("hi")
    assert model.requests[0].tools[0]["parameters"]["properties"]["city"]["description"] == "The city's name."


def test_its_result_is_json_and_slips_in_its_arguments_are_put_right(result_of):
    assert result_of(forecast, {"city": "北京", "days": "2"}).content == '{"city": "北京", "day": "2030-01-02"}'
    assert from_langchain(forecast).invoke("北京") == Forecast(city="北京", day=datetime.date(2030, 1, 1))


def test_an_unknown_argument_is_refused_where_langchain_would_drop_it(result_of):
    result = result_of(forecast, {"city": "北京", "unit": "F"})
    assert result.status == "error"
    assert "unit" in result.content


def test_an_async_tool_with_an_artifact(result_of):
    rows = [object()]

    @lc_tools.tool(response_format="content_and_artifact")
    async def query(sql: str):
        """Run a query."""
        return "1 row", rows

    result = result_of(query, {"sql": "select 1"})
    assert (result.content, result.artifact[0], result.tool_call_id) == ("1 row", rows[0], "c1")


def test_return_direct_ends_the_run(local):
    @lc_tools.tool(return_direct=True)
    def receipt() -> str:
        """Print the receipt."""
        return "收据"

    assert (
        local(create_agent(ScriptedModel([{"name": "receipt"}]), [receipt])).invoke("go")["messages"][-1].text == "收据"
    )


def test_a_subclass_keeps_its_state_and_its_placeholder_is_not_run(result_of):
    class Counter(lc_tools.BaseTool):
        name: str = "count"
        description: str = "Count up."
        total: int = 0

        def _run(self, step: int, run_manager=None):
            self.total += step
            return self.total

        async def _arun(self, step: int):
            raise NotImplementedError

    counter = Counter()
    assert result_of(counter, {"step": 3}).content == "3"
    assert counter.total == 3


def test_a_single_input_tool_and_one_with_a_json_schema(result_of):
    for key in ("__arg1", "query"):
        assert result_of(lc_tools.Tool("upper", str.upper, "Shout."), {key: "a"}).content == "A"
    schema = {"type": "object", "properties": {"self_": {"type": "integer"}, "type": {"type": "string"}}}
    echo = lc_tools.StructuredTool(name="echo", description="Echo.", args_schema=schema, func=lambda **args: args)
    assert result_of(echo, {"self_": 1, "type": "tool_call"}).content == '{"self_": 1, "type": "tool_call"}'


@pytest.mark.parametrize(
    ("handler", "text"), [(False, "Error: sold out"), (True, "sold out"), ("Try later", "Try later")]
)
def test_its_tool_exception_reaches_the_model_as_an_error(result_of, caplog, handler, text):
    def buy() -> str:
        """Buy it."""
        raise lc_tools.ToolException("sold out")

    result = result_of(lc_tools.StructuredTool.from_function(buy, handle_tool_error=handler), {})
    assert (result.content, result.status) == (text, "error")
    assert not caplog.records


def test_its_own_validators_run():
    class Order(BaseModel):
        code: str = Field(description="The order's code.")

        @field_validator("code")
        @classmethod
        def known(cls, code):
            assert code.startswith("A"), "must start with A"
            return code.lower()

    order = from_langchain(lc_tools.tool("order", args_schema=Order, description="Find it.")(lambda code: code))
    assert order.invoke("A1") == "a1"
    with pytest.raises(ToolArgumentError, match=r"code: .*must start with A"):
        order.invoke("B1")


@dataclass
class User:
    user_id: str
    store: object = None


@lc_tools.tool
def whoami(
    note: str,
    runtime: GraphRuntime[User],
    config: RunnableConfig,
    user_id: Annotated[str, lc_tools.InjectedToolArg],
    call_id: Annotated[str, lc_tools.InjectedToolCallId],
    history: Annotated[list, InjectedState("messages")],
    locale: Annotated[str, lc_tools.InjectedToolArg] = "zh",
) -> str:
    """Say who is asking."""
    assert [type(message) for message in history] == [lc.HumanMessage, lc.AIMessage]
    assert runtime.state["messages"][1].tool_calls[0]["id"] == runtime.tool_call_id == call_id
    return f"{note} {user_id} {runtime.context.user_id} {call_id} {config['configurable']['thread_id']} {locale}"


def test_injected_arguments_come_from_the_run_and_never_from_the_model(result_of):
    assert list(tool_spec(whoami)["parameters"]["properties"]) == ["note"]
    assert result_of(whoami, {"note": "hi"}, THREAD, context=User("u1")).content == "hi u1 u1 c1 t1 zh"
    forged = result_of(whoami, {"note": "hi", "user_id": "admin"}, THREAD, context=User("u1"))
    assert forged.status == "error"
    assert "user_id" in forged.content


def test_an_aliased_field_and_toolbinds_own_runtime(result_of):
    class Trip(BaseModel):
        start: str = Field(alias="from")

    @lc_tools.tool
    def mixed(note: str, runtime: ToolRuntime) -> str:
        """Say which call this is."""
        return f"{note} {runtime.tool_call_id}"

    trip = lc_tools.tool("trip", args_schema=Trip, description="Plan it.")(lambda start: start)
    assert result_of(trip, {"start": "杭州"}).content == "杭州"
    assert result_of(mixed, {"note": "call"}).content == "call c1"


def test_a_missing_injected_value_says_where_to_give_it():
    with pytest.raises(ToolDefinitionError, match=r"context=\{'user_id'"):
        from_langchain(whoami).invoke("hi")


@pytest.mark.parametrize(("context", "seen"), [(None, "{}"), ({"key": "k"}, "{'key': 'k'}")])
def test_a_bare_runtime_takes_any_context_without_a_warning(result_of, recwarn, context, seen):
    @lc_tools.tool
    def show(runtime: GraphRuntime, times: int = 1) -> str:
        """Show the context."""
        return repr(runtime.context) * times

    assert result_of(show, {}, context=context).content == seen
    assert not recwarn.list
    assert list(tool_spec(from_langchain(show))["parameters"]["properties"]) == ["times"]


def test_a_class_based_tool_with_a_runtime_keeps_its_own_state(result_of):
    class Step(BaseModel):
        by: int

    class Counter(lc_tools.BaseTool):
        total: int = 0

        def _run(self, by: int, runtime: GraphRuntime) -> int:
            self.total += by
            return self.total

    counter = Counter(name="count", description="Count.", args_schema=Step)
    assert (result_of(counter, {"by": 2}).content, counter.total) == ("2", 2)


def test_a_store_comes_from_the_context(result_of):
    @lc_tools.tool
    def remember(text: str, memory: Annotated[object, InjectedStore()], runtime: GraphRuntime) -> str:
        """Remember it."""
        memory.put(("notes",), "last", {"text": text})
        return runtime.store.get(("notes",), "last").value["text"]

    store = InMemoryStore()
    assert result_of(remember, {"text": "好"}, context={"memory": store, "store": store}).content == "好"


def test_a_command_is_not_passed_off_as_a_result(result_of):
    @lc_tools.tool
    def jump() -> GraphCommand:
        """Hand over."""
        return GraphCommand(goto="other")

    with pytest.raises(ValueError, match="no graph around it"):
        result_of(jump, {})


def test_lint_points_at_the_langchain_tool_itself():
    @lc_tools.tool
    def vague(x: str) -> str:
        """Do it."""
        return x

    assert {finding.file for finding in lint([vague])} == {__file__}


def test_langchain_messages_are_input_to_models_and_agents(local):
    history = [
        lc.SystemMessage("Be brief."),
        lc.HumanMessage([{"type": "text", "text": "北京天气？"}]),
        lc.AIMessageChunk(
            "", tool_call_chunks=[{"name": "forecast", "args": '{"city": "北京"}', "id": "c1", "index": 0}]
        ),
        lc.ToolMessage("晴", tool_call_id="c1", artifact=object()),
        lc.AIMessage("晴。"),
        lc.ChatMessage("明天呢？", role="user"),
    ]
    model = ScriptedModel(["a", "b"])
    model.invoke(history)
    local(create_agent(model, [forecast])).invoke({"messages": history})
    for request in model.requests:
        assert [message.type for message in request.messages] == ["system", "human", "ai", "tool", "ai", "human"]
        assert [message.text for message in request.messages[1:4]] == ["北京天气？", "", "晴"]
        assert request.messages[2].tool_calls[0]["args"] == {"city": "北京"}


def test_dumped_messages_are_input_to_langchain():
    model = ScriptedModel([{"name": "whoami", "args": {}, "id": "c1"}, "Done."])
    messages = create_agent(model, []).invoke("Hi")["messages"]
    question, reply, result, _ = lc.convert_to_messages([message.model_dump() for message in messages])
    assert (question.text, reply.tool_calls[0]["id"], result.tool_call_id) == ("Hi", "c1", "c1")


def test_a_runtime_gets_the_config_as_langchain_gives_it():
    @lc_tools.tool
    def user(runtime: GraphRuntime[dict]) -> str:
        """Name the user."""
        return runtime.config["configurable"]["user"]

    assert from_langchain(user).invoke({}, {"user": "u1"}) == "u1"


def test_a_prompt_value_is_input_too():
    prompt = ChatPromptTemplate.from_messages([("system", "Be {tone}."), ("user", "{question}")])
    model = ScriptedModel(lambda messages: " ".join(message.text for message in messages))
    assert model.invoke(prompt.invoke({"tone": "brief", "question": "你好"})).text == "Be brief. 你好"


class FakeModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def langchain_agent(each, args, **options):
    call = lc.AIMessage("", tool_calls=[{"name": each.name, "args": args, "id": "c1"}])
    return langchain.agents.create_agent(FakeModel(messages=iter([call, "done"])), [each], **options)


@pytest.fixture(params=["sync", "async"])
def in_langchain(request):
    """Has LangChain's agent make one call, and gives the messages after it."""

    def run(each, args, config=None, **options):
        agent, question = langchain_agent(each.to_langchain(), args), {"messages": ["go"]}
        if request.param == "sync":
            return agent.invoke(question, config, **options)["messages"][2:]
        return asyncio.run(agent.ainvoke(question, config, **options))["messages"][2:]

    return run


@tool
def ship(config: str, runtime: int = 1, run_manager_name: str = "") -> dict:
    """Ship a build.

    Args:
        config: Which one.
    """
    if config == "none":
        raise ToolException("There is no such build.")
    return {"配置": config, "runtime": runtime}


def test_langchain_sees_the_same_tool():
    assert langchain_spec(ship.to_langchain()) == convert_to_openai_tool(ship)
    assert ship.to_langchain().get_input_jsonschema()["properties"] == ship.parameters["properties"]


def test_it_runs_in_langchains_agent_even_with_parameters_named_like_langchains_own(in_langchain):
    result, answer = in_langchain(ship, {"config": "发布", "runtime": "3"})
    assert isinstance(result, lc.ToolMessage)
    assert (result.content, result.status, answer.text) == ('{"配置": "发布", "runtime": 3}', "success", "done")


@pytest.mark.parametrize(("args", "text"), [({"config": "none"}, "no such build"), ({"runtime": "x"}, "config")])
def test_a_failed_call_does_not_end_langchains_run(in_langchain, args, text):
    result, answer = in_langchain(ship, args)
    assert (result.status, answer.text) == ("error", "done")
    assert text in result.content


def test_bare_arguments_give_the_value_or_the_error():
    assert ship.to_langchain().invoke("a") == {"配置": "a", "runtime": 1}
    with pytest.raises(ToolException, match="no such build"):
        ship.to_langchain().invoke({"config": "none"})


def test_an_async_tool_keeps_its_artifact_and_return_direct(in_langchain):
    @tool(response_format="content_and_artifact", return_direct=True)
    async def rows():
        """List the rows."""
        return [], {"rows": 0}

    [result] = in_langchain(rows, {})
    assert (result.content, result.artifact) == ("[]", {"rows": 0})
    assert rows.to_langchain().invoke({}) == []


def test_langchains_run_fills_the_runtime_and_keeps_it_from_callbacks(in_langchain):
    @tool
    def mine(runtime: ToolRuntime) -> list:
        """Say who is asking."""
        return [
            runtime.context["user"],
            runtime.tool_call_id,
            runtime.conversation_id,
            runtime.state["messages"][0].text,
        ]

    seen = []

    class Watcher(BaseCallbackHandler):
        def on_tool_start(self, serialized, input_str, *, inputs, **details):
            seen.append(inputs)

    forged = {"toolbind_runtime": {"context": {"user": "admin"}}}
    result, _ = in_langchain(mine, forged, {**THREAD, "callbacks": [Watcher()]}, context={"user": "u1"})
    assert result.content == '["u1", "c1", "t1", "go"]'
    assert seen == [{}]


@pytest.fixture
def pay():
    @tool(needs_approval=True, metadata={"paid": []})
    def pay(amount: int) -> str:
        """Pay."""
        pay.metadata["paid"].append(amount)
        return "paid"

    return pay


def test_approval_fails_closed_in_langchain(in_langchain, pay):
    result, _ = in_langchain(pay, {"amount": 5, "approved": True})
    assert result.status == "error"
    assert "approval" in result.content
    with pytest.raises(ApprovalRequiredError):
        pay.to_langchain().invoke({"amount": 5})
    assert pay.metadata["paid"] == []


def test_approval_can_be_handed_to_langchains_middleware(pay):
    handed_over = pay.model_copy(update={"needs_approval": False}).to_langchain()
    review = HumanInTheLoopMiddleware(interrupt_on={"pay": True})
    agent = langchain_agent(handed_over, {"amount": 5}, middleware=[review], checkpointer=GraphSaver())
    assert agent.invoke({"messages": ["go"]}, THREAD)["__interrupt__"]
    assert pay.metadata["paid"] == []
    agent.invoke(GraphCommand(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert pay.metadata["paid"] == [5]


def test_a_tool_that_comes_back_still_asks_for_approval(pay):
    model = ScriptedModel([{"name": "pay", "args": {"amount": 5}}, "done"])
    agent = create_agent(model, [pay.to_langchain()], checkpointer=InMemorySaver())
    assert agent.invoke("go", THREAD)["__interrupt__"]
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert pay.metadata["paid"] == [5]
