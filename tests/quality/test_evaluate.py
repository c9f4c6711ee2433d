import json
import threading

import pytest

from tests.quality.shop import TOOLS, call, ran
from tests.support.chat_server import ChatServer
from toolbind import AIMessage, AuthenticationError, ChatOpenAI, ConfigurationError, ModelError, ToolMessage
from toolbind.quality import Report, assert_cases, compare, evaluate, why
from toolbind.quality.reports.statistics import sign_test, wilson_interval
from toolbind.testing import ScriptedModel

PARIS, SUM = call("get_weather", city="Paris"), call("add", a=1, b=2)
TWO_STEPS = {
    "question": "Paris's temperature plus one",
    "steps": [{**PARIS, "result": "20"}, {**call("add", a=20, b=1), "result": 21}],
    "answer": "21",
}


def answering(replies):
    """A model that looks its reply up by the question."""
    return ScriptedModel(lambda messages: replies[messages[-1].text])


def result_of(case, *replies, **options):
    with ScriptedModel(replies) as model:
        return evaluate([{"question": "q", **case}], TOOLS, model=model, **options).results[0]


def numbered(count):
    return [{"question": f"q{number}", "expect": "add"} for number in range(count)]


@pytest.mark.parametrize(
    ("expect", "reply", "failure"),
    [
        ("get_weather", PARIS, None),
        (None, "Hello", None),
        ([SUM, PARIS], [PARIS, SUM], None),
        (["get_weather", PARIS], [PARIS, call("get_weather", city="Rome")], None),
        ("add", "It is 3.", "not_called"),
        ([SUM, PARIS], SUM, "not_called"),
        ("add", PARIS, "wrong_tool"),
        ("add", call("fly"), "wrong_tool"),
        (PARIS, call("get_weather", city="Rome"), "wrong_arguments"),
        ("add", call("add", a="one", b=2), "wrong_arguments"),
        ("add", {"name": "add", "args": '{"a": 1, "b'}, "wrong_arguments"),
        (None, SUM, "needless_call"),
        (SUM, [SUM, PARIS], "needless_call"),
    ],
)
def test_kinds_of_failure(expect, reply, failure):
    result = result_of({"expect": expect}, reply)
    assert result.failure == failure
    assert bool(result.diagnosis) == bool(failure)


@pytest.mark.parametrize(
    ("name", "expected", "given", "right"),
    [
        ("get_weather", {"city": "new york"}, {"city": "New York "}, True),
        ("get_weather", {"city": ["北京", "Beijing"]}, {"city": "beijing"}, True),
        ("get_weather", {"city": {"one_of": ["北京", "Beijing"]}}, {"city": "上海"}, False),
        ("get_weather", {"city": {"contains": "北京"}}, {"city": "北京市"}, True),
        ("get_weather", {"city": {"any": True}}, {"city": "Rome", "unit": "fahrenheit"}, True),
        ("get_weather", {"unit": "celsius"}, {"city": "Rome"}, True),
        ("get_weather", {"unit": "fahrenheit"}, {"city": "Rome"}, False),
        ("get_weather", {"unit": {"one_of": ["fahrenheit"], "optional": True}}, {"city": "Rome"}, True),
        ("get_weather", {}, {}, False),
        ("add", {"a": "1", "b": "2.50"}, {"a": 1.0, "b": 2.5}, True),
        ("add", {"a": "1,000", "b": "-1,234.50"}, {"a": 1000, "b": -1234.5}, True),
        ("add", {"a": "1,5"}, {"a": 15, "b": 0}, False),
        ("add", {"a": 10**20 + 1}, {"a": 10**20, "b": 0}, False),
        ("find_orders", {"code": "007"}, {"code": "7"}, False),
        ("find_orders", {"tags": ["a", "b"]}, {"code": "7", "tags": ["a", "b"]}, True),
        ("find_orders", {"tags": ["a", "b"]}, {"code": "7", "tags": ["a"]}, False),
    ],
)
def test_matching_arguments(name, expected, given, right):
    assert result_of({"expect": name, "args": expected}, call(name, **given)).passed == right


def test_a_bare_schema_refuses_arguments_as_a_tool_does():
    def failure(city, **schema):
        parameters = {"type": "object", "properties": {"city": {"type": "string", "enum": ["北京"]}}, **schema}
        tools = [{"name": "f", "description": "查天气", "parameters": parameters}]
        return why("天气", tools, expect="f", model=ScriptedModel([call("f", city=city)])).failure

    assert [failure("北京"), failure("Beijing"), failure(["北京", "上海"])] == [None, *["wrong_arguments"] * 2]
    assert failure("北京", properties={"city": {"type": "str", "required": True}}) is None
    with pytest.raises(ConfigurationError, match='"required" a list'):
        failure("北京", required=True)


