import asyncio

import pytest

from tests.support.runs import add, call
from toolbind import AIMessage, ConfigurationError, RateLimitError
from toolbind.testing import ScriptedModel


def test_each_kind_of_reply():
    replies = ["你好", call("add", a=1, b=2), [call("add", a=1, b=1)] * 2, AIMessage("whole"), RateLimitError("slow")]
    model = ScriptedModel([*replies, lambda messages: messages[-1].text.upper()])
    bound = model.bind_tools([add])
    assert bound.invoke("?").text == "你好"
    assert bound.invoke("?").tool_calls[0]["args"] == {"a": 1, "b": 2}
    assert len({each["id"] for each in bound.invoke("?").tool_calls}) == 2
    assert asyncio.run(bound.ainvoke("?")).text == "whole"
    with pytest.raises(RateLimitError):
        bound.invoke("?")
    assert bound.invoke("echo").text == "ECHO"
    assert (len(model.requests), model.requests[0].tools[0]["name"]) == (6, "add")


def test_replies_go_through_recovery_and_stream_in_pieces():
    model = ScriptedModel([{"name": "add", "args": "{a: 1, b: 2,}"}, "A longer answer."]).bind_tools([add])
    assert model.invoke("?").tool_calls[0]["args"] == {"a": 1, "b": 2}
    pieces = [chunk.text for chunk in model.stream("?") if chunk.text]
    assert len(pieces) > 1 and "".join(pieces) == "A longer answer."


def test_a_script_that_is_too_long_or_too_short_fails_the_test():
    with pytest.raises(AssertionError, match=r"left \(1\).*two"), ScriptedModel(["one", "two"]) as model:
        model.invoke("?")
    with pytest.raises(AssertionError, match=r"no reply for request 1.*问题"):
        ScriptedModel().invoke("问题")


def test_a_malformed_script_is_named():
    with pytest.raises(ConfigurationError, match="brackets"):
        ScriptedModel("hello")
    with pytest.raises(ConfigurationError, match="not a reply"):
        ScriptedModel([{"name": "add", "arguments": {}}]).invoke("?")
