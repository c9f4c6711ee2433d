"""What a person is asked, and what they answer."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from toolbind.agent.core.state import ApprovalRequest, Pause, Progress, State, Verdict
from toolbind.agent.core.stored_context import dump_value, load_value
from toolbind.errors import ConfigurationError, RunStateError
from toolbind.messages import ToolMessage
from toolbind.schema.nodes import copy_json

NOBODY_TO_ASK = "This call needs a person's approval and nobody can be asked, so it did not run."
REJECTED = "The user rejected this call, so it did not run."

SUSPENDED_STEP = ""
"""In place of a call's id, for the answers to a hook or a model step."""

_PAUSE_ID = re.compile(r"[0-9a-f]{16}-pause-.*", re.DOTALL)


@dataclass(frozen=True)
class Interrupt:
    """What a paused run waits on: the value given to `interrupt`, or calls to approve in `value["action_requests"]`."""

    value: Any
    id: str
    requests: Sequence[ApprovalRequest] = field(default=(), repr=False, compare=False)
    """The calls that toolbind itself holds back, to be answered with `{"decisions": [...]}`."""

    @property
    def response_schema(self) -> dict[str, Any] | None:
        """For a pause about one call, under `interrupt_mode="per_call"`: the JSON Schema of its answer."""
        if not (self.requests and self.requests[0].get("per_call")):
            return None
        request = self.requests[0]
        return {"oneOf": [_decision_schema(request, kind) for kind in request["allowed_decisions"]]}


def _decision_schema(request: ApprovalRequest, kind: str) -> dict[str, Any]:
    def having(properties: dict[str, Any], *optional: str) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": properties,
            "required": [key for key in properties if key not in optional],
        }

    fields: dict[str, Any] = {"type": {"const": kind}}
    if kind == "edit":
        fields["edited_action"] = having({"name": {"const": request["name"]}, "args": request.get("args_schema", {})})
    elif kind != "approve":
        fields["message"] = {"type": "string"}
    return having(fields, "message") if kind == "reject" else having(fields)


def pause_id(run: Progress, pause: Pause) -> str:
    """Version 1 stored no id, and made this one."""
    return pause.get("id") or f"{run.id}-pause-{pause['requests'][0]['id']}"


def interrupts_of(run: Progress) -> tuple[Interrupt, ...]:
    if run.phase != "paused":
        return ()
    return tuple(interrupt_for(run, pause) for pause in run.pauses if not pause.get("is_breakpoint"))


def interrupt_for(run: Progress, pause: Pause) -> Interrupt:
    if "requests" not in pause:
        return Interrupt(load_value(pause["value"]), pause_id(run, pause))
    requests = copy_json(pause["requests"])  # What the caller does to them must not change the call.
    return Interrupt(_shown(requests), pause_id(run, pause), requests)


def _shown(requests: list[ApprovalRequest]) -> dict[str, Any]:
    actions = [{"name": each["name"], "args": each["args"], "description": each["description"]} for each in requests]
    if requests[0].get("per_call"):
        return {"type": "tool_approval", "tool_call_id": requests[0]["id"], **actions[0]}
    reviews = []
    for request in requests:
        schema = {"args_schema": request["args_schema"]} if "args_schema" in request else {}
        reviews.append({"action_name": request["name"], "allowed_decisions": request["allowed_decisions"], **schema})
    return {"action_requests": actions, "review_configs": reviews}


def held_calls(pauses: list[Pause]) -> set[str]:
    """The ids of the calls that wait for an answer."""
    suspended = {pause["call"] for pause in pauses if "call" in pause}
    return suspended | {
        request["id"] for pause in pauses if "key" not in pause for request in pause.get("requests", ())
    }


def stored_for_pause(value: Any, what: str) -> Any:
    try:
        return dump_value(value)
    except TypeError as error:
        raise ConfigurationError(
            f"{what} cannot be stored, since it is or holds a {error}. Give text, numbers, lists, dicts or dataclasses."
        ) from None


def names_pauses(resume: Any) -> bool:
    """Whether this is `{pause.id: answer}`, and not a bare answer."""
    return isinstance(resume, Mapping) and any(_PAUSE_ID.fullmatch(str(key)) for key in resume)


def read_answers(state: State, resume: Any) -> tuple[dict[str, Verdict], list[Pause]]:
    """The verdicts that `resume` gives, and the pauses that it leaves open.

    All of it is checked before any of it counts, so that a mistake leaves the run paused.
    """
    run = state.run
    if run.phase != "paused":
        raise RunStateError("No call is waiting for approval on this thread. Is the thread_id right?")
    waiting = {pause_id(run, pause): pause for pause in run.pauses if not pause.get("is_breakpoint")}
    if not waiting:
        raise RunStateError("The run stopped at a breakpoint, and asks nothing. Go on with invoke(None, config).")
    if not names_pauses(resume):
        if len(waiting) > 1:
            raise RunStateError("The run waits on several pauses. Say which: Command(resume={pause.id: answer}).")
        resume = dict.fromkeys(waiting, resume)
    if waiting.keys().isdisjoint(resume):
        raise RunStateError(
            f"This answer is for a pause that is over, so it does not count. The run waits on: {', '.join(waiting)}."
        )
    verdicts: dict[str, Verdict] = {}
    for key in [key for key in waiting if key in resume]:
        pause, answer = waiting[key], resume[key]
        decided = read_decisions(pause["requests"], answer) if "requests" in pause else {}
        if "key" not in pause:
            verdicts.update(decided)
            continue
        asker = pause.get("call", SUSPENDED_STEP)
        earlier = verdicts.get(asker) or state.verdicts.get(asker, run.suspended)
        stored = answer if "requests" in pause else stored_for_pause(answer, "The answer")
        verdicts[asker] = {"answers": {**earlier.get("answers", {}), pause["key"]: stored}}
    return verdicts, [pause for pause in run.pauses if pause_id(run, pause) not in resume]


def read_decisions(requests: list[ApprovalRequest], answer: Any) -> dict[str, Verdict]:
    decisions = answer.get("decisions") if isinstance(answer, Mapping) else None
    if decisions is None and requests[0].get("per_call"):
        decisions = [answer]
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
    if request.get("per_call") and action.get("name", request["name"]) != request["name"]:
        raise ConfigurationError(f"This pause is about {request['name']}, and an edit cannot name another tool.")
    return {"approved": True, "edited": {"name": str(action.get("name", request["name"])), "args": {**action["args"]}}}


def note_edit(result: ToolMessage, edited: dict[str, Any], notice: str | None) -> None:
    """The reply keeps the call as the model made it, so the result says what a person made of it."""
    result.response_metadata = {**result.response_metadata, "edited": edited}
    if notice:
        call = f"{edited['name']} {json.dumps(edited['args'], ensure_ascii=False, default=str)}"
        line = f"{notice} It became: {call}. Its result:\n"
        if isinstance(result.content, str):
            result.content = line + result.content
        else:
            result.content = [{"type": "text", "text": line}, *result.content]


def typed_answer(text: str) -> Any:
    """What a person typed to an `interrupt`. `true`, `false`, and a JSON object or list are read as those."""
    if text in ("true", "false") or text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text
