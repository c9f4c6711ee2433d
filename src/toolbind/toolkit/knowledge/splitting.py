"""Cutting text into passages at the largest natural break that fits.

Sizes are in UTF-8 bytes, which follow a model's tokens far better than characters do across English and Chinese.
"""

import re
from collections.abc import Iterator

from toolbind.toolkit.knowledge.spreadsheet import MAX_TITLE_CHARS, titled

_BREAKS = [
    re.compile(pattern) for pattern in (r"\n\s*\n", r"[。！？][”’」）]?|[.!?][\"')]?\s", r"\n", r"[；;，、]|,\s", r"\s")
]
_FENCE_OR_HEADING = re.compile(r"^ {0,3}(?:(`{3,}|~{3,})(.*)|(#{1,6})(?:[ \t\u3000]+|(?=[^\x00-\x7f]))(.+))$", re.M)
_TABLE = re.compile(r"^([^\n|]*\|.*)\n(?=.*\|)(?=.*-)[ \t|:-]+$((?:\n[^\n|]*\|.*)+)", re.M)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def passages(text: str, max_bytes: int, heading: str = "") -> Iterator[tuple[int, str]]:
    """Each passage, under `heading`, with the number of lines before it."""
    heading = _last_bytes(heading, max_bytes // 3)
    lines = counted = 0
    for start, end in _packed(text, max_bytes - (_size(heading) + 1 if heading else 0)):
        if body := text[start:end].lstrip():
            lines += text.count("\n", counted, end - len(body))
            counted = end - len(body)
            yield lines, f"{heading}\n{body.rstrip()}" if heading else body.rstrip()


def markdown_passages(text: str, max_bytes: int) -> Iterator[tuple[int, str]]:
    """A passage stays within one section, and starts with the headings above it."""
    trail: dict[int, str] = {}
    body_start = unshown = 0  # No passage has the headings from `unshown` on yet.
    lines = counted = 0
    for level, title, heading_start, heading_end in (*_headings(text), (0, "", len(text), len(text))):
        heading, has_body = " > ".join(trail.values()), bool(text[body_start:heading_start].strip())
        if has_body or level <= max(trail, default=0):
            # Where the passages' own heading would be cut short, or there would be no passage, it stays in the text.
            start = body_start if has_body and _size(heading) <= max_bytes // 3 else unshown
            lines, counted = lines + text.count("\n", counted, start), start
            section = _section_passages(text[start:heading_start], max_bytes, heading if has_body else "")
            yield from ((lines + more, passage) for more, passage in section)
            unshown = heading_start
        trail = {above: name for above, name in trail.items() if above < level} | {level: title[:max_bytes]}
        body_start = heading_end


def record_passages(lines: list[str], max_bytes: int, heading: str = "") -> Iterator[str]:
    """The first cell says what a row is about, so each part of a long row repeats it."""
    first, *others = lines
    if others and _size(first) <= max_bytes // 3:
        heading, lines = f"{heading}\n{first}".lstrip(), others
    return (passage for _, passage in passages("\n".join(lines), max_bytes, heading))


def _section_passages(text: str, max_bytes: int, heading: str) -> Iterator[tuple[int, str]]:
    if _size(heading) + 1 + _size(text.strip()) <= max_bytes:
        yield from passages(text, max_bytes, heading)
        return
    start = lines = 0
    for table in _TABLE.finditer(text):
        yield from ((lines + more, part) for more, part in passages(text[start : table.start()], max_bytes, heading))
        lines += text.count("\n", start, table.start())
        rows = _table_passages(table[1].strip(), table[2].strip().split("\n"), max_bytes, heading)
        yield from ((lines + 2 + more, part) for more, part in rows)
        start, lines = table.end(), lines + table[0].count("\n")
    yield from ((lines + more, part) for more, part in passages(text[start:], max_bytes, heading))


def _table_passages(header: str, rows: list[str], max_bytes: int, heading: str) -> Iterator[tuple[int, str]]:
    """Whole rows under the header. A row that is too long for that goes as "title: value" lines."""
    top = f"{_last_bytes(heading, max_bytes // 3)}\n{header}".lstrip()
    titles, top_size = _cells(header), _size(top)
    if max(map(len, titles)) > MAX_TITLE_CHARS:
        yield from ((-2, part) for _, part in passages(header, max_bytes, heading))
    first, passage = 0, top
    for number, row in enumerate(map(str.strip, rows)):
        if passage != top and _size(passage) + 1 + _size(row) > max_bytes:
            yield first, passage
            passage = top
        if passage == top:
            first = number
        if top_size + 1 + _size(row) <= max_bytes:
            passage += f"\n{row}"
        elif lines := titled(titles, _cells(row)):
            yield from ((number, part) for part in record_passages(lines, max_bytes, heading))
    if passage != top:
        yield first, passage


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_BORDER.split(row.removeprefix("|").removesuffix("|"))]


def _headings(text: str) -> Iterator[tuple[int, str, int, int]]:
    open_fence = ""
    for match in _FENCE_OR_HEADING.finditer(text):
        fence, after_fence, marks, title = match.groups()
        if not fence:
            if not open_fence:
                yield len(marks), title.strip(), *match.span()
        elif not open_fence:
            open_fence = "" if "`" in after_fence else fence
        elif fence.startswith(open_fence) and not after_fence.strip():
            open_fence = ""


def _packed(text: str, max_bytes: int) -> Iterator[tuple[int, int]]:
    """A short last piece, such as a question or a title, is repeated at the start of the next passage."""
    start = end = size = last_start = last_size = 0
    for piece_start, piece_end, piece_size in _pieces(text, 0, len(text), max_bytes, 0):
        if size + piece_size > max_bytes:
            yield start, end
            repeats = last_size <= min(max_bytes // 4, max_bytes - piece_size)
            start, size = (last_start, last_size) if repeats else (piece_start, 0)
        end, size, last_start, last_size = piece_end, size + piece_size, piece_start, piece_size
    yield start, end


def _pieces(text: str, start: int, end: int, max_bytes: int, depth: int) -> Iterator[tuple[int, int, int]]:
    if end - start <= max_bytes and (size := _size(text[start:end])) <= max_bytes:
        yield start, end, size
    elif depth < len(_BREAKS):
        for match in _BREAKS[depth].finditer(text, start, end):
            yield from _pieces(text, start, match.end(), max_bytes, depth + 1)
            start = match.end()
        if start < end:
            yield from _pieces(text, start, end, max_bytes, depth + 1)
    else:
        step = max_bytes // 16
        for cut in range(start, end, step):
            yield cut, min(cut + step, end), _size(text[cut : min(cut + step, end)])


def _size(text: str) -> int:
    return len(text.encode())


def _last_bytes(text: str, count: int) -> str:
    return text[-count:].encode()[-count:].decode(errors="ignore")
