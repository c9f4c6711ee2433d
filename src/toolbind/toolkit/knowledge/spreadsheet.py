"""A CSV file as records whose cells carry their column's title."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from statistics import median_low

from toolbind._internal.csv_rows import MAX_ROWS_ABOVE_HEADER, Row, rows, samples

_NOTE_CELL = re.compile(r"^\d|[:：]")  # As in "Exported,2026-01-01" or "Unit: yuan", above the header.


def records(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's number, as a spreadsheet shows it, and its "title: value" lines. Raises csv.Error."""
    separator, sample = max(samples(text), key=lambda pair: _evenness(pair[1]))
    is_prose = separator == "，" and len({len(cells) for _, cells in sample}) > 1
    if is_prose or not _evenness(sample):  # One column: what looks like a separator is punctuation.
        separator, sample = "\0", []
    header_number, header = _header(sample)
    for number, cells in rows(text, separator):
        if number < header_number or not header:
            yield number, [" ".join(filter(None, cells))]
        elif cells != header:
            titled = zip_longest(header, cells, fillvalue="")
            yield number, [f"{title}: {cell}" if title else cell for title, cell in titled if cell]


def _evenness(sample: list[Row]) -> int:
    """How many rows have the commonest width above one; none if most rows from the first such one have one cell."""
    widths = [len(cells) for _, cells in sample]
    width, count = next(iter(Counter(width for width in widths if width > 1).most_common(1)), (0, 0))
    return count if count and widths[widths.index(width) :].count(1) < count else 0


def _header(sample: list[Row]) -> Row:
    """The first row that is as full as most rows are, unless it is the last. Its first cell may be blank."""
    usual = median_low([count for _, cells in sample if (count := _filled(cells)) > 1] or [2])
    for (number, cells), (_, below) in pairwise(sample[: MAX_ROWS_ABOVE_HEADER + 2]):
        count = _filled(cells)
        is_note = _filled(below) > count and any(map(_NOTE_CELL.search, cells))
        if count > 1 and count + (not cells[0]) >= usual and not (is_note and cells[0]):
            return number, cells
    return 0, []


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
