"""Tables of cases as people lay them out. The samples' content is made up."""

from pathlib import Path

import openpyxl
import pytest

from toolbind import ConfigurationError
from toolbind.quality import load_cases

SAMPLES = Path(__file__).with_name("samples")
BEIJING, SHANGHAI = [("get_weather", {"city": "北京"})], [("get_weather", {"city": "上海"})]


def calls(path):
    return [[(call.name, call.args) for call in case.calls] for case in load_cases(path)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cases-two-header-rows.csv", [BEIJING]),
        ("cases-longer-titles.csv", [BEIJING]),
        ("cases-bilingual-header.csv", [[("get_weather", {})]]),
        ("cases-no-call.csv", [[], [], []]),
        ("cases-gbk.csv", [BEIJING, SHANGHAI, []]),
        ("cases-unicode-text.txt", [BEIJING, SHANGHAI, []]),
        ("cases.xlsx", [BEIJING, SHANGHAI, []]),
        (
            "cases-list-comma.csv",
            [[("get_weather", {"city": "北京", "days": "3"})], [("get_weather", {"city": "北京、上海"})]],
        ),
    ],
)
def test_a_sample_gives_its_cases(name, expected):
    assert calls(SAMPLES / name) == expected


@pytest.mark.parametrize(
    "header",
    [
        "User question,Expected tool name,Tool arguments (JSON),Notes",
        "测试问题*,应调用的函数,工具参数：,实际调用的工具",
        "问题,工具,参数,问题类型",
        "问题,工具,参数,\nQuestion,Expected tool,Arguments,",
    ],
)
def test_longer_titles(save, header):
    assert calls(save("cases.csv", f"{header}\n北京天气,get_weather,city=北京,x")) == [BEIJING]


@pytest.mark.parametrize(
    "words", ["No tool call", "no tools needed", "N/A", "——", "（无）", "不应调用任何工具", "无需工具"]
)
def test_ways_to_say_no_call(save, words):
    assert calls(save("cases.csv", f"question,expect\nHi,{words}\nRun it,no_tool")) == [[], [("no_tool", {})]]


def test_an_empty_cell_is_refused_only_beside_a_written_none(save):
    with pytest.raises(ConfigurationError, match="row 3: the tool's cell is empty"):
        load_cases(SAMPLES / "cases-merged.csv")
    assert calls(save("cases.csv", "question,expect\nHi,")) == [[]]


def test_every_sheet_of_cases_is_read_and_none_is_lost_in_silence(caplog):
    book = openpyxl.Workbook()
    book.active.append(["How to fill this in"])
    for name, city in (("north", "北京"), ("south", "上海")):
        sheet = book.create_sheet(name)
        sheet.append(["问题", "工具", "参数"])
        sheet.append(["天气", "get_weather", f"city={city}"])
    book.save("cases.xlsx")
    assert calls("cases.xlsx") == [BEIJING, SHANGHAI]
    assert "sheet Sheet is not used" in caplog.text
    sheet.row_dimensions[2].hidden = True
    book.save("cases.xlsx")
    with pytest.raises(ConfigurationError, match="south has hidden rows"):
        load_cases("cases.xlsx")
