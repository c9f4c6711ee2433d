"""What single providers do with errors, rejected calls, token counts, caches and long prompts."""

import pytest

from tests.support.chat_server import ChatServer, Raw, chunk, refusal, sse
from tests.support.provider_servers import KEY
from toolbind import (
    AuthenticationError,
    ChatOpenAI,
    ConfigurationError,
    ContextLengthError,
    HumanMessage,
    ModelError,
    QuotaError,
    RateLimitError,
    SystemMessage,
    create_agent,
    init_chat_model,
    tool,
)

ADD = {"name": "add", "args": {"a": 1, "b": 2}}


@tool
def add(a: int, b: int) -> int:
    """Add."""
    return a + b


def answer(usage, content="ok", finish_reason="stop"):
    return Raw({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}], "usage": usage})


def minimax(code, text):
    return {"choices": None, "base_resp": {"status_code": code, "status_msg": text}}


@pytest.mark.parametrize(
    ("name", "status", "body", "kind", "attempts"),
    [
        ("minimax:m", 200, minimax(1008, "the words"), QuotaError, 1),
        ("minimax:m", 500, {"error": {"message": "the words (1008)"}}, QuotaError, 1),
        ("minimax:m", 200, minimax(1002, "the words"), RateLimitError, 3),
        ("minimax:m", 200, minimax(1004, "the words"), AuthenticationError, 1),
        ("minimax:m", 200, minimax(2013, "the words"), ModelError, 1),
        ("siliconflow:m", 403, {"code": 30001, "message": "the words", "data": None}, QuotaError, 1),
        ("siliconflow:m", 200, {"code": 20015, "message": "the words", "data": None}, ModelError, 1),
        ("doubao:m", 403, {"error": {"code": "AccountOverdueError", "message": "the words"}}, QuotaError, 1),
        ("mistral:m", 422, {"object": "error", "message": {"detail": [{"msg": "the words"}]}}, ModelError, 1),
        ("xai:m", 429, {"error": "the words: you have used all available credits"}, QuotaError, 1),
        (None, 200, minimax(1008, "the words: insufficient balance"), QuotaError, 1),
        ("ollama:m", 500, {"error": "the words: no user query found in messages"}, ContextLengthError, 1),
    ],
)
@pytest.mark.parametrize("as_event", [False, True])
def test_an_error_is_read_in_its_providers_shape(serve, name, status, body, kind, attempts, as_event):
    reply = Raw(pieces=sse(body)) if as_event and status == 200 else Raw(body, status)
    model, server = serve(lambda _: reply, name)
    with pytest.raises(ModelError, match="the words") as raised:
        model.invoke("hi")
    assert (type(raised.value), len(server.requests)) == (kind, attempts)


def test_minimax_says_zero_for_success(serve):
    model, _ = serve([Raw({**answer(None).body, "base_resp": {"status_code": 0, "status_msg": ""}})], "minimax:m")
    assert model.invoke("hi").text == "ok"


def groq_error(written):
    return {"error": {"message": "a is no integer", "code": "tool_use_failed", "failed_generation": written}}


WHOLE = '{"name": "add", "arguments": {"a": 7, "b": 7}}'
MALFORMED = "function_call_filter: MALFORMED_FUNCTION_CALL"


@pytest.mark.parametrize(
    ("name", "first", "told"),
    [
        ("groq:m", Raw(groq_error(WHOLE), 400), "a is no integer"),
        ("groq:m", Raw(groq_error("<function=add"), 400), "a is no integer"),
        ("groq:m", Raw(groq_error(None), 400), "a is no integer"),
        ("groq:m", Raw(pieces=sse(chunk({"reasoning": "Hm."}), groq_error(WHOLE))), "a is no integer"),
        ("gemini:m", Raw({"choices": [{"finish_reason": MALFORMED}]}), "could not be read"),
        ("gemini:m", Raw(pieces=sse(chunk(finish_reason=MALFORMED), "[DONE]")), "could not be read"),
    ],
)
def test_a_call_that_the_provider_rejected_gives_the_model_another_try(serve, name, first, told):
    model, _ = serve([first, ADD, "3"], name)
    messages = list(create_agent(model, [add]).stream("1 + 2?", stream_mode=["messages", "values"]))[-1][1]["messages"]
    refused, ran = (message for message in messages if message.type == "tool")
    assert (refused.status, ran.text, messages[-1].text) == ("error", "3", "3")
    assert told in refused.text


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 5, "total_tokens": 45},
        {"completion_tokens": 5, "total_tokens": 45, "completion_tokens_details": {"reasoning_tokens": 30}},
        {"completion_tokens": 35, "total_tokens": 45, "completion_tokens_details": {"reasoning_tokens": 30}},
    ],
)
def test_reasoning_tokens_are_counted_once(serve, usage):
    model, _ = serve([answer({"prompt_tokens": 10, **usage})])
    counted = model.invoke("hi").usage_metadata
    assert (counted["output_tokens"], counted["output_token_details"]["reasoning"]) == (35, 30)


