"""What passes while a call is under way, both ways: progress, questions, approvals and cancelling."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, types

from tests.support.asgi import running
from tests.support.mcp_server import command
from toolbind import Command, InMemorySaver, create_agent, get_stream_writer, interrupt, tool
from toolbind.integrations.mcp import MCPAdapter, connect, create_server
from toolbind.integrations.mcp.http_app import http_app
from toolbind.testing import ScriptedModel

THREAD = {"configurable": {"thread_id": "t"}}
ASK = {"name": "echo", "args": {"text": "ask"}}


class Shop:
    def __init__(self):
        self.paid, self.started, self.cancelled = [], threading.Event(), threading.Event()

    @tool(needs_approval=lambda amount: amount > 100)
    def pay(self, amount: int) -> str:
        """Pay."""
        self.paid.append(amount)
        return "paid"

    @tool
    def book(self) -> str:
        """Book a table."""
        get_stream_writer()({"progress": 1, "total": 2, "message": "查找中"})
        seats = {"type": "object", "properties": {"seats": {"type": "integer", "default": 2}}}
        return f"{interrupt('Which day?')} {interrupt({'message': 'Seats?', 'requested_schema': seats})}"

    @tool
    def large(self) -> str:
        """More than a client takes in one streamed event."""
        return "x" * 2_000_000

    @tool
    async def wait(self) -> None:
        """Wait for ever."""
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled.set()


@pytest.fixture(scope="module")
def served():
    shop = Shop()
    with running(http_app(create_server([shop.pay, shop.book, shop.large, shop.wait]))) as url:
        shop.url = f"{url}/mcp"
        yield shop


@pytest.fixture
def shop(served):
    served.paid.clear(), served.started.clear(), served.cancelled.clear()
    return served


@pytest.fixture(params=["auto", "legacy"])
def client(request, shop):
    """The SDK's own, whose user gives `answers` in turn. None declines."""

    @asynccontextmanager
    async def opened(*answers):
        left = list(answers)

        async def ask(context, params):
            opened.asked.append(params.message)
            content = left.pop(0)
            return types.ElicitResult(action="decline" if content is None else "accept", content=content)

        async with Client(shop.url, mode=request.param, elicitation_callback=ask if answers else None) as sdk:
            yield sdk

    opened.asked = []
    return opened


def test_a_served_tool_reports_progress_and_asks(client):
    seen = []

    async def note(*progress):
        seen.append(progress)

    async def use():
        async with client({"answer": "周五"}, {"seats": 4}, None) as sdk:
            return [await sdk.call_tool("book", progress_callback=note) for _ in range(2)], await sdk.call_tool("large")

    (booked, declined), large = asyncio.run(use())
    assert (booked.content[0].text, declined.is_error, seen[0]) == ("周五 {'seats': 4}", True, (1, 2, "查找中"))
    assert (client.asked, len(large.content[0].text)) == (["Which day?", "Seats?", "Which day?"], 2_000_000)


def test_only_a_clear_yes_approves_a_served_call(client, shop):
    async def use():
        async with client({"approve": True}, {"approve": False}, {}, None) as sdk:
            results = [await sdk.call_tool("pay", {"amount": amount}) for amount in (1, 201, 202, 203, 204)]
        async with client() as sdk:
            return [*results, await sdk.call_tool("pay", {"amount": 205}), await sdk.call_tool("book")]

    assert [result.is_error for result in asyncio.run(use())] == [False, False] + [True] * 5
    assert (shop.paid, "201" in client.asked[0]) == ([1, 201], True)


def test_an_approval_counts_once_and_only_for_its_own_arguments(shop):
    yes = {"approval": types.ElicitResult(action="accept", content={"approve": True})}

    async def use():
        async with Client(shop.url, elicitation_callback=lambda *_: None) as sdk:

            def pay(amount, **options):
                return sdk.session.call_tool("pay", {"amount": amount}, allow_input_required=True, **options)

            first, second = await pay(200, input_responses=yes), await pay(300)
            await pay(200, input_responses=yes, request_state=first.request_state)
            for amount, asked in ((200, first), (999, second)):
                with pytest.raises(MCPError, match="No call waits"):
                    await pay(amount, input_responses=yes, request_state=asked.request_state)

    asyncio.run(use())
    assert shop.paid == [200]


