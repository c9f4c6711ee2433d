"""Telling which call each fragment of a stream belongs to.

Servers leave out the index or the id, send them empty, reuse them, repeat the name, and send arguments again or
cumulatively. So a fragment goes by its id, then its index, then to the latest call, unless it plainly starts a new one.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from toolbind.models.codec import decoded_object, whole_characters
from toolbind.models.remote.wire.format import Json, joined


class _Call:
    def __init__(self, index: object, call_id: str) -> None:
        self.index = index
        self.id = call_id
        self.name = ""
        self.pieces: list[str] = []
        self.parsed: Any = None
        """Arguments that came as an object."""
        self.extra: Json = {}
        self._checked_at = 0

    def is_closed(self) -> bool:
        """Whether the arguments so far are a whole object."""
        if self.parsed or not self.pieces or not self.pieces[-1].rstrip().endswith("}"):
            return bool(self.parsed)
        if len(self.pieces) > 64 and len(self.pieces) < self._checked_at * 1.1:
            return False  # Keeps the time linear when a long string is full of braces.
        self._checked_at = len(self.pieces)
        return bool(decoded_object(joined(self.pieces)))

    def arguments(self, finished: bool) -> Any:
        return self.parsed if self.parsed or not self.pieces else _once(self.pieces, finished)


class CallFragments:
    def __init__(self, tools: Sequence[Json]) -> None:
        self.open: list[_Call] = []
        self._tools = tools
        self._by_id: dict[str, _Call] = {}
        self._by_index: dict[Any, _Call] = {}

    def take(self, fragment: Json, extra: Json) -> None:
        function = fragment.get("function") or fragment
        index, call_id = fragment.get("index"), str(fragment.get("id") or "").strip()
        name, arguments = function.get("name") or "", function.get("arguments")
        call = self._find(index, call_id, name, arguments)
        if call is None and not (call_id or name or arguments or extra):
            return
        if call is None or (name and call.name and self._starts_another(call, index, call_id, name, arguments)):
            earlier_id = call.id if call and call.name == name and index is not None else ""
            call = _Call(index, call_id or earlier_id)
            self.open.append(call)
        if name and not call.name.startswith(name):
            call.name = name if name.startswith(call.name) else call.name + name
        if call_id:
            call.id = call.id or call_id
            self._by_id[call_id] = call
        if index is not None:
            self._by_index[index] = call
        if isinstance(arguments, str):
            if arguments:
                call.pieces.append(arguments)
        elif arguments is not None:
            call.parsed = arguments or call.parsed or arguments
        call.extra.update(extra)

    def _find(self, index: object, call_id: str, name: str, arguments: object) -> _Call | None:
        latest = self.open[-1] if self.open else None
        placed = latest if index is None else self._by_index.get(index)
        if not call_id:
            # Some servers count the fragments, not the calls.
            counted = placed is None and latest and arguments and not name and not _opens_object(arguments)
            return latest if counted else placed
        if placed and placed.id == call_id:
            return placed
        if known := self._by_id.get(call_id):
            return None if name and index is not None and index != known.index else known
        if placed and not placed.id and (not name or not placed.name or (not placed.pieces and name == placed.name)):
            return placed  # Its id came late.
        # Some servers make up an id for every fragment.
        return placed if placed and arguments and not name and not placed.is_closed() else None

    def _starts_another(self, call: _Call, index: object, call_id: str, name: str, arguments: object) -> bool:
        if name != call.name:
            offered = {tool["name"] for tool in self._tools}
            is_rest_of_name = not call.pieces and (call.name not in offered or call.name + name in offered)
            is_another_tool = name in offered and not name.startswith(call.name)
            return is_another_tool or not is_rest_of_name or call.parsed is not None
        if index is None and not call_id and not call.id and (call.parsed == {} or call.pieces == ["{}"]):
            return bool(arguments in ("{}", {}))  # Whole calls, one to an event, of a tool with no parameters.
        return _opens_object(arguments) and call.is_closed()

    def result(self, *, finished: bool) -> list[Json]:
        """`finished`: the model stopped by itself."""
        calls: list[_Call] = []
        for call in self.open:
            before = calls[-1] if calls else None
            if before and before.name == call.name and before.id == call.id:
                if call.id and not before.parsed and not decoded_object(_once(before.pieces, finished)):
                    before.pieces += call.pieces  # One call, spread over several indexes.
                    before.parsed = call.parsed
                    before.extra.update(call.extra)
                    continue
                sent_again = call.id or (call.index is not None and call.index == before.index)
                if sent_again and _value(before.arguments(finished)) == _value(call.arguments(finished)):
                    before.extra.update(call.extra)
                    continue
            calls.append(call)
        return [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments(finished)},
                **call.extra,
            }
            for call in calls
        ]


def _opens_object(arguments: object) -> bool:
    return arguments.lstrip().startswith("{") if isinstance(arguments, str) else bool(arguments)


def _value(arguments: object) -> Any:
    return (isinstance(arguments, str) and decoded_object(arguments)) or arguments


def _once(pieces: list[str], finished: bool) -> str:
    """The arguments that `pieces` spell, without what the server sent twice."""
    text = joined(pieces)
    if len(pieces) < 2 or decoded_object(text) is not None:
        return text
    if pieces[0] == "{}":  # A placeholder.
        return _once(pieces[1:], finished) if pieces[1] != "{}" else "{}"
    try:
        first, end = json.JSONDecoder(strict=False).raw_decode(text := text.lstrip())
        if decoded_object(text[end:]) in (first, {}):
            return text[:end]
    except (ValueError, RecursionError):
        pass
    if not finished:  # `{"a":` and then `{"a":1}` may be the start of `{"a":{"a":1}}`.
        return text
    so_far = ""
    for piece in pieces:
        so_far = piece if piece.startswith(so_far) else so_far + piece
    return whole_characters(so_far) if decoded_object(so_far) is not None else text
