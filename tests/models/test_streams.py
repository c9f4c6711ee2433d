"""Chat Completions streams, as servers really send them."""

import asyncio
import gzip
import json
import threading
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.chat_server import Raw, chunk, sse
from toolbind import ModelConnectionError, ModelError, create_agent
from toolbind.models.remote.http.sse import EventStream
from toolbind.models.remote.wire.chat_stream import ChatAssembler

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "wire.jsonl").read_bytes().splitlines()]
SPECS = [{"name": name, "parameters": {"type": "object", "properties": {"x": {}}}} for name in ("f", "get", "get_all")]
END = (chunk(finish_reason="tool_calls"), "[DONE]")


def single_bytes(text):
    return [bytes([byte]) for byte in text.encode()]


def recording_tools(ran):
    def note(name, defaults=(), **args):
        ran.append([name, {key: value for key, value in args.items() if (key, value) not in defaults}])
        return "ok"

    def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius"):
        "Weather."
        return note("get_weather", [("unit", "celsius")], city=city, unit=unit)

    def add(a: int, b: int):
        "Add."
        return note("add", a=a, b=b)

    def get_time():
        "Time."
        return note("get_time")

    def search_orders(filters: dict[str, str | int], tags: list[str] | None = None, limit: int = 10):
        "Search."
        return note("search_orders", [("tags", None), ("limit", 10)], filters=filters, tags=tags, limit=limit)

    def write_note(path: str, text: str):
        "Write."
        return note("write_note", path=path, text=text)

    return [get_weather, add, get_time, search_orders, write_note]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_faults_from_the_socket_to_the_function(serve, case):
    if "sse" in case:
        replies = [Raw(pieces=[case["sse"]]), Raw(pieces=single_bytes(case["sse"]))]
    else:
        replies = [{**case["message"], "finish_reason": case["finish_reason"]}] * 2
    ran = []
    model, server = serve(max_retries=0)
    agent = create_agent(model, recording_tools(ran))
    for streamed, reply in enumerate(replies):
        ran.clear()
        server.replies.clear()
        server.replies += [reply, "done"]
        modes = ["values", "messages"] if streamed else ["values"]
        if case["id"] in ("neg-stream-dies-mid-arguments", "neg-stream-error-event"):
            with pytest.raises(ModelError):
                list(agent.stream("q", stream_mode=modes))
        else:
            last = [state for mode, state in agent.stream("q", stream_mode=modes) if mode == "values"][-1]["messages"][
                -1
            ]
            assert last.text == case.get("answer", last.text)
        assert sorted(ran, key=repr) == sorted(case["runs"], key=repr)


def part(arguments=None, name=None, **fields):
    function = {key: value for key, value in (("name", name), ("arguments", arguments)) if value is not None}
    return {**fields, "function": function}


