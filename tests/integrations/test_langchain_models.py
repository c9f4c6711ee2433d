"""Models and savers across the border, with real LangChain on the other side."""

import asyncio

import langchain.agents
import pytest
from langchain_core import messages as theirs
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

from tests.support.chat_server import ChatServer
from toolbind import AIMessage, Command, HumanMessage, RemoveMessage, SystemMessage, ToolMessage, create_agent, tool
from toolbind.errors import ConfigurationError, StoreError, ThreadBusyError
from toolbind.messages import as_message
from toolbind.models.request import Reply
from toolbind.recovery import RawCall
from toolbind.testing import ScriptedModel

PROMPT = ChatPromptTemplate([("system", "Translate."), ("user", "{text}")])
ADD = {"name": "add", "args": {"a": 1, "b": 2}}
THREAD = {"configurable": {"thread_id": "t"}}


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


class City(BaseModel):
    name: str


class Fake(GenericFakeChatModel):
    seen: list = []  # noqa: RUF012

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        self.seen.append(messages)
        return super()._generate(messages, *args, **options)


@pytest.mark.parametrize(
    "convert", [lambda model: model, lambda model: model.to_langchain()], ids=["bare", "converted"]
)
def test_a_model_in_a_chain_answers_and_streams(convert):
    model = ScriptedModel(lambda messages: f"{messages[-1].text}, translated")
    chain = PROMPT | convert(model) | StrOutputParser()

    async def astream():
        return [piece async for piece in chain.astream({"text": "你好"})]

    assert chain.batch([{"text": "a"}, {"text": "b"}]) == ["a, translated", "b, translated"]
    for pieces in (list(chain.stream({"text": "你好"})), asyncio.run(astream())):
        assert (pieces[0], "".join(pieces)) == ("你好,", "你好, translated")


def test_a_bare_model_on_either_side_and_not_as_a_function():
    model = ScriptedModel(lambda messages: messages[-1].text)
    assert (str.upper | model | StrOutputParser()).invoke("a") == "A"
    with pytest.raises(ConfigurationError, match=r"invoke\(\).*to_langchain\(\)"):
        model("a")


def test_a_model_with_retries_and_fallbacks_also_serves_our_agent():
    assert ScriptedModel([ValueError(), "a"]).with_retry(wait_exponential_jitter=False).invoke("go").content == "a"
    model = ScriptedModel([ValueError()] * 2).with_fallbacks([ScriptedModel([ADD, "3"])])
    assert [each.content for each in create_agent(model, [add]).invoke("go")["messages"]] == ["go", "", "3", "3"]


def test_a_bound_model_keeps_its_tools_and_works_in_a_graph():
    model = ScriptedModel([ADD, "It is 3."])
    bound = model.bind_tools([add]).to_langchain()
    graph = StateGraph(MessagesState).add_node("model", lambda state: {"messages": bound.invoke(state["messages"])})
    graph.add_node("tools", ToolNode([add.to_langchain()])).add_conditional_edges("model", tools_condition)
    graph.add_edge(START, "model").add_edge("tools", "model")
    shown = [chunk.content for chunk, _ in graph.compile().stream({"messages": "1+2"}, stream_mode="messages")]
    assert isinstance(bound, BaseChatModel)
    assert [text for text in shown if text] == ["3", "It i", "s 3."]
    assert [request.tools[0]["name"] for request in model.requests] == ["add", "add"]


def test_langchains_agent_runs_on_our_model_and_counts_its_tokens():
    usage = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
    model = ScriptedModel(
        ['<tool_call>{"name": "add", "arguments": {"a": 1, "b": 2}}</tool_call>', Reply("3", usage=usage)]
    )
    with get_usage_metadata_callback() as counted:
        result = langchain.agents.create_agent(model.to_langchain(), [add.to_langchain()]).invoke({"messages": "1+2"})
    assert [message.content for message in result["messages"]] == ["1+2", "", "3", "3"]
    assert counted.usage_metadata["scripted"]["total_tokens"] == 7


def test_a_cut_off_call_is_not_completed_by_langchains_chunks():
    cut = Reply("", [RawCall("add", '{"a": 1, "b": 12', "c1")], "length")
    first, *rest = ScriptedModel([cut]).to_langchain().bind_tools([add]).stream("go")
    whole = first + rest
    assert (whole.tool_calls, [call["id"] for call in whole.invalid_tool_calls]) == ([], ["c1"])


def test_a_structured_model_in_a_chain_is_asked_again():
    model = ScriptedModel([{"name": "City", "args": {}}, {"name": "City", "args": {"name": "北京"}}])
    answer = (PROMPT | model.with_structured_output(City, include_raw=True)).invoke({"text": "a"})
    assert (answer["parsed"], type(answer["raw"])) == (City(name="北京"), theirs.AIMessage)


