"""The text of a PDF's pages, and which of them are only pictures."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import closing

from toolbind._internal.user_files import UnreadableFileError
from toolbind.errors import needs_extra
from toolbind.models.codec import whole_characters

with needs_extra("knowledge"):
    import pypdfium2
    import pypdfium2.raw as pdfium

MAX_PAGES = 20_000
_STAMP_BYTES = 120  # The different words of a scanner's stamp or a watermark.
_OVERPRINT_SHIFT = 0.15  # Of a character's height. Two that really repeat lie further apart.
_one_at_a_time = threading.Lock()  # PDFium is not thread-safe.


def read_pages(data: bytes) -> list[tuple[str, bool]]:
    """Each page's text, and whether the page is scanned or damaged."""
    with _one_at_a_time:
        try:
            document = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pdfium.FPDF_ERR_PASSWORD:
                raise UnreadableFileError("It needs a password. Save a copy without one.") from None
            raise UnreadableFileError(f"It cannot be read as a PDF ({error!s:.100}). Export it again.") from None
        with closing(document):
            if len(document) > MAX_PAGES:
                raise UnreadableFileError(f"It has more than {MAX_PAGES:,} pages. Split it.")
            return [_read_page(document, index) for index in range(len(document))]


def _read_page(document: pypdfium2.PdfDocument, index: int) -> tuple[str, bool]:
    try:
        with closing(document[index]) as page, closing(_characters_of(page)) as characters:
            text = whole_characters("".join(_once_each(characters))).replace("\r\n", "\n").strip()
            if len("".join(set(text.split())).encode()) > _STAMP_BYTES:
                return text, False
            if text:
                return text, _share_of_pictures(page) > 0.5
            return "", any(part.type != pdfium.FPDF_PAGEOBJ_TEXT for part in page.get_objects())
    except pypdfium2.PdfiumError:
        return "", True


def _characters_of(page: pypdfium2.PdfPage) -> pypdfium2.PdfTextPage:
    """PDFium skips text of no width, as a lone character is whose font this machine lacks. An outline gives it one."""
    for text in page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT]):
        left, _, right, _ = text.get_bounds()
        if left == right and not pdfium.FPDFFont_GetIsEmbedded(pdfium.FPDFTextObj_GetFont(text.raw)):
            pdfium.FPDFTextObj_SetTextRenderMode(text.raw, pdfium.FPDF_TEXTRENDERMODE_STROKE)
            pdfium.FPDFPageObj_SetStrokeWidth(text.raw, 1)
            text.transform(pypdfium2.PdfMatrix())  # Only this measures it again.
    return page.get_textpage()


def _once_each(page: pypdfium2.PdfTextPage) -> Iterator[str]:
    """Bold is often faked by drawing a character twice, a hair apart."""
    drawn: dict[int, list[tuple[float, float]]] = {}
    x, y, box = ctypes.c_double(), ctypes.c_double(), pdfium.FS_RECTF()
    for index in range(page.count_chars()):
        code = pdfium.FPDFText_GetUnicode(page.raw, index)
        if code in (2, 0xFFFE):  # PDFium's marks for a hyphen at the end of a line.
            yield "-"
        elif code in (9, 10, 13, 32):
            yield chr(code)
        elif 32 < code <= 0x10FFFF:
            pdfium.FPDFText_GetCharOrigin(page.raw, index, x, y)
            pdfium.FPDFText_GetLooseCharBox(page.raw, index, box)
            near = _OVERPRINT_SHIFT * min(box.top - box.bottom, 2 * (box.right - box.left))
            earlier = drawn.setdefault(code, [])
            is_copy = any(0 < abs(x.value - left) + abs(y.value - base) < near for left, base in earlier[-20:])
            if not is_copy:
                earlier.append((x.value, y.value))
                yield chr(code)


def _share_of_pictures(page: pypdfium2.PdfPage) -> float:
    area = 0.0
    for picture in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]):
        while picture.container:  # Only the outermost object is measured in the page's units.
            picture = picture.container
        left, bottom, right, top = picture.get_bounds()
        area += (right - left) * (top - bottom)
    return float(area / (page.get_width() * page.get_height() or 1))
