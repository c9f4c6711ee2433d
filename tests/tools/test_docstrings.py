from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbind import tool
from toolbind.tools.define.docstrings import parse_docstring

AB = {"a": "first number", "b": "second number"}
PIECES = [
    *"\n:：()-,*@ab",
    "\n    ",
    "Args:",
    "\nParameters\n---\n",
    "\n:param ",
    "参数",
    "Returns:",
    "\na: ",
    "int",
    "None",
]
ZH = {"a": "第一个数", "b": "第二个数"}


@pytest.mark.parametrize(
    "section",
    [
        "\n\nArgs:\n    a: first number\n    b: second number",
        "\nargs:\n    a:first number\n    b:second number",
        "\nArgs:\na: first number\nb: second number",
        "\nARGS :\n\ta : first number\n\tb : second number",
        "\r\n\r\nArgs:\r\n    a: first number\r\n    b: second number\r\n",
        "\nArgs\n    a: first number\n    b: second number",
        "\nArguments:\n    a (int): first number\n    b (int, optional): second number",
        "\nArgs:\n    a (dict[str, tuple(int, int)]): first number\n    b [int]: second number",
        "\nParameters:\n- a: first number\n- b: second number",
        "\nParams:\n  * `a` - first number\n  * **b** — second number",
        "\nArgs:\n    **a**: first number\n    **b:** second number",
        "\nArgs:\n    1. a: first number\n    2. b: second number",
        "\nArgs:\n    a -- first number\n    b -- second number",
        "\nArgs:\n    a first number\n    b second number",
        "\nArgs:\n    a: first\n        number\n\n    b:\n        second number",
        "\nArgs:\n    a: first\n    number\n    b: second number",
        "\nArgs:\n    a: first number\n      b: second number",
        "\nArgs:\n\n    a: first number\n\n    b: second number\n",
        "\nArgs:\n    a: first number\nKeyword Args:\n    b: second number",
        "\nArgs: a: first number\n      b: second number",
        "\nArgs: a: first number, b: second number",
        "\n参数：a first number，b second number",
        " Args: a: first number; b: second number",
        "\nArgs:  # what it takes\na: first number\nb: second number",
        "\n**Args:**\n- a: first number\n- b: second number",
        "\n## Parameters\n- a: first number\n- b: second number",
        "\na: first number\nb: second number",
        "\n\nParameters\n----------\na : int\n    first number\nb : int, optional\n    second number",
        "\n\nParameters\n----------\na\n    first number\nb: list of int\n    second number",
        "\nParameters:\n-----------\na: int\nfirst number\nb: int\nsecond number",
        "\nParameters\n---\na: first number\nb: second number",
        "\nParameters:\n    a : int\n        first number\n    b : int, optional\n        second number",
        "\n\n:param a: first number\n:type a: int\n:param int b: second\n    number",
        "\n:param a:first number\n:param b second number",
        "\n@param a: first number\n@param b: second number",
        "\nArgs:\n    :param a: first number\n    :param b: second number",
    ],
)
def test_english_layouts(section):
    assert parse_docstring(f"Add two numbers.{section}", AB) == ("Add two numbers.", AB)


@pytest.mark.parametrize(
    "section",
    [
        "\n\nArgs：\n    a：第一个数\n    b（int）：第二个数",
        "\n参数:\n    a: 第一个数\n    b: 第二个数",
        "\n参数说明：\n- a：第一个数\n- b：第二个数",
        "\n【输入参数】\n1、a：第一个数\n2、b：第二个数",
        "\n參數：\n\u3000\u3000a：第一个数\n\u3000\u3000b：第二个\n\u3000\u3000\u3000\u3000数",
        "\n参数：a：第一个数，b：第二个数",
        "参数：a：第一个数；b：第二个数",
        "\n参数如下：\n    a：第一个数\n    b：第二个数",
        "\n参数(Args):\n    a: 第一个数\n    b: 第二个数",
        "\n参数 a：第一个数\n参数 b：第二个数",
        "\n：param a：第一个数\n：param b：第二个数",
    ],
)
def test_chinese_layouts(section):
    assert parse_docstring(f"两数相加。{section}", ZH) == ("两数相加。", ZH)


