"""`CostLimitMiddleware`. Each scripted reply costs $0.10."""

import pytest

from tests.support.chat_server import ChatServer
from tests.support.runs import add, assert_valid_history, call, new_thread, texts
from toolbind import AIMessage, ChatOpenAI, Command, ConfigurationError, InMemorySaver, SqliteSaver, create_agent, tool
from toolbind.middleware import CostLimitMiddleware
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel

PRICES = {"input": 2, "output": 8}
USAGE = {"input_tokens": 10_000, "output_tokens": 10_000}


def endless(name="add", times=1, **options):
    def reply(messages):
        calls = [call(name, a=len(messages), b=each) for each in range(times)] if name else []
        return AIMessage("" if calls else "Done.", tool_calls=calls, usage_metadata=USAGE)

    return ScriptedModel(reply, **options)


@pytest.mark.parametrize(("limit", "requests"), [(0, 0), (0.25, 3), (0.8, 8)])
def test_a_run_ends_before_its_next_request(deploy, limit, requests):
    model = endless()
    agent = create_agent(model, [add], middleware=[CostLimitMiddleware(run_limit=limit, prices=PRICES)])
    messages = deploy(agent).invoke("go")["messages"]
    assert len(model.requests) == requests
    assert (
        messages[-1].text == f"The cost limit of ${limit:.2f} for this run is reached: ${requests / 10:.2f} is spent."
    )
    assert_valid_history(messages)


def test_a_threads_sum_survives_a_restart_and_two_limits_count_once(tmp_path):
    model, thread, ends = endless(), new_thread(), []
    for _ in range(3):
        limits = [CostLimitMiddleware(run_limit=0.2), CostLimitMiddleware(thread_limit=0.3, prices=PRICES)]
        with SqliteSaver(tmp_path / "threads.db") as saver:
            agent = create_agent(model, [add], middleware=limits, checkpointer=saver, trace=tmp_path / "t.db")
            ends.append((agent.invoke("go", thread)["messages"][-1].text.split()[7], len(model.requests)))
    assert ends == [("run", 2), ("thread", 3), ("thread", 3)]
    assert [run["cost"] for run in TraceStore(tmp_path / "t.db").runs()] == pytest.approx([0, 0.1, 0.2])


def test_a_pause_does_not_reset_the_count():
    model, thread = endless(), new_thread()
    guarded = add.model_copy(update={"needs_approval": True})
    limit = CostLimitMiddleware(run_limit=0.2, prices=PRICES)
    agent = create_agent(model, [guarded], middleware=[limit], checkpointer=InMemorySaver())
    result = agent.invoke("go", thread)
    for _ in range(2):
        result = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)
    assert "is reached" in result["messages"][-1].text


def test_a_sub_agent_is_counted_at_its_own_price_and_stopped(local):
    inner_model = endless(prices={"input": 4, "output": 16})

    @tool(shares="inner")
    def delegate(a: int, b: int) -> str:
        """Delegate."""
        return create_agent(inner_model, [add]).invoke("go")["messages"][-1].text

    limit = CostLimitMiddleware(run_limit=0.45, prices=PRICES)
    result = local(create_agent(endless("delegate", times=2), [delegate], middleware=[limit])).invoke("go")
    assert len(inner_model.requests) == 2
    assert all("limit of 0.45 US dollars" in text for text in texts(result))
    assert result["messages"][-1].text.endswith("$0.50 is spent.")


def test_a_model_that_a_tool_asks_is_counted():
    ask = tool("add", description="Add.")(lambda a, b: endless(None).invoke("?").text)
    model = endless()
    create_agent(model, [ask], middleware=[CostLimitMiddleware(0.4, prices=PRICES)]).invoke("go")
    assert len(model.requests) == 2


def test_with_no_price_nothing_is_sent_and_with_a_listed_one_it_stops():
    with ChatServer(lambda body: call("add", a=len(body["messages"]), b=1)) as server:
        agent = create_agent(
            ChatOpenAI(model="mine", base_url=server.url), [add], middleware=[CostLimitMiddleware(1e-7)]
        )
        with pytest.raises(ConfigurationError, match=r"No price is known for mine.*prices="):
            agent.invoke("go")
        assert not server.requests
        listed = agent.with_options(model=ChatOpenAI(model="gpt-4o", base_url=server.url))
        assert "is reached" in listed.invoke("go")["messages"][-1].text
        assert len(server.requests) == 1


def test_unreported_tokens_are_estimated():
    model = ScriptedModel(lambda messages: call("add", a=len(messages), b=1))
    create_agent(model, [add], middleware=[CostLimitMiddleware(0.003, prices=PRICES)]).invoke("字" * 1000)
    assert len(model.requests) == 2


@pytest.mark.parametrize("limit", [None, -1, float("nan"), "1", True])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(ConfigurationError, match="run_limit"):
        CostLimitMiddleware(limit)
