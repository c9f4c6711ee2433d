"""A real server on a loopback port, in a thread of the test's process."""

import json
import threading

import httpx2
import pytest

from toolbind.web.app import create_app
from toolbind.web.server import Server, address_of, open_port
from toolbind.web.service import Service

TOKEN = "test-token"


class Served:
    token = TOKEN

    def __init__(self, agent, *, trace=True, grace=0, port=0, **options):
        service, listener = Service(agent, trace=trace), open_port("127.0.0.1", port)
        self.url, self.port = address_of(listener), listener.getsockname()[1]
        self.server = Server(create_app(service, token=TOKEN, **options), service.running, grace)
        self.thread = threading.Thread(target=self.server.run, args=([listener],), daemon=True)
        self.thread.start()
        headers = {"authorization": f"Bearer {TOKEN}"}
        # No certificates are needed, and loading them is slow.
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=60, verify=False, trust_env=False)

    def openai(self, **options):
        import openai

        return openai.OpenAI(base_url=f"{self.url}/v1", http_client=self.http, **{"api_key": TOKEN, **options})

    def get(self, path, **options):
        return self.http.get(path, **options).raise_for_status().json()

    def turn(self, thread, headers=None, **body):
        """The events of one turn from the page."""
        response = self.http.post(f"/api/threads/{thread}", json=body, headers=headers).raise_for_status()
        lines = [line.removeprefix("data: ") for line in response.text.splitlines() if line.startswith("data: ")]
        return [json.loads(line) for line in lines if line != "[DONE]"]

    def stop(self):
        self.server.should_exit = True
        self.thread.join()


@pytest.fixture(scope="module")
def stopping():
    """A server takes 0.2 s to stop, so it does that while the next tests run."""
    servers = []
    yield servers
    for served in servers:
        served.stop()


@pytest.fixture
def serve(stopping):
    servers = []

    def start(agent, **options):
        servers.append(Served(agent, **options))
        return servers[-1]

    yield start
    for served in servers:
        served.http.close()
        served.server.should_exit = True
    stopping += servers
