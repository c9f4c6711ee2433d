"""Callbacks and `astream_events`, beside LangChain's where the two should agree."""

import asyncio
from contextlib import aclosing

import pytest

from tests.support.both_libraries import ask, langchain, on_both, ours, plain
from tests.support.runs import add, call
from toolbind import (
    AIMessage,
    BaseCallbackHandler,
    ConfigurationError,
    StreamingStdOutCallbackHandler,
    create_agent,
    get_usage_metadata_callback,
    tool,
)
from toolbind.testing import ScriptedModel

METHODS = [
    "chain_start",
    "chain_end",
    "chain_error",
    "chat_model_start",
    "llm_end",
    "llm_error",
    "tool_start",
    "tool_end",
]


def with_inner_agent(lib):
    @lib.tool
    def delegate(task: str, config: lib.RunnableConfig):
        """Delegate."""
        lib.dispatch_custom_event("progress", {"done": 1})
        return inner.invoke(ask(task), config)["messages"][-1].content

    inner = lib.create_agent(lib.model("三"), name="inner")
    return lib.create_agent(lib.model(call("delegate", task="1 + 2"), "It is 3."), [delegate])


def listener(lib, heard, methods=METHODS):
    depths = {None: 0}

    def method(name):
        def hear(self, *arguments, run_id, parent_run_id=None, tags=(), **more):
            depths[run_id] = depths[parent_run_id] + 1
            told = {
                "llm_end": lambda: arguments[0].generations[0][0].message,
                "chain_start": lambda: more["name"],
                "tool_start": lambda: (*arguments, more["inputs"]),
                "tool_end": lambda: arguments[0],
            }
            detail = arguments[1] if name in ("chat_model_start", "llm_start") else told.get(name, str)()
            heard.append((name, depths[run_id], "t" in tags, detail))

        return hear

    return type("Listener", (lib.BaseCallbackHandler,), {f"on_{name}": method(name) for name in methods})()


@on_both("local")
def test_handlers_hear_each_step_once(lib):
    heard = []
    lib.deploy(with_inner_agent(lib)).invoke(ask(), {"callbacks": [listener(lib, heard)], "tags": ["t"]})
    with pytest.raises(ZeroDivisionError):
        lib.agent(lib.model(lambda _: 1 / 0)).invoke(ask(), {"callbacks": [listener(lib, heard)]})
    return heard


@on_both(None)
def test_handlers_of_a_model_or_a_tool(lib):
    heard = []
    handler = listener(lib, heard, ["llm_start", "llm_end", "tool_start", "tool_end"])
    lib.model("好", callbacks=[handler]).invoke([("system", "Be brief."), ("user", "?")])
    lib.model("好").with_config(tags=["t"]).batch(["a"], {"callbacks": [handler]})
    lib.tool(add.func).invoke({**call("add", a=1, b=2), "id": "1", "type": "tool_call"}, {"callbacks": [handler]})
    return heard


def events(agent, **options):
    async def collect():
        return [event async for event in agent.astream_events(ask(), {"tags": ["t"]}, version="v2", **options)]

    return asyncio.run(collect())


@on_both(None)
def test_events(lib):
    seen = []
    for event in events(with_inner_agent(lib), exclude_names=["inner"]):
        kind, data, depth = event["event"], event["data"], len(event["parent_ids"])
        name = None if "chat_model" in kind else event["name"]
        shown = data if "chain" not in kind or not depth else None
        if kind != "on_chat_model_stream" and not (kind == "on_chain_stream" and depth > 1):
            seen.append((kind, name, "t" in event["tags"], event["metadata"].get("langgraph_node"), shown))
            seen.append(None if kind == "on_custom_event" else depth)
    return seen, [event["event"] for event in events(with_inner_agent(lib), include_types=["tool"])]


def test_events_carry_the_tokens_of_every_model():
    chunks = [e for e in events(with_inner_agent(ours())) if e["event"] == "on_chat_model_stream"]
    assert [chunk["data"]["chunk"].text for chunk in chunks if chunk["data"]["chunk"].text] == ["三", "It i", "s 3."]


@on_both(None)
def test_a_models_own_events(lib):
    async def collect():
        return [event async for event in lib.model("ok").astream_events("?")]

    first, *_, last = asyncio.run(collect())
    return first["event"], last["event"], last["data"]["output"]


def test_leaving_the_events_stops_the_run():
    cancelled = []

    @tool
    async def wait():
        """Wait."""
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    async def leave():
        async with aclosing(create_agent(ScriptedModel([call("wait")]), [wait]).astream_events("?")) as stream:
            await anext(stream)
            await started.wait()
        for _ in range(10):
            await asyncio.sleep(0)
        return list(cancelled)

    started = asyncio.Event()
    assert asyncio.run(leave()) == [True]


def test_async_handlers_hear_everything_in_order_before_the_run_returns(local):
    heard = []

    class Slow(BaseCallbackHandler):
        async def on_llm_new_token(self, token, **kwargs):
            await asyncio.sleep(0.002 if heard else 0.01)
            heard.append(token)

        async def on_chain_end(self, outputs, **kwargs):
            heard.append("|")

    agent = local(create_agent(ScriptedModel(["one two three"])))
    list(agent.stream("?", {"callbacks": [Slow()]}, stream_mode="messages"))
    assert "".join(heard) == "one two three||"


def test_a_handlers_exception_is_logged_unless_it_asks_to_raise(local, caplog):
    class Broken(BaseCallbackHandler):
        def on_tool_start(self, *arguments, **kwargs):
            raise KeyError("stop")

    agent, handler = local(ours().create_agent(ours().model(call("add", a=1, b=2), "3"), [add])), Broken()
    assert (plain(agent.invoke("?", {"callbacks": [handler]})["messages"][-1]), "stop" in caplog.text) == (
        ("ai", "3"),
        True,
    )
    handler.raise_error = True
    with pytest.raises(KeyError):
        agent.invoke("?", {"callbacks": [handler]})
    with pytest.raises(ConfigurationError, match="instances"):
        agent.invoke("?", {"callbacks": [Broken]})


def test_the_ready_handlers_and_langchains_own(capsys):
    usage = {"input_tokens": 2, "output_tokens": 1, "total_tokens": 3}
    theirs = langchain().UsageMetadataCallbackHandler()
    model = ScriptedModel(lambda _: AIMessage("好\x1b[2J", usage_metadata=usage), callbacks=[theirs])
    with get_usage_metadata_callback() as counted:
        create_agent(model).invoke("?")
        list(model.stream("?", {"callbacks": [StreamingStdOutCallbackHandler()]}))
    doubled = {"scripted": {name: 2 * count for name, count in usage.items()}}
    assert (counted.usage_metadata, theirs.usage_metadata, capsys.readouterr().out) == (doubled, doubled, "好[2J")
