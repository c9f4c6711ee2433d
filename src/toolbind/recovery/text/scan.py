"""Decides which markup in a reply is a call, and which is only quoted, drafted, copied or similar to one."""

import re
from collections.abc import Iterable
from itertools import pairwise

from toolbind.messages import ToolCall
from toolbind.recovery.arguments import repair
from toolbind.recovery.calls import MAX_CALLS, Incomplete, RawCall, Refusal
from toolbind.recovery.ledger import FOUND, Ledger
from toolbind.recovery.offered import Offered
from toolbind.recovery.strict_json import read_strict, same
from toolbind.recovery.text.blocks import Block
from toolbind.recovery.text.call_objects import TextCall
from toolbind.recovery.text.markers import RESULTS, THINKING, any_of
from toolbind.recovery.text.prose import Prose

_THINKING_TAG = re.compile(rf"(?=[<\[◁])(?:(?P<end>{any_of(THINKING.values())})|{any_of(THINKING)})")
_RESULT = re.compile(any_of(RESULTS))
_SENTENCE_GOES_ON = re.compile(r" ?[\w.,，。、]")
_MORE_TEXT = re.compile(r"[^\s;]")
_CLOSING_QUOTE = re.compile(r"[\"'”’」』`](?!``)")
_ARGUMENTS_KEY = re.compile(r"""["'](?:arguments|parameters)["']|\A\[\s*[\w.-]+\(""")
_UNICODE_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|[nrt]|)")
_INVISIBLE = re.compile(r"[\s\u200b-\u200d\u2060\ufeff]+")


def recover_text(text: str, offered: Offered, ledger: Ledger, untrusted: Iterable[str]) -> str:
    """Add the text's calls to the ledger, and return the text without their markup."""
    blocks, stray = _find_blocks(text, offered, ledger.cut_off)
    if blocks and blocks[0].is_marked and _is_json_answer(text):
        return text
    blocks = _without_copies(blocks, text, ledger, untrusted)
    _refuse_after_invented_result(text, blocks)
    native = list(ledger.valid)
    has_native = bool(ledger.valid or ledger.invalid)
    for block in blocks:
        original = text[block.start : block.end]
        if not block.calls:
            ledger.note("stray_markup", None, original)
        for call in block.calls:
            _add(call, original, offered, ledger, native if has_native else None)
            original = ""  # Calls that share markup do not each keep a copy of it.
    spans = [(block.start, block.end) for block in blocks]
    if stray and (ledger.valid or ledger.invalid):
        ledger.note("stray_markup", None, "".join(text[start:end] for start, end in stray))
        spans = sorted(spans + stray)
    return _without(text, spans) if spans else text


def _find_blocks(text: str, offered: Offered, cut_off: bool) -> tuple[list[Block], list[tuple[int, int]]]:
    """The blocks that are meant as calls, and the spans of tags that hold nothing."""
    blocks: list[Block] = []
    stray: list[tuple[int, int]] = []
    prose = Prose(offered)
    position = count = 0
    while True:
        start, found = prose.next_call(text, position, len(text))
        if _end_of_thinking(text, position, start):
            blocks, stray, count = [], [], 0
        if not found:
            return blocks, stray
        block = Block(text, start, offered, cut_off)
        lead, position = position, max(block.end, block.read_to, start + 1)
        if block.calls and block.calls[-1].refusal and (thought := _end_of_thinking(text, start, block.end)):
            blocks, stray, count = [], [], 0
            if thought > block.read_to:  # An abandoned draft.
                position = thought
                continue
        if not block.is_marked:
            if _is_whole_answer(text, lead, block) and all(_is_bare_call(call, offered) for call in block.calls):
                blocks += [block] if block.calls else []
        elif _is_mention(text, block):
            continue
        elif block.calls or block.says_none:
            blocks.append(block)
            count += len(block.calls) or 1
        else:
            stray.append((start, block.end))
        if count > MAX_CALLS or len(block.calls) > MAX_CALLS:
            return _refuse_all(text, blocks), []


