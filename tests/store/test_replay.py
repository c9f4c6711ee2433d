import json

import pytest

from toolbind import ConfigurationError, RateLimitError, create_agent, tool
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel, replay


@tool("mean")
def faulty_mean(numbers: list[float]) -> float:
    """The mean."""
    ScriptedModel(["a reply that a tool asked for itself"]).invoke("?")
    return sum(numbers) / len(numbers)


@tool("mean")
def mended_mean(numbers: list[float]) -> float:
    """The mean."""
    return sum(numbers) / len(numbers) if numbers else 0.0


def record(*replies):
    create_agent(ScriptedModel(replies), [faulty_mean], trace=True).invoke("平均数？")
    return TraceStore().get()


@pytest.mark.parametrize("source", ["latest", "id", "utf-8", "utf-8-sig", "utf-16"])  # PowerShell's > writes UTF-16.
def test_a_recorded_failure_meets_todays_tool(source, tmp_path):
    recorded = record({"name": "mean", "args": "{'numbers': []}"}, {"name": "mean", "args": '{"numbers": [1,'}, "抱歉")
    assert recorded["spans"][1]["error"]["type"] == "ZeroDivisionError"
    given = {"latest": None, "id": recorded["id"][:8]}.get(source, tmp_path / "run.json")
    if source.startswith("utf"):
        given.write_text(json.dumps(recorded, ensure_ascii=False), encoding=source)
    with replay(given) as model:
        messages = create_agent(model, [mended_mean]).invoke("平均数？")["messages"]
    assert (messages[2].status, messages[2].text) == ("success", "0.0")
    assert messages[3].invalid_tool_calls[0]["args"] == '{"numbers": [1,'
    assert messages[-1].text == "抱歉"


def test_a_recorded_error_is_raised_again():
    with pytest.raises(RateLimitError):
        record(RateLimitError("slow down"))
    with pytest.raises(RateLimitError, match="slow down"):
        replay().invoke("?")


@pytest.mark.parametrize("content", [None, "", "[]", '{"version": 2, "spans": []}'])
def test_what_is_no_recorded_run_is_refused(content, tmp_path):
    path = tmp_path / "run.json"
    if content is not None:
        path.write_text(content, encoding="utf-8")
    with pytest.raises(ConfigurationError, match=r"run\.json"):
        replay(str(path))
