"""The prompt for an answer. A small model gives none while its prompt lists tools, so this one holds only results."""

from __future__ import annotations

import json
from collections.abc import Sequence

from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from toolbind.models.prompted import paragraphs, prompted_messages, system_text


def for_answer(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The conversation as plain turns, in which each question brings the results of its calls."""
    turns: list[tuple[str, list[str], list[str]]] = [("", [], [])]
    calls: dict[str | None, str] = {}
    for message in messages:
        _, results, answers = turns[-1]
        if isinstance(message, HumanMessage):
            turns.append((message.text, [], []))
        elif isinstance(message, ToolMessage):
            outcome = "failed" if message.status == "error" else "returned"
            results.append(f"{calls.get(message.tool_call_id, message.name)} {outcome}: {message.text}")
        elif isinstance(message, AIMessage) and message.tool_calls:
            for call in message.tool_calls:
                arguments = ", ".join(json.dumps(value, ensure_ascii=False) for value in call["args"].values())
                calls[call["id"]] = f"{call['name']}({arguments})"
        elif isinstance(message, AIMessage):
            answers.append(message.text)
    for _, results, answers in turns[:-1]:
        if not any(answers):  # With no reply between them, this question would be answered in place of the next.
            answers.extend(results)
            results.clear()
    plain: list[BaseMessage] = [SystemMessage(system_text(messages))]
    for question, results, answers in turns:
        if results:
            question = paragraphs(question, "\n".join(["You ran these tools for me:", *results]), _ASK)
        plain += [kind(text) for kind, text in ((HumanMessage, question), (AIMessage, paragraphs(*answers))) if text]
    return prompted_messages(plain, [])


_ASK = "Now tell me the outcome in a sentence or two."