def test_canned_results_check_several_steps_and_the_answer():
    ran.clear()
    assert result_of(TWO_STEPS, PARIS, call("add", a=20, b=1), "It is 21.").passed
    assert result_of(TWO_STEPS, PARIS, call("add", a=20, b=1), "It is 22.").failure == "wrong_answer"
    assert result_of(TWO_STEPS, PARIS, SUM).failure == "wrong_arguments"
    assert result_of(TWO_STEPS, PARIS, "It is 21.").failure == "not_called"
    assert result_of(TWO_STEPS, call("add", a=20, b=1)).failure == "wrong_tool"
    assert ran == []


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (
            "18",
            ["气温18度。", "１８℃", "It is 18.", "18.0 °C", "15-18 °C", "17 18 19", "- 18", "17，18，190"],
            ["180", "118", "18.5", "0.18", "气温-18度", "18,000", "1 8"],
        ),
        (4481, ["It is 4,481.", "=4481"], ["44810", "14,481"]),
        ("-3.50", ["−3.5 元"], ["3.5", "-3.55"]),
        ("订单 12", ["订单12已发货"], ["订单123已发货"]),
        ("2026-03", ["2026-03-01"], ["2026-031"]),
    ],
)
def test_a_number_is_not_found_inside_another(expected, right, wrong):
    case = {"expect": None, "answer": expected}
    assert [answer for answer in right + wrong if result_of(case, answer).passed] == right


def test_execute_runs_only_expected_calls():
    def echo(messages):
        assert isinstance(messages[-1], ToolMessage)
        return messages[-1].text

    ran.clear()
    case = {"expect": PARIS, "answer": "21 degrees"}
    assert result_of(case, PARIS, echo, execute=True).passed
    assert not result_of(case, SUM, execute=True).passed
    assert ran == ["Paris"]


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({"expect": "get_wether"}, "Did you mean 'get_weather'"),
        ({"expect": call("get_weather", town="Paris")}, "There are: city, unit"),
        ({"expect": PARIS, "answer": "21"}, 'needs a "result"'),
    ],
)
def test_a_case_that_cannot_pass_costs_no_request(case, said):
    with pytest.raises(ConfigurationError, match=said):
        result_of(case)


def test_the_report_counts_errors_apart():
    usage = {"input_tokens": 300, "output_tokens": 7, "total_tokens": 307}
    replies = {
        "q0": AIMessage(tool_calls=[SUM], usage_metadata=usage),
        "q1": PARIS,
        "q2": ModelError("503"),
        "hi": "Hi",
    }
    report = evaluate([*numbered(3), {"question": "hi", "expect": None}], TOOLS, model=answering(replies))
    assert (report.passed, report.errors, report.accuracy) == (2, 1, 2 / 3)
    assert {kind: count for kind, count in report.failures.items() if count} == {"wrong_tool": 1}
    assert report.confusion == {"add": {"add": 1, "get_weather": 1}, "(no call)": {"(no call)": 1}}
    assert [(name, score["accuracy"]) for name, score in report.by_tool.items()] == [("add", 0.5), ("(no call)", 1)]
    assert report.tokens == {"input": 300, "output": 7}
    assert Report.from_dict(json.loads(json.dumps(report.to_dict()))) == report


def test_statistics_match_the_textbook():
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert sign_test(9, 1) == pytest.approx(22 / 1024)
    assert sign_test(0, 0) == 1


def diagnosis(question, expect, *replies):
    with ScriptedModel(replies) as model:
        return "\n".join(why(question, TOOLS, expect=expect, model=model).diagnosis)


def test_the_diagnosis_names_the_rival_and_the_lint_findings():
    text = diagnosis("北京的 weather 如何", "helper", PARIS)
    assert 'The rival is get_weather: its description, "查询城市的天气，返回气温。", shares weather' in text
    assert "Lint, helper [vague-description]" in text


def test_the_diagnosis_of_a_reply_with_no_call():
    assert "cut off" in diagnosis("1+2", "add", AIMessage("Let me", response_metadata={"finish_reason": "length"}))
    assert "wrote about add" in diagnosis("1+2", "add", "I would use add here.")
    assert 'answered by itself: "3"' in diagnosis("1+2", "add", "3")


