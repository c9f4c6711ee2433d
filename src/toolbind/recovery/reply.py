"""Recovery of one whole reply. Valid calls and plain text pass through here without loading the rest of the package."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, Protocol

from toolbind.recovery.calls import MAX_CHARS, Incomplete, RawCall, Recovered, Refusal, TooLong
from toolbind.recovery.ledger import Ledger
from toolbind.recovery.offered import Offered
from toolbind.recovery.strict_json import check_depth, read_strict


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
        may_hold_calls = self._scans_text and ("<" in text or "{" in text or "[" in text) and self._has_marker(text)
        if not (calls or may_hold_calls):
            return Recovered(text, [], [], [], {})
        ledger = Ledger(taken_ids, cut_off)
        for index, call in enumerate(calls, 1):
            self._add_native(ledger, call, is_last=index == len(calls))
        if may_hold_calls:
            from toolbind.recovery.text.scan import recover_text

            text = recover_text(text, self._offered, ledger, untrusted)
        return Recovered(text, ledger.valid, ledger.invalid, ledger.repairs, ledger.extras)

    def text_filter(self) -> TextFilter:
        """A filter for one streamed reply."""
        if not self._scans_text:
            return _Unfiltered()
        from toolbind.recovery.text.stream import MarkupFilter

        return MarkupFilter(self._offered)

    def _has_marker(self, text: str) -> bool:
        from toolbind.recovery.text.prose import Prose

        return Prose(self._offered).next_call(text, 0, len(text))[1]

    def _add_native(self, ledger: Ledger, call: RawCall, *, is_last: bool) -> None:
        name = call.name if isinstance(call.name, str) else ""
        if self._enabled and name not in self._offered.schemas:
            is_in_id = not name.strip() and str(call.id).startswith("functions.")  # Kimi's form: functions.f:0
            name = self._offered.match(str(call.id) if is_in_id else name) or name
        kinds: list[str] = []
        try:
            if not name.strip():
                raise Refusal("it names no tool")
            found = self._read_arguments(call.arguments, name, kinds, ledger.cut_off, is_last)
        except Refusal as refusal:
            ledger.refuse(name, call.arguments, refusal, call)
            return
        if self._enabled and call.id and (earlier := ledger.find_resent(call.id, name, found[0])) and len(found) == 1:
            ledger.note("repeated_call", earlier, call.arguments)
            return
        call_id = ledger.accept(name, found[0], call)
        if name != call.name:
            ledger.note("name", call_id, call.name)
        if kinds:
            for kind in dict.fromkeys(kinds):
                ledger.note(kind, call_id, call.arguments)
            for args in found[1:]:
                ledger.accept(name, args)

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


class _Unfiltered:
    def feed(self, delta: str) -> str:
        return delta
