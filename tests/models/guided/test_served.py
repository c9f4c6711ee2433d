"""`tool_calling="guided"` on a loopback server."""

import asyncio
import json
from decimal import Decimal

import pytest

from tests.support.chat_server import ChatServer
from toolbind import ChatOpenAI, ModelError, create_agent, tool


@tool
def get_order(order_id: str) -> str:
    """Get an order, such as SO1001."""
    return f"{order_id} 已发货"


def step(*names):
    return json.dumps({"thought": "Next step.", "next": names})


def agent_on(server):
    return create_agent(ChatOpenAI("small", base_url=server.url, tool_calling="guided"), [get_order])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_job_is_done_piece_by_piece(is_async):
    with ChatServer([step("get_order"), '{"order_id": "SO7342"}', step(), "Answer (中文): 发货了。"]) as server:
        agent, question = agent_on(server), "SO7342 到哪了"
        messages = (asyncio.run(agent.ainvoke(question)) if is_async else agent.invoke(question))["messages"]
    assert [message.text for message in messages[2:]] == ["SO7342 已发货", "发货了。"]
    assert messages[1].usage_metadata["output_tokens"] == 10
    bodies = [request.body for request in server.requests]
    assert not any("tools" in body for body in bodies)
    assert bodies[1]["response_format"]["json_schema"]["schema"]["required"] == ["order_id"]
    assert "SO7342 已发货" in bodies[3]["messages"][3]["content"]


def test_the_example_in_a_description_does_not_run():
    with ChatServer([step("get_order"), '{"order_id": "SO1001"}', step(), "请问订单号是多少？"]) as server:
        messages = agent_on(server).invoke("我的订单到哪了")["messages"]
    assert [message.text for message in messages[1:]] == ["请问订单号是多少？"]


@pytest.mark.parametrize("amount", ["19.90", "12345678901234567.89"])
def test_a_decimal_keeps_its_digits(amount):
    @tool
    def get_words(amount: Decimal) -> str:
        """Get an amount in words."""
        return str(amount)

    with ChatServer([step("get_words"), f'{{"amount": {amount}}}', step(), "Done."]) as server:
        agent = create_agent(ChatOpenAI("small", base_url=server.url, tool_calling="guided"), [get_words])
        assert agent.invoke(f"What is {amount} in words?")["messages"][2].text == amount


def test_a_server_that_ignores_the_schema_is_named():
    with ChatServer(["Sure!"]) as server, pytest.raises(ModelError, match="holds a reply to a JSON Schema"):
        agent_on(server).invoke("hi")
