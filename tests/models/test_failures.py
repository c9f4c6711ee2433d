"""Retries, the deadline and typed errors."""

import socket
import time
from email.utils import formatdate

import pytest

from tests.support.chat_server import Raw, chunk, refusal, sse
from toolbind import (
    AuthenticationError,
    ChatOpenAI,
    ContextLengthError,
    ModelConnectionError,
    ModelError,
    ModelTimeoutError,
    QuotaError,
    RateLimitError,
)
from toolbind.events import listen
from toolbind.models.remote.http import drivers, exchange


def gemini(status, message, **fields):
    return Raw([{"error": {"code": status, "message": message, **fields}}], status)


def gemini_quota(quota_id):
    return gemini(429, "said", details=[{"violations": [{"quotaId": quota_id}]}])


FINAL = [
    ("openai:gpt-4.1", refusal(401, "said"), AuthenticationError),
    ("openai:gpt-4.1", refusal(403, "said"), AuthenticationError),
    ("openai:gpt-4.1", refusal(429, "said", code="insufficient_quota"), QuotaError),
    ("openai:gpt-4.1", refusal(429, "said", code="project_spend_limit_exceeded"), QuotaError),
    ("openai:gpt-4.1", refusal(400, "said", code="context_length_exceeded"), ContextLengthError),
    ("openai:gpt-4.1", refusal(500, "said", {"x-should-retry": "false"}), ModelError),
    ("openai:gpt-4.1", refusal(429, "said", {"Retry-After": 3600}), RateLimitError),
    ("deepseek:m", refusal(402, "said", code="invalid_request_error"), QuotaError),
    ("dashscope:m", refusal(400, "said", code="Arrearage"), QuotaError),
    ("qianfan:m", refusal(403, "said", code="account_overdue"), QuotaError),
    ("kimi:m", refusal(429, "said", type="exceeded_current_quota_error"), QuotaError),
    ("glm:m", refusal(429, "said", code="1113"), QuotaError),
    ("gemini:m", gemini_quota("GenerateRequestsPerDayPerProject"), QuotaError),
    ("gemini:m", gemini(400, "said: API key not valid"), AuthenticationError),
    ("openrouter:m", refusal(402, "said"), QuotaError),
    ("openrouter:m", refusal(200, "Provider returned error", code=400, metadata={"raw": "said"}), ModelError),
    ("anthropic:m", refusal(429, "said", details={"error_code": "org_spend_limit_reached"}), QuotaError),
    ("anthropic:m", refusal(400, "said: prompt is too long"), ContextLengthError),
    ("vllm:m", Raw({"object": "error", "message": "said", "code": 400}, 400), ModelError),
    ("llamacpp:m", refusal(400, "said", type="exceed_context_size_error"), ContextLengthError),
    (None, Raw({"detail": "said"}, 422), ModelError),
]
PASSING = [
    *((None, refusal(status, "x")) for status in (408, 409, 429, 500)),
    (None, Raw("<html><h1>502 Bad Gateway</h1></html>", 502)),
    (None, refusal(400, "x", {"x-should-retry": "true"})),
    (None, Raw('{"choices": [{"mess')),
    ("deepseek:m", {"role": "assistant", "content": "x", "finish_reason": "insufficient_system_resource"}),
    ("dashscope:m", refusal(429, "x", code="insufficient_quota")),
    ("kimi:m", refusal(429, "x", type="engine_overloaded_error")),
    ("glm:m", refusal(429, "x", code="1302")),
    ("gemini:m", gemini_quota("GenerateRequestsPerMinutePerProject")),
    ("openrouter:m", refusal(402, "x", {"Retry-After": 0})),
    ("openrouter:m", refusal(200, "x", code=502)),
    ("anthropic:m", refusal(529, "x", type="overloaded_error")),
]


@pytest.mark.parametrize(("name", "response", "kind"), FINAL)
def test_what_is_not_retried_keeps_the_providers_words(serve, name, response, kind):
    model, server = serve([response, "unused"], name)
    with pytest.raises(ModelError, match="said") as caught:
        model.invoke("hi")
    assert (type(caught.value), caught.value.provider, len(server.requests)) == (kind, model.provider, 1)
    assert caught.value.status_code == (400 if response.status == 200 else response.status)


@pytest.mark.parametrize(("name", "response"), PASSING)
def test_what_is_retried(serve, name, response):
    model, server = serve([response, response, "ok"], name)
    assert model.invoke("hi").text == "ok"
    assert len({request.raw for request in server.requests}) == 1