def _end_of_thinking(text: str, start: int, end: int) -> int | None:
    """Many chat templates put `<think>` in the prompt, so a lone `</think>` makes thinking of all before it."""
    tag = _THINKING_TAG.search(text, start, end)
    return tag.end() if tag and tag["end"] else None


def _is_mention(text: str, block: Block) -> bool:
    """Markup in quotation marks, or in the middle of a sentence, is being talked about."""
    follows_a_word = text[max(0, block.start - 2) : block.start].rstrip(" ")[-1:].isalnum()
    return bool(_CLOSING_QUOTE.match(text, block.end) or (follows_a_word and _SENTENCE_GOES_ON.match(text, block.end)))


def _refuse_after_invented_result(text: str, blocks: list[Block]) -> None:
    is_invented = False
    for before, block in pairwise(blocks):
        is_invented = is_invented or bool(_RESULT.search(text, before.end, block.start))
        if is_invented:
            refusal = Refusal("it follows a result that no tool gave", advice="Use the real result, and send it again.")
            block.calls = [call._replace(refusal=refusal) for call in block.calls]


def _refuse_all(text: str, blocks: list[Block]) -> list[Block]:
    for first in blocks[:1]:
        first.end = len(text)
        refusal = Refusal(f"the reply holds more than {MAX_CALLS:,} calls")
        first.calls = [TextCall("", None, text[first.start :], refusal=refusal)]
    return blocks[:1]


def _is_whole_answer(text: str, lead: int, block: Block) -> bool:
    before = text[lead : block.start].rstrip()
    if before:
        is_first = before.endswith(tuple(THINKING.values()))
    else:
        is_first = lead == 0 or text.endswith(tuple(THINKING.values()), 0, lead)
    return is_first and not _MORE_TEXT.search(text, block.end)


def _is_bare_call(call: TextCall, offered: Offered) -> bool:
    """With no marker, only an exact fit tells a call from an answer about a tool."""
    name = offered.match(call.name)
    if name is None or not call.is_exact:
        return False
    if call.refusal:
        return isinstance(call.refusal, Incomplete) and bool(_ARGUMENTS_KEY.search(call.source))
    if not call.source.lstrip("[ \t\r\n").startswith("{"):
        return True  # No answer is a Python list of calls to offered tools.
    shape = offered.shape(name)
    try:
        args = shape.convert(call.arguments)
    except Refusal:
        return False
    return isinstance(args, dict) and shape.fits(args)


def _is_json_answer(text: str) -> bool:
    """Then any marker is inside one of its strings."""
    try:
        read_strict(text.strip())
    except (ValueError, Refusal):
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
            raise Refusal(f"no tool is named {call.name[:80]!r}", advice="Use one of the tools on offer.")
        found = repair(call.arguments, name, offered, [])
        if native is not None:
            # It may be a second call or a garbled echo of the first. Only the model knows.
            if not all(any(c["name"] == name and same(c["args"], args) for c in native) for args in found):
                raise Refusal(
                    "it was written in the text, beside other tool calls",
                    advice="If it is still needed, send it as a tool call.",
                )
            ledger.note("repeated_call", None, original)
            return
    except Refusal as refusal:
        ledger.note("text_call", ledger.refuse(name or call.name[:200], original, refusal), original)
        return
    for args in found:
        call_id = ledger.accept(name, args, RawCall(name, None, call.id) if call.id else FOUND)
        ledger.note("text_call", call_id, original)
        original = ""


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    ends = [end for _, end in spans]
    starts = [start for start, _ in spans[1:]]
    later = [text[end:start].strip() for end, start in zip(ends, [*starts, len(text)], strict=True)]
    return "\n".join(piece for piece in (text[: spans[0][0]].rstrip(), *later) if piece)
