"""Documents as people and office programs save them. The samples' content is made up."""

import datetime
import io
import zipfile
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest

from toolbind.toolkit.knowledge.documents import read_document

SAMPLES = Path(__file__).with_name("samples")
SALES = "型号: K1\n2025年 销量: 900\n2025年 退货: 12\n2026年 销量: 1100\n2026年 退货: 9"


def sample(name):
    return read((SAMPLES / name).read_bytes(), Path(name).suffix)


def read(content, suffix):
    if hasattr(content, "save"):
        content.save(file := io.BytesIO())
        content = file.getvalue()
    return read_document(content.encode() if isinstance(content, str) else content, suffix, None, 600)


def texts(document):
    assert document.problem == ""
    return [text for _, text in document.passages]


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return book


@pytest.mark.parametrize(
    ("name", "passage"),
    [
        ("overprinted.pdf", "保修说明\n保修期24个月\n额定功率2200瓦，请常常除垢。"),
        ("aes-empty-password.pdf", "电水壶说明书\n每月用柠檬酸除垢一次。"),
        ("sales-two-header-rows.csv", SALES),
        ("manual.docx", "电水壶说明书\n每月用柠檬酸除垢一次。\n\n| 型号 | 容量 |\n| --- | --- |\n| K2 | 1.7升 |"),
        ("prices.xlsx", "整机\n型号: K2\n价格: 199"),
        ("prices.xlsx", "配件\n配件: 滤网\n价格: 15"),
        ("faq.html", "常见问题\n水壶不能空烧 — 空烧会自动断电。"),
    ],
)
def test_a_sample_gives_its_text(name, passage):
    assert passage in texts(sample(name))


@pytest.mark.parametrize("name", ["notes-gbk.txt", "notes-gb18030.txt", "notes-utf16.txt"])
def test_notepad(name):
    assert texts(sample(name))[0].startswith("电水壶使用说明\n第一次使用前")


def test_a_stamp_on_a_scan_is_not_the_document():
    document = sample("scan-with-watermark.pdf")
    assert document.passages == []
    assert "scanned" in document.problem


def test_merged_cells_in_a_csv_are_named():
    assert "merged cells are saved in a CSV: 3, 5." in sample("faults-merged.csv").problem


def test_each_part_of_a_long_table_has_its_titles_and_its_line():
    lines = (SAMPLES / "long-table.md").read_text("utf-8").splitlines()
    rows = []
    for place, text in sample("long-table.md").passages:
        heading, header, *own = text.split("\n")
        assert (heading, header) == ("配件", lines[2])
        assert lines[int(place.removeprefix("line ")) - 1] == own[0]
        rows += own
    assert rows == lines[4:]


def test_a_row_too_wide_for_its_header_names_its_columns():
    table = f"Before.\n\n| model | notes |\n|-|-|\n| K1 | {'Very good. ' * 80} |\n| K2 | fine |\n\nAfter."
    before, *parts, last_row, after = texts(read(table, ".md"))
    assert (before, last_row, after) == ("Before.", "| model | notes |\n| K2 | fine |", "After.")
    assert [part.split("\n")[0] for part in parts] == ["model: K1"] * 2


@pytest.mark.parametrize(
    "header",
    [
        "型号,2025年,,2026年,\n,销量,退货,销量,退货",
        ",2025年,,2026年,\n型号,销量,退货,销量,退货",
        "型号,2025年,2025年,2026年,2026年\n型号,销量,退货,销量,退货",
        "销售表,,,,\n型号,2025年,,2026年,\n,销量,退货,销量,退货",
    ],
)
def test_a_header_of_two_rows(header):
    assert texts(read(f"{header}\nK1,900,12,1100,9\n", ".csv"))[-1] == SALES


def test_a_sheet_gives_what_it_shows_with_its_own_row_numbers():
    rows = [[], ["故障表"], ["型号", "代码", "折扣", "日期"], ["K1", 1, 0.15, datetime.date(2026, 1, 31)], [None, 2]]
    book = workbook(rows, "A2:D2", "A4:A5")
    book.active["B4"].number_format, book.active["C4"].number_format = "000000", "0%"
    book.create_sheet("costs").append(["hidden", "sheet"])
    book["costs"].sheet_state = "hidden"
    assert read(book, ".xlsx") == (
        [
            ("Sheet, row 2", "故障表"),
            ("Sheet, row 4", "型号: K1\n代码: 000001\n折扣: 15%\n日期: 2026-01-31"),
            ("Sheet, row 5", "型号: K1\n代码: 2"),
        ],
        "",
    )
    book.active.row_dimensions[2].hidden = True
    assert "Hidden rows" in read(book, ".xlsx").problem


