"""How much of a result a model is shown, and what stands in for one that is too long."""

from __future__ import annotations

import json
from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

from toolbind._internal.encoded_files import without_base64
from toolbind.messages import BaseMessage, ToolMessage

READER = "read_result"
MAX_RESULT_CHARS = 50_000
SQUEEZES = (MAX_RESULT_CHARS, 3_000, 600)
_STUB_CHARS = 200
_NOTE_CHARS = 300
_SHAPE_CHARS = 400
_SHAPE_KEYS = 16
_LONGEST_PARSED = 20_000_000
_JSON_KINDS = {str: "text", bool: "boolean", int: "number", float: "number", type(None): "null"}


class Portion(NamedTuple):
    chars: int
    bytes_per_token: float
    """For each token of a known context. Bytes follow tokens more closely than characters do, in Chinese above all."""


WHOLE = Portion(MAX_RESULT_CHARS, 3 / 4)
"""About a quarter of the context."""
PAGE = Portion(20_000, 1 / 4)
PREVIEW = Portion(8_000, 1 / 8)


class Room(NamedTuple):
    """What a request has for its results."""

    context_tokens: int | None = None
    can_read_on: bool = False
    """Whether `read_result` is among its tools."""

    def length(self, result: ToolMessage, text: str, portion: Portion) -> int:
        """How much of `text` may be shown. A limit that the user has set holds for every portion."""
        if "max_chars" in result.response_metadata:
            return min(len(text), int(result.response_metadata["max_chars"] or len(text)))
        if not self.context_tokens:
            return min(len(text), portion.chars)
        most_bytes = int(self.context_tokens * portion.bytes_per_token)
        start = text[: min(portion.chars, most_bytes)]
        return len(start.encode(errors="replace")[:most_bytes].decode(errors="ignore"))

    def cuts(self, result: ToolMessage) -> bool:
        text = result.text
        if self.length(result, text, WHOLE) == len(text):
            return False
        text = without_base64(text)[0]
        return self.length(result, text, WHOLE) < len(text)

    def shown(self, result: ToolMessage, text: str) -> str:
        """`text` itself, or its start with a note."""
        length = self.length(result, text, WHOLE)
        if length == len(text):
            return text
        advice = "If you need the rest, ask the tool for less at a time."
        if self.can_read_on:
            length = self.length(result, text, PREVIEW)
            call = f'{READER}(call_id="{result.tool_call_id}"'
            advice = f'To search all of it, call {call}, find="a word"). To read on, {call}, offset={length}).'
        return (
            f"{text[:length]}\n[This result was cut: only the first {length:,} of its {len(text):,} characters are "
            f"shown. {_shape_in_words(text)}{advice}]"
        )


def squeezed(messages: list[BaseMessage], room: Room, degree: int) -> list[BaseMessage]:
    """For a request that proved too long: the turn's earlier results are cut short, and by degrees its latest too."""
    changed, limit = list(messages), SQUEEZES[degree]
    for index, message in reversed(list(enumerate(messages))):
        if message.type == "human":
            break
        if not isinstance(message, ToolMessage):
            limit = _STUB_CHARS
        elif room.length(message, message.text, PREVIEW if room.cuts(message) else WHOLE) > limit + _NOTE_CHARS:
            metadata = {**message.response_metadata, "max_chars": limit}
            changed[index] = message.model_copy(update={"response_metadata": metadata})
    return changed


def room_in(profile: Mapping[str, Any], *, can_read_on: bool = False) -> Room:
    return Room(profile.get("max_input_tokens"), can_read_on)


def _shape_in_words(text: str) -> str:
    if text[:100].lstrip().startswith(("[", "{")) and len(text) <= _LONGEST_PARSED:
        try:
            shape = _shape(json.loads(text), depth=3)
        except (ValueError, RecursionError):
            pass
        else:
            return f"It is JSON: {shape[:_SHAPE_CHARS]}{'…' * (len(shape) > _SHAPE_CHARS)}. "
    lines = text.rstrip().count("\n") + 1
    return f"It has {lines:,} lines. " if lines > 1 else ""


def _shape(value: Any, depth: int) -> str:
    if isinstance(value, list):
        return f"a list of {len(value):,}" + (f" like {_shape(value[0], depth - 1)}" if value and depth else "")
    if not isinstance(value, dict):
        return _JSON_KINDS[type(value)]
    if not depth:
        return "object"
    fields = [f"{key[:40]}: {_shape(item, depth - 1)}" for key, item in islice(value.items(), _SHAPE_KEYS)]
    count = f"{len(value):,} keys " if len(value) > _SHAPE_KEYS else ""
    return f"{count}{{{', '.join(fields)}}}"
