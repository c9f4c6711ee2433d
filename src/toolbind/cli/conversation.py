"""What `run` and `chat` share: an agent made from the options, and one question taken through to its answer."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

from toolbind.cli.approval import answer_question, decide
from toolbind.cli.display.live import LiveView
from toolbind.cli.display.terminal import print_json, reserved_stdout, say
from toolbind.cli.options import open_model, wants_trace
from toolbind.cli.stdin import has_person
from toolbind.cli.targets import open_tools
from toolbind.errors import ConfigurationError
from toolbind.messages import AIMessage, BaseMessage, ToolMessage

if TYPE_CHECKING:
    from toolbind.agent.agent import Agent
    from toolbind.agent.checkpoint import Checkpointer
    from toolbind.agent.core.pauses import Interrupt


@contextmanager
def open_conversation(
    *,
    model: str | None,
    base_url: str | None,
    tool_calling: str | None,
    tools: list[str] | None,
    system: str | None,
    thread: str | None,
    database: str | None,
    max_steps: int,
    no_trace: bool,
    remembers: bool,
) -> Iterator[Conversation]:
    from toolbind import InMemorySaver, create_agent

    if thread is not None and not thread.strip():
        raise ConfigurationError("--thread needs a name.")
    if database is not None and not thread:
        raise ConfigurationError("--database keeps a named conversation. Add --thread NAME.")
    traced = wants_trace(no_trace)
    chat_model = open_model(model, base_url, tool_calling)
    with open_tools(tools, model=lambda: chat_model) as found, ExitStack() as stack:
        saver: Checkpointer | None = None
        if thread:
            from toolbind.store.paths import threads_path
            from toolbind.store.threads.choice import chosen_database, saver_at

            saver = stack.enter_context(saver_at(chosen_database(database) or str(threads_path())))
        elif remembers or (has_person() and found):  # Any tool may ask something.
            saver, thread = InMemorySaver(), f"unsaved-{os.urandom(4).hex()}"
        agent = create_agent(
            chat_model, found, system_prompt=system, checkpointer=saver, max_steps=max_steps, trace=traced
        )
        yield Conversation(agent, thread, traced)


class Conversation:
    def __init__(self, agent: Agent, thread: str | None, traced: bool) -> None:
        self.agent = agent
        self.config = {"configurable": {"thread_id": thread}} if thread else {}
        self._traced = traced

    def answer(self, question: str | None, *, as_json: bool, indent: int | None = 2) -> None:
        """Ask, or with None go on from where the thread stopped, and print the answer."""
        with reserved_stdout() as out:
            streams = out.isatty() and not as_json
            view = LiveView(out, streams=streams)
            with view.watching():
                messages = self._run_to_the_end(question, view, streams)
            answer = messages[-1].text if messages else ""
            if as_json:
                print_json(_report(answer, messages, view.run_id if self._traced else None), out, indent=indent)
            else:
                view.finish(answer)
        if messages and messages[-1].response_metadata.get("finish_reason") == "length":
            say("The answer is cut off: it hit the model's length limit.", "yellow")
        elif not answer.strip():
            say("The model's answer is empty.", "yellow")

    def _run_to_the_end(self, question: str | None, view: LiveView, streams: bool) -> list[BaseMessage]:
        from toolbind import Command

        messages: list[BaseMessage] = []
        given: Any = None if question is None else {"messages": [("user", question)]}
        modes = ["messages", "updates"] if streams else ["updates"]
        while True:
            pauses: Sequence[Interrupt] = ()
            with closing(self.agent.stream(given, self.config, stream_mode=modes)) as items:
                for mode, item in items:
                    if mode == "messages":
                        if isinstance(item[0], AIMessage):
                            view.take_chunk(item[0])
                    elif "__interrupt__" in item:
                        pauses = item["__interrupt__"]
                    else:
                        for message in _messages_in(item):
                            view.take_message(message)
                            messages.append(message)
            if not pauses:
                return messages
            given = Command(resume={pause.id: _answer(pause) for pause in pauses})


def _answer(pause: Interrupt) -> Any:
    if not pause.requests:
        return answer_question(pause.value)
    return {"decisions": [decide(call["name"], call["args"], call["allowed_decisions"]) for call in pause.requests]}


def _messages_in(update: dict[str, Any]) -> list[BaseMessage]:
    return [message for change in update.values() for message in (change or {}).get("messages", ())]


def _report(answer: str, messages: list[BaseMessage], run_id: str | None) -> dict[str, Any]:
    replies = [message for message in messages if isinstance(message, AIMessage)]
    results = {message.tool_call_id: message for message in messages if isinstance(message, ToolMessage)}
    calls = [
        {"name": call["name"], "args": call["args"], "id": call["id"], "result": result.text, "status": result.status}
        for reply in replies
        for call in (*reply.tool_calls, *reply.invalid_tool_calls)
        if (result := results.get(call["id"]))
    ]
    usage = {
        name: sum((reply.usage_metadata or {}).get(name, 0) for reply in replies)
        for name in ("input_tokens", "output_tokens", "total_tokens")
    }
    return {"answer": answer, "tool_calls": calls, "usage": usage, "run_id": run_id}
