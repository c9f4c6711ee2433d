"""Customer service for 智扫通, a made-up robot vacuum."""

import argparse
import json
import os
import re
import sys
from contextlib import closing, suppress

from agent import build_agent
from dotenv import load_dotenv
from records import CITIES, sample_database
from tools.manual import open_manual

from toolbind import ToolbindError, init_chat_model

DEMO = ["滤网多久换一次？", "给我生成本月的使用报告"]


def read_options():
    load_dotenv(".env")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", default=DEMO, help="asked in turn, in one conversation")
    parser.add_argument("--chat", action="store_true", help="type the questions; an empty line ends the chat")
    parser.add_argument("--user", choices=CITIES, default="1001", help="who is signed in")
    parser.add_argument("--model", default=os.environ.get("TOOLBIND_MODEL") or "local", help="provider:model, or local")
    parser.add_argument("--base-url", help="the address of the model's server")
    embedding_model = os.environ.get("TOOLBIND_EMBEDDING_MODEL") or "local"
    parser.add_argument("--embedding-model", default=embedding_model, help="provider:model, local, or none")
    return parser.parse_args()


def typed_questions():
    with suppress(EOFError):
        while question := input("> ").strip():
            yield question


def given_questions(questions):
    for question in questions:
        show(f"> {question}")
        yield question


def answer(agent, question, user_id):
    thread = {"configurable": {"thread_id": user_id}}  # A history holds records too, so each user has their own.
    for update in agent.stream(question, thread, context={"user_id": user_id, "city": CITIES[user_id]}):
        for result in update.get("tools", {}).get("messages", []):
            show(f"[{'error' if result.status == 'error' else 'result'}] {result.text}")
        for reply in update.get("model", {}).get("messages", []):
            if reply.text:
                show(f"{reply.text}\n")
            for call in reply.tool_calls:
                show(f"[call] {call['name']} {json.dumps(call['args'], ensure_ascii=False)}")


def show(text):
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text), flush=True)  # A model must not command the terminal.


def main():
    options = read_options()
    model = init_chat_model(options.model, **({"base_url": options.base_url} if options.base_url else {}))
    manual = open_manual(None if options.embedding_model.lower() == "none" else options.embedding_model)
    show(f"Signed in as {options.user}. The product, its manual and the usage records are made up.\n")
    with closing(sample_database()) as database:
        agent = build_agent(model, manual, database)
        for question in typed_questions() if options.chat else given_questions(options.questions):
            answer(agent, question, options.user)


if __name__ == "__main__":
    try:
        main()
    except ToolbindError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
