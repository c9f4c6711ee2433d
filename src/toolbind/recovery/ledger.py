"""The calls of one reply, each under an id of its own, and the record of what was repaired."""

from collections.abc import Container
from typing import Any

from toolbind.messages import InvalidToolCall, ToolCall, new_call_id
from toolbind.recovery.calls import CallRefused, Incomplete, RawCall, Recovered, TooDeep
from toolbind.recovery.strict_json import fingerprint, same

# A call that was found in text or inside another one. It had no id, and giving it one is no repair.
FOUND = RawCall(None, None)


class Ledger:
    def __init__(self, taken_ids: Container[str], cut_off: bool) -> None:
        self.valid: list[ToolCall] = []
        self.invalid: list[InvalidToolCall] = []
        self.repairs: list[dict[str, Any]] = []
        self.extras: dict[str, dict[str, Any]] = {}
        self.cut_off = cut_off
        self._taken_ids = taken_ids
        self._by_wire_id: dict[str, ToolCall | None] = {}

    def accept(self, name: str, args: dict[str, Any], call: RawCall = FOUND) -> str:
        call_id = self._new_id(call)
        self.valid.append({"name": name, "args": args, "id": call_id, "type": "tool_call"})
        if call.id:
            self._by_wire_id[str(call.id)] = self.valid[-1]
        return call_id

    def refuse(self, name: str, original: Any, refusal: CallRefused, call: RawCall = FOUND) -> str:
        if self.cut_off and isinstance(refusal, Incomplete):
            reason = "the reply hit the length limit before the call was complete. Send it again, shorter or in parts."
        else:
            reason = f"{refusal}. {refusal.advice}"
        if not isinstance(original, str):
            original = "" if original is None or isinstance(refusal, TooDeep) else fingerprint(original)
        call_id = self._new_id(call)
        self._by_wire_id.setdefault(call_id, None)
        self.invalid.append(
            {
                "name": name.strip() or "unknown",
                "args": original,
                "id": call_id,
                "error": f"This call was not run: {reason}",
                "type": "invalid_tool_call",
            }
        )
        return call_id

    def note(self, kind: str, call_id: str | None, original: Any) -> None:
        self.repairs.append({"kind": kind, "tool_call_id": call_id, "original": original})

    def recovered(self, text: str) -> Recovered:
        return Recovered(text, self.valid, self.invalid, self.repairs, self.extras)

    def find_resent(self, wire_id: str, name: str, args: dict[str, Any]) -> str | None:
        """The id of an earlier call in this reply with the same id, name and arguments."""
        earlier = self._by_wire_id.get(str(wire_id))
        return earlier["id"] if earlier and earlier["name"] == name and same(earlier["args"], args) else None

    def _new_id(self, call: RawCall) -> str:
        call_id = "" if call.id is None else str(call.id)
        if not call_id.strip() or call_id in self._by_wire_id or call_id in self._taken_ids:
            call_id = new_call_id()
            if call is not FOUND:
                self.note("id", call_id, call.id)
        if call.extra:
            self.extras[call_id] = call.extra
        return call_id