def test_merged_titles_in_a_workbook():
    rows = [["型号", "2025年", None, "2026年"], [None, *["销量", "退货"] * 2], ["K1", 900, 12, 1100, 9]]
    assert texts(read(workbook(rows, "A1:A2", "B1:C1", "D1:E1"), ".xlsx")) == [SALES]


def test_an_opendocument_sheet():
    space = "urn:oasis:names:tc:opendocument:xmlns"
    names = " ".join(f'xmlns:{name}="{space}:{name}:1.0"' for name in ("office", "table", "text"))
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = f"<table:table-row>{cell * 2}</table:table-row>" * 2
    sheet = f'<office:spreadsheet><table:table table:name="整机">{rows}</table:table></office:spreadsheet>'
    content = f"<office:document-content {names}><office:body>{sheet}</office:body></office:document-content>"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f'<manifest:manifest xmlns:manifest="{space}:manifest:1.0"/>')
        archive.writestr("content.xml", content.format("型号", "价格", "K2", "199"))
    [text] = texts(read(file.getvalue(), ".ods"))
    assert text.endswith("型号: K2\n价格: 199")


def test_word_keeps_merged_cells_lists_and_struck_text():
    document = docx.Document()
    document.add_paragraph("Unplug it.", style="List Number")
    document.add_paragraph("Price: ").add_run("99").font.strike = True
    table = document.add_table(3, 2)
    for cell, text in zip(table._cells, ["model", "code", "K1", "E1", "", "E2"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    [text] = texts(read(document, ".docx"))
    assert text == "1. Unplug it.\n\nPrice: ~~99~~\n\n| model | code |\n| --- | --- |\n| K1 | E1 |\n| K1 | E2 |"


def test_slides_keep_their_titles():
    deck = pptx.Presentation()
    for title, body in (("除垢", "每月一次"), ("保修", "两年")):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
    assert texts(read(deck, ".pptx")) == ["除垢\n- 每月一次", "保修\n- 两年"]


def test_html_as_old_sites_write_it():
    page = "<META charset=gb2312><H2>故障</H2>先<!-- x -->断电<BR>再看表"
    page += "<TABLE><TR><TD>型号<TD>代码<TR><TD rowspan=2>K1<TD>E1<TR><TD>E2"
    expected = "故障\n先断电\n再看表\n\n| 型号 | 代码 |\n| --- | --- |\n| K1 | E1 |\n| K1 | E2 |"
    assert texts(read(page.encode("gbk"), ".htm")) == [expected]
    assert "scripts" in read("<script>render()</script><div id=app></div>", ".html").problem
    assert "cannot be read" in read("<div>" * 5000 + "lost", ".html").problem


def test_past_a_limit_a_file_is_refused(monkeypatch):
    book = workbook([["a"]])
    book.active["XFD1048576"] = "b"
    assert "too large" in read(book, ".xlsx").problem
    monkeypatch.setattr("toolbind._internal.office.MAX_UNPACKED_BYTES", 100_000)
    assert "unpacks to more than" in sample("manual.docx").problem


def test_merged_cells_cannot_make_a_small_page_huge():
    page = "<table>" + "<tr><td colspan=1000 rowspan=1000>a<td>b" * 300
    assert "over 100 times larger" in read(page, ".html").problem


@pytest.mark.parametrize(
    ("suffix", "header", "row"), [(".csv", "{},b\n", "1,2\n"), (".md", "| {} | b |\n|---|---|\n", "| 1 | 2 |\n")]
)
def test_a_long_title_is_whole_once_and_short_in_each_row(suffix, header, row):
    found = texts(read(header.format("word " * 2000 + "end") + row * 50, suffix))
    assert sum("end" in text for text in found) == 1
    assert sum("b: 2" in text for text in found) == 50
    assert sum(map(len, found)) < 30_000


@pytest.mark.parametrize(
    ("text", "encoding"), [("保固期為兩年", "big5"), ("保証期間は二年です", "cp932"), ("保修期两年", "gbk")]
)
def test_encodings_that_look_alike(text, encoding):
    assert texts(read(text.encode(encoding), ".txt")) == [text]
