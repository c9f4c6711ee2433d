"""From the markup that a reply holds to its calls, its thinking and the text that is left."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from toolbind.messages import ToolCall
from toolbind.recovery.arguments import repair
from toolbind.recovery.calls import CallRefused, RawCall, Recovered
from toolbind.recovery.ledger import FOUND, Ledger
from toolbind.recovery.offered import Offered
from toolbind.recovery.strict_json import read_strict, same
from toolbind.recovery.text.blocks import Block
from toolbind.recovery.text.call_objects import TextCall
from toolbind.recovery.text.formats import RESULTS
from toolbind.recovery.text.scan import Scan, TextSpan
from toolbind.recovery.text.tokens import any_of

_RESULT = re.compile(any_of(RESULTS))
_UNICODE_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|[nrt]|)")
_INVISIBLE = re.compile(r"[\s\u200b-\u200d\u2060\ufeff]+")


def recover_text(
    text: str, offered: Offered, ledger: Ledger, untrusted: Iterable[str], is_asked_for: Callable[[str], bool]
) -> Recovered:
    """Add the text's calls to the ledger, and take their markup and any thinking out of the text."""
    scan = Scan(text, offered, ledger.cut_off, is_asked_for)
    blocks = scan.blocks
    is_bare = bool(blocks) and not blocks[0].is_marked
    if not is_bare and (blocks or scan.removed) and _is_json_answer(text):
        return ledger.recovered(text)
    blocks = _add_blocks(blocks, text, offered, ledger, untrusted)
    spans = [*scan.removed, *((block.start, block.end) for block in blocks)]
    if scan.stray and (ledger.valid or ledger.invalid):
        ledger.note("stray_markup", None, "".join(text[start:end] for start, end in scan.stray))
        spans += scan.stray
    return ledger.recovered(_without(text, sorted(spans)) if spans else text)._replace(
        thinking="\n\n".join(filter(None, scan.thoughts)), opened_in_prompt=scan.opened_in_prompt
    )


def recover_last_calls(reasoning: str, offered: Offered, ledger: Ledger, untrusted: Iterable[str]) -> None:
    """Add the calls that end the reasoning. One that words follow is a draft."""
    scan = Scan(reasoning, offered, False, lambda tag: False)
    fillers = {end: start for start, end in (*scan.removed, *scan.stray)}
    last: list[Block] = []
    end = len(reasoning)
    for block in reversed(scan.blocks):
        while end > block.end and (end in fillers or reasoning[end - 1].isspace()):
            end = fillers.get(end, end - 1)
        if end > block.end or not block.is_marked:
            break
        last.insert(0, block)
        end = block.start
    if not any(call.refusal for block in last for call in block.calls):
        _add_blocks(last, reasoning, offered, ledger, untrusted)


def _add_blocks(
    blocks: list[Block], text: str, offered: Offered, ledger: Ledger, untrusted: Iterable[str]
) -> list[Block]:
    blocks = _without_copies(blocks, text, ledger, untrusted)
    _refuse_after_invented_result(text, blocks)
    native = list(ledger.valid) if ledger.valid or ledger.invalid else None
    for block in blocks:
        original = text[block.start : block.end]
        if not block.calls:
            ledger.note("stray_markup", None, original)
        for call in block.calls:
            _add(call, original, offered, ledger, native)
            original = ""  # Calls that share markup do not each keep a copy of it.
    return blocks


def _refuse_after_invented_result(text: str, blocks: list[Block]) -> None:
    is_invented = False
    for before, block in pairwise(blocks):
        is_invented = is_invented or bool(_RESULT.search(text, before.end, block.start))
        if is_invented:
            refusal = CallRefused(
                "it follows a result that no tool gave", advice="Use the real result, and send it again."
            )
            block.refuse(refusal)


def _is_json_answer(text: str) -> bool:
    """Then any marker is inside one of its strings."""
    try:
        read_strict(text.strip())
    except (ValueError, CallRefused):
        return False
    return True


def _without_copies(blocks: list[Block], text: str, ledger: Ledger, untrusted: Iterable[str]) -> list[Block]:
    """A page that a tool fetched may hold call markup. A model that repeats it is quoting, or has been misled."""
    if not any(block.calls for block in blocks):
        return blocks
    results = "\0".join(map(_essence, untrusted))
    kept = []
    for block in blocks:
        if results and any(_essence(source) in results for source in {call.source for call in block.calls}):
            ledger.note("copied_from_tool_result", None, text[block.start : block.end])
        else:
            kept.append(block)
    return kept


def _essence(text: str) -> str:
    """The text without what differs between a tool's JSON result and a model's copy of it: escapes and spacing."""
    text = _UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", text)
    return _INVISIBLE.sub("", text).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _add(call: TextCall, original: str, offered: Offered, ledger: Ledger, native: list[ToolCall] | None) -> None:
    name = offered.match(call.name)
    try:
        if call.refusal:
            raise call.refusal
        if name is None:
            raise CallRefused(f"no tool is named {call.name[:80]!r}", advice="Use one of the tools on offer.")
        found = repair(call.arguments, name, offered, [])
        if native is not None:
            # It may be a second call or a garbled echo of the first. Only the model knows.
            if not all(any(c["name"] == name and same(c["args"], args) for c in native) for args in found):
                raise CallRefused(
                    "it was written in the text, beside other tool calls",
                    advice="If it is still needed, send it as a tool call.",
                )
            ledger.note("repeated_call", None, original)
            return
    except CallRefused as refusal:
        ledger.note("text_call", ledger.refuse(name or call.name[:200], original, refusal), original)
        return
    for args in found:
        call_id = ledger.accept(name, args, RawCall(name, None, call.id) if call.id else FOUND)
        ledger.note("text_call", call_id, original)
        original = ""


def _without(text: str, spans: list[TextSpan]) -> str:
    ends = [end for _, end in spans]
    starts = [start for start, _ in spans[1:]]
    later = [text[end:start].strip() for end, start in zip(ends, [*starts, len(text)], strict=True)]
    return "\n".join(piece for piece in (text[: spans[0][0]].rstrip(), *later) if piece)
