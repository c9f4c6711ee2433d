"""Cases in a CSV file, as spreadsheets save it."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from toolbind.errors import ConfigurationError
from toolbind.quality.cases.entries import field_of
from toolbind.quality.documents import read_text

_SEPARATORS = ",;\t|，"
_ROWS_ABOVE_HEADER = 20


def table_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each case's line and cells. The header is the first row that names a question and an expectation."""
    text = read_text(path)
    try:
        separator, header = _find_header(path, text)
        rows = _rows(text, separator, strict=True)
        for _, cells in rows:
            if cells == header:
                break
        for line, cells in rows:
            if not any(cells) or cells == header:
                continue
            titled = list(zip(header, cells + [""] * len(header), strict=False))
            if any(cells[len(header) :]):
                raise ConfigurationError(
                    f"{path}, line {line}: there are more cells than titles. Quote a cell that holds {separator!r}."
                )
            if not any(cells[1:]) and len(cells) < len(header):
                raise ConfigurationError(
                    f"{path}, line {line}: {cells[0]!r:.60} has no cell for the expected tool. Name one, or write none."
                )
            yield line, {title: cell for title, cell in titled if title}
    except csv.Error as error:
        raise ConfigurationError(f"{path} is not valid CSV ({error}). Look for a quote that is not closed.") from error


def _find_header(path: Path, text: str) -> tuple[str, list[str]]:
    for separator in _SEPARATORS:
        for _, cells in islice(_rows(text[:50_000], separator, strict=False), _ROWS_ABOVE_HEADER):
            if {"question", "expect"} <= set(map(field_of, cells)):
                if repeated := next((title for title in cells if title and cells.count(title) > 1), None):
                    raise ConfigurationError(f'{path} has two columns titled "{repeated}". Keep one of them.')
                return separator, cells
    raise ConfigurationError(f'{path} has no header with the columns "question" and "expect" (or 问题 and 工具).')


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
