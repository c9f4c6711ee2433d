"""Agents and tools inside LangGraph's graphs, and LangGraph's own pauses inside our agent."""

import asyncio
from dataclasses import dataclass

import langchain.agents
import langchain.tools
import pytest
from langchain_core import messages as theirs
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph import config as their_config
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from langgraph.types import interrupt as their_interrupt

import toolbind
from toolbind import ToolRuntime, create_agent, get_store, get_stream_writer, interrupt, tool
from toolbind.middleware import AgentState
from toolbind.testing import ScriptedModel

THREAD = {"configurable": {"thread_id": "t"}}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


@dataclass
class User:
    name: str


class Ticket(MessagesState):
    priority: int


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    if request.param == "sync":
        return lambda runnable, *args, **options: runnable.invoke(*args, **options)
    return lambda runnable, *args, **options: asyncio.run(runnable.ainvoke(*args, **options))


def graph_around(node, **options):
    return StateGraph(Ticket).add_node("helper", node).add_edge(START, "helper").compile(**options)


@pytest.mark.parametrize(
    "convert", [lambda agent: agent, lambda agent: agent.to_langchain()], ids=["bare", "converted"]
)
def test_an_agent_as_a_node_keeps_its_approvals_and_repeats_nothing(invoke, convert):
    paid = []

    @tool(needs_approval=True)
    def pay(amount: int, runtime: ToolRuntime) -> str:
        """Pay."""
        paid.append((amount, runtime.context.name, runtime.store is store))
        return "paid"

    model = ScriptedModel([*({"name": "pay", "args": {"amount": amount}} for amount in (1, 2, 3)), "done"])
    saver, store = InMemorySaver(), InMemoryStore()

    def run(input):  # A new agent and graph each time, as after a restart.
        graph = graph_around(convert(create_agent(model, [pay])), checkpointer=saver, store=store)
        return invoke(graph, input, THREAD, context=User("李"))

    [pause] = run({"messages": "pay", "priority": 1})["__interrupt__"]
    assert (pause.value["action_requests"][0]["args"], paid) == ({"amount": 1}, [])
    run(APPROVE)
    assert "one decision for each" in run(Command(resume="yes"))["__interrupt__"][0].value["error"]
    run(Command(resume={"decisions": [{"type": "reject"}]}))
    result = run(APPROVE)
    assert (paid, len(model.requests), result["priority"]) == ([(1, "李", True), (3, "李", True)], 4, 1)
    assert (len(result["messages"]), type(result["messages"][-1])) == (8, theirs.AIMessage)


def test_an_agent_as_a_node_streams_and_its_tool_can_ask():
    @tool
    def ask() -> str:
        """Ask."""
        get_stream_writer()("asking")
        return interrupt("Which day?")

    agent = create_agent(ScriptedModel([{"name": "ask"}, "On Friday."]), [ask])
    graph = graph_around(agent.to_langchain(), checkpointer=InMemorySaver())
    assert [item for _, item in graph.stream({"messages": "go"}, THREAD, stream_mode="custom", subgraphs=True)] == [
        "asking"
    ]
    items = graph.stream(Command(resume="Friday"), THREAD, stream_mode="messages", subgraphs=True)
    assert [message.text for _, (message, _) in items if message.text] == ["Friday", "On F", "rida", "y."]


def test_a_tool_hands_over_to_another_node(invoke):
    @tool
    def hand_over() -> toolbind.Command:
        """Hand over."""
        return toolbind.Command(goto="expert", graph=toolbind.Command.PARENT, update={"priority": 1})

    graph = StateGraph(Ticket).add_node("helper", create_agent(ScriptedModel([{"name": "hand_over"}]), [hand_over]))
    graph.add_node("expert", lambda state: {"priority": state["priority"] + 1}).add_edge(START, "helper")
    assert invoke(graph.compile(), {"messages": "go"})["priority"] == 2


def test_an_agent_in_a_chain(invoke):
    agent = create_agent(ScriptedModel(lambda messages: messages[-1].text.upper()))
    chain = ChatPromptTemplate.from_template("say {word}") | agent | (lambda state: state["messages"][-1])
    assert invoke(chain, {"word": "a"}).content == "SAY A"


