"""`read_result`: paging and searching the results that were too long to show. It sees only its own thread."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator

from toolbind._internal.encoded_files import without_base64
from toolbind.errors import ToolException
from toolbind.messages import BaseMessage, ToolMessage
from toolbind.models.long_results import PAGE, Room
from toolbind.tools import Tool, ToolRuntime

_AROUND = 150
_LONGEST_SEARCH = 200
_MOST_IDS_LISTED = 5


def reader_tool(room: Room) -> Tool:
    def read_result(call_id: str, runtime: ToolRuntime, offset: int = 0, find: str | None = None) -> str:
        """Read or search a result that was cut.

        Args:
            call_id: From the note at the end of that result.
            offset: The character to start at.
            find: Show only the places with this text, such as one name or id.
        """
        result = _result_of(call_id, runtime.state["messages"], room)
        text = without_base64(result.text)[0]
        if not 0 <= offset < len(text):
            raise ToolException(f"The result has {len(text):,} characters, so offset is from 0 to {len(text) - 1}.")
        end = offset + max(room.length(result, text[offset:], PAGE), 1)
        if find and find.strip():
            return _found(text, find.strip()[:_LONGEST_SEARCH], offset, max(end - offset, 2 * _AROUND))
        rest = f"To read on, use offset={end}." if end < len(text) else "That is its end."
        return f"{text[offset:end]}\n[Characters {offset} to {end} of {len(text)}. {rest}]"

    # It sizes its own pages.
    tool = Tool.from_function(read_result, idempotent=True, shares=[], max_result_chars=sys.maxsize)
    vars(tool)["_reads_results"] = True
    return tool


def _result_of(call_id: str, messages: list[BaseMessage], room: Room) -> ToolMessage:
    """Some providers give every reply's calls the same ids, so a long result is preferred, and then the latest."""
    results = [message for message in reversed(messages) if isinstance(message, ToolMessage)]
    if named := [result for result in results if result.tool_call_id == call_id.strip()]:
        return next(filter(room.cuts, named), named[0])
    cut = [f"{result.tool_call_id} ({result.name})" for result in results if room.cuts(result)]
    known = f" Those that were cut: {', '.join(cut[:_MOST_IDS_LISTED])}." if cut else ""
    raise ToolException(f"No result in this conversation has the call_id {call_id[:60]!r}.{known}")


def _found(text: str, find: str, offset: int, room: int) -> str:
    """Where the words are nowhere together, the rarest of them is looked for."""
    counts = {find: _count(find, text, offset)}
    if not counts[find]:
        counts = {word: _count(word, text, offset) for word in find.split()[:8]}
    term = min((word for word in counts if counts[word]), key=counts.__getitem__, default=None)
    if term is None:
        where = f"after offset {offset}" if offset else "in the result"
        return f"{find!r} is not {where}. Try a shorter text."
    lines = [f"{term!r} is there {counts[term]:,} time(s){'' if term == find else f', but {find!r} is not'}."]
    for place, start, end in _passages(_pattern(term), text, offset):
        if room < end - start and len(lines) > 1:
            lines.append(f"[For more of them, search again with offset={place}.]")
            break
        lines.append(f"[offset {start}] {text[start:end]}")
        room -= len(lines[-1])
    return "\n".join(lines)


def _pattern(term: str) -> re.Pattern[str]:
    """Also as JSON may spell it: 北京 as \\u5317\\u4eac."""
    return re.compile("|".join(map(re.escape, dict.fromkeys([term, json.dumps(term)[1:-1]]))), re.IGNORECASE)


def _count(term: str, text: str, offset: int) -> int:
    return sum(1 for _ in _pattern(term).finditer(text, offset))


def _passages(pattern: re.Pattern[str], text: str, offset: int) -> Iterator[tuple[int, int, int]]:
    """Each match's place, and a passage around it: of whole lines or records if it can be, lest two be read as one."""
    shown_to = 0
    for match in pattern.finditer(text, offset):
        if match.end() + _AROUND <= shown_to:
            continue
        start, end = max(match.start() - _AROUND, 0), min(match.end() + 2 * _AROUND, len(text))
        if start and (opening := re.search(r"(?<=\n)|\{", text[start : match.start()])):
            start += opening.start()
        if end < len(text) and (closing := max(text.rfind(sign, match.end(), end) for sign in "\n}")) >= 0:
            end = closing + 1
        if end > shown_to:
            yield match.start(), start, end
            shown_to = end
