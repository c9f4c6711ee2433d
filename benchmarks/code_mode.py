"""The tokens of one job over 100 made-up orders, with and without code mode: python -m benchmarks.code_mode

By default a script plays a faultless model, and a real tokenizer counts each request and reply as JSON. With a model's
name, such as `local`, that model does the job, and its own counts are shown.
"""

import json
import random
import sys
import time
from dataclasses import dataclass

from toolbind import AIMessage, ModelError, RunLimitError, create_agent, init_chat_model, tool, track_cost
from toolbind.middleware import CodeModeMiddleware
from toolbind.testing import ScriptedModel

TOKENIZER = "HuggingFaceTB/SmolLM3-3B"
QUESTION = "What is the sum of the amounts of all orders whose status is unpaid?"


@dataclass
class Order:
    id: int
    customer: str
    city: str
    status: str
    amount: int


def made_up_orders() -> dict[int, Order]:
    pick = random.Random(0)
    names, cities = ["王芳", "李强", "Ann Lee", "陈静"], ["上海", "北京", "深圳"]
    statuses = ["paid", "shipped", "unpaid"]
    return {
        id: Order(id, pick.choice(names), pick.choice(cities), pick.choice(statuses), pick.randrange(10, 900))
        for id in range(1001, 1101)
    }


ORDERS = made_up_orders()
ANSWER = sum(order.amount for order in ORDERS.values() if order.status == "unpaid")


@tool(idempotent=True)
def list_orders() -> list[Order]:
    """List all orders. A status is paid, shipped or unpaid."""
    return list(ORDERS.values())


@tool(idempotent=True)
def list_order_ids() -> list[int]:
    """List the ids of all orders."""
    return list(ORDERS)


@tool(idempotent=True)
def get_order(id: int) -> Order:
    """Get one order. Its status is paid, shipped or unpaid."""
    return ORDERS[id]


# For each shape of API: its tools, the fewest replies that need no code, and the orders as code gets them.
APIS = {
    "one list": ([list_orders], [{"name": "list_orders"}], "list_orders()"),
    "a call for each": (
        [list_order_ids, get_order],
        [{"name": "list_order_ids"}, [{"name": "get_order", "args": {"id": id}} for id in ORDERS]],
        "[get_order(id) for id in list_order_ids()]",
    ),
}


def scripted(api: str, in_code: bool) -> str:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(TOKENIZER)

    def count(messages: list, tools: list) -> int:
        parts = [
            [each.text, [[call["name"], call["args"]] for call in getattr(each, "tool_calls", ())]] for each in messages
        ]
        texts = [json.dumps(tools), *(text + json.dumps(calls) * bool(calls) for text, calls in parts)]
        return sum(len(tokenizer.encode(text).ids) for text in texts)

    tools, replies, orders = APIS[api]
    if in_code:
        code = f'sum(order["amount"] for order in {orders} if order["status"] == "unpaid")'
        replies = [{"name": "run_code", "args": {"code": code}}]
    model = ScriptedModel([*replies, f"The sum is {ANSWER}."])
    messages = create_agent(model, tools, middleware=[CodeModeMiddleware()] * in_code).invoke(QUESTION)["messages"]
    assert not in_code or messages[-2].text == str(ANSWER)
    read = sum(count(request.messages, request.tools) for request in model.requests)
    written = count([each for each in messages if isinstance(each, AIMessage)], [])
    return f"{len(model.requests)} requests, {read:,} tokens in, {written:,} out"


def real(name: str, api: str, in_code: bool) -> str:
    agent = create_agent(init_chat_model(name), APIS[api][0], middleware=[CodeModeMiddleware()] * in_code, max_steps=5)
    started = time.perf_counter()
    with track_cost() as spent:
        try:
            messages = agent.invoke(QUESTION)["messages"]
        except (ModelError, RunLimitError) as error:
            messages = [*getattr(error, "messages", ()), AIMessage(f"({type(error).__name__})")]
    for message in messages[1:]:
        print(f"    {message.type}: {getattr(message, 'tool_calls', None) or message.text!r:.400}", file=sys.stderr)
    verdict = "right" if str(ANSWER) in messages[-1].text.replace(",", "") else f"wrong (it is {ANSWER})"
    seconds = time.perf_counter() - started
    return f"{verdict}, {spent.input_tokens:,} tokens in, {spent.output_tokens:,} out, {seconds:.0f} s"


def main(model: str | None = None) -> None:
    for api in APIS:
        for in_code in True, False:
            result = real(model, api, in_code) if model else scripted(api, in_code)
            print(f"{api}, {'with' if in_code else 'without'} code mode: {result}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
