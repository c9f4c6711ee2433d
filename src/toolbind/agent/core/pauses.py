"""What a person is asked about a call, and what they answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from toolbind.agent.core.state import ApprovalRequest, Progress, Verdict
from toolbind.errors import ConfigurationError
from toolbind.messages import ToolCall

DECISIONS = ("approve", "edit", "reject", "respond")
DESCRIPTION_PREFIX = "Tool execution requires approval"
NOBODY_TO_ASK = "This call needs a person's approval and nobody can be asked, so it did not run."
REJECTED = "The user rejected this call, so it did not run."


@dataclass(frozen=True, kw_only=True)
class Command:
    """Goes on with a paused run: `Command(resume={"decisions": [{"type": "approve"}]})`."""

    resume: Mapping[str, Any]


@dataclass(frozen=True)
class Interrupt:
    """The calls that a paused run waits on, in `value["action_requests"]`."""

    value: dict[str, Any]
    id: str


def default_request(call: ToolCall, prefix: str = DESCRIPTION_PREFIX) -> ApprovalRequest:
    return {
        "id": call["id"],
        "name": call["name"],
        "args": call["args"],
        "description": f"{prefix}\n\nTool: {call['name']}\nArgs: {call['args']}",
        "allowed_decisions": list(DECISIONS),
    }


def interrupt_of(run: Progress) -> Interrupt:
    value = {
        "action_requests": [
            {"name": request["name"], "args": request["args"], "description": request["description"]}
            for request in run.requests
        ],
        "review_configs": [
            {"action_name": request["name"], "allowed_decisions": request["allowed_decisions"]}
            for request in run.requests
        ],
    }
    return Interrupt(value, f"{run.id}-pause-{run.requests[0]['id']}")


def read_decisions(run: Progress, resume: Any) -> dict[str, Verdict]:
    """Check a whole answer before any of it counts, so that a mistake leaves the run paused."""
    if run.phase != "paused":
        raise ConfigurationError("No call is waiting for approval on this thread. Is the thread_id right?")
    if isinstance(resume, Mapping):  # Keyed by the interrupt's id, an answer cannot reach a later pause.
        resume = resume.get(interrupt_of(run).id, resume)
    decisions = resume.get("decisions") if isinstance(resume, Mapping) else None
    if not isinstance(decisions, list | tuple) or len(decisions) != len(run.requests):
        names = ", ".join(request["name"] for request in run.requests)
        raise ConfigurationError(
            f"The run waits on {len(run.requests)} call(s) ({names}). Give one decision for each, in order: "
            'Command(resume={"decisions": [{"type": "approve"}, ...]}).'
        )
    return {request["id"]: read_verdict(request, given) for request, given in zip(run.requests, decisions, strict=True)}


def read_verdict(request: ApprovalRequest, decision: Any) -> Verdict:
    kind = decision.get("type") if isinstance(decision, Mapping) else None
    if kind not in request["allowed_decisions"]:
        allowed = ", ".join(request["allowed_decisions"])
        raise ConfigurationError(f"{decision!r:.80} is no decision for {request['name']}. Its type may be: {allowed}.")
    message = decision.get("message")
    if kind == "approve":
        return {"approved": True}
    if kind == "reject":
        return {"refusal": f"{REJECTED} They said: {message}" if message else f"{REJECTED} Do not try it again."}
    if kind == "respond":
        if not message:
            raise ConfigurationError('A "respond" decision needs the "message" to give the model.')
        return {"response": str(message)}
    action = decision.get("edited_action")
    if not isinstance(action, Mapping) or not isinstance(action.get("args"), Mapping):
        raise ConfigurationError('An "edit" decision needs "edited_action": {"name": ..., "args": {...}}.')
    return {"approved": True, "edited": {"name": str(action.get("name", request["name"])), "args": {**action["args"]}}}
