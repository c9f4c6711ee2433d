import json
from collections import deque
from dataclasses import make_dataclass
from datetime import date

import pytest

from toolbind import AIMessage, AIMessageChunk, ConfigurationError, HumanMessage, SystemMessage, ToolMessage
from toolbind.messages import as_message, as_messages, piece_of_reply

CALL = {"name": "f", "args": {"x": "一"}, "id": "c1", "type": "tool_call"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("你好", [HumanMessage("你好")]),
        (("system", "s"), [SystemMessage("s")]),
        ([("user", "u"), ["assistant", "a"], "v"], [HumanMessage("u"), AIMessage("a"), HumanMessage("v")]),
        ({"role": "tool", "content": "r", "tool_call_id": "c1"}, [ToolMessage("r", tool_call_id="c1")]),
        (
            {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "f", "arguments": '{"x": "一"}'}}]},
            [AIMessage(None, tool_calls=[CALL])],
        ),
    ],
)
def test_what_counts_as_messages(given, expected):
    assert as_messages(given) == expected


@pytest.mark.parametrize(
    "given", [7, {"role": "robot", "content": "x"}, {"role": "user"}, {"role": "tool", "content": "x"}]
)
def test_what_does_not(given):
    with pytest.raises(ConfigurationError):
        as_message(given)


@pytest.mark.parametrize(
    "message",
    [
        AIMessage("a", tool_calls=[CALL], usage_metadata={"total_tokens": 1}, additional_kwargs={"k": 1}, id="i"),
        ToolMessage("r", tool_call_id="c1", artifact=[0], status="error", name="f"),
        HumanMessage([{"type": "text", "text": "看"}, {"type": "image_url", "image_url": {"url": "data:,"}}]),
    ],
)
def test_a_dump_is_json_and_reads_back(message):
    assert as_message(json.loads(json.dumps(message.model_dump()))) == message


def test_text_leaves_out_other_blocks():
    assert HumanMessage(["a", {"type": "image_url"}, {"type": "text", "text": "b"}]).text == "ab"


@pytest.mark.parametrize(("raw", "text"), [(5, "5"), ([], "[]"), ({"城": None}, '{"城": null}')])
def test_a_raw_result_becomes_text(raw, text):
    assert ToolMessage(raw, tool_call_id="c1").content == text


def test_chunks_add_up():
    first = AIMessageChunk("你", additional_kwargs={"reasoning_content": "想"})
    whole = first + AIMessageChunk("好", additional_kwargs={"reasoning_content": "想"}, tool_calls=[CALL])
    assert (whole.text, whole.tool_calls, whole.additional_kwargs) == ("你好", [CALL], {"reasoning_content": "想想"})
    assert whole.tool_call_chunks[0]["args"] == '{"x": "一"}'


def test_the_quick_chunk_is_an_ordinary_one():
    assert piece_of_reply("你", {"k": 1}) == AIMessageChunk("你", additional_kwargs={"k": 1})


def test_content_blocks():
    reply = AIMessage("a", tool_calls=[CALL], additional_kwargs={"reasoning_content": "想"})
    assert reply.content_blocks == [{"type": "reasoning", "reasoning": "想"}, {"type": "text", "text": "a"}, CALL]
    assert HumanMessage("").content_blocks == []


def test_pretty_print_shows_calls(capsys):
    AIMessage("hi", tool_calls=[CALL]).pretty_print()
    assert capsys.readouterr().out.splitlines()[2:] == ["hi", "Tool Calls:", "  f (c1)", "  Args:", "    x: 一"]


def test_a_raw_result_is_written_as_a_tools_would_be():
    prices = {date(2026, 3, 1): make_dataclass("Price", ["close"])(9.5)}
    assert ToolMessage(prices, tool_call_id="c1").content == '{"2026-03-01": {"close": 9.5}}'


def test_a_history_may_be_a_deque():
    assert as_messages(deque(["a", "b", "c"], maxlen=2)) == [HumanMessage("b"), HumanMessage("c")]
