"""A table as records whose cells carry their column's title."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, repeat
from statistics import median_low
from typing import NamedTuple

from toolbind._internal.tables import MAX_ROWS_ABOVE_HEADER, Row, rows, samples, whole_header

MAX_TITLE_CHARS = 200
"""Each row repeats its titles, so a longer one is cut there, and kept whole once."""

_NOTE_CELL = re.compile(r"^\d|[:：]")  # As in "Exported,2026-01-01" or "Unit: yuan", above the header.


class SheetRecord(NamedTuple):
    row: int
    lines: list[str]
    lacks_first_cell: bool = False


def csv_records(text: str) -> Iterator[SheetRecord]:
    """Raises csv.Error."""
    separator, sample = max(samples(text), key=lambda pair: _evenness(pair[1]))
    is_prose = separator == "，" and len({len(cells) for _, cells in sample}) > 1
    if is_prose or not _evenness(sample):  # One column: what looks like a separator is punctuation.
        separator, sample = "\0", []
    return records(rows(text, separator), sample)


def records(table: Iterable[Row], sample: list[Row]) -> Iterator[SheetRecord]:
    """`sample` has the table's first rows, among which is its header."""
    titles, header_rows = _header(sample)
    header_cells = [cells for _, cells in header_rows]
    first_title = next((column for column, title in enumerate(titles) if title), 0)
    if any(len(title) > MAX_TITLE_CHARS for title in titles):
        yield SheetRecord(header_rows[0][0], list(filter(None, titles)))
    for number, cells in table:
        if not header_rows or number < header_rows[0][0]:
            yield SheetRecord(number, [" ".join(filter(None, cells))])
        elif cells not in header_cells:
            yield SheetRecord(number, titled(titles, cells), not any(cells[: first_title + 1]))


def titled(titles: list[str], cells: list[str]) -> list[str]:
    pairs = zip(cells, chain(titles, repeat("")), strict=False)
    return [f"{title[:MAX_TITLE_CHARS]}: {cell}" if title else cell for cell, title in pairs if cell]


def _evenness(sample: list[Row]) -> int:
    """How many rows have the commonest width above one; none if most rows from the first such one have one cell."""
    widths = [len(cells) for _, cells in sample]
    width, count = next(iter(Counter(width for width in widths if width > 1).most_common(1)), (0, 0))
    return count if count and widths[widths.index(width) :].count(1) < count else 0


def _header(sample: list[Row]) -> tuple[list[str], list[Row]]:
    """Its titles and its rows: the first that is as full as most are, unless it is the last. It may start blank."""
    usual = median_low([count for _, cells in sample if (count := _filled(cells)) > 1] or [2])
    for index, ((_, cells), (_, below)) in enumerate(pairwise(sample[: MAX_ROWS_ABOVE_HEADER + 2])):
        titles, height = whole_header(sample, index)
        count = _filled(titles)
        is_note = height == 1 and _filled(below) > count and any(map(_NOTE_CELL.search, cells))
        if count > 1 and count + (not titles[0]) >= usual and not (is_note and titles[0]):
            return titles, sample[index : index + height]
    return [], []


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
