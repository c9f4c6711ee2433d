"""A call that fails, hangs or gives an odd result runs once, leaks no key, and holds up no other."""

import asyncio
import json
import threading
import warnings

import pytest

from tests.support.runs import add, call, new_thread, results, texts
from toolbind import InMemorySaver, ToolException, create_agent, tool
from toolbind.testing import ScriptedModel
from toolbind.tools.run import executor

KEY = "9f3c2a7be41d4c08a1"


def calling(it, **options):
    model = ScriptedModel(lambda messages: "Done." if messages[-1].type == "tool" else call(it.name))
    return create_agent(model, [it], **options)


def test_a_result_that_cannot_be_written_does_not_run_the_tool_again(deploy):
    shipped = []

    class Row:
        def to_dict(self):
            raise RuntimeError("the connection is closed")

    @tool(retries=2)
    def ship():
        """Ship."""
        shipped.append(1)
        return Row()

    [text] = texts(deploy(calling(ship)).invoke("Ship"))
    assert (shipped, text.startswith("ship ran")) == ([1], True)


def test_an_artifact_that_cannot_be_stored_does_not_lose_the_result(deploy):
    class Broken(dict):
        def items(self):
            raise RuntimeError("closed")

    @tool(response_format="content_and_artifact", idempotent=True)
    def fetch():
        """Fetch."""
        return "fetched", Broken(a=1)

    agent = deploy(calling(fetch, checkpointer=InMemorySaver()))
    with warnings.catch_warnings(action="ignore"):
        agent.invoke("?", thread := new_thread())
    [result] = results(agent.get_state(thread).values)
    assert (result.text, list(result.artifact)) == ("fetched", ["not_stored"])


@pytest.mark.parametrize(("kind", "handled"), [(RuntimeError, False), (ToolException, False), (ToolException, True)])
def test_a_key_in_an_error_reaches_no_log_model_or_thread(deploy, kind, handled, monkeypatch, caplog):
    monkeypatch.setenv("WEATHER_API_KEY", KEY)

    @tool(handle_tool_error=handled)
    def weather():
        """The weather."""
        raise kind(f"401 for {KEY}") from OSError(f"https://api.example.com/v1?key={KEY}")

    local = calling(weather, checkpointer=InMemorySaver())
    agent = deploy(local)
    assert "401 for [hidden]" in texts(agent.invoke("?", thread := new_thread()))[0]
    assert KEY not in f"{caplog.text} {local.model.requests} {agent.get_state(thread)}"


def test_a_result_that_only_looks_like_a_key_is_left_alone(deploy, monkeypatch):
    monkeypatch.setenv("PARTITION_KEY", "customer_orders")
    text = "customer_orders: your voucher is sk-summer-sale-2027-all-shops"
    assert texts(deploy(calling(tool("voucher", description="Get.")(lambda: text))).invoke("?")) == [text]


def test_a_number_that_json_lacks_becomes_text():
    stats = tool("stats", description="Get.")(lambda: {"mean": float("nan"), "max": [float("inf")], "note": "NaN"})
    [text] = texts(calling(stats).invoke("?"))
    assert json.loads(text, parse_constant=pytest.fail) == {"mean": "NaN", "max": ["Infinity"], "note": "NaN"}


def test_only_so_many_calls_to_one_tool_may_hang(local, monkeypatch):
    monkeypatch.setattr(executor, "MAX_ABANDONED", 2)
    monkeypatch.setattr(executor, "_abandoned", {})
    freed, started = threading.Event(), []

    @tool(timeout=0.02)
    def hang():
        """Hang."""
        started.append(1)
        freed.wait()

    agent = local(calling(hang))
    try:
        while "did not run" not in texts(agent.invoke("?"))[0]:
            assert len(started) < 6
        other = create_agent(ScriptedModel([call("add", a=1, b=2), "3"]), [add])
        assert texts(local(other).invoke("?")) == ["3"]
    finally:
        freed.set()


@tool
async def lookup():
    """Look up."""
    await asyncio.sleep(0)
    return "found"


@pytest.mark.parametrize("awaits", [False, True])
def test_an_async_tool_that_blocks_holds_up_no_other_run(awaits):
    def ask():
        return texts(calling(lookup, tool_timeout=5).invoke("?"))[0]

    async def blocking():
        return ask()

    async def awaiting():
        await asyncio.sleep(0)
        answers = []
        (other := threading.Thread(target=lambda: answers.append(ask()))).start()
        other.join()
        return answers[0]

    delegate = tool("delegate", description="Delegate.")(awaiting if awaits else blocking)
    assert texts(calling(delegate).invoke("?")) == ["found"]
