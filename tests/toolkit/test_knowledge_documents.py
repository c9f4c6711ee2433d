"""From a file's bytes to passages. Nothing here needs LanceDB."""

import io

import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.knowledge import pdf
from toolbind.toolkit.knowledge.documents import read_document
from toolbind.toolkit.knowledge.splitting import markdown_passages, passages

TABLE = '型号,价格,备注\nX1,1999,"扫地, 不拖地"\nX2,2999,\n'
ROWS = ["型号: X1\n价格: 1999\n备注: 扫地, 不拖地", "型号: X2\n价格: 2999"]


def read(content, suffix, encoding=None, max_bytes=600):
    return read_document(content if isinstance(content, bytes) else content.encode(), suffix, encoding, max_bytes)


def texts(document):
    assert document.problem == ""
    return [text for _, text in document.passages]


def test_markdown_passages_carry_their_headings_and_lines():
    source = "前言\n# 保养\n\n## 滤网\n\n三个月一换。\n```sh\n# not a heading\n```\n##边刷\n半年一换。\n# 附录\n"
    assert read(source, ".md").passages == [
        ("line 1", "前言"),
        ("line 6", "保养 > 滤网\n三个月一换。\n```sh\n# not a heading\n```"),
        ("line 11", "保养 > 边刷\n半年一换。"),
        ("line 12", "# 附录"),
    ]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [(".md", "# 标题\n\n正文\n第二行\n"), (".txt", "一\n\n二\n"), (".csv", TABLE)],
    ids=["md", "txt", "csv"],
)
@pytest.mark.parametrize("line_end", ["\r\n", "\r"], ids=["crlf", "cr"])
def test_a_bom_and_line_ends_change_nothing(suffix, text, line_end):
    assert read("\ufeff" + text.replace("\n", line_end), suffix) == read(text, suffix)


def test_a_long_heading_is_not_repeated_whole_for_each_section():
    found = texts(read("# " + "word " * 1000 + "\n" + "## Part\nText.\n" * 100, ".md"))
    assert len(found) < 120


def test_text_is_cut_between_sentences_and_a_question_stays_with_its_answer():
    answer = "先断开电源。" * 4
    found = texts(read(f"{answer}\n\n怎么清洗？\n\n用清水冲洗。{answer}", ".txt", max_bytes=120))
    assert found == [f"{answer}\n\n怎么清洗？", f"怎么清洗？\n\n用清水冲洗。{answer}"]
    assert all(text.endswith("。") for text in texts(read(answer * 20, ".txt", max_bytes=120)))


@given(st.lists(st.sampled_from(["\n", "\n\n", "\n# ", "\n## ", "\n```", " ", "。", ". ", "字" * 45, "😀", "w" * 130])))
def test_passages_fit_and_lose_no_word(parts):
    text = "".join(f"{part}{chr(0x4E00 + number)}" for number, part in enumerate(parts))
    for split in (passages, markdown_passages):
        found = [passage for _, passage in split(text, 100)]
        assert all(0 < len(passage.encode()) <= 100 for passage in found)
        assert set("".join(found)) >= set(text) - set("#\n ")


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "型号;价格;备注\nX1;1999;扫地, 不拖地\nX2;2999;\n",
        "型号\t价格\t备注\nX1\t1999\t扫地, 不拖地\nX2\t2999\n",
        "型号，价格，备注\nX1，1999，扫地, 不拖地\nX2，2999，\n",
        "sep=;\n型号;价格;备注\nX1;1999;扫地, 不拖地\nX2;2999;\n",
        '\n,,\n型号, 价格, 备注,\n\nX1 , 1999, "扫地, 不拖地",\n,,\n型号, 价格, 备注,\nX2, 2999,,\n\n',
    ],
    ids=["commas", "semicolons", "tabs", "full-width", "Excel's hint", "empty rows, spaces and a repeated header"],
)
def test_csv_rows_become_titled_records(content):
    assert texts(read(content, ".csv")) == ROWS


@pytest.mark.parametrize("title", ["价目表\n\n", "价目表,,\n,,\n", "价目表\n导出,2026-01-01,\n"])
def test_rows_above_the_header_are_kept_as_text(title):
    document = read(title + TABLE, ".csv")
    assert document.passages[0] == ("row 1", "价目表")
    assert document.passages[-2:] == [("row 4", ROWS[0]), ("row 5", ROWS[1])]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",name,price\n0,X1,5\n1,X2,6\n", ["0\nname: X1\nprice: 5", "1\nname: X2\nprice: 6"]),
        ("name;price\nX1;1,5\nX2;2,5\n", ["name: X1\nprice: 1,5", "name: X2\nprice: 2,5"]),
        ("提示\n先关机，再清洗\n晾干，装回\n", ["提示", "先关机，再清洗", "晾干，装回"]),
        ('问,答\n多久,"一天\n或两天"\n', ["问: 多久\n答: 一天\n或两天"]),
        ("a,b\n1,2\n3,4,5\n6,7\n", ["a: 1\nb: 2", "a: 3\nb: 4\n5", "a: 6\nb: 7"]),
        ("a,b\n", ["a b"]),
        ("", []),
    ],
    ids=["untitled index", "decimal commas", "one column", "two lines", "extra cell", "header only", "empty"],
)
def test_csv_shapes(content, expected):
    assert texts(read(content, ".csv")) == expected


def test_each_part_of_a_long_row_names_the_row():
    found = texts(read("型号,说明\nX1," + "很好用。" * 100, ".csv"))
    assert len(found) > 1
    assert all(text.startswith("型号: X1\n") for text in found)


def test_an_open_quote_is_reported_with_its_row():
    document = read('a,b\n1,2\n3,"4\n5,6\n', ".csv")
    assert document.passages == [("row 2", "a: 1\nb: 2")]
    assert "row 3" in document.problem
    assert "quote" in document.problem


@pytest.mark.parametrize("saved_as", ["gbk", "utf-16"])
def test_the_encoding_is_detected_unless_one_is_named(saved_as):
    saved = TABLE.encode(saved_as)
    assert texts(read(saved, ".csv")) == texts(read(saved, ".csv", saved_as)) == ROWS
    assert read(saved, ".csv", "utf-8") == ([], "It is not utf-8 text. Name its own encoding, or none.")


def test_pdf_pages():
    document = read(pdf("Filter care", "", "滤网三个月一换"), ".pdf")
    assert document == ([("page 1", "Filter care"), ("page 3", "滤网三个月一换")], "")


def test_scanned_pages_are_reported():
    document = read(pdf("Cover", None, None), ".pdf")
    assert document.passages == [("page 1", "Cover")]
    assert "scanned or damaged: 2, 3" in document.problem
    assert "OCR" in read(pdf(None), ".pdf").problem


@pytest.mark.parametrize("content", [b"", b"<html>404</html>", pdf("Cut off")[:200]], ids=["empty", "html", "cut off"])
def test_a_broken_pdf_is_reported(content):
    assert "cannot be read as a PDF" in read(content, ".pdf").problem


def test_a_pdf_is_read_unless_it_needs_a_password():
    def encrypted(password):
        writer, file = pypdf.PdfWriter(io.BytesIO(pdf("Secret"))), io.BytesIO()
        writer.encrypt(password, "owner", algorithm="AES-128")
        writer.write(file)
        return file.getvalue()

    assert texts(read(encrypted(""), ".pdf")) == ["Secret"]
    assert "password" in read(encrypted("1234"), ".pdf").problem