def test_groq_streams_its_usage_under_a_field_of_its_own(serve):
    last = chunk({"content": "ok"}, "stop", x_groq={"usage": {"prompt_tokens": 3, "completion_tokens": 4}})
    model, _ = serve([Raw(pieces=sse(last))], "groq:m")
    assert model.invoke("hi").usage_metadata["total_tokens"] == 7


@pytest.mark.parametrize(("own_marks", "is_added"), [(0, True), (3, True), (4, False)])
def test_anthropic_caches_unless_the_marks_are_used_up(serve, own_marks, is_added):
    model, server = serve(["ok"], "anthropic:claude-haiku-5-5")
    marked = {"type": "text", "text": "s", "cache_control": {"type": "ephemeral"}}
    model.invoke([SystemMessage(["s", *[marked] * own_marks]), "hi"])
    assert ("cache_control" in server.requests[0].body) is is_added


def test_a_relay_that_refuses_the_cache_mark_is_not_sent_it_again(serve):
    refused = refusal(400, "cache_control: Extra inputs are not permitted")
    model, server = serve(lambda body: refused if "cache_control" in body else "ok", "anthropic:claude-haiku-5-5")
    assert [model.invoke("hi").text, model.invoke("hi").text, len(server.requests)] == ["ok", "ok", 3]


def test_a_gateway_that_only_streams_or_refuses_its_own_reasoning_is_found_out(serve):
    def reply(body):
        if not body.get("stream"):
            return refusal(400, "parameter.enable_thinking must be set to false for non-streaming calls")
        if "reasoning_content" in str(body):
            return refusal(400, "property 'reasoning_content' is unsupported")
        return {"role": "assistant", "content": "ok", "reasoning_content": "Hm.", "channel": "final"}

    model, server = serve(reply)
    assert model.invoke(["hi", model.invoke("hi"), "again"]).text == "ok"
    assert len(server.requests) == 4 and b"channel" not in server.requests[2].raw


@pytest.mark.parametrize(
    ("prompt", "tokens", "is_cut"),
    [
        ("word " * 6000, 2050, True),
        ("word " * 3900, 4096, True),
        ("很长的问题。" * 3000, 4000, True),
        ("word " * 3000, 3020, False),
        ("很长的问题。" * 1000, 3500, False),
        ("x" * 16_000, 2000, False),
    ],
    ids=range(6),
)
def test_a_prompt_that_ollama_cut_is_an_error(serve, prompt, tokens, is_cut):
    model, _ = serve([answer({"prompt_tokens": tokens})], "ollama:qwen3")
    if is_cut:
        with pytest.raises(ContextLengthError, match="OLLAMA_CONTEXT_LENGTH"):
            model.invoke(prompt)
    else:
        assert model.invoke(prompt).text == "ok"


def test_so_is_a_conversation_that_stops_growing_but_not_one_that_was_trimmed(serve):
    model, _ = serve([answer({"prompt_tokens": tokens}) for tokens in (3900, 3800, 1800)], "ollama:qwen3")
    first = [HumanMessage("1, " * 1500), HumanMessage("And?")]
    reply = model.invoke(first)
    with pytest.raises(ContextLengthError):
        model.invoke([*first, reply, "word " * 400])
    assert model.invoke([first[1], reply, "word " * 1500]).text == "ok"


@pytest.mark.parametrize(
    ("path", "sent_to", "header"),
    [
        ("/", "/openai/v1/chat/completions", "authorization"),
        (
            "/openai/deployments/mine?api-version=1",
            "/openai/deployments/mine/chat/completions?api-version=1",
            "api-key",
        ),
    ],
)
def test_azure_is_found_through_its_variables(monkeypatch, path, sent_to, header):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    with pytest.raises(ConfigurationError, match="AZURE_OPENAI_ENDPOINT"):
        init_chat_model("azure:mine")
    with ChatServer(["ok"]) as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("/v1") + path)
        init_chat_model("azure_openai:gpt-4.1", azure_deployment="mine", api_version="1").invoke("hi")
    (request,) = server.requests
    assert (request.path, request.body["model"]) == (sent_to, "mine")
    assert request.headers[header].endswith(KEY)
    assert ChatOpenAI("mine", base_url="https://acme.openai.azure.com").provider == "azure"
