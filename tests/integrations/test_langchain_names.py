"""The small names that tutorials use, with real LangChain as the oracle."""

import asyncio
import itertools
import json
from types import SimpleNamespace

import pytest
from langchain_core import load as their_load
from langchain_core import messages as theirs
from pydantic import BaseModel, ValidationError

import toolbind
from tests.support.chat_server import ChatServer, Raw
from toolbind import AIMessage, AnyMessage, AzureChatOpenAI, ChatOllama, HumanMessage, create_agent
from toolbind.middleware import AgentMiddleware
from toolbind.models.remote import rate_limits
from toolbind.testing import GenericFakeChatModel, ScriptedModel
from toolbind.toolkit import calculate

CALL = {"name": "add", "args": {"a": 1}, "id": "c"}


def history(lib):
    return [
        lib.SystemMessage("rules", id="0"),
        lib.HumanMessage("你好", id="1", name="李"),
        lib.AIMessage("", id="2", tool_calls=[CALL]),
        lib.ToolMessage("1", id="3", tool_call_id="c"),
        lib.AIMessage("one", id="4"),
        lib.HumanMessage("more", id="5"),
        lib.AIMessage("no", id="6"),
    ]


def on_both(function, **options):
    return [[each.id for each in getattr(lib, function)(history(lib), **options)] for lib in (toolbind, theirs)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"include_system": True},
        {"include_system": True, "start_on": "human", "end_on": ("human", "tool")},
        {"strategy": "first"},
        {"strategy": "first", "end_on": "ai"},
    ],
)
def test_trim_messages(options):
    for most in range(1, 9):
        ours, oracle = on_both("trim_messages", max_tokens=most, token_counter=len, **options)
        assert ours == oracle, most


@pytest.mark.parametrize(
    "options",
    [{}, {"include_types": "ai"}, {"include_types": ["tool"], "include_names": ["李"]}, {"exclude_ids": ["1", "6"]}],
)
def test_filter_messages(options):
    ours, oracle = on_both("filter_messages", **options)
    assert ours == oracle


def test_saved_messages_open_in_the_other_library():
    for writer, reader in ((toolbind, theirs), (theirs, toolbind)):
        saved = json.dumps(writer.messages_to_dict(history(writer)))
        assert reader.messages_from_dict(json.loads(saved)) == history(reader)


@pytest.mark.filterwarnings("ignore")  # LangChain calls its own function a beta.
def test_dumped_messages_load_in_the_other_library():
    assert their_load.load(toolbind.dumpd({"chat": history(toolbind)})) == {"chat": history(theirs)}
    assert toolbind.loads(their_load.dumps(history(theirs))) == history(toolbind)
    with pytest.raises(ValueError, match="is not a message"):
        toolbind.load({"lc": 1, "type": "constructor", "id": ["os", "system"], "kwargs": {"command": "true"}})


def test_a_message_is_data_for_pydantic_and_fastapi():
    class Chat(BaseModel):
        messages: list[AnyMessage]
        last: AIMessage | None = None

    chat = Chat(messages=[*history(toolbind), {"role": "user", "content": "a"}])
    assert Chat.model_validate_json(chat.model_dump_json()) == chat
    assert Chat.model_json_schema()["properties"]["messages"]["items"]["type"] == "object"
    with pytest.raises(ValidationError, match="AIMessage is needed"):
        Chat(messages=[], last=HumanMessage("a"))
    reply = chat.messages[2]
    assert dict(reply) == reply.dict() == json.loads(reply.model_dump_json())
    assert (AIMessage(**dict(reply)), HumanMessage(role="user", content="a")) == (reply, chat.messages[-1])
    with pytest.raises(ValueError, match="cannot be a 'system' message"):
        HumanMessage("a", role="system")


def test_the_fake_model():
    agent = create_agent(GenericFakeChatModel(messages=itertools.cycle([AIMessage("a"), "b"])))
    assert [agent.invoke("go")["messages"][-1].content for _ in range(3)] == ["a", "b", "a"]
    with pytest.raises(AssertionError, match="no messages left"):
        GenericFakeChatModel(messages=iter([])).invoke("go")


def test_the_classes_for_ollama_and_azure():
    with ChatServer(["{}", "b"]) as server:
        root = server.url.removesuffix("/v1")
        ChatOllama(model="qwen3:8b", base_url=root, num_predict=9, reasoning=False, format="json").invoke("a")
        AzureChatOpenAI(azure_deployment="mine", azure_endpoint=root, api_version="2024-10-21", api_key="k").invoke("a")
    ollama, azure = server.requests
    sent = [ollama.body[key] for key in ("max_tokens", "reasoning_effort", "response_format")]
    assert (ollama.path, sent) == ("/v1/chat/completions", [9, "none", {"type": "json_object"}])
    assert (azure.path, azure.body["model"]) == ("/openai/v1/chat/completions", "mine")
    with pytest.raises(ValueError, match=r"num_ctx.*set on the server"):
        ChatOllama("qwen3:8b", num_ctx=8192)


def test_a_rate_limiter_spaces_requests_and_allows_a_burst_after_a_lull(monkeypatch):
    clock, waits = SimpleNamespace(now=0), []
    monkeypatch.setattr(rate_limits, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=waits.append))
    limiter = toolbind.InMemoryRateLimiter(requests_per_second=2, max_bucket_size=2)
    model = ScriptedModel(lambda _: "a", rate_limiter=limiter).bind_tools([])
    asyncio.run(model.ainvoke("go"))
    for clock.now in (0, 0, 60, 60, 60):
        model.invoke("go")
    assert waits == [0.5, 1, 0, 0, 0.5]


def test_logprobs():
    scores = {"content": [{"token": "a", "logprob": -0.1}]}
    with ChatServer([Raw({"choices": [{"message": {"content": "a"}, "logprobs": scores}]})]) as server:
        reply = toolbind.ChatOpenAI("mock", base_url=server.url).bind(logprobs=True).invoke("go")
    assert (server.requests[0].body["logprobs"], reply.response_metadata["logprobs"]) == (True, scores)


def test_a_middleware_may_bring_a_tool_that_the_agent_has():
    class Bringing(AgentMiddleware):
        tools = (calculate,)

    agent = create_agent(ScriptedModel(), [calculate], middleware=[Bringing()])
    assert (agent.tools, list(agent.nodes)) == ([calculate], ["__start__", "model", "tools"])
