"""The arguments that LangChain's users pass."""

import httpx2
import pytest
from pydantic import SecretStr

from tests.support.chat_server import ChatServer
from toolbind import ChatDeepSeek, ChatOpenAI, ChatTongyi, ConfigurationError, HumanMessage, ToolMessage


@pytest.mark.parametrize(
    ("make", "model"),
    [
        (lambda url: ChatOpenAI(model_name="m", openai_api_key="k", openai_api_base=url, verbose=True, n=1), "m"),
        (lambda url: ChatOpenAI(model="m", api_key=SecretStr("k"), base_url=url, max_tokens=None, timeout=None), "m"),
        (lambda url: ChatOpenAI("m", api_key=None, openai_api_key="k", base_url=url, request_timeout=(3, 30)), "m"),
        (lambda url: ChatOpenAI("m", api_key="k", base_url=httpx2.URL(url), timeout=httpx2.Timeout(30)), "m"),
        (lambda url: ChatOpenAI("m", api_key="k", base_url=url, timeout=httpx2.Timeout(None)), "m"),
        (lambda url: ChatTongyi(dashscope_api_key="k", base_url=url, streaming=True), "qwen-plus"),
        (lambda url: ChatDeepSeek(api_key="k", api_base=url, max_retries=None), "deepseek-flash"),
    ],
)
def test_constructors(make, model):
    with ChatServer(["你好"]) as server:
        assert make(server.url).invoke("hi").content == "你好"
    (request,) = server.requests
    assert (request.body["model"], request.headers["authorization"]) == (model, "Bearer k")


def test_options_reach_the_request(serve):
    model, server = serve(
        ["a", "b"],
        temperature="0.5",
        max_completion_tokens=9,
        stop="END",
        model_kwargs={"top_p": 0.9, "user": "u"},
        extra_body={"enable_search": True},
        default_headers={"X-Title": "t"},
        organization="org",
    )
    model.bind(seed=1, extra_body={"more": 2}).invoke("hi", stop=["X"])
    model.invoke("hi")
    bound, plain = server.requests
    base = {"model": "mock", "temperature": 0.5, "max_tokens": 9, "top_p": 0.9, "user": "u", "enable_search": True}
    base["messages"] = [{"role": "user", "content": "hi"}]
    assert (plain.body, bound.body) == ({**base, "stop": ["END"]}, {**base, "stop": ["X"], "seed": 1, "more": 2})
    assert (bound.headers["x-title"], bound.headers["openai-organization"]) == ("t", "org")
    assert (model.model, model.temperature, model.max_tokens) == ("mock", 0.5, 9)


def test_an_option_that_the_provider_refuses_is_left_out_with_a_warning(serve, caplog):
    model, _ = serve(["a"], "kimi:kimi-warned", temperature=0)
    model.invoke("hi")
    assert "kimi does not take temperature" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temprature": 0}, r"no option 'temprature'.*api_key.*temperature.*extra_body"),
        ({"temperature": "warm"}, "temperature takes a number"),
        ({"max_tokens": 1.5}, "whole number"),
        ({"timeout": 0}, "positive"),
        ({"max_retries": -1}, "max_retries"),
        ({"model_name": "other"}, "given twice"),
        ({"extra_body": "x"}, "takes a dict"),
        ({"model_kwargs": {"stream": True}}, "streaming=True"),
        ({"default_headers": {"X": "a\r\nY: b"}}, "one line"),
        ({"default_headers": {"Content-Length": "1"}}, "set by toolbind"),
        ({"n": 2}, "use batch"),
        ({"http_client": object()}, "httpx2.Client"),
        ({"tool_calling": "prompted", "recovery": False}, "needs recovery"),
    ],
)
def test_a_mistake_fails_at_construction(options, message):
    with pytest.raises(ConfigurationError, match=message):
        ChatOpenAI("m", api_key="k", **options)


def test_another_providers_address_needs_a_model_name():
    with pytest.raises(ConfigurationError, match="model="):
        ChatOpenAI(base_url="https://api.deepseek.com", api_key="k")


def test_binding_mistakes():
    model, spec = ChatOpenAI(api_key="k"), {"name": "f", "parameters": {}}
    with pytest.raises(ConfigurationError, match="brackets"):
        model.bind_tools(spec)
    with pytest.raises(ConfigurationError, match="Two tools"):
        model.bind_tools([spec, spec])
    with pytest.raises(ConfigurationError, match=r"bound tool \(f\)"):
        model.bind_tools([spec], tool_choice="g")
    with pytest.raises(ConfigurationError, match="no message"):
        model.invoke([])


def test_recovery_can_be_turned_off(serve):
    call, spec = {"name": "f", "args": "{'x': 1}"}, {"name": "f", "parameters": {"x": {"type": "integer"}}}
    repaired, refused = (serve([call], recovery=on)[0].bind_tools([spec]).invoke("hi") for on in (True, False))
    assert (repaired.tool_calls[0]["args"], len(repaired.response_metadata["repairs"])) == ({"x": 1}, 1)
    assert (refused.tool_calls, len(refused.invalid_tool_calls)) == ([], 1)


def test_content_that_needs_care(serve):
    model, server = serve([{"name": "f"}, "ok"])
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    question = HumanMessage(["bad \udcff name", {"type": "image", "base64": "AAAA", "mime_type": "image/png"}])
    reply = model.invoke([question])
    reply.tool_calls[0]["args"] = {"x": float("nan")}
    result = ToolMessage([{"type": "text", "text": "长" * 60_000}, image], tool_call_id=reply.tool_calls[0]["id"])
    model.invoke([question, reply, result])
    asked, called, answered, shown = server.requests[1].body["messages"]
    assert asked["content"] == [{"type": "text", "text": "bad ? name"}, image]
    assert called["tool_calls"][0]["function"]["arguments"] == '{"x":"NaN"}'
    assert answered["content"].count("长") == 50_000 and "was cut" in answered["content"]
    assert (shown["role"], shown["content"][1:]) == ("user", [image])


def test_none_in_model_kwargs_means_not_set():
    assert ChatOpenAI(model="m", api_key="k", model_kwargs={"temperature": None}).temperature is None
