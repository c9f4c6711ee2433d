"""Recovery of one whole reply. Valid calls and plain text pass through here without loading the rest of the package."""

from __future__ import annotations

import json
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, Protocol

from toolbind.messages import new_call_id
from toolbind.recovery.calls import MAX_CHARS, Incomplete, RawCall, Recovered, Refusal, TooDeep, TooLong
from toolbind.recovery.offered import Offered
from toolbind.recovery.strict_json import check_depth, read_strict, same

_NO_NAME = "unknown"


class TextFilter(Protocol):
    def feed(self, delta: str) -> str:
        """The text that is safe to show now. All of it together is a prefix of the recovered text."""


class Recovery:
    """Made once per set of tools, and safe to share between threads.

    With `enabled=False` nothing is repaired and text is not scanned. Calls still get distinct ids, and those that are
    cut off or are not JSON objects are still refused.
    """

    def __init__(self, schemas: Mapping[str, Any], *, enabled: bool = True) -> None:
        self._offered = Offered(schemas)
        self._enabled = enabled
        self._scans_text = enabled and bool(schemas)

    def recover(
        self,
        text: str,
        calls: Sequence[RawCall],
        *,
        cut_off: bool = False,
        untrusted: Iterable[str] = (),
        taken_ids: Container[str] = (),
    ) -> Recovered:
        """`cut_off`: the reply hit the length limit. `untrusted`: tool results, read only if the text holds a call."""
        if not (self._scans_text and ("<" in text or "{" in text or "[" in text)) and not calls:
            return Recovered(text, [], [], [], {})
        ledger = _Ledger(calls, taken_ids, cut_off)
        for index, call in enumerate(calls, 1):
            self._add_native(ledger, call, is_last=index == len(calls))
        return Recovered(text, ledger.valid, ledger.invalid, ledger.repairs, ledger.extras)

    def text_filter(self) -> TextFilter:
        """A filter for one streamed reply."""
        return _Unfiltered()

    def _add_native(self, ledger: _Ledger, call: RawCall, *, is_last: bool) -> None:
        name = call.name if isinstance(call.name, str) else ""
        if self._enabled and name not in self._offered.schemas:
            name = self._offered.match(name if name.strip() else str(call.id)) or name  # Kimi's ids hold the name.
        kinds: list[str] = []
        try:
            if not name.strip():
                raise Refusal("it names no tool")
            found = self._read_arguments(call.arguments, name, kinds, ledger.cut_off, is_last)
        except Refusal as refusal:
            ledger.refuse(name, call.arguments, refusal, call)
            return
        for args in found:
            if self._enabled and call.id and ledger.has(call.id, name, args):
                ledger.note("repeated_call", call.id, call.arguments)
                continue
            call_id = ledger.accept(name, args, call)
            if name != call.name:
                ledger.note("name", call_id, call.name)
            for kind in dict.fromkeys(kinds) if kinds else ():
                ledger.note(kind, call_id, call.arguments)
            # The other calls that were glued into this one get ids of their own, and not a copy each of the original.
            call, kinds = _ADDED._replace(name=name) if len(found) > 1 else call, []

    def _read_arguments(
        self, raw: Any, name: str, kinds: list[str], cut_off: bool, is_last: bool
    ) -> list[dict[str, Any]]:
        shape = self._offered.shape(name)
        args = raw
        if isinstance(raw, str):
            if len(raw) > MAX_CHARS:
                raise TooLong
            try:
                args = read_strict(raw)
            except ValueError:
                args = raw
        elif cut_off and is_last:
            raise Incomplete  # The server parsed these arguments, and may have closed them itself.
        else:
            check_depth(raw)
        # Empty arguments in a cut-off reply may be arguments that had not begun.
        may_be_unsent = cut_off and (bool(shape.properties) or (is_last and args != {}))
        if type(args) is dict and (args or not may_be_unsent):
            if not self._enabled or (shape.has_keys_for(args) and shape.convert(args) is args):
                return [args]
        elif not self._enabled:
            if raw or may_be_unsent:
                raise Incomplete if cut_off else Refusal("its arguments are not a valid JSON object")
            return [{}]

        from toolbind.recovery.arguments import repair

        return repair(raw, name, self._offered, kinds, cut_off=may_be_unsent)


_ADDED = RawCall(None, None)


class _Ledger:
    """The calls of one reply, each under an id of its own."""

    def __init__(self, calls: Sequence[RawCall], taken_ids: Container[str], cut_off: bool) -> None:
        self.valid: list[Any] = []
        self.invalid: list[Any] = []
        self.repairs: list[dict[str, Any]] = []
        self.extras: dict[str, dict[str, Any]] = {}
        self.cut_off = cut_off
        self._taken_ids = taken_ids
        self._by_wire_id: dict[str, Any] = {}

    def accept(self, name: str, args: dict[str, Any], call: RawCall = _ADDED) -> str:
        entry = {"name": name, "args": args, "id": "", "type": "tool_call"}
        self.valid.append(entry)
        return self._give_id(entry, call)

    def refuse(self, name: str, original: Any, refusal: Refusal, call: RawCall = _ADDED) -> str:
        if self.cut_off and isinstance(refusal, Incomplete):
            error = "the reply hit the length limit before the call was complete. Send it again, shorter or in parts."
        else:
            error = f"{refusal}. Send it again, with one complete JSON object as its arguments."
        if not isinstance(original, str):
            original = "" if original is None or isinstance(refusal, TooDeep) else _as_text(original)
        entry = {
            "name": name.strip() or _NO_NAME,
            "args": original,
            "id": "",
            "error": f"This call was not run: {error}",
            "type": "invalid_tool_call",
        }
        self.invalid.append(entry)
        return self._give_id(entry, call)

    def note(self, kind: str, call_id: str | None, original: Any) -> None:
        self.repairs.append({"kind": kind, "tool_call_id": call_id, "original": original})

    def has(self, wire_id: str, name: str, args: dict[str, Any]) -> bool:
        entry = self._by_wire_id.get(str(wire_id))
        return entry is not None and entry["name"] == name and same(entry["args"], args)

    def _give_id(self, entry: dict[str, Any], call: RawCall) -> str:
        call_id = wire_id = "" if call.id is None else str(call.id)
        if not wire_id.strip() or wire_id in self._by_wire_id or wire_id in self._taken_ids:
            call_id = new_call_id()
            if call.arguments is not None or call.id is not None:
                self.note("id", call_id, call.id)
        self._by_wire_id[wire_id] = entry
        entry["id"] = call_id
        if call.extra:
            self.extras[call_id] = call.extra
        return call_id


class _Unfiltered:
    def feed(self, delta: str) -> str:
        return delta


def _as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
