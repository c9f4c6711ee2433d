"""Tables as people lay them out and spreadsheets save them. Which row is the header is for the caller to say."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise, zip_longest

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""

MAX_ROWS_ABOVE_HEADER = 20
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = "\t;|,，"  # On a tie the first wins: a comma is the likeliest to be part of a cell.
_SAMPLE_ROWS = 200
_SAMPLE_CHARS = 200_000
_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)[-+¥$€£]?[\d.,]+%?")  # A year can be a title.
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


def joined_titles(upper: list[str], lower: list[str]) -> list[str] | None:
    """If the two rows are one header, as with a year above two columns: its titles. Else None.

    A merged cell comes either as its text and then blanks, or as its text repeated.
    """
    columns = list(zip_longest(upper, lower, fillvalue=""))
    has_span = any(
        group and beside in ("", group) and left and right and left != right
        for (group, left), (beside, right) in pairwise(columns)
    )
    titles = list(filter(None, lower))
    has_tall_title = not upper[0] or any(above and below in ("", above) for above, below in columns)
    repeats_titles = len(set(titles)) < len(titles) and len(set(filter(None, upper))) > 1
    if not has_span or not (has_tall_title or repeats_titles) or any(map(_NUMBER.fullmatch, titles)):
        return None
    joined, group = [], ""
    for above, below in columns:
        if above or not below:
            group = above if below not in ("", above) else ""
        joined.append(" ".join(dict.fromkeys(filter(None, (above or group, below)))))
    return joined


def whole_header(sample: list[Row], index: int) -> tuple[list[str], int]:
    """The titles of the header that starts at `index`, and how many rows it takes."""
    titles, height = sample[index][1], 1
    for _, lower in sample[index + 1 : index + 3]:
        if not (joined := joined_titles(titles, lower)):
            break
        titles, height = joined, height + 1
    return titles, height


def markdown_table(grid: list[list[str]]) -> str:
    """A row with a single text above the header is a title, and stays outside the table."""
    filled = [cells for cells in grid if any(cells)]
    start = next((index for index, cells in enumerate(filled) if sum(map(bool, cells)) > 1), len(filled))
    lines = [f"{''.join(cells)}\n" for cells in filled[:start]]
    if filled[start:]:
        titles, height = whole_header(list(enumerate(filled)), start)
        for cells in (titles, ["---"] * len(titles), *filled[start + height :]):
            lines.append("| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines)
