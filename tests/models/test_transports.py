"""The direct connection agrees with httpx2 on whatever a server sends, and neither lets it stretch the deadline."""

import asyncio
import gzip
import json
import re
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.chat_server import chunk, sse
from toolbind import ChatOpenAI, ConfigurationError, ModelConnectionError, ModelError, ModelTimeoutError
from toolbind.models.remote.http import direct

PROCESSING = b"HTTP/1.1 102 Processing\r\nContent-Encoding: gzip\r\n\r\n"


@contextmanager
def raw_server(respond):
    """Sends the pieces that `respond()` gives for each request. None closes the connection."""

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            with suppress(OSError):
                while head := b"".join(iter(lambda: self.rfile.readline().rstrip(b"\r\n").lower(), b"")):
                    self.rfile.read(int(re.search(rb"content-length: (\d+)", head)[1]))
                    for piece in respond():
                        if piece is None:
                            return
                        self.wfile.write(piece)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            server.shutdown()


def clients():
    options = {"trust_env": False, "verify": False, "limits": httpx2.Limits(max_keepalive_connections=0)}
    return {"http_client": httpx2.Client(**options), "http_async_client": httpx2.AsyncClient(**options)}


def whole(text):
    return json.dumps({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}).encode()


def sized(body):
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


@st.composite
def responses(draw):
    text = draw(st.text("ab 北\n", min_size=1, max_size=8))
    events = "".join(sse(*(chunk({"content": piece}) for piece in text), chunk(finish_reason="stop"), "[DONE]"))
    body = draw(st.sampled_from([whole(text), events.encode()]))
    lines = [draw(st.sampled_from([b"HTTP/1.1 200 OK", b"HTTP/1.1 200", b"HTTP/1.1 429 Slow", b"SSH-2.0"]))]
    if is_packed := draw(st.booleans()):
        lines, body = [*lines, b"content-ENCODING:  gzip "], gzip.compress(body)
    framing = draw(st.sampled_from(["length", "chunks", "close"]))
    if framing == "length":
        lines.append(b"Content-Length: %d" % len(body))
    if framing == "chunks":
        size = draw(st.integers(1, 90))
        parts = [body[start : start + size] for start in range(0, len(body), size)]
        lines.append(b"Transfer-Encoding: chunked")
        body = b"".join(b"%X;x=1\r\n%s\r\n" % (len(part), part) for part in parts) + b"0\r\nTrailer: 1\r\n\r\n"
    data = PROCESSING * draw(st.integers(0, 2)) + b"\r\n".join([*lines, b"Connection: close", b"", body])
    if not is_packed:  # httpx2 also misses the checksum after a whole reply.
        data = data[: draw(st.none() | st.integers(1, len(data)))]
    step = draw(st.integers(7, 400))
    return [*(data[start : start + step] for start in range(0, len(data), step)), None]


def outcome(ask):
    try:
        return ask().text
    except ModelError as error:
        return type(error), error.status_code


def test_every_transport_reads_a_response_alike():
    script = []
    with raw_server(lambda: script) as url, asyncio.Runner() as runner:
        models = [ChatOpenAI("m", base_url=url, max_retries=0, **options) for options in ({}, clients())]

        @settings(max_examples=40)
        @given(responses())
        def check(pieces):
            script[:] = pieces
            outcomes = [outcome(lambda model=model: model.invoke("hi")) for model in models]
            outcomes += [outcome(lambda model=model: runner.run(model.ainvoke("hi"))) for model in models]
            assert outcomes == outcomes[:1] * 4

        check()


@pytest.mark.parametrize("has_client", [False, True])
@pytest.mark.parametrize(
    ("start", "filler"), [(b"", PROCESSING), (b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n", b" ")]
)
def test_a_server_that_only_shows_signs_of_life_does_not_outlast_the_timeout(ask_briefly, has_client, start, filler):
    answered = threading.Event()

    def respond():
        yield start
        for _ in range(300):
            yield filler
            time.sleep(0.01)
        answered.set()

    with raw_server(respond) as url, pytest.raises(ModelTimeoutError):
        ask_briefly(ChatOpenAI("m", base_url=url, timeout=0.1, **(clients() if has_client else {})))
    assert not answered.is_set()


def test_a_response_that_nobody_asked_for_answers_no_request(ask_briefly):
    with raw_server(lambda: [sized(whole("own")) + sized(whole("surplus"))]) as url:
        model = ChatOpenAI("m", base_url=url, max_retries=0)
        assert [ask_briefly(model).text for _ in range(2)] == ["own", "own"]


def test_headers_that_never_end_are_refused(ask_briefly):
    endless = [b"HTTP/1.1 200 OK\r\nX: ", *[b"x" * 100_000] * 20]
    with raw_server(lambda: endless) as url, pytest.raises(ModelConnectionError, match="headers do not end"):
        ask_briefly(ChatOpenAI("m", base_url=url, max_retries=0))


@pytest.mark.parametrize("header", [{"X": "1\r\nY: 2"}, {"X: 1\r\nY": "2"}, {"X": "1\0"}, {"X Y": "1"}])
def test_a_header_cannot_add_a_line_to_the_request(header):
    with pytest.raises(ConfigurationError, match="header"):
        ChatOpenAI("m", base_url="http://127.0.0.1:1/v1", default_headers=header)


@pytest.mark.parametrize("is_near", [True, False])
def test_uvloop(serve, monkeypatch, is_near):
    uvloop = pytest.importorskip("uvloop")
    monkeypatch.setattr(direct, "is_loopback", lambda host: is_near)
    model, server = serve(["a", "b"])

    async def twice():
        return [(await model.ainvoke("hi")).text for _ in range(2)]

    assert uvloop.run(twice()) == ["a", "b"]
    assert server.requests[0].port == server.requests[1].port
