"""A thread's state, and the records that are the only way to change it.

A record states facts, whatever agent wrote them: replaying a thread needs none of the agent's tools or middleware.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal, NotRequired, TypedDict

from toolbind.messages import AIMessage, BaseMessage, InvalidToolCall, ToolCall, ToolMessage
from toolbind.tools.run.results import CallStatus

HookPhase = Literal["before_agent", "before_model", "after_model", "after_agent"]
Phase = HookPhase | Literal["model", "review", "paused", "tools", "done"]
AFTER_HOOKS: dict[HookPhase, Phase] = {
    "before_agent": "before_model",
    "before_model": "model",
    "after_model": "review",
    "after_agent": "done",
}
ContextChange = tuple[Literal["set", "extend", "delete"], list[Any], Any]


class ApprovalRequest(TypedDict):
    id: str
    name: str
    args: dict[str, Any]
    description: str
    allowed_decisions: list[str]
    args_schema: NotRequired[dict[str, Any]]
    per_call: NotRequired[bool]  # it has a pause to itself


class Question(TypedDict, total=False):
    """What a person is asked: to decide on calls, or anything else."""

    requests: list[ApprovalRequest]
    value: Any  # in its stored form
    is_breakpoint: bool  # nothing is asked: the run only waits to be told to go on


class Pause(Question, total=False):
    """A question that the run waits on."""

    id: str  # minted by the loop, and never used again
    call: str  # the suspended call that asks
    key: str  # the suspended step's own name for the question


class Verdict(TypedDict, total=False):
    """What was settled about a call before it ran."""

    approved: bool
    edited: dict[str, Any]  # the name and args to run instead
    refusal: str  # an error result, in place of running
    status: CallStatus  # of that result
    response: str  # a result from a person, in place of running
    memo: dict[str, Any]  # what the call kept when it was suspended
    answers: dict[str, Any]  # to its questions, by key


class StateChange(TypedDict, total=False):
    """An update as it was given. It waits for its round to close, or for a reducer."""

    messages: list[BaseMessage]
    values: dict[str, Any]
    ends_run: bool


class Record(TypedDict, total=False):
    """One change of state. Its parts apply in this order."""

    fork: int  # go on from the state after this many of the thread's records, with nothing approved or begun
    source: Literal["fork", "update"]  # a point in the thread's history that a caller made
    begin: str  # a new run, by id
    node: str  # the step that this completes, which makes it a point in the thread's history
    at: float  # when, for such a point
    remove: list[str]  # messages, by id
    replace: list[BaseMessage]
    add: list[BaseMessage]
    values: dict[str, Any]
    extend: dict[str, Any]  # added to these values
    pending: list[StateChange]  # all that still waits to be applied
    forget: list[str]  # all that is known of these calls, since they were changed
    verdicts: dict[str, Verdict]  # added to what is known of these calls
    started: list[str]  # calls, by id
    suspended: str  # a started call that ended with questions, and will start again
    result: ToolMessage  # a finished call, held back until its round closes
    context: list[ContextChange]  # beside a result, held back with it
    changes: list[StateChange]  # likewise
    close_round: bool  # move the results into the messages, and their changes to those pending, in call order
    run: dict[str, Any]  # new values for fields of Progress


@dataclass(slots=True)
class Progress:
    """Where the current run stands."""

    id: str = ""
    phase: Phase = "done"
    hook: int = 0
    model_calls: int = 0
    delegated_calls: int = 0
    """The model calls of the agents that its steps invoked."""
    tool_rounds: int = 0
    bad_answers: int = 0
    reason: str = "answer"
    pauses: list[Pause] = field(default_factory=list)
    resume_at: Phase = "tools"
    suspended: Verdict = field(default_factory=Verdict)
    """The memo and the answers of a hook or a model step that asked something."""


def last_reply(messages: list[BaseMessage]) -> tuple[AIMessage | None, list[BaseMessage]]:
    """The latest reply, and the messages after it."""
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(reply := messages[index], AIMessage):
            return reply, messages[index + 1 :]
    return None, []


def _lineage(log: list[Record]) -> list[Record]:
    """The records that lead to the last one."""
    backwards, end = [], len(log)
    while end:
        record = log[end - 1]
        backwards.append(record)
        end = record.get("fork", end - 1)
    return backwards[::-1]


class State:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.log = list(records)
        """Every record of the thread, also those of branches that it has left."""
        self._replay()

    def apply(self, record: Record) -> None:
        self.log.append(record)
        if "fork" in record:
            self._replay()
        else:
            self._apply(record)

    def _replay(self) -> None:
        self.messages: list[BaseMessage] = []
        self.message_ids: set[str | None] = set()
        self.used_ids: set[str | None] = set()
        """Also those of messages that were removed."""
        self.values: dict[str, Any] = {}
        self.run = Progress()
        self.context_changes: list[ContextChange] = []
        self.verdicts: dict[str, Verdict] = {}
        self.started: set[str] = set()
        self.results: dict[str, tuple[ToolMessage, list[ContextChange]]] = {}
        self.held_changes: dict[str, list[StateChange]] = {}
        self.pending: list[StateChange] = []
        self.is_at_callers_point = False
        """Whether no step has ended since a fork or an update."""
        self._asking_hook: int | None = None
        """The first `after_model` hook to which a person gave an answer about the latest reply."""
        for record in _lineage(self.log):
            self._apply(record)

    def _apply(self, record: Record) -> None:
        if "fork" in record:
            self._reopen_round()
        if "begin" in record:
            self.run = Progress(record["begin"], "before_agent")
            self.context_changes = []
            self.values.pop("structured_response", None)
        if "node" in record:
            self._end_step()
        if "source" in record or "node" in record or "begin" in record:
            self.is_at_callers_point = "source" in record
        if "remove" in record:
            removed = set(record["remove"])
            self.messages = [message for message in self.messages if message.id not in removed]
            self.message_ids -= removed
        if "replace" in record:
            replacements = {message.id: message for message in record["replace"]}
            self.messages = [replacements.get(message.id, message) for message in self.messages]
        for message in record.get("add", ()):
            self.messages.append(message)
            self._note_id(message)
        self.values.update(record.get("values", ()))
        for key, update in record.get("extend", {}).items():
            old = self.values[key]  # It is not changed in place, since callers hold it.
            self.values[key] = old | update if isinstance(old, dict) else old + update
        self.pending = record.get("pending", self.pending)
        if "forget" in record:
            self._forget(record["forget"])
        for call_id, verdict in record.get("verdicts", {}).items():
            self.verdicts[call_id] = {**self.verdicts.get(call_id, {}), **verdict}
        self.started.update(record.get("started", ()))
        if "suspended" in record:
            self.started.discard(record["suspended"])
        if "result" in record:
            self.results[record["result"].tool_call_id] = record["result"], record.get("context", [])
            self._note_id(record["result"])
            if "changes" in record:
                self.held_changes[record["result"].tool_call_id] = record["changes"]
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

    def passed_hooks_unasked(self) -> bool:
        """Whether the open calls are past the `after_model` hooks, none of which asked a person about them."""
        phase = self.run.resume_at if self.run.phase == "paused" else self.run.phase
        return phase in ("review", "tools") and self._asking_hook is None

    def finished_before(self, call_id: str) -> list[str]:
        """The calls that come before this one in their reply, and have their results."""
        if not self.results:
            return []
        return [other for other in takewhile(call_id.__ne__, self.open_calls()) if other in self.results]

    def changes_before(self, call_id: str | None) -> list[ContextChange]:
        """The changes to the context that a step sees. A call also sees those of the finished calls before it."""
        earlier = [] if call_id is None else self.finished_before(call_id)
        return self.context_changes + [change for other in earlier for change in self.results[other][1]]

    def _end_step(self) -> None:
        run = self.run
        if run.phase != "after_model":
            self._asking_hook = None
        elif "answers" in run.suspended and self._asking_hook is None:
            self._asking_hook = run.hook
        run.suspended = {}

    def _reopen_round(self) -> None:
        """What a person said counted for the branch that they said it on, so they are asked again."""
        run = self.run
        if run.phase == "paused":
            run.phase = run.resume_at
        if run.phase == "tools":
            run.phase = "review"
        if self._asking_hook is not None and self.open_calls():
            run.phase, run.hook = "after_model", self._asking_hook
        run.pauses, run.suspended = [], {}
        self._forget([call_id for call_id in self.open_calls() if self.verdicts.get(call_id, {}).keys() != {"refusal"}])

    def _forget(self, call_ids: Iterable[str]) -> None:
        for call_id in call_ids:
            self.started.discard(call_id)
            for known in (self.verdicts, self.results, self.held_changes):
                known.pop(call_id, None)

    def _note_id(self, message: BaseMessage) -> None:
        self.message_ids.add(message.id)
        self.used_ids.add(message.id)

    def _close_round(self) -> None:
        finished = [self.results[call_id] for call_id in self.open_calls() if call_id in self.results]
        reply, later = self.last_reply()
        order = {call["id"]: index for index, call in enumerate(reply.tool_calls if reply else ())}

        def place(message: BaseMessage) -> int:  # Results follow their reply directly, whatever a hook put there.
            return order.get(message.tool_call_id, len(order)) if isinstance(message, ToolMessage) else len(order) + 1

        self.messages[len(self.messages) - len(later) :] = sorted(later + [done[0] for done in finished], key=place)
        self.context_changes += [change for _, changes in finished for change in changes]
        if self.held_changes:
            held = [self.held_changes.get(result.tool_call_id, []) for result, _ in finished]
            self.pending = [*self.pending, *(change for changes in held for change in changes)]
        self.verdicts, self.started, self.results, self.held_changes = {}, set(), {}, {}


def public_values(values: dict[str, Any]) -> dict[str, Any]:
    """Keys that start with an underscore are middleware's own."""
    return {key: value for key, value in values.items() if not key.startswith("_")}
