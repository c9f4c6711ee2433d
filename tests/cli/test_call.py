import pytest

from tests.support.cli import toolbind
from tests.support.cli_project import assert_inert, paid

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["calculate", "175 * 23 + 456"], "4481"),
        (["calculate", "-3*sqrt(4)", "--no-trace"], "-6"),
        (["calculate", "1+1="], "2"),
        (["shop.py:divide", "-1", "b=-2"], "0.5"),
        (["shop.py:get_weather", "days=2", "007"], "007：晴 x2"),
        (["shop.py", "get_weather", "city=北京"], "北京：晴 x1"),
        (["shop.py:get_weather", "days＝2", "city＝北京"], "北京：晴 x2"),
        (["shop.py:get_weather", "甲＝乙"], "甲＝乙：晴 x1"),
        (["get_weather", "-t", "shop.py", '{"city": "a=b"}'], "a=b：晴 x1"),
        (["shop.py:get_weather", "-"], "上海：晴 x1"),
    ],
)
def test_ways_to_give_arguments(arguments, printed):
    assert toolbind("call", *arguments, stdin='\ufeff{"city": "上海"}\r\n')[:2] == (0, f"{printed}\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shop.py"], "The tools are: get_weather, divide"),
        (["shop.py:divide", "a=x", "b=1"], 'got "x"'),
        (["shop.py:divide", "1", "0"], "shop.py, line"),
        (["shop.py:divide", "{a: 1"], "not valid JSON"),
        (["calculate", "1", "+", "1"], "in quotes"),
        (["shop.py:pay", "5"], "--yes"),
    ],
)
def test_mistakes_are_named(project, arguments, message):
    status, out, err = toolbind("call", *arguments, stdin="y\n")
    assert (status, out, paid(project)) == (1, "", "")
    assert message in err and "Traceback" not in err


def test_approval_comes_from_a_person_or_the_flag(project):
    assert toolbind("call", "shop.py:pay", "1", stdin="n\n", terminal=True).status == 1
    toolbind("call", "shop.py:pay", "2", stdin="y\n", terminal=True)
    assert toolbind("call", "shop.py:pay", "3", "--yes", "--json").json["result"] == "paid"
    assert paid(project) == "2;3;"


def test_json_also_reports_a_failure():
    result = toolbind("call", "shop.py:divide", "1", "0", "--json")
    assert (result.status, result.json["status"]) == (1, "error")
    assert "ZeroDivisionError" in result.json["result"]


def test_escape_sequences_stay_text():
    assert_inert(toolbind("call", "shop.py:hostile").out, toolbind("call", "shop.py:hostile", "true").err)
