import json
import re

import pytest

from tests.quality.shop import TOOLS, call
from tests.support.cli import toolbind
from toolbind import ConfigurationError, create_agent
from toolbind.events import listen
from toolbind.quality import evaluate, load_cases
from toolbind.store.traces import recorder
from toolbind.testing import ScriptedModel

WANTED = [("北京天气怎么样？", [("get_weather", {"city": "北京"})]), ("你好, 在吗", [])]
CSV = 'question,expect,args\n北京天气怎么样？,get_weather,city=北京\n"你好, 在吗",none,\n'
YAML = "- question: 北京天气怎么样？\n  expect: get_weather\n  args: {city: 北京}\n- question: 你好, 在吗\n  expect:\n"
TSV = 'Question\tExpect\tArgs\n北京天气怎么样？\tget_weather\t{"city":"北京"}\n你好, 在吗\t\t'
ROWS = [
    {"question": "北京天气怎么样？", "expect": [call("get_weather", city="北京")]},
    {"question": "你好, 在吗", "expect": None},
]
JSONL = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
SAVED = {
    "plain.csv": CSV,
    "EXCEL.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "joined.csv": "\ufeff" + CSV.replace("北京\n", "北京\n\ufeffquestion,expect,args\n"),
    "chinese.csv": CSV.replace("question,expect,args", "问题,工具,参数").replace("none", "无"),
    "unicode.tsv": TSV.encode("utf-16"),
    "semicolons.csv": "question;expect;args\n北京天气怎么样？;get_weather;city=北京\n你好, 在吗;-;",
    "titled.csv": "My cases,,\n\n" + CSV.replace("question,expect", " Question ,Expected Tool") + ",,\n\n",
    "plain.yaml": YAML,
    "notepad.yml": ("\ufeff" + YAML.replace("\n", "\r\n")),
    "keyed.yaml": "Cases:  #1\n" + YAML.replace("get_weather\n", "get_weather  # 1 call\n"),
    "short.yaml": YAML.replace("\n- ", "\n---\n- ").replace("get_weather\n  args:", "\n    get_weather:"),
    "plain.jsonl": JSONL,
    "powershell.jsonl": JSONL.replace("\n", "\r\n\r\n").encode("utf-16"),
    "list.json": json.dumps(ROWS, indent=2),
}

# Written for this test, in BFCL's format.
BFCL = {
    "id": "simple_python_0",
    "question": [[{"role": "user", "content": "Three nights in New York"}]],
    "function": [
        {
            "name": "hotel.book",
            "description": "Book a room.",
            "parameters": {
                "type": "dict",
                "properties": {"city": {"type": "string"}, "nights": {"type": "integer"}, "tip": {"type": "float"}},
                "required": ["city", "nights"],
            },
        }
    ],
}
BFCL_ANSWER = {"hotel.book": {"city": ["New York, NY", "NYC"], "nights": [3], "tip": ["", 0.0]}}


def outline(cases):
    return [(case.question, [(call.name, call.args) for call in case.calls]) for case in cases]


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_cases(save, name):
    assert outline(load_cases(save(name, SAVED[name]))) == WANTED


@pytest.mark.parametrize(
    ("question", "encoding"),
    [
        ("€5", "utf-8"),
        ("├── ★★★", "utf-8"),
        ("München", "utf-8"),
        ("München", "cp1252"),
        ("联通", "gbk"),
        ("𠮷野家在哪", "gb18030"),
    ],
)
def test_a_short_file_is_read_in_its_own_encoding(save, question, encoding):
    assert load_cases(save("cases.csv", f"question,expect\n{question},none\n".encode(encoding)))[0].question == question


def test_yaml_keeps_what_was_typed(save):
    args = "{day: 2026-03-01, at: 09:30, code: 000001, country: no, version: 3.10, n: 7, on: true}"
    [case] = load_cases(save("cases.yaml", f"- {{question: q, expect: t, args: {args}}}"))
    assert list(case.calls[0].args.values()) == ["2026-03-01", "09:30", "000001", "no", "3.10", 7, True]


