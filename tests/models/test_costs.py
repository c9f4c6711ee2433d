"""What a call costs, and where that is shown."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price

from tests.support.chat_server import ChatServer, Raw
from tests.support.cli import toolbind
from toolbind import AIMessage, ChatOpenAI, ConfigurationError, create_agent, tool, track_cost
from toolbind.models.costs.prices import cost_of, dollars
from toolbind.models.request import token_usage
from toolbind.quality import evaluate
from toolbind.quality.reports import wording
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel

PRICES = {"input": 2, "output": 8}
USAGE = token_usage(1000, 500, cached=600, cache_written=100, reasoning=200)


def reply(text="", **call):
    return AIMessage(text, tool_calls=[call] if call else [], usage_metadata=USAGE)


@pytest.mark.parametrize(
    ("more", "millionths"),
    [({}, 6000), ({"cache_read": 0.5}, 5100), ({"cache_read": 0, "cache_write": 3, "reasoning": 18}, 6900)],
)
def test_each_kind_of_token_has_its_price(more, millionths):
    with track_cost() as spent:
        ScriptedModel([reply("a")], prices=PRICES | more).invoke("?")
    assert spent.cost == pytest.approx(millionths / 1e6)


@pytest.mark.parametrize(
    "prices", [{"input": 2}, {**PRICES, "cache": 1}, {**PRICES, "input": -1}, {**PRICES, "input": "2"}, 2]
)
def test_bad_prices_are_refused(prices):
    with pytest.raises(ConfigurationError, match="price"):
        ScriptedModel(prices=prices)


def test_a_listed_price_is_found_from_a_servers_usage(tmp_path):
    usage = {"prompt_tokens": 1000, "completion_tokens": 500, "prompt_tokens_details": {"cached_tokens": 600}}
    choice = {"message": {"role": "assistant", "content": "Hi."}, "finish_reason": "stop"}
    with ChatServer([Raw({"choices": [choice], "usage": usage})]) as server, track_cost() as spent:
        create_agent(ChatOpenAI(model="gpt-4o", base_url=server.url), trace=tmp_path / "t.db").invoke("?")
    listed = calc_price(Usage(input_tokens=1000, cache_read_tokens=600, output_tokens=500), "gpt-4o")
    assert spent.cost == TraceStore(tmp_path / "t.db").runs()[0]["cost"] == float(listed.total_price)


def test_a_price_is_that_of_the_provider_and_the_hour():
    def cost(provider, hour=12):
        return cost_of(
            {"model_provider": provider}, USAGE, "deepseek-chat", datetime(2025, 6, 1, hour, tzinfo=UTC).timestamp()
        )

    assert cost("deepseek") > cost("deepseek", hour=20) > 0
    assert (cost("dashscope"), cost("ollama"), cost("local")) == (None, None, 0)


def test_sub_agents_count_and_the_trace_shows_it(local, tmp_path):
    inner = create_agent(ScriptedModel([reply("inner")], prices={"input": 20, "output": 80}))

    @tool
    def research(topic: str) -> str:
        """Research."""
        return inner.invoke(topic)["messages"][-1].text

    model = ScriptedModel([reply(name="research", args={"topic": "茶"}), reply("Done.")], prices=PRICES)
    with track_cost() as spent:
        local(create_agent(model, [research], trace=tmp_path / "t.db")).invoke("?")
    store = TraceStore(tmp_path / "t.db")
    run = store.get()
    assert spent.cost == run["cost"] == store.runs()[0]["cost"] == pytest.approx(0.072)
    assert (run["spans"][0]["cost"], run["spans"][1]["spans"][0]["cost"]) == pytest.approx((0.006, 0.06))
    assert "$0.072" in toolbind("trace", "--file", store.path).out
    assert "$0.072" in toolbind("trace", "show", "--file", store.path).out


def test_one_unknown_price_makes_the_sum_unknown():
    with track_cost() as spent:
        ScriptedModel([reply("a")], prices=PRICES).invoke("?")
        ScriptedModel([reply("b")]).invoke("?")
    assert (spent.cost, spent.input_tokens) == (None, 2000)


def test_an_evaluation_shows_its_cost():
    model = ScriptedModel(lambda messages: reply(name="add", args={}), prices=PRICES)
    tools = [{"name": "add", "description": "Add.", "parameters": {"type": "object"}}]
    report = evaluate([{"question": question, "expect": "add"} for question in "ab"], tools, model=model)
    assert report.to_dict()["cost"] == pytest.approx(0.012)
    assert "Cost: $0.012." in wording.costs(report)
    assert "$0.012" in report.to_html()


@pytest.mark.real
def test_a_traced_run_loads_no_price_list(tmp_path):
    program = """
import sys
from toolbind import ChatOpenAI, create_agent
from toolbind.store.traces import recorder
create_agent(ChatOpenAI(model="gpt-4o", base_url=sys.argv[1]), trace=sys.argv[2]).invoke("?")
recorder(sys.argv[2]).flush()
assert "genai_prices" not in sys.modules
"""
    with ChatServer(["Hi."]) as server:
        subprocess.run([sys.executable, "-c", program, server.url, tmp_path / "t.db"], check=True)


def test_small_sums_keep_their_digits():
    assert [dollars(each) for each in (0, 0.0000123, 0.5, 1234.567)] == ["$0.00", "$0.0000123", "$0.50", "$1,234.57"]
