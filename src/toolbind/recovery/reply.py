"""Recovery of one whole reply. Valid calls and plain text pass through here without loading the rest of the package."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, Protocol

from toolbind.recovery.calls import MAX_CHARS, CallRefused, Incomplete, RawCall, Recovered, TooLong
from toolbind.recovery.ledger import Ledger
from toolbind.recovery.offered import Offered
from toolbind.recovery.strict_json import check_depth, read_strict
from toolbind.schema.digits import keep_digits


class TextFilter(Protocol):
    def feed(self, delta: str) -> tuple[str, str]:
        """The text and the thinking that are safe to show now.

        All of each together is a prefix of what is recovered, unless the thinking was `opened_in_prompt`.
        """


def _never(tag: str) -> bool:
    return False


def _may_hold_markup(text: str, has_tools: bool) -> bool:
    if "<" in text or "◁" in text or ">>>" in text or text.startswith("analysis"):
        return True
    return ("{" in text or "[" in text) if has_tools else "THINK]" in text


class Recovery:
    """Made once per set of tools, and safe to share between threads.

    With `enabled=False` nothing is repaired and text is not scanned. Calls still get distinct ids, and those that are
    cut off or are not JSON objects are still refused.
    """

    def __init__(self, schemas: Mapping[str, Any], *, enabled: bool = True) -> None:
        self._offered = Offered(schemas)
        self._enabled = enabled

    def recover(
        self,
        text: str,
        calls: Sequence[RawCall],
        *,
        reasoning: str = "",
        cut_off: bool = False,
        untrusted: Iterable[str] = (),
        taken_ids: Container[str] = (),
        is_asked_for: Callable[[str], bool] = _never,
    ) -> Recovered:
        """`cut_off`: the reply hit the length limit. `untrusted`: tool results, read only if the text holds a call.

        `is_asked_for` tells whether the prompt names a tag such as `<answer>`, which then stays in the text.
        """
        has_markup = self._enabled and _may_hold_markup(text, bool(self._offered.schemas))
        if not (calls or has_markup or reasoning):
            return Recovered(text, [], [], [], {})
        ledger = Ledger(taken_ids, cut_off)
        for index, call in enumerate(calls, 1):
            self._add_native(ledger, call, is_last=index == len(calls))
        found = ledger.recovered(text)
        if has_markup:
            from toolbind.recovery.text.extract import recover_text

            found = recover_text(text, self._offered, ledger, untrusted, is_asked_for)
        is_empty = not (ledger.valid or ledger.invalid or found.text.strip())
        if is_empty and self._enabled and not cut_off and (last_thought := found.thinking or reasoning):
            from toolbind.recovery.text.extract import recover_last_calls

            recover_last_calls(last_thought, self._offered, ledger, untrusted)
        for valid in ledger.valid:
            valid["args"] = keep_digits(valid["args"], self._offered.schemas.get(valid["name"], {}))
        return found

    def text_filter(self, is_asked_for: Callable[[str], bool] = _never, *, expects_closer: bool = False) -> TextFilter:
        """A filter for one streamed reply. `expects_closer`: an earlier reply's thinking was `opened_in_prompt`."""
        if not self._enabled:
            return _Unfiltered()
        from toolbind.recovery.text.stream import MarkupFilter

        return MarkupFilter(self._offered, is_asked_for, expects_closer)

    def _add_native(self, ledger: Ledger, call: RawCall, *, is_last: bool) -> None:
        name = call.name if isinstance(call.name, str) else ""
        if self._enabled and name not in self._offered.schemas:
            is_in_id = not name.strip() and str(call.id).startswith("functions.")  # Kimi's form: functions.f:0
            name = self._offered.match(str(call.id) if is_in_id else name) or name
        kinds: list[str] = []
        try:
            if not name.strip():
                raise CallRefused("it names no tool")
            found = self._read_arguments(call.arguments, name, kinds, ledger.cut_off, is_last)
        except CallRefused as refusal:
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
                raise Incomplete if cut_off else CallRefused("its arguments are not a valid JSON object")
            return [{}]

        from toolbind.recovery.arguments import repair

        return repair(raw, name, self._offered, kinds, cut_off=may_be_unsent)


class _Unfiltered:
    def feed(self, delta: str) -> tuple[str, str]:
        return delta, ""
