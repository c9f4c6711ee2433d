"""An HTML page as Markdown: its headings, text and tables, without code or tags."""

import re
from collections.abc import Iterator

from toolbind._internal.tables import markdown_table
from toolbind._internal.user_files import UnreadableFileError
from toolbind.errors import needs_extra

with needs_extra("knowledge"):
    from lxml import etree, html

_UNSEEN = ("head", "script", "style", "template", "noscript", "svg")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LINES = ("br", "li", "dt", "dd", "tr", "td", "th", "option", "summary", "caption", "figcaption")
_PARAGRAPHS = html.defs.block_tags | {"article", "aside", "details", "footer", "header", "main", "nav", "section"}
_MAX_SPAN = 1000
_MAX_GROWTH = 100


def page_markdown(text: str) -> str:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.encode(), parser)
    if fault := next(iter(parser.error_log.filter_from_fatals()), None):
        raise UnreadableFileError(f"It cannot be read as HTML ({fault.message.strip():.100}). Save it again.")
    if root is None:
        return ""
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    return _inner(root)


def _inner(element: html.HtmlElement) -> str:
    lines = (" ".join(line.split()) for line in "".join(_parts(element)).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _parts(element: html.HtmlElement) -> Iterator[str]:
    yield re.sub(r"\s+", " ", element.text or "")
    for child in element:
        if child.tag in _HEADINGS:
            yield f"\n\n{'#' * int(child.tag[1])} {' '.join(_inner(child).split())}\n\n"
        elif child.tag == "pre":
            yield f"\n\n```\n{child.text_content().strip()}\n```\n\n"
        elif child.tag == "table" and child.find(".//table") is None:  # One that holds others only lays out the page.
            yield f"\n\n{' '.join(map(_inner, child.iter('caption')))}\n\n{markdown_table(_grid(child))}\n\n"
        elif child.tag in ("s", "del", "strike"):
            yield f"~~{_inner(child)}~~"
        elif child.tag in _LINES:
            yield from ("\n", *_parts(child))
        elif child.tag in _PARAGRAPHS:
            yield from ("\n\n", *_parts(child), "\n\n")
        else:
            yield from _parts(child)
        yield re.sub(r"\s+", " ", child.tail or "")


def _grid(table: html.HtmlElement) -> list[list[str]]:
    """A merged cell's text is in each of its places."""
    rows = list(table.iter("tr"))
    grid: list[dict[int, str]] = [{} for _ in rows]
    texts = {cell: _inner(cell) for row in rows for cell in row.iterchildren("td", "th")}
    room = _MAX_GROWTH * sum(len(text) + 1 for text in texts.values())
    for number, row in enumerate(rows):
        column = 0
        for cell in row.iterchildren("td", "th"):
            while column in grid[number]:
                column += 1
            # A title across the table is said once.
            width = min(_span(cell, "colspan"), len(texts)) if len(row) > 1 else 1
            for covered in grid[number : number + _span(cell, "rowspan")]:
                if (room := room - width * (len(texts[cell]) + 1)) < 0:
                    raise UnreadableFileError(
                        f"Merged cells make a table over {_MAX_GROWTH} times larger. Unmerge them."
                    )
                covered.update(dict.fromkeys(range(column, column + width), texts[cell]))
    return [[cells.get(column, "") for column in range(max(cells, default=-1) + 1)] for cells in grid]


def _span(cell: html.HtmlElement, name: str) -> int:
    written = cell.get(name, "").strip()[:6]
    if not written.isdecimal():
        return 1
    return min(max(int(written), 1), _MAX_SPAN)
