"""A stock assistant that shows each step as it happens."""

import argparse
import json
import os
import re
import sys

from dotenv import load_dotenv
from sample_data import sample_company, sample_price

from toolbind import Tool, ToolbindError, create_agent, init_chat_model, tool
from toolbind.toolkit import WikipediaAPIWrapper, query_stock_price

SYSTEM_PROMPT = (
    "You are a stock assistant. Get prices and company facts from the tools, never from memory. "
    "Answer briefly, in the user's language, and give no investment advice."
)

wikipedia = WikipediaAPIWrapper(top_k_results=1, doc_content_chars_max=600)


@tool
def get_company_info(company: str) -> str:
    """Use to introduce a company. Returns what it does and its history.

    Args:
        company: The company's name, e.g. 贵州茅台
    """
    return wikipedia.run(company)


def offline(real, function):
    """A tool that the model cannot tell from the real one, with another function behind it."""
    return Tool.from_function(function, name=real.name, description=real.description, args_schema=real.parameters)


def show(text, end="\n"):
    """Models and web pages write this text, so it must not carry commands for the terminal."""
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text), end=end, flush=True)


def answer(agent, question):
    show(f"> {question}")
    for mode, event in agent.stream(question, stream_mode=["updates", "messages"]):
        if mode == "messages":  # The model's text, piece by piece.
            chunk, metadata = event
            if metadata["langgraph_node"] == "model":
                show(chunk.text, end="")
        elif "model" in event:  # The model's whole reply.
            reply = event["model"]["messages"][-1]
            if reply.text:
                show("")
            for call in reply.tool_calls:
                show(f"[call] {call['name']} {json.dumps(call['args'], ensure_ascii=False)}")
        elif "tools" in event:  # A call has finished.
            for result in event["tools"]["messages"]:
                show(f"[{'error' if result.status == 'error' else 'result'}] {result.name}: {result.text}")


def main():
    load_dotenv(".env")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="华胜天成股价多少，并介绍一下")
    parser.add_argument("--model", default=os.environ.get("TOOLBIND_MODEL") or "local", help="provider:model, or local")
    parser.add_argument("--base-url", help="the address of the model's server")
    parser.add_argument("--sample-data", action="store_true", help="use made-up prices instead of the network")
    options = parser.parse_args()

    tools = [query_stock_price, get_company_info]
    if options.sample_data:
        show("Sample data: the prices are made up.")
        tools = [offline(query_stock_price, sample_price), offline(get_company_info, sample_company)]
    try:
        model = init_chat_model(options.model, **({"base_url": options.base_url} if options.base_url else {}))
        answer(create_agent(model, tools, system_prompt=SYSTEM_PROMPT, max_steps=8), options.question)
    except ToolbindError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
