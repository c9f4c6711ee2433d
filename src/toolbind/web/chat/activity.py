"""What goes on inside a turn's calls: their progress, and the calls that they make themselves, as a sub-agent does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from toolbind.events import Event
from toolbind.web.bodies import json_text
from toolbind.web.chat.content import content_of, status_of

EVENTS = ("run_start", "tool_start", "tool_end", "progress", "notice", "custom")
InnerCall = dict[str, Any]
_MAX_INNER_CALLS = 200
_MAX_RESULT_CHARACTERS = 2_000
_MAX_PROGRESS_CHARACTERS = 300


@dataclass
class _Call:
    facts: dict[str, Any]
    progress: dict[str, Any] | None = None
    calls: list[_Call] = field(default_factory=list)

    def inside(self) -> dict[str, Any]:
        return {"progress": self.progress, "calls": [{**call.facts, **call.inside()} for call in self.calls]}


class CallActivity:
    def __init__(self) -> None:
        self.progress: dict[str, Any] | None = None
        """Of the work outside any call, such as a model's download."""
        self._outermost: dict[str, _Call] = {}
        self._by_span: dict[str | None, _Call] = {}
        """A sub-agent's run counts as the call that it is in."""

    def by_call(self) -> dict[str, dict[str, Any]]:
        """`progress` and `calls`, by the key of a call in the transcript."""
        return {key: call.inside() for key, call in self._outermost.items() if call.progress or call.calls}

    def inner_calls(self) -> dict[str, list[InnerCall]]:
        """For keeping, once the turn is over."""
        for call in self._by_span.values():
            call.progress = None
            if call.facts["status"] == "running":
                call.facts["status"] = "unknown"
        return {key: inside["calls"] for key, inside in self.by_call().items()}

    def take(self, event: Event, reply_id: str | None) -> None:
        call, outer = self._by_span.get(event.span), self._by_span.get(event.parent)
        if event.type == "run_start":
            if outer:
                self._by_span[event.span] = outer
        elif event.type == "tool_start":
            self._start(event, outer, reply_id)
        elif event.type == "tool_end":
            if call:
                _end(call, event)
        elif owner := call or outer:
            owner.progress = _progress(event)
        else:
            self.progress = _progress(event)

    def _start(self, event: Event, outer: _Call | None, reply_id: str | None) -> None:
        data = event.data
        call = _Call({"id": data["call_id"], "name": data["name"], "args": data["args"], "status": "running"})
        self._by_span[event.span] = call
        if not outer:
            self._outermost[f"{reply_id}/{data['call_id']}"] = call
        elif len(outer.calls) < _MAX_INNER_CALLS:
            outer.calls.append(call)


def joined(earlier: list[InnerCall], later: list[InnerCall]) -> list[InnerCall]:
    """The inner calls of two turns. One that was paused in the first starts again in the second, and is one call."""
    calls = list(earlier)
    paused = {call["id"]: index for index, call in enumerate(earlier) if call["status"] == "paused"}
    for call in later:
        if (index := paused.pop(call["id"], None)) is None:
            calls.append(call)
        else:
            calls[index] = {**call, "calls": joined(calls[index]["calls"], call["calls"])}
    return calls


def _end(call: _Call, event: Event) -> None:
    call.progress = None
    result = event.data.get("message")
    if result is None:  # It was cancelled.
        call.facts["status"] = "unknown"
        return
    text = content_of(result)[0]
    if len(text) > _MAX_RESULT_CHARACTERS:
        text = text[:_MAX_RESULT_CHARACTERS] + "…"
    call.facts |= {"status": status_of(result), "result": {"text": text}}
    if "edited" in result.response_metadata:
        call.facts["is_edited"] = True


def _progress(event: Event) -> dict[str, Any]:
    """A tool may write any value. Text is shown as it is, and `done` of `total` also as a bar."""
    value = event.data["value"] if event.type == "custom" else event.data
    fields = value if isinstance(value, Mapping) else {"text": value}
    texts = (fields.get(name) for name in ("text", "message", "task"))
    text = next((text for text in texts if isinstance(text, str)), "")
    done, total, fraction = fields.get("done", fields.get("progress")), fields.get("total"), None
    if isinstance(done, int | float) and isinstance(total, int | float) and total > 0:
        fraction = min(done / total, 1)
        text = f"{fraction:.0%} {text}"
    return {"text": (text or json_text(value))[:_MAX_PROGRESS_CHARACTERS], "fraction": fraction}
