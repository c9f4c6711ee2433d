"""The real llama.cpp, with a tiny model that writes nonsense."""

import asyncio
import operator
import subprocess
import sys
from functools import reduce
from typing import Literal

import httpx2
import pytest
from pydantic import BaseModel

from tests.support.tiny_model import CHATML, write_checkpoint
from toolbind import (
    AIMessage,
    ChatLocal,
    ConfigurationError,
    ContextLengthError,
    HumanMessage,
    ModelError,
    SystemMessage,
    ToolMessage,
    tool,
)
from toolbind.events import listen
from toolbind.models.local import engine
from toolbind.models.local.families import FAMILIES, GENERAL, family_of


@tool("灯.开关")
def switch(room: Literal["客厅", "attic"], on: bool) -> str:
    """Switch a light."""


@tool
def wait() -> str:
    """Do nothing."""


@pytest.fixture(autouse=True)
def fresh_engines():
    yield
    engine._load.cache_clear()


@pytest.fixture
def model(checkpoint):
    return ChatLocal(checkpoint, threads=1, max_tokens=200)


def test_a_finished_call_has_a_real_name_and_valid_arguments(model):
    for seed in range(3):
        reply = model.bind_tools([switch, wait], tool_choice=switch.name).invoke("开灯", seed=seed, temperature=2)
        [call] = reply.tool_calls
        assert call["name"] == switch.name
        switch.checked_kwargs(call["args"])
        assert "repairs" not in reply.response_metadata


def test_a_call_that_is_cut_off_does_not_count(model):
    reply = model.bind_tools([switch], tool_choice="any").invoke("开灯", max_tokens=20)
    assert (reply.tool_calls, reply.response_metadata["finish_reason"]) == ([], "length")


def test_plain_streamed_and_async_replies_agree(model):
    model = model.bind_tools([switch], max_tokens=8)
    reply = model.invoke("你好")
    assert reply.text
    assert not reply.tool_calls
    assert reduce(operator.add, model.stream("你好")).text == asyncio.run(model.ainvoke("你好")).text == reply.text


def test_an_image_becomes_a_line(model, caplog):
    image = {"type": "image", "url": "https://example.com/a.png"}
    line = "\n[An image (https://example.com/a.png) is left out here: this model reads only text.]\n"
    shown, written = (model.invoke([HumanMessage(["Look.", part])], max_tokens=1) for part in (image, line))
    assert shown.usage_metadata["input_tokens"] == written.usage_metadata["input_tokens"]
    assert "reads only text" in caplog.text


def test_a_structured_answer_fits_its_schema(model):
    class Verdict(BaseModel):
        good: bool

    assert isinstance(model.with_structured_output(Verdict).invoke("Is it good?"), Verdict)


def uncached_tokens(reply):
    usage = reply.usage_metadata
    return usage["input_tokens"] - usage["input_token_details"]["cache_read"]


def test_the_tools_are_read_once_and_then_come_from_the_disk(model, cache):
    def tokens_read(question):
        reply = model.bind_tools([switch, wait], tool_choice="wait").invoke(question)
        engine._load.cache_clear()
        return uncached_tokens(reply)

    assert tokens_read("one") > 3000
    assert tokens_read("two") < 1000
    for saved in cache.rglob("*.state"):
        saved.write_bytes(b"damaged")
    assert tokens_read("three") > 3000
    assert tokens_read("four") < 1000


def test_a_prompt_from_the_disk_does_not_evict_another(model):
    def tokens_read(name):
        return uncached_tokens(model.bind_tools([wait], tool_choice="wait").invoke([SystemMessage(name * 1000), "go"]))

    assert min(map(tokens_read, "ab")) > 1000
    engine._load.cache_clear()
    assert max(map(tokens_read, "aba")) < 1000


def prompt_of(template, folder, messages, **options):
    model = ChatLocal(write_checkpoint(folder / "tiny", template), threads=1, max_tokens=2, tool_calling="prompted")
    events = []
    with listen(events.append):
        model.bind_tools([switch]).invoke(messages, **options)
    [body] = [event.data["body"] for event in events if event.type == "model_request"]
    return body["prompt"]


HISTORY = [
    HumanMessage("开灯"),
    AIMessage(tool_calls=[{"name": switch.name, "args": {"room": "attic", "on": True}, "id": "1"}]),
    ToolMessage("it is lit", tool_call_id="1"),
]


@pytest.mark.parametrize("family", [*FAMILIES, GENERAL], ids=lambda family: family.name)
def test_every_family_is_shown_the_tools_and_the_earlier_calls(tmp_path, cache, family):
    template = CHATML + "{# " + " ".join(family.signs) + " #}"
    assert family_of(template) is family
    prompt = prompt_of(template, tmp_path, HISTORY)
    assert all(part in prompt for part in ("Switch a light.", "开灯", '"attic", "on": true', "it is lit"))
    assert not prompt.rstrip().endswith("<think>")


def test_a_template_without_a_system_turn_loses_no_tool(tmp_path, cache):
    template = CHATML.replace("in messages", "in messages if message.role != 'system'")
    assert "Switch a light." in prompt_of(template, tmp_path, HISTORY)


def test_the_port_needs_the_key(checkpoint):
    address = engine.engine_for(engine.Settings(str(checkpoint), 256, 1, None), lambda: None).address
    assert address.startswith("http://127.0.0.1:")
    assert httpx2.post(f"{address}/completion", json={"prompt": "a"}, trust_env=False).status_code == 401


def test_bad_input_gets_a_clear_error(model, tmp_path):
    with pytest.raises(ContextLengthError, match="context holds 8,192"):
        model.invoke("word " * 2000)
    with pytest.raises(ConfigurationError, match="threads must be"):
        ChatLocal(threads=0)
    (tmp_path / "broken.gguf").write_bytes(b"GGUF")
    with pytest.raises(ModelError, match="cannot load"):
        ChatLocal(tmp_path / "broken.gguf").invoke("hi")


@pytest.mark.real
def test_the_process_can_exit_in_the_middle_of_a_reply(checkpoint):
    program = "import sys, toolbind; reply = toolbind.ChatLocal(sys.argv[1], threads=1).stream('a'); next(reply)"
    done = subprocess.run([sys.executable, "-c", program, checkpoint], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
