"""One file's bytes as passages, each with its place in the file."""

import csv
import io
import logging
from collections.abc import Callable
from typing import NamedTuple

from toolbind.errors import needs_extra
from toolbind.models.codec import whole_characters
from toolbind.toolkit.knowledge.splitting import markdown_passages, passages
from toolbind.toolkit.knowledge.spreadsheet import records

# Else pypdf prints its complaints, which name no file, beside ours.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


class Document(NamedTuple):
    passages: list[tuple[str, str]]
    """Each one's location and text."""
    problem: str = ""
    """Why all or part of the file is missing from them."""


def read_document(data: bytes, suffix: str, encoding: str, max_bytes: int) -> Document:
    if suffix == ".pdf":
        return _pdf(data, max_bytes)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        return _not_text(suffix, encoding)
    if "\0" in text:
        return _not_text(suffix, encoding)
    return _TEXT_READERS[suffix](text.replace("\r\n", "\n").replace("\r", "\n"), max_bytes)


def _not_text(suffix: str, encoding: str) -> Document:
    return Document(
        [],
        f'It is not {encoding} text. Save it as UTF-8, or name its encoding (Chinese Windows and Excel write "gbk", '
        f'PowerShell "utf-16"): encoding={{"*{suffix}": "gbk"}}, or TOOLBIND_KNOWLEDGE_ENCODING=*{suffix}=gbk.',
    )


def _plain(text: str, max_bytes: int) -> Document:
    return Document([(f"line {lines + 1}", passage) for lines, passage in passages(text, max_bytes)])


def _markdown(text: str, max_bytes: int) -> Document:
    return Document([(f"line {lines + 1}", passage) for lines, passage in markdown_passages(text, max_bytes)])


def _csv(text: str, max_bytes: int) -> Document:
    found: list[tuple[str, str]] = []
    try:
        for number, (first, *others) in records(text):
            # The first cell says what the row is about, so each part of a long row repeats it.
            is_heading = others and len(first.encode()) <= max_bytes // 3
            heading, cells = (first, others) if is_heading else ("", [first, *others])
            found += ((f"row {number}", passage) for _, passage in passages("\n".join(cells), max_bytes, heading))
    except csv.Error as error:
        return Document(found, f"It is read only up to a fault in {error}. Look there for a stray or unclosed quote.")
    return Document(found)


def _pdf(data: bytes, max_bytes: int) -> Document:
    with needs_extra("knowledge"):
        import pypdf

    try:
        pages = list(pypdf.PdfReader(io.BytesIO(data)).pages)
    except pypdf.errors.FileNotDecryptedError:
        return Document([], "It needs a password. Save a copy without one.")
    except Exception as error:  # A damaged file makes pypdf raise errors of any kind.
        return Document([], f"It cannot be read as a PDF ({error!s:.100}). Export it again.")
    found: list[tuple[str, str]] = []
    unread = []
    for number, page in enumerate(pages, 1):
        try:
            text = whole_characters(page.extract_text()).replace("\0", "")
            is_unread = not text.strip() and len(page.images) > 0
        except Exception:
            text, is_unread = "", True
        if is_unread:
            unread.append(str(number))
        found += ((f"page {number}", passage) for _, passage in passages(text, max_bytes))
    if not found:
        return Document([], "It has no text that can be read: it is scanned or damaged. Run OCR on it.")
    if unread:
        listed = ", ".join(unread[:10]) + (f" and {len(unread) - 10} more" if unread[10:] else "")
        return Document(found, f"These pages are left out, being scanned or damaged: {listed}. Run OCR on it.")
    return Document(found)


_TEXT_READERS: dict[str, Callable[[str, int], Document]] = {
    ".txt": _plain,
    ".md": _markdown,
    ".markdown": _markdown,
    ".csv": _csv,
    ".tsv": _csv,
}
SUFFIXES = (*_TEXT_READERS, ".pdf")
