"""Cases in a CSV file or a workbook, as people lay them out."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from toolbind._internal.tables import MAX_ROWS_ABOVE_HEADER, Row, rows, samples, whole_header
from toolbind._internal.user_files import UnreadableFileError, read_bytes, read_text
from toolbind.errors import ConfigurationError, needs_extra
from toolbind.events import logger
from toolbind.quality.cases.entries import field_of, means_no_call, plain_key

_Entry = tuple[str, dict[str, str]]

_NO_HEADER = 'has no header with the columns "question" and "expect" (or 问题 and 工具).'
_BRACKETS = re.compile(r"[(\[【].*?[)\]】]|[*:]")
# A longer title ends in what it names: 用户问题 is a question, and 问题类型 is not.
_ENDINGS = {
    "question": r"(问题|提问|问法|输入|(\b|_)(question|query|prompt|input))$",
    "expect": r"(工具|函数|调用|(\b|_)(tool|function|call)s?)(名称?|_names?)?$",
    "args": r"(参数|入参|(\b|_)(args|arguments?|parameters?|params))$",
    "answer": r"(答案|回答|(\b|_)answer)$",
}
_OBSERVED = re.compile("实际|模型|actual|observed|model|可用|available")


class _Header(NamedTuple):
    titles: list[str]
    """Each column's field, or its own title if it has none."""
    rows: list[Row]


def csv_entries(path: Path) -> list[_Entry]:
    """Each case's cells, with the words that name its place."""
    text = read_text(path)
    for separator, sample in samples(text):
        if header := _find_header(str(path), sample):
            try:
                return _entries(str(path), header, rows(text, separator))
            except csv.Error as error:
                raise ConfigurationError(
                    f"{path} is not valid CSV ({error}). Look for a quote that is not closed."
                ) from error
    raise ConfigurationError(f"{path} {_NO_HEADER}")


def workbook_entries(path: Path) -> list[_Entry]:
    with needs_extra("quality"):
        from toolbind._internal.office import read_sheets

    try:
        sheets = read_sheets(read_bytes(path))
    except UnreadableFileError as error:
        raise ConfigurationError(f"{path}: {error}") from None
    entries, unused = [], []
    for sheet in sheets:
        origin = f"{path}, sheet {sheet.name}"
        if not (header := _find_header(origin, sheet.rows)):
            unused.append(origin)
        elif sheet.has_hidden_rows:
            raise ConfigurationError(f"{origin} has hidden rows. Clear the filter, or delete them.")
        else:
            entries += _entries(origin, header, sheet.rows)
    if len(unused) == len(sheets):
        raise ConfigurationError(f"{path} {_NO_HEADER}")
    for origin in unused:
        logger.warning("%s is not used, since it %s", origin, _NO_HEADER)
    return entries


def _find_header(origin: str, sample: list[Row]) -> _Header | None:
    """The first row, or pair of rows, that names a question and an expectation."""
    for index in range(min(len(sample), MAX_ROWS_ABOVE_HEADER + 1)):
        written, height = whole_header(sample, index)
        if not _names_a_case(written):
            written, height = sample[index][1], 1
        if not _names_a_case(written):
            continue
        titles = _fields(written)
        if repeated := next((title for title in titles if title and titles.count(title) > 1), None):
            same = [old for old, new in zip(written, titles, strict=True) if new == repeated]
            raise ConfigurationError(f'{origin} has two columns titled "{same[0]}" and "{same[1]}". Keep one of them.')
        below = sample[index + height : index + height + 1]
        is_translated = bool(below) and _is_translation(below[0][1], titles)
        return _Header(titles, sample[index : index + height + is_translated])
    return None


def _names_a_case(written: list[str]) -> bool:
    return {"question", "expect"} <= set(_fields(written))


def _is_translation(cells: list[str], titles: list[str]) -> bool:
    """The header again in another language. No tool is called 期望工具 or "expected tool"."""
    tool = "".join(cells[titles.index("expect") :][:1])
    return _names_a_case(cells) and (field_of(tool) == "expect" or not re.fullmatch(r"[\w.-]+", tool, re.ASCII))


def _fields(written: list[str]) -> list[str]:
    """A title that is exactly a field's name wins over a longer one."""
    bare = [_BRACKETS.sub("", plain_key(title)).strip("_") for title in written]
    exact = [field_of(title) for title in bare]
    fields = []
    for title, key, field in zip(written, bare, exact, strict=True):
        if field is None and not _OBSERVED.search(key):
            field = next((name for name, end in _ENDINGS.items() if name not in exact and re.search(end, key)), None)
        fields.append(field or title)
    return fields


def _entries(origin: str, header: _Header, table: Iterable[Row]) -> list[_Entry]:
    entries = list(_titled_rows(origin, header, table))
    if any(cells["expect"] and means_no_call(cells["expect"]) for _, cells in entries):
        for place, cells in entries:
            if not cells["expect"]:
                raise ConfigurationError(
                    f"{place}: the tool's cell is empty, as a merged one is saved, while other rows write none for no "
                    "call. Name its tool, or write none."
                )
    return entries


def _titled_rows(origin: str, header: _Header, table: Iterable[Row]) -> Iterator[_Entry]:
    header_cells = [cells for _, cells in header.rows]
    for number, cells in table:
        if number <= header.rows[-1][0] or cells in header_cells:
            continue
        place = f"{origin}, row {number}"
        if any(cells[len(header.titles) :]):
            raise ConfigurationError(f"{place}: there are more cells than titles. Quote a cell that holds a separator.")
        if not any(cells[1:]) and len(cells) < len(header.titles):
            raise ConfigurationError(f"{place}: {cells[0]!r:.60} has no cell for its tool. Name one, or write none.")
        columns = enumerate(zip_longest(header.titles, cells, fillvalue=""), 1)
        yield place, {title or f"column {column}": cell for column, (title, cell) in columns if title or cell}
