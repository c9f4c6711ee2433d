"""Finding runs in a trace file."""

import pytest

from tests.support.runs import add, call
from toolbind import ConfigurationError, ModelError, ToolException, create_agent, tool
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel


@tool
def ship(note: str):
    """Ship."""
    raise ToolException("仓库已关闭")


@pytest.fixture
def found():
    def run(question, *replies):
        create_agent(ScriptedModel(replies), [add, ship], trace=True).invoke(question)

    run("sum", call("add", a=4000, b=25), "It is 100% so.")
    run("send", call("ship", note='say "hi" to C:\\Ann'), "Sorry.")
    with pytest.raises(ModelError):
        run("broken", ModelError("Upstream is down."))
    return lambda **filters: [run["question"] for run in TraceStore().runs(**filters)]


def test_search_reads_questions_answers_calls_and_errors_and_nothing_else(found):
    expected = {"SUM": "sum", "4025": "sum", "%": "sum", "仓库": "send", '"hi" c:\\ann': "send", "upstream": "broken"}
    for search, question in expected.items():
        assert found(search=search) == [question], search
    for search in ("artifact", "null", "s_m", "sum 仓库", "\ud800"):
        assert found(search=search) == [], search


def test_filters_combine_and_pages_follow_each_other(found):
    broken, send, _ = TraceStore().runs()
    assert found(outcome="failed") == ["broken", "send"]
    assert found(outcome="answer") == ["send", "sum"]
    assert (found(outcome="failed", tool="ship"), found(outcome="failed", tool="add")) == (["send"], [])
    assert found(since=send["started"], until=broken["started"]) == ["send"]
    assert found(before=broken["id"], limit=1) == ["send"]
    assert found(before=send["id"][:8]) == ["sum"]
    assert found(search=send["id"][:8]) == ["send"]
    with pytest.raises(ConfigurationError, match="outcomes are"):
        found(outcome="good")
