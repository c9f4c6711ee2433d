"""The one pass over a reply that tells its calls, thinking and frames from markup that is only quoted or drafted."""

import re
from collections.abc import Callable

from toolbind.recovery.calls import MAX_CALLS, CallRefused, Incomplete, Unclear
from toolbind.recovery.offered import Offered
from toolbind.recovery.text.blocks import Block
from toolbind.recovery.text.call_objects import TextCall
from toolbind.recovery.text.formats import ANSWER_TAGS, ORDINARY_TAGS, STRIPPED_THINKING
from toolbind.recovery.text.prose import Prose
from toolbind.recovery.text.quoting import ends_inside_a_value, is_mention, is_tag_mention
from toolbind.recovery.text.thinking import FRAME, LONE_CLOSER, closer_or_call, closer_pattern, thinking_at
from toolbind.recovery.text.tokens import skip_space

TextSpan = tuple[int, int]

_ARGUMENTS_KEY = re.compile(r"""["'](?:arguments|parameters)["']|\A\[\s*[\w.-]+\(""")
_NOTHING_MORE = re.compile(rf"(?:[\s;]++|</s>|</answer>|{FRAME.pattern})*+\Z")
_IN_A_VALUE = "it may be text inside the arguments of another call"


class Scan:
    def __init__(self, text: str, offered: Offered, cut_off: bool, is_asked_for: Callable[[str], bool]) -> None:
        self.blocks: list[Block] = []  # The markup that is meant as calls.
        self.stray: list[TextSpan] = []  # Call tags that hold nothing.
        self.removed: list[TextSpan] = []  # Thinking and frames.
        self.thoughts: list[str] = []
        self.opened_in_prompt = False
        self._text, self._offered, self._cut_off, self._is_asked_for = text, offered, cut_off, is_asked_for
        self._prose_start = self._after_thinking = self._count = 0
        self._answer_closer = ""
        self._in_a_value = False  # Once a value may be open, nothing shows where it ends.
        self._run()

    def _run(self) -> None:
        text, prose = self._text, Prose(self._offered)
        position = self._stripped_thinking()
        while self._count <= MAX_CALLS:
            start, found = prose.next_mark(text, position, len(text))
            if self.blocks and LONE_CLOSER.search(text, position, start):
                self._drop_drafts()  # An unclosed fence may hide the end of thinking.
            if not found:
                return
            position = self._thinking(start) or self._lone_closer(start) or self._frame(start) or self._calls(start)
        self._refuse_all()

    def _stripped_thinking(self) -> int:
        (opener,) = STRIPPED_THINKING.openers
        closer = self._text.startswith(opener) and closer_pattern(STRIPPED_THINKING).search(self._text)
        if not closer:
            return 0
        self._in_a_value = ends_inside_a_value(self._text[: closer.start()])
        return self._keep_thought(self._text[len(opener) : closer.start()], 0, closer.end())

    def _thinking(self, start: int) -> int | None:
        text = self._text
        if not (found := thinking_at(text, start)):
            return None
        row, opener = found
        is_first = skip_space(text, self._prose_start) >= start
        is_asked_for = opener[0] in ORDINARY_TAGS and self._is_asked_for(opener[0])
        closer = self._end_of_thinking(closer_or_call(row), closer_pattern(row), opener.end())
        if is_asked_for or not (is_first or (closer and text[start - 1] == "\n")):
            return closer.end() if closer else len(text)  # It stays, and is as good as a quotation.
        self._check_prose(start)
        if not closer:
            return self._keep_thought(text[opener.end() :], start, len(text))
        return self._keep_thought(text[opener.end() : closer.start()], start, closer.end())

    def _end_of_thinking(self, marks: re.Pattern[str], closers: re.Pattern[str], start: int) -> re.Match[str] | None:
        """A closer inside a value of a drafted call does not count."""
        text = self._text
        position = prose_start = start
        while self._offered.schemas and not self._in_a_value and (mark := marks.search(text, position)):
            if mark["closer"] is not None:
                self._in_a_value = ends_inside_a_value(text[prose_start : mark.start()], is_draft=True)
                return mark
            draft = Block(text, mark.start(), self._offered, False)
            if any(call.refusal for call in draft.calls):
                self._in_a_value = bool(closers.search(text, mark.start(), draft.read_to))
            elif draft.calls:
                prose_start = draft.end
            position = mark.start() if self._in_a_value else max(draft.read_to, mark.start() + 1)
        return closers.search(text, position)

    def _lone_closer(self, start: int) -> int | None:
        """Many chat templates put `<think>` in the prompt, so a lone `</think>` makes thinking of all before it."""
        text = self._text
        if not (closer := LONE_CLOSER.match(text, start)):
            return None
        if self.thoughts and _NOTHING_MORE.match(text, closer.end()):
            return self._remove(start, closer.end())
        self._in_a_value |= ends_inside_a_value(text[self._prose_start : start], is_draft=True)
        self._drop_drafts()
        if is_tag_mention(text, start, closer.end()):
            self._prose_start = start
            return closer.end()
        first = self._after_thinking
        while self.removed and self.removed[-1][0] >= first:
            self.removed.pop()
        thought = FRAME.sub("", text[first:start]).strip()
        self.opened_in_prompt |= bool(thought)
        return self._keep_thought(thought, first, closer.end())

    def _keep_thought(self, thought: str, start: int, end: int) -> int:
        self.thoughts.append(thought.strip())
        after = skip_space(self._text, end)
        for opener, closer in ANSWER_TAGS.items():
            if self._text.startswith(opener, after) and not self._is_asked_for(opener):
                self._answer_closer, end = closer, after + len(opener)
        self.removed.append((start, end))
        self._prose_start = self._after_thinking = end
        return end

    def _frame(self, start: int) -> int | None:
        text = self._text
        if frame := FRAME.match(text, start):
            return frame.end() if is_tag_mention(text, start, frame.end()) else self._remove(start, frame.end())
        for closer in ANSWER_TAGS.values():
            if text.startswith(closer, start):
                end = start + len(closer)
                return self._remove(start, end) if closer == self._answer_closer else end
        return None

    def _remove(self, start: int, end: int) -> int:
        self._check_prose(start)
        self.removed.append((start, end))
        self._prose_start = end
        return end

    def _calls(self, start: int) -> int:
        text = self._text
        block = Block(text, start, self._offered, self._cut_off)
        refusal = block.calls[-1].refusal if block.calls else None
        if refusal and block.is_marked and (closer := LONE_CLOSER.search(text, block.read_to, block.end)):
            return closer.start()  # An abandoned draft.
        if not block.is_marked:
            if block.calls and self._is_whole_answer(block):
                self._keep(block)
        elif is_mention(text, block.start, block.end):
            pass
        elif block.calls or block.says_none:
            self._keep(block)
        else:
            self.stray.append((start, block.end))
        if isinstance(refusal, Unclear):
            for earlier in self.blocks:
                earlier.refuse(refusal)
        return max(block.end, block.read_to, start + 1)

    def _keep(self, block: Block) -> None:
        self._check_prose(block.start)
        if self._in_a_value:
            block.refuse(CallRefused(_IN_A_VALUE, advice="If it is needed, send it alone."))
        self.blocks.append(block)
        self._count += len(block.calls) or 1
        self._prose_start = block.end

    def _check_prose(self, end: int) -> None:
        if self._offered.schemas and not self._in_a_value:
            self._in_a_value = ends_inside_a_value(self._text[self._prose_start : end])

    def _drop_drafts(self) -> None:
        while self.blocks and self.blocks[-1].start >= self._after_thinking:
            self._count -= len(self.blocks.pop().calls) or 1
        while self.stray and self.stray[-1][0] >= self._after_thinking:
            self.stray.pop()

    def _is_whole_answer(self, block: Block) -> bool:
        is_first = self._prose_start == (self.removed[-1][1] if self.removed else 0)
        if not is_first or skip_space(self._text, self._prose_start) < block.start:
            return False
        is_last = _NOTHING_MORE.match(self._text, block.end)
        return bool(is_last) and all(_is_bare_call(call, self._offered) for call in block.calls)

    def _refuse_all(self) -> None:
        first = self.blocks[0]
        first.end = len(self._text)
        refusal = CallRefused(f"the reply holds more than {MAX_CALLS:,} calls")
        first.calls = [TextCall("", None, self._text[first.start :], refusal=refusal)]
        self.blocks = [first]
        self.stray = [span for span in self.stray if span[0] < first.start]
        self.removed = [span for span in self.removed if span[0] < first.start]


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
    except CallRefused:
        return False
    return isinstance(args, dict) and shape.fits(args)