def test_a_cell_holds_alternatives_and_several_tools(save):
    cases = load_cases(save("cases.csv", "question,tool,args\nq,t,city=北京|Beijing；note=a; b\nr,a、b,"))
    assert outline(cases) == [
        ("q", [("t", {"city": {"one_of": ["北京", "Beijing"]}, "note": "a; b"})]),
        ("r", [("a", {}), ("b", {})]),
    ]


@pytest.mark.parametrize("args", ["city=New York; days=3", "city=New York days=3", "city＝New York，days = 3，"])
def test_arguments_as_people_type_them(args):
    [case] = load_cases({"question": "q", "expect": "t", "args": args})
    assert case.calls[0].args == {"city": "New York", "days": "3"}


@pytest.mark.parametrize(
    ("args", "value"),
    [
        ("q=“北京”；days=3", "北京"),
        ("q=北京｜‘上海’，days=3", {"one_of": ["北京", "上海"]}),
        ('q="x=1, y=a|b" days=3', "x=1, y=a|b"),
        ("q = '[1]'; days=3", "[1]"),
        ('q=a 15" screen, 13"; days=3', 'a 15" screen, 13"'),
        ("q=; days=3", ""),
    ],
)
def test_quotes_keep_a_value_whole(args, value):
    [case] = load_cases({"question": "q", "expect": "t", "args": args})
    assert case.calls[0].args == {"q": value, "days": "3"}


def test_arguments_beside_a_call_leave_its_result():
    [case] = load_cases({"question": "q", "expect": {"name": "t", "result": "晴"}, "args": "a=1"})
    assert (case.calls[0].args, case.calls[0].result) == ({"a": "1"}, "晴")


def test_cells_that_say_nothing_and_an_answer_in_json(save):
    text = 'question,expect,args,answer\nq,No call,-,"[""a"", ""b""]"\nr,t,N/A,[1] first'
    first, second = load_cases(save("cases.csv", text))
    assert (first.calls, first.answer) == ([], {"contains": ["a", "b"]})
    assert (second.calls[0].args, second.answer) == ({}, {"contains": "[1] first"})


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.csv", "question,expect\nWhat is 1, plus 2,add", "row 2: there are more cells than titles"),
        ("a.csv", "question,expect\nhello", "row 2: 'hello' has no cell"),
        ("a.csv", 'question,expect\n"hello,add\nbye,none', "quote that is not closed"),
        ("a.csv", "a,b\n1,2", "has no header"),
        ("a.csv", "question,expect,args\nq,t,{'a': 1}", "straight double quotes"),
        ("a.yaml", "question: a\nexpect: b\nquestion: c", 'line 3: "question" appears twice'),
        ("a.yaml", "- question: a\n\texpect: b", "line 2: this is not valid YAML"),
        ("a.yaml", "- question: a", 'case 1: give either "expect"'),
        ("a.yaml", "- {question: a, expect: b, anwser: c}", 'Did you mean "answer"?'),
        ("a.yaml", "- {question: a, expect: [b, c], args: {d: 1}}", "belong to one call"),
        ("a.yaml", "- {question: a, expect: {name: b, result: c}, result: d}", "belong to one call"),
        ("a.yaml", "- {question: '　', expect: b}", 'has no "question"'),
        ("a.yaml", "- !!python/name:os.getcwd", "not valid YAML"),
        ("a.yaml", "- expect: b\n  question: 订单 #12 到哪了", 'line 2: YAML drops what follows " #"'),
        ("a.json", '[{"question": "a", "expect": "b", "question": "c"}]', "'question' appears twice"),
        ("a.jsonl", "// My cases\n" + JSONL, "no comments"),
        ("a.csv", "question,expect,args\nq,t,a=1;a=2", "a is given twice"),
        ("a.yaml", "- {question: a, expect: b, answer: {any: true}}", '"answer" is a text'),
        ("a.db", None, "There is no file"),
        ("a.yaml", "", "there are no cases"),
        ("a.jsonl", JSONL + "\n{oops", "line 3: this is not valid JSON"),
        pytest.param("a.jsonl", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.xlsx", "", "It is damaged"),
    ],
)
def test_a_bad_file_names_the_cause(save, name, text, said):
    with pytest.raises(ConfigurationError, match=re.escape(said)):
        load_cases(name if text is None else save(name, text))


