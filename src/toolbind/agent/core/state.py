"""A thread's state, and the records that are the only way to change it.

A record states facts, whatever agent wrote them: replaying a thread needs none of the agent's tools or middleware.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from toolbind.messages import AIMessage, BaseMessage, InvalidToolCall, ToolCall, ToolMessage

HookPhase = Literal["before_agent", "before_model", "after_model", "after_agent"]
Phase = HookPhase | Literal["model", "review", "paused", "tools", "done"]
ContextChange = tuple[Literal["set", "extend", "delete"], list[Any], Any]


class ApprovalRequest(TypedDict):
    id: str
    name: str
    args: dict[str, Any]
    description: str
    allowed_decisions: list[str]


class Verdict(TypedDict, total=False):
    """What was settled about a call before it ran."""

    approved: bool
    edited: dict[str, Any]  # the name and args to run instead
    refusal: str  # an error result, in place of running
    response: str  # a result from a person, in place of running


class Record(TypedDict, total=False):
    """One change of state. Its parts apply in this order."""

    begin: str  # a new run, by id
    remove: list[str]  # messages, by id
    replace: list[BaseMessage]
    add: list[BaseMessage]
    values: dict[str, Any]
    verdicts: dict[str, Verdict]
    started: list[str]  # calls, by id
    result: ToolMessage  # a finished call, held back until its round closes
    context: list[ContextChange]  # beside a result, held back with it
    close_round: bool  # move the results into the messages, in call order
    run: dict[str, Any]  # new values for fields of Progress


@dataclass(slots=True)
class Progress:
    """Where the current run stands."""

    id: str = ""
    phase: Phase = "done"
    hook: int = 0
    model_calls: int = 0
    tool_rounds: int = 0
    bad_answers: int = 0
    reason: str = "answer"
    requests: list[ApprovalRequest] = field(default_factory=list)


def last_reply(messages: list[BaseMessage]) -> tuple[AIMessage | None, list[BaseMessage]]:
    """The latest reply, and the messages after it."""
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(reply := messages[index], AIMessage):
            return reply, messages[index + 1 :]
    return None, []


class State:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.messages: list[BaseMessage] = []
        self.message_ids: set[str | None] = set()
        self.values: dict[str, Any] = {}
        self.run = Progress()
        self.context_changes: list[ContextChange] = []
        self.verdicts: dict[str, Verdict] = {}
        self.started: set[str] = set()
        self.results: dict[str, tuple[ToolMessage, list[ContextChange]]] = {}
        for record in records:
            self.apply(record)

    def apply(self, record: Record) -> None:
        if "begin" in record:
            self.run = Progress(record["begin"], "before_agent")
            self.context_changes = []
            self.values.pop("structured_response", None)
        if "remove" in record:
            removed = set(record["remove"])
            self.messages = [message for message in self.messages if message.id not in removed]
            self.message_ids -= removed
        if "replace" in record:
            replacements = {message.id: message for message in record["replace"]}
            self.messages = [replacements.get(message.id, message) for message in self.messages]
        for message in record.get("add", ()):
            self.messages.append(message)
            self.message_ids.add(message.id)
        self.values.update(record.get("values", ()))
        self.verdicts.update(record.get("verdicts", ()))
        self.started.update(record.get("started", ()))
        if "result" in record:
            self.results[record["result"].tool_call_id] = record["result"], record.get("context", [])
            self.message_ids.add(record["result"].id)
        else:
            self.context_changes += record.get("context", ())
        if record.get("close_round"):
            self._close_round()
        for name, value in record.get("run", {}).items():
            setattr(self.run, name, value)

    def last_reply(self) -> tuple[AIMessage | None, list[BaseMessage]]:
        return last_reply(self.messages)

    def open_calls(self) -> dict[str, ToolCall | InvalidToolCall]:
        """The latest reply's calls that have no result among the messages, by id."""
        reply, later = self.last_reply()
        if reply is None:
            return {}
        answered = {message.tool_call_id for message in later if isinstance(message, ToolMessage)}
        calls: list[ToolCall | InvalidToolCall] = [*reply.tool_calls, *reply.invalid_tool_calls]
        return {call["id"]: call for call in calls if call["id"] not in answered}

    def _close_round(self) -> None:
        finished = [self.results[call_id] for call_id in self.open_calls() if call_id in self.results]
        reply, later = self.last_reply()
        order = {call["id"]: index for index, call in enumerate(reply.tool_calls if reply else ())}

        def place(message: BaseMessage) -> int:  # Results follow their reply directly, whatever a hook put there.
            return order.get(message.tool_call_id, len(order)) if isinstance(message, ToolMessage) else len(order) + 1

        self.messages[len(self.messages) - len(later) :] = sorted(later + [done[0] for done in finished], key=place)
        self.context_changes += [change for _, changes in finished for change in changes]
        self.verdicts, self.started, self.results = {}, set(), {}
