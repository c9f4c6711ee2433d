import pytest

from tests.support.wire_tools import RECOVERY, SCHEMAS, calls_of, native, streamed
from toolbind.recovery import RawCall, Recovery

SUM = '{"a": 1, "b": 2}'


@pytest.mark.parametrize(
    "name",
    ["ADD", " add\n", "a dd", "functions.add", "default_api:Add", "tools/add", "mcp__math__add", "functions.add:0",
     "add<|channel|>commentary", "<|tool_call_begin|>add", "assistant<|channel|>commentary to=functions.add",
     "add[ARGS]"],
)  # fmt: skip
def test_a_name_is_matched_across_case_whitespace_and_namespace(name):
    recovered = native(name, SUM)
    assert calls_of(recovered) == [("add", {"a": 1, "b": 2})]
    assert recovered.repairs == [{"kind": "name", "tool_call_id": "call_1", "original": name}]


@pytest.mark.parametrize(
    "name", ["adds", "ad", "un_add", "add.undo", "addadd", "getWeather", "get-weather", "add<|x|>get_time"]
)
def test_a_similar_name_is_left_for_the_agent_to_refuse(name):
    assert native(name, SUM).tool_calls[0]["name"] == name


def test_a_name_that_two_tools_share_but_for_case_must_be_exact():
    recovery = Recovery({"Run": {}, "run": {}})
    assert [native(name, "{}", recovery).tool_calls[0]["name"] for name in ("run", "f.Run", "RUN")] == [
        "run",
        "Run",
        "RUN",
    ]


@pytest.mark.parametrize("name", [None, "", " "])
def test_a_call_with_no_name_is_refused_unless_its_id_holds_one(name):
    assert "names no tool" in native(name, SUM).invalid_tool_calls[0]["error"]
    assert RECOVERY.recover("", [RawCall(name, SUM, "functions.add:0")]).tool_calls[0]["name"] == "add"
    assert not RECOVERY.recover("", [RawCall(name, SUM, "add")]).tool_calls


def test_ids_are_kept_unless_missing_repeated_or_taken():
    wire_ids = ["x", "x", "", None, "old", 7]
    calls = [RawCall("add", {"a": n, "b": 0}, wire_id, {"signature": n}) for n, wire_id in enumerate(wire_ids)]
    recovered = RECOVERY.recover("", [*calls, RawCall("add", "{", "x")], taken_ids={"old"})
    ids = [call["id"] for call in recovered.tool_calls + recovered.invalid_tool_calls]
    assert (ids[0], ids[5]) == ("x", "7")
    assert len(set(ids) - {"", "old"}) == 7
    assert [recovered.extras[call_id]["signature"] for call_id in ids[:6]] == list(range(6))
    assert [repair["original"] for repair in recovered.repairs] == ["x", "", None, "old", "x"]


def test_a_call_sent_twice_under_one_id_runs_once():
    assert len(RECOVERY.recover("", [RawCall("add", SUM, "x")] * 2).tool_calls) == 1
    assert len(RECOVERY.recover("", [RawCall("add", SUM, "x"), RawCall("add", SUM, "y")]).tool_calls) == 2


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize(
    ("name", "raw"),
    [
        ("add", '{"a": 1, "b": 2'),
        ("add", ""),
        ("add", "{}"),
        ("add", {"a": 1, "b": 2}),
        ("get_time", ""),
        ("get_time", None),
    ],
)
def test_the_length_limit_refuses_the_last_call_and_keeps_earlier_ones(name, raw, enabled):
    calls = [RawCall("get_time", "", "1"), RawCall("add", SUM, "2"), RawCall(name, raw, "3")]
    recovered = Recovery(SCHEMAS, enabled=enabled).recover("", calls, cut_off=True)
    assert [call["id"] for call in recovered.tool_calls] == ["1", "2"]
    assert "length limit" in recovered.invalid_tool_calls[0]["error"]


@pytest.mark.parametrize(("name", "raw"), [("add", SUM), ("get_time", "{}")])
def test_a_call_that_closed_before_the_length_limit_runs(name, raw):
    assert native(name, raw, cut_off=True).tool_calls


def test_switched_off():
    off = Recovery(SCHEMAS, enabled=False)
    text = f'<tool_call>{{"name": "add", "arguments": {SUM}}}</tool_call>'
    assert off.recover(text, [])[:4] == (text, [], [], [])
    assert streamed(text, off) == text
    assert calls_of(native("ADD", '{"a": "1"}', off)) == [("ADD", {"a": "1"})]
    assert native("add", '{"a": 1, "b": 2,}', off).invalid_tool_calls
