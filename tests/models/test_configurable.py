"""A model that the config chooses. Each provider's address is set to a server on loopback."""

import asyncio
from types import SimpleNamespace

import pytest

import toolbind
from tests.support.chat_server import ChatServer
from tests.support.runs import add, call
from toolbind import create_agent, init_chat_model
from toolbind.errors import ConfigurationError


@pytest.fixture(scope="module")
def running():
    def reply(body):
        wants_call = body.get("tools") and body["messages"][-1]["role"] == "user"
        return call(body["tools"][0]["function"]["name"], a=1, b=2) if wants_call else body["model"]

    with ChatServer(reply) as openai, ChatServer(reply) as deepseek, ChatServer(reply) as other:
        yield SimpleNamespace(openai=openai, deepseek=deepseek, other=other)


@pytest.fixture(autouse=True)
def servers(running, monkeypatch):
    for name, server in vars(running).items():
        server.requests.clear()
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"{name}-key")
    return running


def given(**configurable):
    return {"configurable": configurable}


def keys_at(server):
    return [request.headers["authorization"].removeprefix("Bearer ") for request in server.requests]


def test_requests_are_those_of_langchain(servers):
    import langchain.agents
    import langchain.chat_models

    def program(init, create):
        servers.openai.requests.clear()
        unnamed = init(temperature=0)
        unnamed.invoke("?", given(model="openai:a", temperature=1))
        unnamed.with_config(given(model="b", model_provider="openai")).invoke("?")
        unnamed.bind_tools([add.func]).invoke("?", given(model="openai:c"))
        create(unnamed, [add.func]).invoke({"messages": "?"}, given(model="openai:d"))
        judge = init("openai:e", configurable_fields="any", config_prefix="judge", temperature=0)
        judge.invoke("?", given(model="openai:not-this"))
        judge.invoke("?", given(judge_model="openai:f", judge_temperature=0.5, judge_api_key="own"))
        sent = [(r.body["model"], r.body["temperature"], "tools" in r.body) for r in servers.openai.requests]
        return sent, keys_at(servers.openai)

    expected = program(langchain.chat_models.init_chat_model, langchain.agents.create_agent)
    assert [name for name, *_ in expected[0]] == list("abcddef")
    assert program(init_chat_model, create_agent) == expected


def test_every_way_to_call_it():
    model, a, b = init_chat_model(), given(model="openai:a"), given(model="deepseek:b")
    assert [reply.text for reply in model.batch(["?", "?"], [a, b])] == ["a", "b"]
    assert "".join(chunk.text for chunk in model.stream("?", b)) == "b"
    assert asyncio.run(create_agent(model, [add]).ainvoke("?", b))["messages"][-1].text == "b"
    pair = model.with_structured_output({"type": "object", "properties": {"a": {}, "b": {}}})
    assert pair.invoke("?", a) == pair.to_langchain().invoke("?", a) == {"a": 1, "b": 2}
    assert model.to_langchain().invoke("?", a).text == "a"
    chain = str | model.to_langchain()
    assert chain.invoke("?", b).text == asyncio.run(chain.ainvoke("?", b)).text == "b"
    assert "".join(chunk.text for chunk in chain.stream("?", a)) == "a"


def test_a_key_stays_with_its_provider(servers):
    model = init_chat_model("openai:a", api_key="mine", default_headers={"X-Token": "t"}, configurable_fields=["model"])
    model.invoke("?", given(model="openai:b", base_url=servers.other.url))
    model.invoke("?", given(model="deepseek:b"))
    assert (keys_at(servers.openai), keys_at(servers.deepseek)) == (["mine"], ["deepseek-key"])
    assert "x-token" in servers.openai.requests[0].headers
    assert "x-token" not in servers.deepseek.requests[0].headers
    assert not servers.other.requests


@pytest.mark.parametrize("own", [{}, {"api_key": "mine"}])
def test_a_key_goes_to_a_configs_address_only_if_the_field_is_named(servers, own):
    url, model = servers.other.url, init_chat_model("deepseek:a", configurable_fields="any", **own)
    for config in (given(base_url=url), given(api_base=url), given(base_url=url, api_key=" ")):
        with pytest.raises(ConfigurationError, match="needs an api_key"):
            model.invoke("?", config)
    model.invoke("?", given(base_url=url, api_key="theirs", thread_id="t"))
    init_chat_model("deepseek:a", configurable_fields=["base_url"], **own).invoke("?", given(base_url=url))
    assert keys_at(servers.other) == ["theirs", own.get("api_key", "deepseek-key")]


def test_a_configs_key_is_not_stored(tmp_path):
    model = init_chat_model("openai:a", configurable_fields="any")
    with toolbind.SqliteSaver(tmp_path / "threads.db") as saver:
        agent = create_agent(model, checkpointer=saver, trace=tmp_path / "traces.db")
        agent.invoke("a-question", given(thread_id="t", api_key="a-private-word"))
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"a-question" in stored
    assert b"a-private-word" not in stored


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: init_chat_model().invoke("?"), "Name a model"),
        (lambda: init_chat_model(api_key="mine"), "whichever provider"),
        (lambda: init_chat_model(configurable_fields="model"), "list of names"),
        (lambda: init_chat_model("openai:a", configurable_fields="any", temprature=1), "no option 'temprature'"),
        (lambda: init_chat_model().invoke("?", given(model="local:/missing.gguf")), "not a file"),
    ],
)
def test_mistakes(mistake, advice):
    with pytest.raises(ConfigurationError, match=advice):
        mistake()