@pytest.mark.parametrize(
    "rest",
    [
        "Returns:\n    a: the sum",
        "returns: the sum",
        "返回：\n两数之和",
        "返回值:\n    int: 和",
        "Raises:\n    ValueError: never",
        "Example:\n    >>> add(1, 2)",
        ":return: the sum",
        "Use it only for integers.",
    ],
)
@pytest.mark.parametrize("indent", ["", "    "])
def test_other_sections_stay_in_the_description(rest, indent):
    text = f"Add.\n\nArgs:\n{indent}a: first number\n{indent}b: second number\n\n{rest}"
    assert parse_docstring(text, AB) == (f"Add.\n\n{rest}", AB)


@pytest.mark.parametrize(
    ("entries", "described"),
    [
        (
            "a (str) : Local time,\n        format: HH:MM\n    b:\n        What to say.",
            {"a": "Local time, format: HH:MM", "b": "What to say."},
        ),
        ("a：城市名，例如：杭州", {"a": "城市名，例如：杭州"}),
        ("a: see https://example.com (or ask): nicely", {"a": "see https://example.com (or ask): nicely"}),
        ("a: one of\n        - add: sum\n        - sub: difference", {"a": "one of - add: sum - sub: difference"}),
        ("a: a mode,\n        b: means bold\n    b: the text", {"a": "a mode, b: means bold", "b": "the text"}),
        ("a, b: the sides", {"a": "the sides", "b": "the sides"}),
        ("a: first\n    old: gone", {"a": "first", "old": "gone"}),
        ("a: 第一个数\n    返回: 和", {"a": "第一个数"}),
    ],
)
def test_entries(entries, described):
    assert parse_docstring(f"Do it.\nArgs:\n    {entries}", AB).parameters == described


@pytest.mark.parametrize("kind", ["int", "list of str, optional", '{"x", "y"}, default "x"', "dict[str, int] | None"])
def test_a_numpy_type_is_no_description(kind):
    text = f"Add.\n\nParameters\n----------\na : {kind}\nb : {kind}\n    second number"
    assert parse_docstring(text, AB) == ("Add.", {"a": "", "b": "second number"})


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_no_docstring_is_an_error(text):
    assert all(isinstance(value, str) for value in parse_docstring(text, AB).parameters.values())


def test_a_numpy_entry_may_name_two_parameters():
    text = "Area.\n\nParameters\n----------\na, b : int\n    Side in cm.\n\nReturns\n-------\nint"
    assert parse_docstring(text, AB) == ("Area.\n\nReturns\n-------\nint", dict.fromkeys(AB, "Side in cm."))


@pytest.mark.parametrize("name", ["args", "input", "note", "returns", "type", "example", "result", "城市"])
@pytest.mark.parametrize("indent", ["", "    "])
def test_a_parameter_may_be_named_like_a_heading(name, indent):
    text = f"Do it.\nArgs:\n{indent}a: first\n{indent}{name}: second"
    assert parse_docstring(text, ["a", name]) == ("Do it.", {"a": "first", name: "second"})


@pytest.mark.parametrize(
    "text",
    [
        "a: the first word of a summary",
        "Add.\n\na is added to b.",
        "Add.\nInput: two numbers separated by a comma",
        "计算。\n输入：一个数学表达式，例如 1+1",
        "Add.\n\nParameters:\n    Any two numbers will do.",
        "Add.\n\nExample:\n    a: 1\n    b: 2",
    ],
)
def test_prose_is_left_alone(text):
    assert parse_docstring(text, AB) == (text, {})


def test_the_docstring_describes_parameters_beside_a_description_and_yields_to_annotations():
    @tool(description="Given.")
    def add(a: Annotated[int, "annotated"], b: int):
        """Ignored.

        Args:
            a: first number
            b: second number
            c: misspelt
        """

    assert add.description == "Given."
    assert [inner["description"] for inner in add.args.values()] == ["annotated", "second number"]
    assert add.documented_parameters == ["a", "b", "c"]