ONE, TWO = [("f", {"x": 1})], [("f", {"x": 1}), ("f", {"x": 2})]
QUIRKS = {
    "empty id and name later": ([part("", "f", index=0, id="a"), part('{"x":1}', "", index=0, id="")], ONE),
    "id repeated": ([part('{"x"', "f", index=0, id="a"), part(":1}", index=0, id="a")], ONE),
    "name repeated": ([part('{"x"', "f", index=0, id="a"), part(":1}", "f", index=0)], ONE),
    "name in pieces": ([part("", "get", index=0, id="a"), part("{}", "_all", index=0)], [("get_all", {})]),
    "id late": ([part('{"x"', "f", index=0), part(":1}", index=0, id="a")], ONE),
    "a new id for every fragment": ([part('{"x"', "f", index=0, id="a"), part(":1}", index=0, id="b")], ONE),
    "no index": ([part('{"x":1}', "f", id="a"), part('{"x":', "f", id="b"), part("2}")], TWO),
    "no index and no id": ([part('{"x":1}', "f", id=""), part('{"x":2}', "f", id="")], TWO),
    "all at index 0": ([part('{"x":1}', "f", index=0, id="a"), part('{"x":2}', "f", index=0, id="b")], TWO),
    "all at index 0, no id": ([part('{"x":1}', "f", index=0), part('{"x":2}', "f", index=0)], TWO),
    "counted from 1": ([part('{"x":1}', "f", index=1, id="a"), part('{"x":2}', "f", index=2, id="b")], TWO),
    "an index twice in a chunk": ([[part("", "f", index=0, id="a"), part('{"x":1}', index=0)]], ONE),
    "an id under several indexes": ([part('{"x"', "f", index=0, id="a"), part(":1}", "f", index=1, id="a")], ONE),
    "a whole call sent again": ([part('{"x":1}', "f", index=0, id="a"), part('{"x":1}', "f", index=1, id="a")], ONE),
    "one id for two calls": ([part('{"x":1}', "f", index=0, id="a"), part('{"x":2}', "f", index=1, id="a")], TWO),
    "the same call made twice": ([part('{"x":1}', "f", index=i, id=f"c{i}") for i in (0, 1)], ONE * 2),
    "fragments counted": ([part('{"x"', "f", index=0, id="a"), part(":1}", index=1)], ONE),
    "interleaved": (
        [
            part('{"x"', "f", index=0, id="a"),
            part('{"x"', "f", index=1, id="b"),
            part(":2}", index=1),
            part(":1}", index=0),
        ],
        TWO,
    ),
    "cumulative": ([part('{"x"', "f", index=0, id="a"), part('{"x":1', index=0), part('{"x":1}', index=0)], ONE),
    "a placeholder first": ([part("{}", "f", index=0, id="a"), part('{"x":1}', index=0)], ONE),
    "an object": ([part({"x": 1}, "f", index=0, id="a")], ONE),
    "nulls": ([part('{"x":1}', "f", index=0, id="a"), {"index": 0, "id": None, "function": None}], ONE),
    "an empty fragment at a new index": ([part('{"x":1}', "f", index=0, id="a"), part("", "", index=1, id="")], ONE),
    "nesting that looks cumulative": (
        [part('{"x":', "f", index=0, id="a"), part('{"x":1}', "f", index=0), part("}", "f", index=0)],
        [("f", {"x": {"x": 1}})],
    ),
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_fragments_find_their_call(serve, quirk):
    fragments, expected = QUIRKS[quirk]
    text = "".join(sse(*(chunk({"tool_calls": f if isinstance(f, list) else [f]}) for f in fragments), *END))
    model, _ = serve([Raw(pieces=[text])])
    reply = model.bind_tools(SPECS).invoke("hi")
    assert ([(call["name"], call["args"]) for call in reply.tool_calls], reply.invalid_tool_calls) == (expected, [])
    assert len({call["id"] for call in reply.tool_calls}) == len(expected)


HELLO = sse(chunk({"content": "你\u2028"}), chunk({"content": "好"}), chunk(finish_reason="stop"), "[DONE]")
WHOLE = json.dumps({"choices": [{"message": {"content": "你\u2028好"}, "finish_reason": "stop"}]})
FRAMINGS = {
    "CRLF": "".join(HELLO).replace("\n", "\r\n"),
    "CR": "".join(HELLO).replace("\n", "\r"),
    "no blank lines": "".join(HELLO).replace("\n\n", "\n"),
    "no space": "".join(HELLO).replace("data: ", "data:"),
    "no last line end": "".join(HELLO[:-1]).rstrip(),
    "no finish reason": "".join([*HELLO[:2], HELLO[3]]),
    "a BOM": "\ufeff" + "".join(HELLO),
    "comments and fields": ": keep-alive\n\n" + ": OPENROUTER PROCESSING\n\nid: 1\nevent: message\n".join(HELLO),
    "pings": "data: ping\n\ndata:\n\n".join(HELLO),
    "data on several lines": "".join(HELLO).replace('"choices"', '\ndata: "choices"'),
    "a first event with no choices": 'data: {"id": "", "choices": []}\n\n' + "".join(HELLO),
    "junk after the end": "".join(HELLO) + "data: {\n\n",
    "not streamed": "\n\n" + WHOLE,
    "not streamed, after comments": ": keep-alive\n\n" + WHOLE,
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_framing_at_any_byte_boundary(serve, framing):
    text = FRAMINGS[framing]
    model, _ = serve([Raw(pieces=[text]), Raw(pieces=single_bytes(text))], max_retries=0)
    assert model.invoke("hi").text == "".join(chunk.text for chunk in model.stream("hi")) == "你\u2028好"


@given(st.sampled_from([case["sse"] for case in CASES if case["id"].startswith("stream")]), st.data())
def test_chunking_never_changes_the_result(text, data):
    def assembled(pieces):
        events = EventStream(ChatAssembler(lambda *piece: None, []))
        for piece in pieces:
            events.feed(piece)
        events.close()
        return events.assembler.result()

    body = text.replace("\n", data.draw(st.sampled_from(["\n", "\r\n"]))).encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(body)), max_size=30)))
    assert assembled(body[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)) == assembled([text.encode()])


