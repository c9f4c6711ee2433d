"""Images, files and audio in user messages and results, on each wire format."""

import base64
import json

import pytest

from tests.support.chat_server import refusal
from toolbind import AIMessage, HumanMessage, ModelError, ToolMessage
from toolbind._internal.media import MAX_MEDIA_BYTES, Media, media_in

CHAT, RESPONSES, CLAUDE = "gemini:gemini-3.8-flash", "openai:gpt-6-luna", "anthropic:claude-haiku-5-5"


def encoded(data):
    return base64.b64encode(data).decode()


PNG, PDF, WAV = map(encoded, (b"\x89PNG\r\n\x1a\n" + b"i" * 40, b"%PDF-1.4" + b"f" * 40, b"RIFF0000WAVE" + b"a" * 40))
IMAGE = {"type": "image", "base64": PNG, "mime_type": "image/png"}
FILE = {"type": "file", "base64": PDF, "mime_type": "application/pdf", "filename": "a.pdf"}
AUDIO = {"type": "audio", "base64": WAV, "mime_type": "audio/wav"}
PNG_URL, PDF_URL = f"data:image/png;base64,{PNG}", f"data:application/pdf;base64,{PDF}"


def conversation(block, in_result):
    if not in_result:
        return [HumanMessage(["Look.", block])]
    call = {"name": "look", "args": {}, "id": "c1"}
    return ["hi", AIMessage(tool_calls=[call]), ToolMessage([block], tool_call_id="c1")]


def sent(serve, name, block, in_result):
    model, server = serve(["ok"], name)
    model.invoke(conversation(block, in_result))
    return server.requests[0].raw.decode()


@pytest.mark.parametrize(
    "block",
    [
        IMAGE,
        {"type": "image", "source_type": "base64", "data": PNG, "mime_type": "image/jpeg"},
        {"type": "image", "data": PNG, "mimeType": "image/png"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}},
        {"type": "image_url", "image_url": {"url": PNG_URL}},
        {"type": "image_url", "image_url": PNG_URL},
        {"type": "input_image", "image_url": PNG_URL},
        {"type": "file", "file": {"file_data": PNG_URL}},
        {"image": PNG_URL},
    ],
)
def test_every_spelling_of_a_block(block):
    assert media_in(block) == Media("image", "image/png", PNG)


@pytest.mark.parametrize("in_result", [False, True])
@pytest.mark.parametrize(
    ("name", "block", "expected"),
    [
        (CHAT, IMAGE, {"type": "image_url", "image_url": {"url": PNG_URL}}),
        (CHAT, FILE, {"type": "file", "file": {"file_data": PDF_URL, "filename": "a.pdf"}}),
        (CHAT, {"type": "file", "file_id": "f1"}, {"type": "file", "file": {"file_id": "f1"}}),
        (CHAT, AUDIO, {"type": "input_audio", "input_audio": {"data": WAV, "format": "wav"}}),
        (RESPONSES, IMAGE, {"type": "input_image", "image_url": PNG_URL, "detail": "auto"}),
        (RESPONSES, FILE, {"type": "input_file", "file_data": PDF_URL, "filename": "a.pdf"}),
        (CLAUDE, IMAGE, {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}),
        (
            CLAUDE,
            {"type": "file", "url": "https://example.com/a.pdf"},
            {"type": "document", "source": {"type": "url", "url": "https://example.com/a.pdf"}},
        ),
    ],
)
def test_a_block_is_sent_in_the_formats_own_shape(serve, name, block, expected, in_result):
    assert json.dumps(expected, separators=(",", ":")) in sent(serve, name, block, in_result)


@pytest.mark.parametrize("in_result", [False, True])
@pytest.mark.parametrize(
    ("name", "block", "reason"),
    [
        (RESPONSES, AUDIO, "cannot take it"),
        (CLAUDE, AUDIO, "cannot take it"),
        ("mistral:mistral-small-latest", FILE, "cannot take it"),
        (CHAT, {"type": "file", "base64": encoded(b"PK" * 30), "mime_type": "application/zip"}, "cannot take it"),
        (CLAUDE, {**IMAGE, "base64": PNG + "A" * 5_300_000}, "too large"),
        (CHAT, {**IMAGE, "base64": PNG + "A" * (MAX_MEDIA_BYTES * 4 // 3)}, "too large"),
    ],
    ids=range(6),
)
def test_what_cannot_be_sent_becomes_a_line(serve, name, block, reason, in_result):
    body = sent(serve, name, block, in_result)
    assert reason in body and block["mime_type"] in body and block["base64"][:40] not in body


@pytest.mark.parametrize("name", [CHAT, RESPONSES, CLAUDE])
def test_a_text_file_is_sent_as_its_text(serve, name):
    block = {"type": "file", "base64": encoded("城市,人口".encode()), "mime_type": "text/csv"}
    assert "城市,人口" in sent(serve, name, block, False)


def test_a_results_image_never_parts_a_result_from_its_call_on_mistral(serve):
    assert PNG_URL in sent(serve, "mistral:mistral-small-latest", IMAGE, True)


@pytest.mark.parametrize(
    "message", ["unknown variant `image_url`, expected `text`", "Model do not support image input", "m is not a VLM"]
)
def test_a_model_that_refuses_images_gets_a_line_from_then_on(serve, message):
    model, server = serve(lambda body: refusal(400, message) if PNG in str(body) else "ok", "deepseek:m")
    assert [model.invoke(conversation(IMAGE, in_result)).text for in_result in (True, False)] == ["ok", "ok"]
    assert len(server.requests) == 3 and b"cannot take it" in server.requests[2].raw


def test_one_bad_image_teaches_nothing(serve):
    model, _ = serve(lambda body: refusal(400, "You uploaded an unsupported image.") if PNG in str(body) else "ok")
    with pytest.raises(ModelError, match="unsupported image"):
        model.invoke(conversation(IMAGE, False))


@pytest.mark.parametrize("frame", ["{}", '{{"shot": "data:image/png;base64,{}", "title": "Home"}}'])
def test_base64_in_a_results_text_is_sent_as_an_image(serve, frame):
    data = encoded(b"\x89PNG\r\n\x1a\n" + b"i" * 90_000)
    model, server = serve(["ok"], CHAT)
    model.invoke([*conversation(IMAGE, True)[:2], ToolMessage(frame.format(data), tool_call_id="c1")])
    result, shown = server.requests[0].body["messages"][-2:]
    assert len(result["content"]) < 200 and ("Home" in result["content"]) is ("Home" in frame)
    assert shown["content"][1]["image_url"]["url"].endswith(data)


@pytest.mark.parametrize("data", [[{"type": "image", "url": "https://example.com/a", "likes": 3}], {"image": "a.png"}])
def test_data_that_only_resembles_a_block_stays_data(data):
    assert json.loads(ToolMessage(data, tool_call_id="c1").content) == data
