"""A shop's supervisor agent, with two agents under it, a memory of each customer, and refunds that need approval."""

import argparse
import json
import os
import re
import sys
import uuid
from dataclasses import dataclass

from dotenv import load_dotenv

from toolbind import (
    Command,
    InMemorySaver,
    SqliteStore,
    ToolbindError,
    ToolException,
    ToolRuntime,
    create_agent,
    init_chat_model,
    tool,
)
from toolbind.middleware import dynamic_prompt

# Made-up orders.
ORDERS = {
    "A17": {"item": "electric kettle", "price": 59, "status": "shipped, arrives on Friday"},
    "B42": {"item": "rice cooker", "price": 320, "status": "delivered"},
}
QUESTIONS = [
    "Please remember that I live in Hangzhou.",
    "Where is my order A17?",
    "Order B42 arrived broken. Please refund it.",
    "Which city do I live in?",
]


@dataclass
class Customer:
    user_id: str


def find_order(order_id):
    if order_id.upper() not in ORDERS:
        raise ToolException(f"There is no order {order_id}. Ask the customer for the right number.")
    return ORDERS[order_id.upper()]


@tool
def track_order(order_id: str) -> dict:
    """Look up an order's item, price and delivery status."""
    return find_order(order_id)


@tool(needs_approval=lambda order_id: ORDERS.get(order_id.upper(), {}).get("price", 0) > 100)
def refund_order(order_id: str) -> str:
    """Refund an order in full."""
    order = find_order(order_id)
    if order["status"] == "refunded":
        raise ToolException(f"{order_id} has been refunded already.")
    order["status"] = "refunded"
    return f"Refunded {order['price']} yuan for the {order['item']}."


@tool
def remember(fact: str, runtime: ToolRuntime[Customer]) -> str:
    """Keep a fact about the customer for later conversations, when they ask you to remember it."""
    runtime.store.put(("customers", runtime.context.user_id), fact, {"fact": fact})
    return "Remembered."


@dynamic_prompt
def with_memories(request):
    runtime = request.runtime
    facts = [item.value["fact"] for item in runtime.store.search(("customers", runtime.context.user_id))]
    known = f" You know this about the customer: {'; '.join(facts)}" if facts else ""
    return f"You serve a shop's customer. Hand deliveries and refunds to your tools. Answer briefly.{known}"


def create_supervisor(model, store):
    shipping = create_agent(model, [track_order], system_prompt="Track the order, and report in one sentence.")
    refunds = create_agent(model, [refund_order], system_prompt="Refund the order, and report in one sentence.")
    tools = [
        shipping.as_tool("ask_shipping", "Find out where an order is, and when it arrives."),
        refunds.as_tool("ask_refunds", "Have an order refunded."),
        remember,
    ]
    return create_agent(
        model, tools, middleware=[with_memories], context_schema=Customer, store=store, checkpointer=InMemorySaver()
    )


def show(text):
    """Models write this text, so it must not carry commands for the terminal."""
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text), flush=True)


def show_step(update, indent):
    for message in (message for step in update.values() for message in step["messages"]):
        for call in getattr(message, "tool_calls", ()):
            show(f"{indent}[call] {call['name']} {json.dumps(call['args'], ensure_ascii=False)}")
        if message.text:
            show(f"{indent}[{'result' if message.type == 'tool' else 'answer'}] {message.text}")


def decide(call, approve_all):
    show(f"[approval] {call['name']} {json.dumps(call['args'], ensure_ascii=False)}")
    approved = approve_all or (sys.stdin.isatty() and input("Run it? [y/N] ").strip().lower() == "y")
    return {"type": "approve" if approved else "reject"}


def answer(supervisor, question, customer, approve_all):
    """Each question is a new conversation, so only the store carries anything over."""
    show(f"> {question}")
    thread, given = {"configurable": {"thread_id": uuid.uuid4().hex}}, question
    while given:
        for namespace, update in supervisor.stream(given, thread, context=customer, subgraphs=True):
            if "__interrupt__" not in update:
                show_step(update, "    " * len(namespace))
        answers = {
            pause.id: {"decisions": [decide(call, approve_all) for call in pause.value["action_requests"]]}
            for pause in supervisor.get_state(thread).interrupts
        }
        given = Command(resume=answers) if answers else None


def main():
    load_dotenv(".env")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", default=QUESTIONS)
    parser.add_argument("--model", default=os.environ.get("TOOLBIND_MODEL") or "local", help="provider:model, or local")
    parser.add_argument("--base-url", help="the address of the model's server")
    parser.add_argument("--user", default="ann", help="whose memories to use")
    parser.add_argument("--memory", default="memories.db", help="the file that keeps them")
    parser.add_argument("--yes", action="store_true", help="approve every refund")
    options = parser.parse_args()
    try:
        model = init_chat_model(options.model, **({"base_url": options.base_url} if options.base_url else {}))
        with SqliteStore(options.memory) as store:
            supervisor = create_supervisor(model, store)
            for question in options.questions:
                answer(supervisor, question, Customer(options.user), options.yes)
    except ToolbindError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
