"""Putting a Chat Completions stream together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from toolbind.models.remote.wire.call_fragments import CallFragments
from toolbind.models.remote.wire.format import Assembler, Json, Refused, joined
from toolbind.models.request import OnDelta

# What some provider needs back. Each provider's row says which of these it gets.
_CALL_EXTRAS = ("extra_content",)
MESSAGE_EXTRAS = ("reasoning_details", "thinking_blocks", "extra_content")


def call_extras(call: Json) -> Json:
    return {key: call[key] for key in _CALL_EXTRAS if call.get(key)}


def text_of(message: Json) -> str:
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, str):
        return content
    return "".join(part if isinstance(part, str) else part.get("text") or "" for part in content)


def reasoning_of(message: Json) -> tuple[str, str]:
    """The field that holds the reasoning, or "", and its text. Mistral's is a part of the content."""
    for field in ("reasoning_content", "reasoning"):
        if message.get(field) and isinstance(message[field], str):
            return field, message[field]
    if isinstance(content := message.get("content"), list):
        parts = [part["thinking"] for part in content if isinstance(part, dict) and part.get("thinking")]
        if parts:
            return "thinking", "".join(text_of({"content": part}) for part in parts)
    if message.get("reasoning_content") == "":
        return "reasoning_content", ""
    return "", ""


def with_thinking(text: str, thinking: str) -> list[Json]:
    parts: list[Json] = [{"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}]
    return [*parts, {"type": "text", "text": text}] if text else parts


class ChatAssembler(Assembler):
    def __init__(self, on_delta: OnDelta, tools: Sequence[Json]) -> None:
        super().__init__(on_delta)
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_field = ""
        self._details: list[Json] = []
        self._calls = CallFragments(tools)
        self._fields: Json = {}
        self._top: Json = {}
        self._finish_reason: str | None = None

    def take(self, event: Json) -> None:
        if "id" not in self._top:
            self._top.update((key, event[key]) for key in ("id", "model") if event.get(key))
        if event.get("usage"):
            self._top.update((key, event[key]) for key in ("usage", "timings") if key in event)
        elif "x_groq" in event and (usage := (event["x_groq"] or {}).get("usage")):
            self._top["usage"] = usage
        for choice in event.get("choices") or ():
            if choice.get("index"):  # Only the first of several alternatives is read.
                continue
            if delta := choice.get("delta"):
                text = delta.get("content")
                if len(delta) == 1 and text and type(text) is str:  # Nearly every event.
                    self._text.append(text)
                    self.on_delta(text)
                else:
                    self._take_delta(delta)
            elif choice.get("message") and not (self._text or self._calls.open):
                self._take_delta(choice["message"])
            if choice.get("error"):
                raise Refused(choice)
            if choice.get("finish_reason"):
                if self._finish_reason in (None, "stop", "tool_calls"):  # A later "stop" never hides bad news.
                    self._finish_reason = choice["finish_reason"]
                if choice.get("usage"):
                    self._top["usage"] = choice["usage"]

    def _take_delta(self, delta: Json) -> None:
        field, reasoning = reasoning_of(delta)
        if reasoning:
            self._reasoning_field = field
            self._reasoning.append(reasoning)
            self.on_delta("", reasoning)
        if text := text_of(delta):
            self._text.append(text)
            self.on_delta(text)
        for fragment in delta.get("tool_calls") or ():
            self._calls.take(fragment, call_extras(fragment))
        if delta.get("function_call") and not delta.get("tool_calls"):
            self._calls.take({"index": 0, "function": delta["function_call"]}, {})
        if delta.get("refusal"):
            self._fields["refusal"] = self._fields.get("refusal", "") + delta["refusal"]
        fields = {key: delta[key] for key in MESSAGE_EXTRAS if delta.get(key)}
        self._details += fields.pop("reasoning_details", ())
        self._fields.update(fields)

    def result(self) -> Json | None:
        has_content = self._text or self._reasoning or self._calls.open
        if not (self._finish_reason or (self.ended and has_content)):
            return None
        message: Json = {"role": "assistant", "content": joined(self._text), **self._fields}
        if self._reasoning_field == "thinking":
            message["content"] = with_thinking(message["content"], joined(self._reasoning))
        elif self._reasoning:
            message[self._reasoning_field] = joined(self._reasoning)
        if self._details:
            message["reasoning_details"] = _merged_details(self._details)
        if self._calls.open:
            message["tool_calls"] = self._calls.result(finished=self._finish_reason in ("stop", "tool_calls"))
        return {**self._top, "choices": [{"index": 0, "message": message, "finish_reason": self._finish_reason}]}


def _merged_details(pieces: list[Json]) -> list[Json]:
    """OpenRouter's reasoning: pieces of text with one index and type are one entry, and its signature comes last."""
    entries: dict[Any, Json] = {}
    texts: dict[tuple[Any, str], list[str]] = {}
    for position, piece in enumerate(pieces):
        key = position if "data" in piece or piece.get("index") is None else (piece["index"], piece.get("type"))
        entry = entries.setdefault(key, {})
        entry.update((field, value) for field, value in piece.items() if value or field not in entry)
        for field in ("text", "summary"):
            if isinstance(piece.get(field), str):
                texts.setdefault((key, field), []).append(piece[field])
    for (key, field), parts in texts.items():
        entries[key][field] = joined(parts)
    return list(entries.values())
