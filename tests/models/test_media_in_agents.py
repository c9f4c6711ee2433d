"""Images, files and audio all the way: through an agent, its thread, its store and its trace, to each wire format."""

import base64
import io
import json
import random
import re

import pytest

from tests.models.test_media import AUDIO, CHAT, CLAUDE, FILE, IMAGE, PDF, PNG, PNG_URL, RESPONSES, WAV, encoded
from tests.support.runs import call, new_thread, results
from toolbind import AIMessage, HumanMessage, SqliteSaver, SqliteStore, ToolMessage, ToolRuntime, create_agent, tool
from toolbind._internal.encoded_files import without_base64
from toolbind._internal.media import media_in
from toolbind.models import attachments
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel

NOISE = random.Random(0).randbytes(4000)
PICTURE = b"\x89PNG\r\n\x1a\n" + NOISE
BLOCKS = [{"type": "text", "text": "看"}, {"type": "image_url", "image_url": {"url": PNG_URL}}, FILE, AUDIO]


def prose_in(body):
    """Every string of a request that a model reads as text."""
    return "".join(re.findall(r'"(?:text|content|output)": "((?:[^"\\]|\\.)*)"', json.dumps(body)))


def returning(value):
    @tool
    def look():
        """Look."""
        return value

    return look


@pytest.mark.parametrize("name", [CHAT, RESPONSES, CLAUDE])
def test_media_outlive_a_restart_and_never_become_text(serve, local, tmp_path, name):
    @tool
    def keep(runtime: ToolRuntime):
        """Keep what the user sent."""
        runtime.store.put(("files",), "latest", {"blocks": runtime.state["messages"][0].content})

    @tool
    def fetch(runtime: ToolRuntime):
        """Fetch it."""
        return runtime.store.get(("files",), "latest").value["blocks"]

    model, server = serve([call("keep"), "kept", call("fetch"), "here", "again"], name)
    config = new_thread()
    for question in ([HumanMessage(content_blocks=BLOCKS)], "Show me.", "Once more."):
        files = {"checkpointer": SqliteSaver(tmp_path / "threads.db"), "store": SqliteStore(tmp_path / "store.db")}
        state = local(create_agent(model, [keep, fetch], trace=tmp_path / "traces.db", **files)).invoke(
            question, config
        )
    assert state["messages"][0].content == results(state)[1].content == BLOCKS
    last = server.requests[-1]
    assert [last.raw.count(data.encode()) for data in (PNG, PDF, WAV)] == [2, 2, 2 * (name == CHAT)]
    assert not any(data in prose_in(last.body) for data in (PNG, PDF, WAV))
    assert prose_in(last.body).count("An audio clip (audio/wav") == 2 * (name != CHAT)
    assert PNG in json.dumps(TraceStore(tmp_path / "traces.db").get(None), default=str)


WRAPPED = base64.encodebytes(PICTURE).decode()
CARELESS = {
    "bytes": PICTURE,
    "a buffer": io.BytesIO(PICTURE),
    "not decoded": {**IMAGE, "base64": base64.b64encode(PICTURE)},
    "not encoded": {**IMAGE, "base64": PICTURE},
    "a block in lines": {**IMAGE, "base64": WRAPPED},
    "no padding or type": {"type": "image", "base64": encoded(PICTURE).rstrip("=")},
    "lines": f"Here:\n{WRAPPED}That is all.",
    "lines in JSON": {"shot": WRAPPED},
    "for a URL": base64.urlsafe_b64encode(PICTURE).decode(),
    "escaped slashes": json.dumps({"shot": f"data:image/png;base64,{encoded(PICTURE)}"}).replace("/", "\\/"),
}