def test_cancelling_reaches_a_served_tool(client, shop):
    async def use():
        async with client() as sdk:
            call = asyncio.create_task(sdk.call_tool("wait"))
            await asyncio.to_thread(shop.started.wait, 60)
            call.cancel()
            was_cancelled = await asyncio.to_thread(shop.cancelled.wait, 60)
            return was_cancelled and (await sdk.list_tools()).tools

    assert asyncio.run(use())


@pytest.mark.parametrize(
    "headers",
    [{"accept": "application/json"}, {"accept": "application/json, text/event-stream", "mcp-session-id": "expired"}],
)
def test_a_request_needs_no_session(shop, headers):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay", "arguments": {"amount": 1}}}
    reply = httpx2.post(shop.url, json=request, headers=headers, trust_env=False)
    assert reply.json()["result"]["content"][0]["text"] == "paid"
    assert shop.paid == [1]


def test_a_servers_question_pauses_our_agent_and_outlasts_the_connection(shop, local):
    saver, model = InMemorySaver(), ScriptedModel([{"name": "book"}, "ok"])

    def run(input):
        with connect(shop.url) as tools:
            agent = local(create_agent(model, tools, checkpointer=saver))
            return list(agent.stream(input, THREAD, stream_mode=["custom", "values"]))

    items = run("go")
    assert ("custom", {"tool_name": "book", "progress": 1, "total": 2, "message": "查找中"}) in items
    [pause] = items[-1][1]["__interrupt__"]
    [question] = pause.value["requests"]
    assert (pause.value["type"], question["message"]) == ("mcp_elicitation", "Which day?")
    run(Command(resume={"responses": {question["key"]: {"action": "accept", "content": {"answer": "周五"}}}}))
    assert run(Command(resume={"action": "accept"}))[-1][1]["messages"][2].content == "周五 {'seats': 2}"


def test_a_cancelled_run_cancels_the_servers_tool(shop):
    async def use():
        async with MCPAdapter(shop.url) as adapter:
            agent = create_agent(ScriptedModel([{"name": "wait"}]), await adapter.list_tools())
        run = asyncio.create_task(agent.ainvoke("go"))
        await asyncio.to_thread(shop.started.wait, 60)
        run.cancel()
        return await asyncio.to_thread(shop.cancelled.wait, 60)

    assert asyncio.run(use())


def test_a_server_in_this_process(shop):
    with connect(create_server([shop.pay])) as [pay]:
        assert pay.invoke({"amount": 1}) == "paid"


def test_an_older_server_waits_with_the_call_open(caplog):
    model = ScriptedModel([[ASK, {"name": "pid"}], "ok", ASK, "ok"])
    with connect(command()) as tools:
        agent = create_agent(model, tools, checkpointer=InMemorySaver())
        assert agent.invoke("go", THREAD)["__interrupt__"][0].value["tool_name"] == "echo"
        assert "day" in agent.invoke(Command(resume="Friday"), THREAD)["__interrupt__"][0].value["error"]
        answered = agent.invoke(Command(resume="5"), THREAD)["messages"][2]
        assert json.loads(answered.content) == {"action": "accept", "content": {"day": 5}}
        assert json.loads(tools[0].invoke("ask")) == {"action": "cancel"}
        agent.invoke("again", THREAD)
    with connect(command()) as tools:
        lapsed = agent.with_options(tools=tools).invoke(Command(resume=5), THREAD)["messages"][-2]
    assert (lapsed.response_metadata["outcome"], "no longer waits" in lapsed.content) == ("unknown", True)
    assert "Only an agent with a checkpointer" in caplog.text
