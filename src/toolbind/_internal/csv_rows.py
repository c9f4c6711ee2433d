"""The rows of a CSV file, as spreadsheets save it. Which row is the header is for the caller to say."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""

MAX_ROWS_ABOVE_HEADER = 20
_SEPARATORS = "\t;|,，"  # On a tie the first wins: a comma is the likeliest to be part of a cell.
_SAMPLE_ROWS = 200
_SAMPLE_CHARS = 200_000
_EXCEL_HINT = re.compile(r"\Asep=.(?=[\r\n])")


def rows(text: str, separator: str, *, strict: bool = True) -> Iterator[Row]:
    """Those that are not empty. Raises csv.Error, which names the row."""
    lines = io.StringIO(_EXCEL_HINT.sub("", text).replace("\ufeff", ""), newline=None)
    number = 0
    try:
        for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1):
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
    except csv.Error as error:
        raise csv.Error(f"row {number + 1}: {error}") from None


def samples(text: str) -> Iterator[tuple[str, list[Row]]]:
    """Each usual separator, with the first rows as it would cut them."""
    for separator in _SEPARATORS:
        sample: list[Row] = []
        with suppress(csv.Error):
            sample.extend(islice(rows(text[:_SAMPLE_CHARS], separator, strict=False), _SAMPLE_ROWS))
        yield separator, sample
