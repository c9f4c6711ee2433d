"""Against llama.cpp's own server, which speaks all three wire formats, with SmolLM2."""

import operator
import shutil
import socket
import subprocess
import time
from functools import reduce
from typing import Literal

import httpx2
import pytest
from pydantic import BaseModel

from tests.support.tiny_model import WITH_TOOLS, write_checkpoint
from toolbind import AuthenticationError, ChatAnthropic, ChatOpenAI, ContextLengthError, tool

pytestmark = [pytest.mark.real, pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server")]

QUESTION = "What is the weather in Paris?"


@tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return "sunny"


class Capital(BaseModel):
    city: str


@pytest.fixture(scope="module")
def options():
    yield from _served("HuggingFaceTB/SmolLM2-1.7B-Instruct", context_size=512)


@pytest.fixture
def tiny_options(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLBIND_CACHE_DIR", str(tmp_path))
    yield from _served(str(write_checkpoint(tmp_path / "tiny")), context_size=8192)


def _served(model, context_size):
    from toolbind.models.local.sources import model_file

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", str(model_file(model)), "--port", str(port)]
    command += ["--host", "127.0.0.1", "--api-key", "right", "-c", str(context_size), "-np", "1", "--jinja"]
    server = subprocess.Popen(
        [*command, "--chat-template", WITH_TOOLS], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        while not _is_up(port):
            assert server.poll() is None, "llama-server did not start"
            time.sleep(0.2)
        yield {"base_url": f"http://127.0.0.1:{port}/v1", "api_key": "right", "max_tokens": 48}
    finally:
        server.kill()
        server.wait()


def _is_up(port):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False


MODELS = {
    "chat": lambda **options: ChatOpenAI("smol", provider="llamacpp", temperature=0, **options),
    "responses": lambda **options: ChatOpenAI("smol", use_responses_api=True, temperature=0, **options),
    "anthropic": lambda **options: ChatAnthropic("smol", extra_body={"temperature": 0}, **options),
}


@pytest.mark.parametrize("wire", MODELS)
def test_a_streamed_call_and_its_result(options, wire):
    model = MODELS[wire](**options)
    forced = model.bind_tools([get_weather], tool_choice="any", parallel_tool_calls=False)
    reply = reduce(operator.add, forced.stream(QUESTION))
    assert [(call["name"], call["args"]) for call in reply.tool_calls] == [("get_weather", {"city": "Paris"})]
    history = [QUESTION, reply, get_weather.invoke(reply.tool_calls[0])]
    after = model.bind_tools([get_weather], max_tokens=2).invoke(history)
    assert after.usage_metadata["input_tokens"] > reply.usage_metadata["input_tokens"] > 0


def test_prompted_calling(options):
    model = MODELS["chat"](tool_calling="prompted", **options).bind_tools([get_weather])
    assert model.invoke(QUESTION).tool_calls[0]["args"] == {"city": "Paris"}


def test_guided_calling_holds_even_random_weights_to_a_valid_call(tiny_options):
    @tool
    def switch(room: Literal["客厅", "attic"], on: bool) -> str:
        """Switch a light."""

    model = MODELS["chat"](tool_calling="guided", **{**tiny_options, "max_tokens": 200})
    [call] = model.bind_tools([switch, get_weather], tool_choice="switch").invoke("开灯").tool_calls
    assert call["name"] == "switch"
    switch.checked_kwargs(call["args"])


def test_a_structured_answer(options):
    model = MODELS["chat"](**options).with_structured_output(Capital, method="json_schema")
    assert model.invoke("What is the capital of France?") == Capital(city="Paris")


def test_errors(options):
    with pytest.raises(AuthenticationError):
        MODELS["chat"](**{**options, "api_key": "wrong"}).invoke("hi")
    with pytest.raises(ContextLengthError):
        list(MODELS["chat"](**options).stream("word " * 1000))
