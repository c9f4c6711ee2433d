"""Where a request goes, and which key it carries. Hosted addresses get a mock transport, so nothing leaves."""

import logging
import traceback

import httpx2
import pytest
from pydantic import SecretStr

from tests.support.chat_server import ChatServer, Raw, refusal
from toolbind import (
    AuthenticationError,
    ChatAnthropic,
    ChatDeepSeek,
    ChatOllama,
    ChatOpenAI,
    ChatTongyi,
    ConfigurationError,
    ModelError,
    init_chat_model,
    register_provider,
)
from toolbind.events import listen
from toolbind.models.remote.providers import PROVIDERS

SECRET = "s3cret-0123456789"


def sent(make, *args, **options):
    """The model's provider, and the address and key of its request."""
    requests = []

    def refuse(request):
        requests.append(request)
        return httpx2.Response(400, json={"error": {"message": "seen"}})

    model = make(*args, http_client=httpx2.Client(transport=httpx2.MockTransport(refuse)), **options)
    with pytest.raises(ModelError, match="seen"):
        model.invoke("hi")
    return model.provider, str(requests[0].url), requests[0].headers.get("authorization", "").removeprefix("Bearer ")


@pytest.fixture
def every_key(monkeypatch):
    for row in PROVIDERS.values():
        for variable in row.key_variables:
            monkeypatch.setenv(variable, variable.removesuffix("_API_KEY"))


HOMES = [
    ("openai", "https://api.openai.com/v1", "OPENAI"),
    ("deepseek", "https://api.deepseek.com", "DEEPSEEK"),
    ("dashscope", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE"),
    ("qianfan", "https://qianfan.baidubce.com/v2", "QIANFAN"),
    ("kimi", "https://api.moonshot.cn/v1", "MOONSHOT"),
    ("glm", "https://open.bigmodel.cn/api/paas/v4", "ZHIPUAI"),
    ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI"),
    ("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER"),
    ("ollama", "http://localhost:11434/v1", ""),
    ("vllm", "http://localhost:8000/v1", "VLLM"),
    ("llamacpp", "http://localhost:8080/v1", "LLAMA"),
]


@pytest.mark.parametrize(("provider", "url", "key"), HOMES)
def test_a_provider_by_name_or_by_address(every_key, provider, url, key):
    expected = provider, f"{url}/chat/completions", key
    assert sent(init_chat_model, f"{provider}:m") == expected
    assert sent(ChatOpenAI, "m", base_url=f"{url}/", api_key=None) == expected


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://API.DeepSeek.com:443/v1/chat/completions", "DEEPSEEK"),
        ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE"),
        ("https://w.ap-southeast-1.maas.aliyuncs.com/v1", "DASHSCOPE"),
        ("https://api.z.ai/api/paas/v4", "ZHIPUAI"),
        ("https://relay.invalid/v1", ""),
        ("https://api.openai.com.relay.invalid/v1", ""),
        ("https://relay.invalid/api.openai.com/v1", ""),
    ],
)
def test_a_key_from_the_environment_goes_only_to_its_provider(every_key, url, key):
    for model in ("m", "gpt-4o", "gpt-6-luna"):
        assert sent(ChatOpenAI, model, base_url=url)[2] == key
    assert sent(ChatOpenAI, "m", base_url=url, api_key="given")[2] == "given"