def test_a_bare_tool_in_a_chain_is_validated_and_guarded(invoke):
    @tool(needs_approval=lambda amount: amount > 100)
    def pay(amount: int) -> int:
        """Pay."""
        return amount

    chain = RunnableLambda(lambda text: {"amount": text}) | pay
    assert (invoke(chain, "5"), invoke(pay | str, {"amount": "6"}), pay(500)) == (5, "6", 500)
    with pytest.raises(toolbind.ApprovalRequiredError):
        invoke(chain, "500")
    with pytest.raises(AttributeError, match=r"pay\.to_langchain\(\)"):
        convert_to_openai_tool(pay)


def test_our_tool_pauses_writes_and_updates_in_langchains_agent(invoke):
    @tool
    def rank(runtime: ToolRuntime) -> toolbind.Command:
        """Set the priority."""
        get_store().put(("seen",), "a", {})
        message = toolbind.ToolMessage("set", tool_call_id=runtime.tool_call_id)
        return toolbind.Command(update={"priority": interrupt("How urgent?"), "messages": [message]})

    class State(langchain.agents.AgentState):
        priority: int

    model, store = ScriptedModel([{"name": "rank"}, "ok"]).to_langchain(), InMemoryStore()
    agent = langchain.agents.create_agent(
        model, [rank.to_langchain()], state_schema=State, checkpointer=InMemorySaver(), store=store
    )
    assert invoke(agent, {"messages": "go"}, THREAD)["__interrupt__"][0].value == "How urgent?"
    result = invoke(agent, Command(resume=3), THREAD)
    assert (result["priority"], result["messages"][2].content, len(store.search(("seen",)))) == (3, "set", 1)


@pytest.mark.parametrize("is_async", [False, True])
def test_langchains_tool_pauses_writes_and_updates_in_our_agent(local, is_async):
    starts = []

    def rank(runtime: langchain.tools.ToolRuntime) -> Command:
        """Set the priority."""
        starts.append(their_config.get_store().get(("a",), "b").value)
        their_config.get_stream_writer()("asking")
        runtime.stream_writer(runtime.store.get(("a",), "b").value)
        priority = their_interrupt("First?") + their_interrupt("Second?")
        message = theirs.ToolMessage("set", tool_call_id=runtime.tool_call_id)
        return Command(update={"priority": priority, "messages": [message]})

    async def arank(runtime: langchain.tools.ToolRuntime) -> Command:
        """Set the priority."""
        return rank(runtime)

    class State(AgentState):
        priority: int

    store = toolbind.InMemoryStore()
    store.put(("a",), "b", {"c": 1})
    tools = [langchain.tools.tool("rank")(arank if is_async else rank)]
    model = ScriptedModel([{"name": "rank"}, "ok"])
    agent = local(create_agent(model, tools, state_schema=State, checkpointer=InMemorySaver(), store=store))
    assert list(agent.stream("go", THREAD, stream_mode="custom")) == ["asking", {"c": 1}]
    assert agent.invoke(Command(resume=1), THREAD)["__interrupt__"][0].value == "Second?"
    result = agent.invoke(Command(resume=2), THREAD)
    assert (result["priority"], result["messages"][2].content, starts) == (3, "set", [{"c": 1}] * 3)


def test_langchains_tool_pauses_our_agent_inside_a_graph(invoke):
    @langchain.tools.tool
    def ask() -> str:
        """Ask."""
        return their_interrupt("First?") + their_interrupt("Second?")

    graph = graph_around(create_agent(ScriptedModel([{"name": "ask"}, "ok"]), [ask]), checkpointer=InMemorySaver())
    assert invoke(graph, {"messages": "go"}, THREAD)["__interrupt__"][0].value == "First?"
    assert invoke(graph, Command(resume="a"), THREAD)["__interrupt__"][0].value == "Second?"
    assert invoke(graph, Command(resume="b"), THREAD)["messages"][2].content == "ab"