@pytest.mark.parametrize(("counted", "dropped"), [([20], True), ([90, 90], True), ([90, 30], False), ([600], False)])
def test_a_server_that_drops_the_tools(counted, dropped):
    replies = [AIMessage("3", usage_metadata={"input_tokens": count, "output_tokens": 1}) for count in counted]
    assert ("dropped the tools" in diagnosis("1+2", "add", *replies)) == dropped


def test_a_cut_off_reply_does_not_hide_dropped_tools():
    reply = AIMessage("Well", usage_metadata={"input_tokens": 20}, response_metadata={"finish_reason": "length"})
    first, second = diagnosis("1+2", "add", reply).splitlines()
    assert "dropped the tools" in first
    assert "cut off" in second


def test_cases_run_at_once_and_keep_their_order():
    together = threading.Barrier(4, timeout=30)

    def reply(messages):
        together.wait()
        return SUM

    report = evaluate(numbered(8), TOOLS, model=ScriptedModel(reply), concurrency=4)
    assert [result.question for result in report.results if result.passed] == [f"q{number}" for number in range(8)]


def test_the_journal_resumes_only_what_is_unchanged(tmp_path):
    def requests(*replies, tools=TOOLS):
        with ScriptedModel(replies) as model:
            return evaluate(numbered(4), tools, model=model, concurrency=1, journal=tmp_path / "journal")

    with pytest.raises(KeyboardInterrupt):
        requests(SUM, ModelError("503"), PARIS, KeyboardInterrupt())
    with (tmp_path / "journal").open("a", encoding="utf-8") as file:
        file.write('\n{"version": 1, "key')
    report = requests(SUM, SUM)
    assert (report.resumed, [result.passed for result in report.results]) == (2, [True, True, False, True])
    assert report.results[2].diagnosis
    assert requests(SUM, SUM, SUM, SUM, tools=TOOLS[:2]).resumed == 0


def test_the_journal_tells_two_servers_apart(tmp_path):
    def resumed(server):
        model = ChatOpenAI("mock", base_url=server.url)
        return evaluate(numbered(1), TOOLS, model=model, journal=tmp_path / "journal").resumed

    with ChatServer([SUM]) as first, ChatServer([SUM]) as second:
        assert [resumed(first), resumed(first), resumed(second)] == [0, 1, 0]


def test_a_broken_provider_is_not_asked_for_ever():
    model = ScriptedModel(lambda messages: ModelError("503"))
    report = evaluate(numbered(50), TOOLS, model=model, concurrency=1)
    assert (len(model.requests), report.errors, report.accuracy) == (20, 50, None)
    with pytest.raises(AuthenticationError):
        evaluate(numbered(50), TOOLS, model=ScriptedModel([AuthenticationError("no key")]), concurrency=1)


def test_a_comparison_pairs_cases_by_question():
    before = evaluate(numbered(3), TOOLS, model=answering({"q0": SUM, "q1": "3", "q2": ModelError("503")}))
    after = evaluate(numbered(4)[::-1], TOOLS, model=answering({"q0": "3", "q1": SUM, "q2": SUM, "q3": SUM}))
    comparison = compare(before, after)
    assert [[new.question for _, new in pairs] for pairs in (comparison.fixed, comparison.broken)] == [["q1"], ["q0"]]
    assert len(comparison.pairs) == 2


def test_the_pytest_helper():
    model = answering({"q0": SUM, "q1": PARIS, "q2": ModelError("503")})
    assert assert_cases(numbered(2), TOOLS, model=model, min_accuracy=0.5).passed == 1
    with pytest.raises(AssertionError, match=r"(?s)wrong tool: q1.*The rival is get_weather"):
        assert_cases(numbered(2), TOOLS, model=model)
    with pytest.raises(ModelError, match="1 of 3 cases got no reply"):
        assert_cases(numbered(3), TOOLS, model=model, min_accuracy=0)


def test_execute_never_runs_a_tool_that_needs_approval():
    guarded = TOOLS[0].model_copy(update={"needs_approval": True})
    model = ScriptedModel([PARIS, "I may not."])
    ran.clear()
    evaluate({"question": "q", "expect": PARIS, "answer": "21"}, [guarded], model=model, execute=True)
    assert (ran, model.requests[1].messages[-1].status) == ([], "error")


def test_what_no_reply_could_pass_is_refused_before_any_request():
    misspelt = {"question": "q", "expect": "get_weather", "args": {"city": {"oneof": ["Paris"]}}}
    with pytest.raises(ConfigurationError, match="one_of, contains and any"):
        evaluate([misspelt], TOOLS, model=ScriptedModel())
    with pytest.raises(ConfigurationError, match="from 0 to 1"):
        assert_cases(numbered(1), TOOLS, model=ScriptedModel(), min_accuracy=90)
