"""Cases in a CSV file, as spreadsheets save it."""

import csv
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from toolbind._internal.csv_rows import MAX_ROWS_ABOVE_HEADER, Row, rows, samples
from toolbind._internal.user_files import read_text
from toolbind.errors import ConfigurationError
from toolbind.quality.cases.entries import field_of


def table_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each case's row and cells. The header is the first row that names a question and an expectation."""
    text = read_text(path)
    separator, (header_number, header) = _find_header(path, text)
    try:
        for number, cells in rows(text, separator):
            if number <= header_number or cells == header:
                continue
            if any(cells[len(header) :]):
                raise ConfigurationError(
                    f"{path}, row {number}: there are more cells than titles. Quote a cell that holds {separator!r}."
                )
            if not any(cells[1:]) and len(cells) < len(header):
                raise ConfigurationError(
                    f"{path}, row {number}: {cells[0]!r:.60} has no cell for its tool. Name one, or write none."
                )
            titled = enumerate(zip_longest(header, cells, fillvalue=""), 1)
            yield number, {title or f"column {column}": cell for column, (title, cell) in titled if title or cell}
    except csv.Error as error:
        raise ConfigurationError(f"{path} is not valid CSV ({error}). Look for a quote that is not closed.") from error


def _find_header(path: Path, text: str) -> tuple[str, Row]:
    for separator, sample in samples(text):
        for number, cells in sample[: MAX_ROWS_ABOVE_HEADER + 1]:
            if {"question", "expect"} <= set(map(field_of, cells)):
                if repeated := next((title for title in cells if title and cells.count(title) > 1), None):
                    raise ConfigurationError(f'{path} has two columns titled "{repeated}". Keep one of them.')
                return separator, (number, cells)
    raise ConfigurationError(f'{path} has no header with the columns "question" and "expect" (or 问题 and 工具).')