@pytest.mark.parametrize("value", CARELESS.values(), ids=CARELESS)
def test_an_image_arrives_whole_however_a_tool_wrote_it(serve, value):
    model, server = serve([call("look"), "ok"], CLAUDE)
    create_agent(model, [returning(value)]).invoke("go")
    assert f'"data":"{encoded(PICTURE)}"'.encode() in server.requests[1].raw
    assert len(prose_in(server.requests[1].body)) < 200


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"audio": encoded(b"\xff\xfb" + NOISE)}, "An audio clip (audio/mpeg, 4 kB)"),
        (encoded(b"PK\x03\x04" + NOISE), "A file (application/zip, 4 kB)"),
        (encoded(NOISE), "base64 cannot be read as text"),
        ({"content": base64.encodebytes(b"A line of text, number 1.\n" * 200).decode()}, "A line of text"),
        ({**IMAGE, "base64": f"{PNG[:-4]}?!.."}, "damaged"),
        ({"type": "image", "url": "shots/a.png"}, "no web address"),
    ],
    ids=range(6),
)
def test_what_a_model_cannot_use_is_put_in_words(serve, value, words):
    model, server = serve([call("look"), "ok"], CLAUDE)
    create_agent(model, [returning(value)]).invoke("go")
    assert words in (prose := prose_in(server.requests[1].body)) and not re.search(r"[\w+/]{60}", prose)


@pytest.mark.parametrize(
    "text",
    [
        f"next_page={encoded(NOISE[:900])}",
        "\n".join(NOISE[start : start + 32].hex() for start in range(0, 3200, 32)),
        NOISE.hex(),
        "GATTACA" * 900,
        "-" * 5000,
        "/".join(["Folder1"] * 300),
    ],
    ids=["cursor", "digests", "hex", "gene", "rule", "path"],
)
def test_other_long_words_stay_text(text):
    assert without_base64(text) == (text, [])


def test_base64_in_a_question_is_sent_as_an_image_and_stays_in_the_thread(serve):
    model, server = serve(["a cat"], CHAT)
    question = f"这是什么？data:image/png;base64,{encoded(PICTURE)} 请回答"
    assert create_agent(model).invoke(question)["messages"][0].content == question
    text, image = server.requests[0].body["messages"][0]["content"]
    assert re.fullmatch(r"这是什么？\[An image .*\] 请回答", text["text"])
    assert image["image_url"]["url"].endswith(encoded(PICTURE))


def test_a_result_whose_call_is_gone_keeps_its_image(serve):
    model, server = serve(["ok"], CHAT)
    model.invoke([ToolMessage([IMAGE], tool_call_id="gone"), "What was that?"])
    assert PNG_URL.encode() in server.requests[0].raw


def media_per_request(model):
    def count(message):
        return sum(media_in(block) is not None for block in message.content_blocks)

    return [sum(map(count, request.messages)) for request in model.requests]


@pytest.mark.parametrize(("limit", "amount"), [("MAX_MEDIA_BYTES", 17_000), ("MAX_MEDIA_BLOCKS", 4)])
def test_a_loop_of_screenshots_goes_on_within_the_bound(monkeypatch, limit, amount):
    monkeypatch.setattr(attachments, limit, amount)
    frames = iter(range(99))

    @tool
    def shoot() -> bytes:
        """Take a screenshot."""
        return PICTURE + bytes([next(frames)])

    model = ScriptedModel([*[call("shoot")] * 9, "done"])
    state = create_agent(model, [shoot]).invoke("go")
    assert media_per_request(model) == [0, 1, 2, 3, 4, 2, 3, 4, 2, 3]
    assert "has no room" in model.requests[-1].messages[2].text
    assert all(media_in(result.content[0]) for result in results(state))
    resumed = ScriptedModel(["done"])
    resumed.invoke([message.model_copy() for message in state["messages"][:-1]])
    assert resumed.requests[0].messages == model.requests[-1].messages


def test_media_that_the_model_has_yet_to_see_go_last(monkeypatch):
    monkeypatch.setattr(attachments, "MAX_MEDIA_BLOCKS", 4)
    calls = [{"name": "look", "args": {}, "id": f"c{n}"} for n in range(4)]
    shots = [ToolMessage([IMAGE], tool_call_id=each["id"]) for each in calls]
    model = ScriptedModel(["ok"])
    model.invoke([HumanMessage([IMAGE]), AIMessage(tool_calls=calls), *shots])
    assert media_per_request(model) == [4] and "has no room" in model.requests[0].messages[0].text
