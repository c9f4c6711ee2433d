"""A run ends with its client unless a thread keeps it, and shutdown lets them finish or says that it stopped them."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import openai
import pytest

from toolbind import create_agent, tool
from toolbind.testing import ScriptedModel
from toolbind.web import running

QUESTION = [{"role": "user", "content": "Wait."}]
PATIENCE = 60


class Slow:
    """An agent whose one tool waits until it is released or cancelled."""

    def __init__(self):
        self.started, self.released, self.cancelled = (threading.Event() for _ in range(3))

        @tool
        async def wait() -> str:
            """Wait."""
            self.started.set()
            try:
                while not self.released.is_set():
                    await asyncio.sleep(0.01)
            except asyncio.CancelledError:
                self.cancelled.set()
                raise
            return "waited"

        self.model = ScriptedModel([{"name": "wait", "args": {}}, "Finished."])
        self.agent = create_agent(self.model, [wait])


def post(served, path, body):
    address, content = urlsplit(served.url), json.dumps(body)
    connection = socket.create_connection((address.hostname, address.port))
    head = f"Host: {address.netloc}\r\nAuthorization: Bearer {served.token}\r\nContent-Length: {len(content)}"
    connection.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{content}".encode())
    return connection


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"messages": QUESTION}),
        ("/v1/chat/completions", {"messages": QUESTION, "stream": True}),
        ("/api/tools/wait", {"args": {}}),
    ],
)
def test_a_client_that_leaves_cancels_its_run(serve, path, body):
    slow = Slow()
    with post(serve(slow.agent), path, body):
        assert slow.started.wait(PATIENCE)
    assert slow.cancelled.wait(PATIENCE)
    assert len(slow.model.requests) <= 1


def test_a_threads_turn_goes_on_without_its_client_until_it_is_stopped(serve):
    slow = Slow()
    served = serve(slow.agent)
    with post(served, "/api/threads/t", {"message": "Wait."}):
        assert slow.started.wait(PATIENCE)
    assert served.get("/api/threads/t")["running"]
    assert not slow.cancelled.is_set()
    assert served.http.post("/api/threads/t/stop").status_code == 204
    thread = served.get("/api/threads/t")
    assert (thread["running"], thread["unfinished"], thread["messages"][-1]["status"]) == (False, True, "unknown")


def test_shutdown_waits_for_a_turn_that_nobody_watches(serve):
    slow = Slow()
    served = serve(slow.agent, grace=PATIENCE)
    served.http.post("/api/threads/t", json={"message": "Wait.", "stream": False}).raise_for_status()
    served.server.should_exit = True
    threading.Timer(0.4, slow.released.set).start()
    served.stop()
    assert serve(slow.agent).get("/api/threads/t")["messages"][-1]["text"] == "Finished."


def test_a_thread_takes_one_run_at_a_time(serve):
    slow = Slow()
    served = serve(slow.agent)
    with post(served, "/api/threads/t", {"message": "Wait."}):
        assert slow.started.wait(PATIENCE)
        assert served.turn("t", message="Me too.")[-1]["error"]["code"] == "thread_busy"
        assert served.http.delete("/api/threads/t").status_code == 409


def test_a_silent_stream_is_kept_alive(serve, monkeypatch):
    monkeypatch.setattr(running, "KEEP_ALIVE_SECONDS", 0.01)
    body = {"messages": QUESTION, "stream": True}
    with serve(Slow().agent).http.stream("POST", "/v1/chat/completions", json=body) as response:
        assert ": working" in response.iter_lines()


def test_shutdown_lets_a_run_finish(serve):
    slow = Slow()
    served = serve(slow.agent, grace=PATIENCE)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(served.openai().chat.completions.create, model="m", messages=QUESTION)
        assert slow.started.wait(PATIENCE)
        served.server.should_exit = True
        while served.server.servers[0].is_serving():
            served.thread.join(0.01)
        slow.released.set()
        assert reply.result().choices[0].message.content == "Finished."
    served.stop()


def test_shutdown_tells_the_client_of_a_run_that_it_had_to_stop(serve):
    slow = Slow()
    served = serve(slow.agent, grace=0)
    chunks = served.openai().chat.completions.create(model="m", messages=QUESTION, stream=True)
    assert slow.started.wait(PATIENCE)
    served.stop()
    assert slow.cancelled.is_set()
    with pytest.raises(openai.APIError, match="shutting down"):
        list(chunks)
