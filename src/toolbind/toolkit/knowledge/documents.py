"""One file's bytes as passages, each with its place in the file."""

import csv
from collections.abc import Callable, Sequence
from typing import NamedTuple

from toolbind._internal.tables import WORKBOOKS
from toolbind._internal.user_files import UnreadableFileError, decode
from toolbind.errors import needs_extra
from toolbind.toolkit.knowledge.splitting import markdown_passages, passages, record_passages
from toolbind.toolkit.knowledge.spreadsheet import csv_records, records

_HEADER_SAMPLE_ROWS = 200
_CHARS_FOR_A_PICTURE = 20  # With less text than this for each, the pictures are the document.


class Document(NamedTuple):
    passages: list[tuple[str, str]]
    """Each one's location and text."""
    problem: str = ""
    """Why all or part of the file is missing from them."""


def read_document(data: bytes, suffix: str, encoding: str | None, max_bytes: int) -> Document:
    try:
        if suffix in _BINARY_READERS:
            return _BINARY_READERS[suffix](data, max_bytes)
        return _TEXT_READERS[suffix](_text(data, encoding), max_bytes)
    except UnreadableFileError as error:
        return Document([], str(error))


def _text(data: bytes, encoding: str | None) -> str:
    problem = "It is not text in UTF-8, UTF-16, GBK or another known encoding. Save it as UTF-8, or name its encoding."
    if encoding:
        problem = f"It is not {encoding} text. Name its own encoding, or none."
    try:
        text = decode(data, encoding)
    except UnicodeError:
        raise UnreadableFileError(problem) from None
    if "\0" in text:
        raise UnreadableFileError(problem)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _plain(text: str, max_bytes: int) -> Document:
    return Document([(f"line {lines + 1}", passage) for lines, passage in passages(text, max_bytes)])


def _markdown(text: str, max_bytes: int) -> Document:
    return Document([(f"line {lines + 1}", passage) for lines, passage in markdown_passages(text, max_bytes)])


def _converted(markdown: str, max_bytes: int) -> list[tuple[str, str]]:
    """Such a file has no lines or pages of its own. Each passage starts with its headings."""
    found = markdown_passages(markdown, max_bytes)
    return [(f"part {number}", passage) for number, (_, passage) in enumerate(found, 1)]


def _web_page(text: str, max_bytes: int) -> Document:
    from toolbind.toolkit.knowledge.web_page import page_markdown

    if found := _converted(page_markdown(text), max_bytes):
        return Document(found)
    return Document([], "It has no text outside its scripts. Save the page from a browser, or print it to PDF.")


def _csv(text: str, max_bytes: int) -> Document:
    found: list[tuple[str, str]] = []
    headless = []
    try:
        for record in csv_records(text):
            found += ((f"row {record.row}", passage) for passage in record_passages(record.lines, max_bytes))
            if record.lacks_first_cell:
                headless.append(record.row)
    except csv.Error as error:
        return Document(found, f"It is read only up to a fault in {error}. Look there for a stray or unclosed quote.")
    if not headless:
        return Document(found)
    return Document(
        found,
        f"These rows have no first cell, which is how merged cells are saved in a CSV: {_listed(headless)}. "
        "Fill them in, or use the workbook itself.",
    )


def _workbook(data: bytes, max_bytes: int) -> Document:
    with needs_extra("knowledge"):
        from toolbind._internal.office import read_sheets

    sheets = read_sheets(data)
    found: list[tuple[str, str]] = []
    for sheet in sheets:
        heading = sheet.name if len(sheets) > 1 else ""
        for record in records(sheet.rows, sheet.rows[:_HEADER_SAMPLE_ROWS]):
            place = f"{sheet.name}, row {record.row}"
            found += ((place, passage) for passage in record_passages(record.lines, max_bytes, heading))
    if filtered := [sheet.name for sheet in sheets if sheet.has_hidden_rows]:
        return Document(found, f"Hidden rows are left out, and not counted, in {_listed(filtered)}. Clear the filter.")
    return Document(found)


def _office_document(data: bytes, max_bytes: int) -> Document:
    with needs_extra("knowledge"):
        from toolbind._internal.office import read_markdown

    markdown, pictures = read_markdown(data)
    found = _converted(markdown, max_bytes)
    if len(markdown) < _CHARS_FOR_A_PICTURE * pictures:
        return Document(found, "It holds little but pictures, whose text is not read. Run OCR on it.")
    return Document(found)


def _pdf(data: bytes, max_bytes: int) -> Document:
    from toolbind.toolkit.knowledge.pdf import read_pages

    pages = read_pages(data)
    if all(is_scanned or not text for text, is_scanned in pages):
        return Document([], "It has no text that can be read: it is scanned or damaged. Run OCR on it.")
    found: list[tuple[str, str]] = []
    for number, (text, _) in enumerate(pages, 1):  # The few words on a picture may be a cover's title, so they stay.
        found += ((f"page {number}", passage) for _, passage in passages(text, max_bytes))
    if scanned := [number for number, (_, is_scanned) in enumerate(pages, 1) if is_scanned]:
        return Document(
            found, f"These pages are not read, being scanned or damaged: {_listed(scanned)}. Run OCR on it."
        )
    return Document(found)


def _listed(items: Sequence[object]) -> str:
    shown = ", ".join(map(str, items[:10]))
    return f"{shown} and {len(items) - 10} more" if items[10:] else shown


_TEXT_READERS: dict[str, Callable[[str, int], Document]] = {
    ".txt": _plain,
    **dict.fromkeys((".md", ".markdown"), _markdown),
    **dict.fromkeys((".csv", ".tsv"), _csv),
    **dict.fromkeys((".html", ".htm"), _web_page),
}
_BINARY_READERS: dict[str, Callable[[bytes, int], Document]] = {
    ".pdf": _pdf,
    **dict.fromkeys(WORKBOOKS, _workbook),
    **dict.fromkeys((".docx", ".doc", ".odt", ".rtf", ".pptx", ".ppt", ".odp"), _office_document),
}
SUFFIXES = (*_TEXT_READERS, *_BINARY_READERS)
KINDS = "text, Markdown, CSV, HTML, PDF, Word, Excel or PowerPoint"
