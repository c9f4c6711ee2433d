"""What a person is asked, and what they answer."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from toolbind.agent.core.state import ApprovalRequest, Pause, Progress, State, Verdict
from toolbind.errors import ConfigurationError

NOBODY_TO_ASK = "This call needs a person's approval and nobody can be asked, so it did not run."
REJECTED = "The user rejected this call, so it did not run."

_PAUSE_ID = re.compile(r"[0-9a-f]{16}-pause-.*", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Command:
    """Goes on with a paused run: `Command(resume={pause.id: {"decisions": [{"type": "approve"}]}})`."""

    resume: Any


@dataclass(frozen=True)
class Interrupt:
    """What a paused run waits on. The calls to approve are in `value["action_requests"]`."""

    value: Any
    id: str


def pause_id(run: Progress, pause: Pause) -> str:
    """Version 1 stored no id, and made this one."""
    return pause.get("id") or f"{run.id}-pause-{pause['requests'][0]['id']}"


def interrupts_of(run: Progress) -> tuple[Interrupt, ...]:
    if run.phase != "paused":
        return ()
    return tuple(Interrupt(_shown(pause), pause_id(run, pause)) for pause in run.pauses)


def _shown(pause: Pause) -> Any:
    if "requests" not in pause:
        return pause["value"]
    return {
        "action_requests": [
            {"name": request["name"], "args": request["args"], "description": request["description"]}
            for request in pause["requests"]
        ],
        "review_configs": [
            {"action_name": request["name"], "allowed_decisions": request["allowed_decisions"]}
            for request in pause["requests"]
        ],
    }


def names_pauses(resume: Any) -> bool:
    """Whether this is `{pause.id: answer}`, and not a bare answer."""
    return isinstance(resume, Mapping) and any(_PAUSE_ID.fullmatch(str(key)) for key in resume)


def read_answers(state: State, resume: Any) -> tuple[dict[str, Verdict], list[Pause]]:
    """The verdicts that `resume` gives, and the pauses that it leaves open.

    All of it is checked before any of it counts, so that a mistake leaves the run paused.
    """
    run = state.run
    if run.phase != "paused":
        raise ConfigurationError("No call is waiting for approval on this thread. Is the thread_id right?")
    waiting = {pause_id(run, pause): pause for pause in run.pauses}
    if not names_pauses(resume):
        if len(waiting) > 1:
            raise ConfigurationError("The run waits on several pauses. Say which: Command(resume={pause.id: answer}).")
        resume = dict.fromkeys(waiting, resume)
    if waiting.keys().isdisjoint(resume):
        raise ConfigurationError(
            f"This answer is for a pause that is over, so it does not count. The run waits on: {', '.join(waiting)}."
        )
    verdicts: dict[str, Verdict] = {}
    for key in [key for key in waiting if key in resume]:
        pause, answer = waiting.pop(key), resume[key]
        decided = _read_decisions(pause["requests"], answer) if "requests" in pause else {}
        if call_id := pause.get("call"):  # The answer goes to the suspended call that asked.
            earlier = verdicts.get(call_id) or state.verdicts[call_id]
            verdicts[call_id] = {"answers": {**earlier.get("answers", {}), pause["key"]: answer}}
        else:
            verdicts.update(decided)
    return verdicts, list(waiting.values())


def _read_decisions(requests: list[ApprovalRequest], answer: Any) -> dict[str, Verdict]:
    decisions = answer.get("decisions") if isinstance(answer, Mapping) else None
    if not isinstance(decisions, list | tuple) or len(decisions) != len(requests):
        names = ", ".join(request["name"] for request in requests)
        raise ConfigurationError(
            f"The run waits on {len(requests)} call(s) ({names}). Give one decision for each, in order: "
            'Command(resume={pause.id: {"decisions": [{"type": "approve"}, ...]}}).'
        )
    return {request["id"]: read_verdict(request, given) for request, given in zip(requests, decisions, strict=True)}


def read_verdict(request: ApprovalRequest, decision: Any) -> Verdict:
    kind = decision.get("type") if isinstance(decision, Mapping) else None
    if kind not in request["allowed_decisions"]:
        allowed = ", ".join(request["allowed_decisions"])
        raise ConfigurationError(f"{decision!r:.80} is no decision for {request['name']}. Its type may be: {allowed}.")
    message = decision.get("message")
    if kind == "approve":
        return {"approved": True}
    if kind == "reject":
        reason = f"They said: {message}" if message else "Do not try it again."
        return {"refusal": f"{REJECTED} {reason}", "status": "rejected"}
    if kind == "respond":
        if not message:
            raise ConfigurationError('A "respond" decision needs the "message" to give the model.')
        return {"response": str(message)}
    action = decision.get("edited_action")
    if not isinstance(action, Mapping) or not isinstance(action.get("args"), Mapping):
        raise ConfigurationError('An "edit" decision needs "edited_action": {"name": ..., "args": {...}}.')
    return {"approved": True, "edited": {"name": str(action.get("name", request["name"])), "args": {**action["args"]}}}