def test_a_character_split_between_events(serve, ask_streamed):
    events = [json.dumps(chunk({"content": text})) for text in ("a\ud83d", "\ude00b")]
    model, _ = serve([Raw(pieces=sse(*events, chunk(finish_reason="stop")))])
    assert ask_streamed(model).text == "a😀b"


def test_a_signature_in_its_own_delta_and_usage_on_the_last_chunk(serve):
    signature = {"extra_content": {"google": {"thought_signature": "signed"}}}
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "prompt_cache_hit_tokens": 8}
    deltas = [chunk({"tool_calls": [fragment]}) for fragment in (part('{"x":1}', "f", id=""), signature)]
    model, server = serve([Raw(pieces=sse(*deltas, chunk(finish_reason="stop", usage=usage))), "ok"], "gemini:flash")
    model = model.bind_tools(SPECS)
    reply = model.invoke("hi")
    assert reply.usage_metadata["input_token_details"] == {"cache_read": 8}
    model.invoke(["hi", reply])
    assert b'"signed"' in server.requests[1].raw


def test_a_compressed_reply(serve, ask_briefly):
    model, _ = serve([Raw(gzip.compress("".join(HELLO).encode()), headers={"Content-Encoding": "gzip"})])
    assert ask_briefly(model).text == "你\u2028好"


def test_no_prefix_of_a_stream_is_a_success(serve):
    events = [chunk({"tool_calls": [f]}) for f in (part('{"x":1}', "f", index=0, id="a"), part("", "get", index=1))]
    body = "".join(sse(*events, chunk(finish_reason="tool_calls"))).rstrip().encode()
    ends = range(0, len(body), 3)
    model, _ = serve([Raw(pieces=[body[:end]]) for end in ends], max_retries=0)
    model = model.bind_tools(SPECS)
    for _ in ends:
        with pytest.raises(ModelError):
            model.invoke("hi")


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (sse({"error": {"message": "boom", "code": 502}}, "[DONE]"), "boom"),
        (sse({"choices": [{"delta": {}, "error": {"message": "boom"}, "finish_reason": None}]}, "[DONE]"), "boom"),
        (["event: error\ndata: boom\n\n"], "boom"),
        (['error: {"message": "boom"}\n\n'], "boom"),
        (['{"error": {"message": "boom"}}'], "boom"),
        (sse(chunk(finish_reason="stop"), {"error": "boom"}), "boom"),
        (sse(chunk(finish_reason="insufficient_system_resource"), chunk(finish_reason="stop")), "insufficient"),
        (sse(chunk(finish_reason="sensitive"), "[DONE]"), "sensitive"),
        (sse('{"choices": [{"delta": {"content": "lo', chunk(finish_reason="stop"), "[DONE]"), "broke off"),
    ],
)
def test_a_stream_that_carries_an_error_fails_and_is_not_repeated(serve, ending, message):
    model, server = serve([Raw(pieces=[HELLO[1], *ending])])
    with pytest.raises(ModelError, match=message):
        list(model.stream("hi"))
    assert len(server.requests) == 1


def test_a_dying_stream_is_retried_only_before_text_is_handed_over(serve, ask_streamed):
    silent = Raw(pieces=sse(chunk({"tool_calls": [part('{"x', "f", index=0, id="a")]})), dies=True)
    model, server = serve([silent, "whole", Raw(pieces=HELLO[:1], dies=True), "unused"])
    reply = ask_streamed(model)
    assert (reply.text, reply.tool_calls, reply.invalid_tool_calls) == ("whole", [], [])
    with pytest.raises(ModelConnectionError):
        ask_streamed(model)
    assert len(server.requests) == 3


def test_a_connection_that_breaks_after_the_end_loses_nothing(serve, ask_streamed):
    model, _ = serve([Raw(pieces=HELLO, dies=True)], max_retries=0)
    assert ask_streamed(model).text == "你\u2028好"


@pytest.mark.parametrize("is_async", [False, True])
def test_text_arrives_as_it_is_sent_and_leaving_hangs_up(serve, is_async):
    read, hung_up = threading.Event(), threading.Event()

    def endless():
        try:
            yield HELLO[1]
            assert read.wait(20)
            while not server.stopping.wait(0.001):
                yield HELLO[1]
        finally:
            hung_up.set()

    async def first():
        return await anext(model.astream("hi"))

    model, server = serve([lambda body: Raw(pieces=endless()), "next"])
    assert (asyncio.run(first()) if is_async else next(model.stream("hi"))).text == "好"
    read.set()
    assert hung_up.wait(20)
    assert model.invoke("hi").text == "next"