def test_a_missing_key_names_its_variable(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    for make, variable in [
        (lambda: ChatOpenAI("m", base_url="https://api.deepseek.com", api_key=None), "DEEPSEEK_API_KEY"),
        (lambda: init_chat_model("openai:m", base_url="https://api.moonshot.cn/v1"), "MOONSHOT_API_KEY"),
        (lambda: ChatTongyi(dashscope_api_key=""), "DASHSCOPE_API_KEY"),
        (ChatAnthropic, "ANTHROPIC_API_KEY"),
    ]:
        with pytest.raises(AuthenticationError, match=f"Set {variable}"):
            make()


def test_an_address_and_a_key_that_are_set_together_belong_together(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "paired")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.deepseek.com/v1")
    assert sent(ChatOpenAI, "m") == ("deepseek", "https://api.deepseek.com/v1/chat/completions", "paired")
    assert sent(ChatOpenAI, "m", base_url="https://relay.invalid/v1")[2] == ""


@pytest.mark.parametrize(
    ("make", "base_url", "url"),
    [
        (ChatAnthropic, None, "https://api.anthropic.com/v1/messages"),
        (ChatAnthropic, "https://relay.invalid/v1/", "https://relay.invalid/v1/messages"),
        (ChatOpenAI, "https://api.openai.com", "https://api.openai.com/v1/chat/completions"),
        (ChatOpenAI, " http://localhost:11434\n", "http://localhost:11434/v1/chat/completions"),
        (ChatOpenAI, "http://[::1]:9/模型?version=1", "http://[::1]:9/%E6%A8%A1%E5%9E%8B/chat/completions?version=1"),
    ],
)
def test_addresses_as_people_type_them(make, base_url, url):
    assert sent(make, "m", base_url=base_url, api_key="k")[1] == url


@pytest.mark.parametrize(
    "url", ["api.deepseek.com", "http://", "http://host:port", f"sk-{SECRET}", f"ftp://u:{SECRET}@h"]
)
def test_a_bad_address_is_refused_at_once(url):
    with pytest.raises(ConfigurationError, match="not a base_url") as caught:
        ChatOpenAI("m", base_url=url)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("key", ["你的密钥", f"{SECRET}\nX-Other: 1"])
def test_a_key_that_cannot_be_one(key):
    with pytest.raises(AuthenticationError, match="placeholder") as caught:
        ChatDeepSeek(api_key=key)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("place", ["api_key", "header", "query", "password"])
def test_keys_stay_out_of_reprs_errors_events_and_logs(serve, ask_briefly, place, caplog):
    _, server = serve([refusal(500, f"Bad {SECRET}"), refusal(401, f"Bad {SECRET}"), Raw(f"Hello {SECRET}")])
    options = {
        "api_key": {"api_key": SecretStr(f" {SECRET}\n")},
        "header": {"default_headers": {"x-api-key": SECRET}},
        "query": {"base_url": f"{server.url}?key={SECRET}"},
        "password": {"base_url": server.url.replace("//", f"//user:{SECRET}@")},
    }[place]
    model, seen = ChatOpenAI("m", **{"base_url": server.url, **options}), []
    caplog.set_level(logging.DEBUG)
    for _ in range(2):
        with listen(seen.append), pytest.raises(ModelError, match=r"\[hidden\]") as caught:
            ask_briefly(model)
        seen += traceback.format_exception(caught.value)
    assert SECRET not in repr([model, str(model), seen, caplog.text])
    request = server.requests[0]
    assert SECRET in f"{request.headers} {request.path}" or request.headers["authorization"].startswith("Basic ")


def test_signatures_of_a_lookalike_do_not_reach_anthropic():
    lookalike = ChatAnthropic("m", base_url="https://api.deepseek.com/anthropic", api_key="k")
    assert lookalike._endpoint.origin != ChatAnthropic(api_key="k")._endpoint.origin


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("deepseek:deepseek-flash", {}, (ChatDeepSeek, "deepseek", "deepseek-flash")),
        ("Qwen：qwen-plus", {}, (ChatTongyi, "dashscope", "qwen-plus")),
        ("claude-sonnet-5-6", {}, (ChatAnthropic, "anthropic", "claude-sonnet-5-6")),
        ("ollama:qwen3:8b", {}, (ChatOllama, "ollama", "qwen3:8b")),
        ("qwen3:8b", {"model_provider": "ollama"}, (ChatOllama, "ollama", "qwen3:8b")),
        ("qwen-plus", {"model_provider": "openai", "base_url": HOMES[2][1]}, (ChatOpenAI, "dashscope", "qwen-plus")),
        ("qwen3:8b", {"base_url": "https://relay.invalid"}, (ChatOpenAI, "openai-compatible", "qwen3:8b")),
        ("qwen:7b", {"base_url": "http://localhost:11434"}, (ChatOpenAI, "ollama", "qwen:7b")),
    ],
)
def test_names(every_key, name, options, expected):
    model = init_chat_model(name, **options)
    assert (type(model), model.provider, model.model_name) == expected


@pytest.mark.parametrize("name", ["", "nobody:m", "mystery", "ollama:"])
def test_a_bad_name(name):
    with pytest.raises(ConfigurationError, match=r"provider|Name a model"):
        init_chat_model(name)


def test_a_registered_provider(every_key, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "acme", PROVIDERS["kimi"])  # So that the row is removed afterwards.
    with ChatServer(["a", "b"]) as server:
        register_provider("acme", server.url, like="kimi", key_variables="ACME_API_KEY")
        with pytest.raises(AuthenticationError, match="ACME_API_KEY"):
            init_chat_model("acme:m")
        monkeypatch.setenv("ACME_API_KEY", "acme")
        for model in (init_chat_model("acme:m", max_tokens=9), ChatOpenAI("m", base_url=server.url, max_tokens=9)):
            assert model.invoke("hi").response_metadata["model_provider"] == "acme"
    for request in server.requests:
        assert (request.headers["authorization"], request.body["max_completion_tokens"]) == ("Bearer acme", 9)


@pytest.mark.parametrize(
    ("name", "url", "fields"),
    [
        ("local", "http://h", {}),
        ("acme", "h", {}),
        ("acme", "http://h", {"colour": 1}),
        ("acme", "http://h", {"wire": "smoke"}),
        ("acme", "http://h", {"like": "nobody"}),
    ],
)
def test_a_bad_row_is_refused(name, url, fields):
    with pytest.raises(ConfigurationError):
        register_provider(name, url, **fields)
    assert name not in PROVIDERS