@pytest.mark.parametrize(
    "message",
    [
        SystemMessage("a", id="1"),
        HumanMessage([{"type": "image", "url": "http://localhost/a.png"}], name="n"),
        AIMessage("a", tool_calls=[ADD], usage_metadata={"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}),
        ToolMessage("no", tool_call_id="c", status="error", artifact={1}),
        RemoveMessage(id="1"),
    ],
)
def test_a_message_crosses_whole(message):
    converted = message.to_langchain()
    assert (type(converted), as_message(converted)) == (getattr(theirs, type(message).__name__), message)


@pytest.mark.real
def test_langchains_model_in_our_agent():
    def reply(body):
        last = body["messages"][-1]
        return f"It is {last['content']}." if last["role"] == "tool" else {"name": "add", "args": {"a": "1", "b": 2}}

    async def both_async(agent):
        pieces = [chunk.text async for chunk, _ in agent.astream("1+2", stream_mode="messages")]
        return (await agent.ainvoke("1+2"))["messages"][-1].content, "".join(pieces)

    with ChatServer(reply) as server:
        from langchain_openai import ChatOpenAI

        model = ChatOpenAI(model="mock", base_url=server.url, api_key="none")
        agent = create_agent(model, [add], system_prompt="Add.")
        assert agent.invoke("1+2")["messages"][-1].content == "It is 3."
        assert "".join(chunk.text for chunk, _ in agent.stream("1+2", stream_mode="messages")) == "3It is 3."
        assert asyncio.run(both_async(agent)) == ("It is 3.", "3It is 3.")


def test_its_signed_thinking_goes_back_and_its_cut_off_call_does_not_run():
    thinking = {"type": "thinking", "thinking": "hm", "signature": "s"}
    call = {**ADD, "id": "c1"}
    first = theirs.AIMessage([thinking, {"type": "tool_use", **call}], tool_calls=[call])
    cut = {"name": "add", "args": '{"a": 1, "b": 12', "id": "c2", "error": None}
    second = theirs.AIMessage("", invalid_tool_calls=[cut], response_metadata={"stop_reason": "max_tokens"})
    model = Fake(messages=iter([first, second, "done"]))
    messages = create_agent(model, [add]).invoke("go")["messages"]
    assert [message.status for message in messages if message.type == "tool"] == ["success", "error"]
    assert (model.seen[-1][1].content, model.seen[-1][3].tool_calls[0]["id"]) == ([thinking], "c2")


@pytest.fixture(params=["memory", "sqlite"])
def saver(request, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "a.db")) as on_disk:
        yield on_disk if request.param == "sqlite" else InMemorySaver()


def test_langgraphs_saver_keeps_threads_and_pauses(saver):
    guarded = add.model_copy(update={"needs_approval": True})
    model = ScriptedModel(["hi", *[{**ADD, "args": {"a": n, "b": 2}} for n in range(5)], "done"])
    create_agent(model, [guarded], checkpointer=saver).invoke("hello", THREAD)
    result = create_agent(model, [guarded], checkpointer=saver).invoke("add", THREAD)
    agent = create_agent(model, [guarded], checkpointer=saver)
    while "__interrupt__" in result:
        result = asyncio.run(agent.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD))
    assert [each.content for each in result["messages"] if each.content] == ["hello", "hi", "add", *"23456", "done"]
    assert [name for name, _ in agent.checkpointer.list_threads()] == ["t"]
    with create_agent(model, checkpointer=saver).checkpointer.lock("t"), pytest.raises(ThreadBusyError):
        agent.invoke("more", THREAD)
    saver.delete_thread("t")
    assert not agent.get_state(THREAD).values.get("messages")


def test_a_conversation_that_langchain_stored_goes_on(saver):
    langchain.agents.create_agent(Fake(messages=iter(["hi"])), checkpointer=saver).invoke({"messages": "a"}, THREAD)
    agent = create_agent(ScriptedModel(["1", "2"]), checkpointer=saver)
    agent.invoke("b", THREAD)
    assert [each.content for each in agent.invoke("c", THREAD)["messages"]] == ["a", "hi", "b", "1", "c", "2"]


def test_an_async_saver(tmp_path):
    async def chat():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "a.db")) as saver:
            agent = create_agent(ScriptedModel(["1", "2"]), checkpointer=saver)
            return [len((await agent.ainvoke(text, THREAD))["messages"]) for text in "ab"]

    assert asyncio.run(chat()) == [2, 4]


def test_a_saver_that_would_lose_records_is_refused():
    saver = InMemorySaver()
    saver.put_writes = lambda *args: None
    with pytest.raises(StoreError, match="InMemorySaver does not give back"):
        create_agent(ScriptedModel(["1"]), checkpointer=saver).invoke("a", THREAD)