def test_yaml_that_contains_itself_is_refused(save):
    with pytest.raises(ConfigurationError, match="more than"):
        load_cases(save("a.yaml", "&a [" + "*a, " * 1000 + "]"))


def test_an_unknown_column_is_named(save, caplog):
    load_cases(save("a.csv", "question,expect,city,\nq,t,北京,3"))
    assert "no such field: city, column 4" in caplog.text


@pytest.mark.parametrize(
    ("args", "failure"),
    [
        ({"city": "new york ny", "nights": 3}, None),
        ({"city": "NYC", "nights": 3, "tip": 0}, None),
        ({"city": "NYC", "nights": 3, "tip": 5}, "wrong_arguments"),
        ({"city": "NYC", "nights": "3"}, "wrong_arguments"),
        ({"city": "NYC"}, "wrong_arguments"),
        ({"city": "NYC", "nights": 3, "view": "sea"}, "wrong_arguments"),
    ],
)
def test_bfcl_cases_follow_its_rules(save, args, failure):
    save("possible_answer/BFCL.json", json.dumps({"id": BFCL["id"], "ground_truth": [BFCL_ANSWER]}))
    [case] = load_cases(save("BFCL.json", json.dumps(BFCL)))
    assert case.tools[0]["parameters"]["properties"]["tip"] == {"type": "number"}
    [result] = evaluate([case], model=ScriptedModel([call("hotel_book", **args)], recovery=False)).results
    assert (result.error, result.failure) == (None, failure)


def test_only_bfcls_irrelevance_cases_need_no_answers(save):
    with pytest.raises(ConfigurationError, match="possible_answer"):
        load_cases(save("BFCL.json", json.dumps(BFCL)))
    path = save("BFCL.json", json.dumps({**BFCL, "id": "irrelevance_0"}))
    assert evaluate(path, model=ScriptedModel(["I cannot."])).accuracy == 1


def test_a_recorded_run_becomes_a_case(save):
    replies = [call("add", a="one"), call("get_weather", city="北京"), call("add", a=21, b=1), "22"]
    with listen(recorder()):
        create_agent(ScriptedModel(replies), TOOLS, system_prompt="Be brief.").invoke("北京的气温加一")
    exported = save("run.json", toolbind("trace", "show", "--json").out)
    for source in ("trace:last", exported):
        assert outline(load_cases(source)) == [
            ("北京的气温加一", [("get_weather", {"city": "北京"}), ("add", {"a": 21, "b": 1})])
        ]
    model = ScriptedModel(replies[1:3])
    assert evaluate(exported, model=model).accuracy == 1
    system, *_, result = model.requests[1].messages
    assert (system.text, result.text) == ("Be brief.", "北京: 21 degrees")


def test_a_file_of_traces_gives_its_runs():
    create_agent(ScriptedModel([call("add", a=1, b=2), "3"]), TOOLS, trace="own.db").invoke("1+2")
    assert outline(load_cases("own.db")) == [("1+2", [("add", {"a": 1, "b": 2})])]


def test_trace_all_takes_the_runs_that_went_well():
    with listen(recorder()):
        for question, replies in (
            ("Hi", ["Hello"]),
            ("1+x", [call("add"), "No"]),
            ("1+2", [call("add", a=1, b=2), "3"]),
        ):
            create_agent(ScriptedModel(replies), TOOLS).invoke(question)
    assert outline(load_cases("trace:all")) == [("Hi", []), ("1+2", [("add", {"a": 1, "b": 2})])]
