"""Word, PowerPoint and Excel files, read by anydoc on this machine. The caller says which extra brings it."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import anydoc
import python_calamine

from toolbind._internal.tables import Row, markdown_table
from toolbind._internal.user_files import UnreadableFileError

MAX_UNPACKED_BYTES = 500_000_000


class Sheet(NamedTuple):
    name: str
    rows: list[Row]
    """Cells as Excel shows them. A merged cell's text is in each of its places."""
    has_hidden_rows: bool


def read_markdown(data: bytes) -> tuple[str, int]:
    """A document's text, and the number of its pictures."""
    document = _parse(data)
    blocks = [*document.blocks, *(block for note in document.notes for block in note.blocks)]
    return "\n\n".join(filter(None, map(_markdown, blocks))), len(document.assets)


def read_sheets(data: bytes) -> list[Sheet]:
    """The visible sheets that hold something. anydoc formats the cells, and calamine knows their rows' numbers."""
    document = _parse(data)
    try:
        numbers = dict(_row_numbers(data))
    except python_calamine.CalamineError as error:
        raise UnreadableFileError(f"It cannot be read as a workbook ({error!s:.100}). Save it again.") from None
    sheets, name = [], next(iter(numbers), "")  # A lone sheet comes without its name.
    for block in document.blocks:
        if block.kind == "heading":
            name = _text(block.content)
        elif block.table:
            shown = [cells for cells in _grid(block.table) if any(cells)]
            stored = numbers.get(name, [])
            places = stored if len(stored) == len(shown) else range(1, len(shown) + 1)
            sheets.append(Sheet(name, list(zip(places, shown, strict=True)), len(stored) > len(shown)))
    return sheets


def _parse(data: bytes) -> anydoc.Document:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:  # Older formats are not packed.
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UnreadableFileError(f"It unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Split it.")
    try:
        return anydoc.to_document(data)
    except anydoc.EncryptedError:
        raise UnreadableFileError("It needs a password. Save a copy without one.") from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableFileError(f"It is too large ({error!s:.120}). Split it.") from None
    except anydoc.ConvertError as error:
        raise UnreadableFileError(
            f"It is damaged, or not what its name says ({error!s:.100}). Save it again."
        ) from None


def _row_numbers(data: bytes) -> Iterator[tuple[str, list[int]]]:
    with python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        for sheet in workbook.sheets_metadata:
            is_grid = sheet.typ == python_calamine.SheetTypeEnum.WorkSheet
            if not is_grid or sheet.visible != python_calamine.SheetVisibleEnum.Visible:
                continue
            if filled := _filled_rows(workbook, sheet.name):
                yield sheet.name.strip(), filled


def _filled_rows(workbook: python_calamine.CalamineWorkbook, name: str) -> list[int]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except python_calamine.MergedCellsNotSupported:  # OpenDocument
        sheet, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.start is None:
        return []
    rows = enumerate(sheet.to_python(), sheet.start[0] + 1)
    filled = {number for number, cells in rows if any(str(cell).strip() for cell in cells)}
    for (top, _), (bottom, _) in merged:
        if top + 1 in filled:
            filled.update(range(top + 1, bottom + 2))
    return sorted(filled)


def _grid(table: anydoc.Table) -> list[list[str]]:
    grid: list[list[str]] = []
    for slots in table.grid:
        grid.append([])
        for slot in slots:
            if slot.cell:
                grid[-1].append(_paragraphs(slot.cell.blocks))
            else:
                grid[-1].append(grid[slot.origin_row or 0][slot.origin_col or 0])
    for cells, slots in zip(grid, table.grid, strict=True):
        own = [column for column, slot in enumerate(slots) if slot.cell and cells[column]]
        if len(own) == 1 and set(cells) <= {"", cells[own[0]]}:  # A title across the table is said once.
            cells[own[0] + 1 :] = [""] * (len(cells) - own[0] - 1)
    return grid


def _markdown(block: anydoc.Block) -> str:
    if block.kind == "heading":
        title = " ".join(_text(block.content).split())
        return title and f"{'#' * (block.level or 1)} {title}"
    if block.table and block.table.kind == "data":
        return markdown_table(_grid(block.table))
    if block.table:
        return "\n".join(_paragraphs(slot.cell.blocks) for slots in block.table.grid for slot in slots if slot.cell)
    if block.list:
        return "\n".join(_items(block.list))
    if block.kind == "code_block":
        return f"```\n{block.text}\n```"
    return _paragraphs(block.blocks or ()) or block.text or _text(block.content)


def _items(items: anydoc.List) -> Iterator[str]:
    for number, item in enumerate(items.items, items.start):
        marker = "-" if items.marker == "bullet" else f"{number}."
        yield f"{item.marker_label or marker} {_paragraphs(item.blocks)}"


def _paragraphs(blocks: Iterable[anydoc.Block]) -> str:
    return "\n".join(filter(None, map(_markdown, blocks)))


def _text(inlines: Iterable[anydoc.Inline] | None) -> str:
    return "".join(map(_inline, inlines or ())).strip()


def _inline(inline: anydoc.Inline) -> str:
    if inline.kind == "line_break":
        return "\n"
    if inline.kind == "checkbox":
        return "[x] " if inline.checked else "[ ] "
    if inline.text and inline.style and inline.style.strike:  # An old price must not pass for the present one.
        return f"~~{inline.text}~~"
    return inline.text or "".join(map(_inline, inline.content or ()))