def test_retries_run_out(serve, ask):
    model, server = serve(lambda body: refusal(429, "慢一点"), max_retries=3)
    with pytest.raises(RateLimitError, match=r"慢一点.*attempt 4.*max_retries"):
        ask(model)
    assert len(server.requests) == 4


@pytest.fixture
def waits(monkeypatch):
    """The waits between attempts, noted and not sat out."""
    noted = []
    monkeypatch.setattr(drivers, "time", type("Clock", (), {"sleep": noted.append}))
    return noted


def test_waits_double_with_jitter_up_to_a_bound(serve, waits, monkeypatch):
    model, _ = serve([*[refusal(503, "x")] * 7, "ok"], max_retries=7)
    monkeypatch.setattr(exchange, "FIRST_DELAY", 0.5)
    events = []
    with listen(events.append):
        model.invoke("hi")
    assert all(0.6 * most <= wait <= most for wait, most in zip(waits, [0.5, 1, 2, 4, 8, 8, 8], strict=True))
    assert len(set(waits)) == 7
    assert [event.data["delay"] for event in events if event.type == "model_retry"] == waits


def test_the_providers_wait_is_obeyed(serve, waits):
    headers = [
        {"Retry-After": "1.5"},
        {"Retry-After": "9", "retry-after-ms": "250"},
        {"Retry-After": formatdate(time.time() + 100, usegmt=True)},
        {"Retry-After": "soon"},
    ]
    script = [
        *(refusal(429, "x", header) for header in headers),
        gemini(429, "x", details=[{"retryDelay": "7s"}]),
        "ok",
    ]
    serve(script, max_retries=5)[0].invoke("hi")
    assert (waits[:2], 30 < waits[2] <= 100, waits[3] < 1, waits[4]) == ([1.5, 0.25], True, True, 7)


def test_a_wait_past_the_deadline_is_not_begun(serve, waits):
    model, _ = serve([refusal(429, "x", {"Retry-After": 60})], timeout=30)
    with pytest.raises(RateLimitError, match="wait of 60 s"):
        model.invoke("hi")
    assert not waits


@pytest.mark.parametrize("filler", ["no head", None, ": keep-alive\n\n", "\n", *sse(chunk({"content": "a"}))])
def test_nothing_outlasts_the_deadline(serve, ask_briefly, filler):
    def pieces():
        while not server.stopping.wait(0.005):
            yield filler

    model, server = serve(lambda body: str(server.stopping.wait()) if filler == "no head" else Raw(pieces=pieces()))
    with pytest.raises(ModelTimeoutError, match=r"within 0\.05 s"):
        ask_briefly(model.bind(timeout=0.05))


def test_a_server_that_is_not_running(ask_briefly):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        model = ChatOpenAI("m", base_url=f"http://127.0.0.1:{unopened.getsockname()[1]}/v1", max_retries=0)
        with pytest.raises(ModelConnectionError, match=r"cannot be reached.*Is the server running"):
            ask_briefly(model)


@pytest.mark.parametrize(
    ("name", "response", "advice"),
    [
        (None, Raw("<!doctype html><title>Console</title>"), "ends in /v1"),
        (None, Raw({"choices": []}), "not a model's reply"),
        (None, Raw("Not Found", 404), "base_url"),
        (None, Raw("", 307, {"Location": "/elsewhere"}), "Redirects are not followed"),
        ("vllm:m", refusal(400, '"auto" tool choice requires --enable-auto-tool-choice'), "Start vLLM with"),
        ("ollama:m", refusal(400, "m does not support tools"), 'tool_calling="prompted"'),
        ("ollama:deepseek-r1:7b", refusal(404, "model 'deepseek-r1:7b' not found"), "ollama pull deepseek-r1:7b"),
    ],
)
def test_an_error_names_the_next_step(serve, name, response, advice):
    model, server = serve([response], name)
    with pytest.raises(ModelError, match=advice):
        model.invoke("hi")
    assert len(server.requests) == 1


def test_an_error_is_one_short_line_with_no_terminal_codes(serve):
    model, _ = serve([refusal(400, "a\n\x1b[2Jb" * 10_000)])
    with pytest.raises(ModelError) as caught:
        model.invoke("hi")
    assert str(caught.value).isprintable() and len(str(caught.value)) < 1200


def test_an_endless_reply_is_refused(serve, monkeypatch):
    monkeypatch.setattr(exchange, "MAX_REPLY_BYTES", 1_000_000)
    model, _ = serve([Raw(pieces=iter(lambda: b"data: " + b"x" * 100_000, None))])
    with pytest.raises(ModelError, match="over 1 MB"):
        model.invoke("hi")
