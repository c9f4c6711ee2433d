"""Tool calling in four steps, written by hand and then as an agent."""

import argparse
import os
import sys

from dotenv import load_dotenv

from toolbind import HumanMessage, ToolbindError, ToolMessage, create_agent, init_chat_model, tool

MAX_STEPS = 8


# Step 1: define the tools. The model sees each one's name, docstring and types.
# With handle_validation_error, a bad argument goes back to the model instead of raising.
@tool(handle_validation_error=True)
def multiply(a: int, b: int) -> int:
    """Use to multiply two whole numbers. Returns the product.

    Args:
        a: The first number
        b: The second number
    """
    return a * b


@tool(handle_validation_error=True)
def add(a: int, b: int) -> int:
    """Use to add two whole numbers. Returns the sum.

    Args:
        a: The first number
        b: The second number
    """
    return a + b


TOOLS = [multiply, add]


def by_hand(model, question):
    # Step 2: bind the tools, so that every request describes them.
    model_with_tools = model.bind_tools(TOOLS)
    by_name = {each.name: each for each in TOOLS}
    messages = [HumanMessage(question)]
    for _ in range(MAX_STEPS):
        # Step 3: the model answers, or asks for calls. It runs nothing itself.
        reply = model_with_tools.invoke(messages)
        messages.append(reply)
        if not reply.tool_calls and not reply.invalid_tool_calls:
            return messages
        # Step 4: run the calls and hand back their results. The next request explains an invalid call by itself.
        for call in reply.tool_calls:
            if call["name"] in by_name:
                messages.append(by_name[call["name"]].invoke(call))
            else:
                advice = f"There is no such tool. Use one of: {', '.join(by_name)}."
                messages.append(ToolMessage(advice, tool_call_id=call["id"], status="error"))
    sys.exit(f"The model gave no answer in {MAX_STEPS} steps.")


def as_an_agent(model, question):
    agent = create_agent(model, TOOLS, max_steps=MAX_STEPS)
    return agent.invoke({"messages": [HumanMessage(question)]})["messages"]


def main():
    load_dotenv(".env")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="175 乘以 23 等于多少？")
    parser.add_argument("--model", default=os.environ.get("TOOLBIND_MODEL") or "local", help="provider:model, or local")
    parser.add_argument("--base-url", help="the address of the model's server")
    options = parser.parse_args()
    try:
        model = init_chat_model(options.model, **({"base_url": options.base_url} if options.base_url else {}))
        for title, run in [("By hand", by_hand), ("As an agent", as_an_agent)]:
            print(f"\n# {title}\n", flush=True)
            for message in run(model, options.question):
                message.pretty_print()
    except ToolbindError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
