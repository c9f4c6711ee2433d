"""What servers send, and which calls must then run: tests/wire.jsonl, and more model-written cases of each kind.

A case has a `message` with its `finish_reason`, or a raw `sse` body. `runs` are the calls that must be executed, and
`answer` is text that must come back untouched. `refusals` counts the error results that the model must get, and
`fails` marks a reply that must end the run with an error.
"""

import json
from pathlib import Path

from tests.support.call_formats import FORMATS, dumps
from tests.support.chat_server import chunk, sse

OSLO, LIMA = ["get_weather", {"city": "Oslo"}], ["get_weather", {"city": "Lima"}]
ADD, TIME = ["add", {"a": 1, "b": 2}], ["get_time", {}]
OSLO_JSON, LIMA_JSON, ADD_JSON = (dumps(args) for _, args in (OSLO, LIMA, ADD))
HERMES = f'<tool_call>\n{{"name": "add", "arguments": {ADD_JSON}}}\n</tool_call>'
DONE = (chunk(finish_reason="tool_calls"), "[DONE]")


def note(text, path="a.txt"):
    return ["write_note", {"path": path, "text": text}]


def orders(**args):
    return ["search_orders", {"filters": {"status": "open"}, **args}]


def call(name, arguments, id="call_1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def reply(*calls, content=None, finish_reason="tool_calls", runs=(), refusals=0, fails=False, **fields):
    message = {"role": "assistant", "content": content, "tool_calls": list(calls), **fields}
    return {"message": message, "finish_reason": finish_reason, "runs": runs, "refusals": refusals, "fails": fails}


def repaired(arguments, *runs):
    return reply(call(runs[0][0], arguments), runs=runs)


def refused(name, arguments, finish_reason="tool_calls"):
    return reply(call(name, arguments), finish_reason=finish_reason, refusals=1)


def written(content, *runs, finish_reason="stop", refusals=0):
    return reply(content=content, finish_reason=finish_reason, runs=runs, refusals=refusals)


def answer(content):
    return {**written(content), "answer": content}


def piece(arguments, name=None, **fields):
    return {**fields, "function": {"arguments": arguments} | ({} if name is None else {"name": name})}


def calls(*pieces):
    return chunk({"tool_calls": list(pieces)})


def stream(*events, end=DONE, runs=(), refusals=0, fails=False, edit=str):
    """An event is a piece of a call, text for the content, or a whole chunk."""
    chunks = [chunk({"content": e}) if isinstance(e, str) else calls(e) if "function" in e else e for e in events]
    return {"sse": edit("".join(sse(*chunks, *end))), "runs": runs, "refusals": refusals, "fails": fails}


ARGUMENTS = {
    **{f"empty {raw!r}": repaired(raw, TIME) for raw in (None, "null", " \n", '""', '"{}"', "[]", "None", {}, "{}{}")},
    "junk for a tool with no parameters": repaired('{"_placeholder": true}', TIME),
    "blank key for a tool with no parameters": repaired('{"": ""}', TIME),
    "double encoded": repaired(dumps(OSLO_JSON), OSLO),
    "double encoded and malformed": repaired(dumps("{'city': 'Oslo',}"), OSLO),
    "trailing commas": repaired('{"filters": {"status": "open",}, "tags": ["a",],}', orders(tags=["a"])),
    "bare keys": repaired('{city: "Oslo"}', OSLO),
    "comments": repaired('{\n"a": 1, // first\n"b": 2 /* second */}', ADD),
    "python comment": repaired('{\n"a": 1,  # first\n"b": 2\n}', ADD),
    "python words inside a string": repaired("{'path': 'a.txt', 'text': \"it's None, True\"}", note("it's None, True")),
    "python tuple": repaired("{'filters': {'status': 'open'}, 'tags': ('a', 'b')}", orders(tags=["a", "b"])),
    "raw python string": repaired(r"{'path': 'a.txt', 'text': r'\t\n'}", note(r"\t\n")),
    "python 2 strings": repaired("{u'city': u'Oslo'}", OSLO),
    "curly quotes": repaired("{“city”：“Oslo”}", OSLO),
    "curly quotes inside a string": repaired('{"path": "a.txt", "text": "他说：“好，走”",}', note("他说：“好，走”")),
    "windows path": repaired(r'{"path": "C:\Users\me\new.txt", "text": "x"}', note("x", r"C:\Users\me\new.txt")),
    "regular expression": repaired(r'{"path": "a.txt", "text": "\d+\.\d+"}', note(r"\d+\.\d+")),
    "escaped apostrophe": repaired(r"""{"path": "a.txt", "text": "it\'s"}""", note("it's")),
    "surrogate pair": repaired(r'{"path": "a.txt", "text": "\ud83d\ude00"}', note("😀")),
    "fence inside a string": repaired(dumps(note("```json\n{}\n```")[1]), note("```json\n{}\n```")),
    "call markup inside a string": repaired(dumps(note(HERMES)[1]), note(HERMES)),
    "digits and null stay strings": repaired('{"path": "007", "text": "null"}', note("null", "007")),
    "an empty string is a value": repaired('{"path": "a.txt", "text": ""}', note("")),
    "digits in a union stay a string": repaired('{"filters": {"id": "007"}}', orders(filters={"id": "007"})),
    "number for a string": repaired('{"path": "a.txt", "text": 1001}', note("1001")),
    "whole float for an integer": repaired('{"a": 1.0, "b": 2e0}', ADD),
    "long integer": repaired(f'{{"a": {10**30 + 1}, "b": "{10**30}"}}', ["add", {"a": 10**30 + 1, "b": 10**30}]),
    "null for a default": repaired('{"filters": {"status": "open"}, "tags": null, "limit": null}', orders()),
    "null as text": repaired('{"filters": {"status": "open"}, "tags": "null", "limit": "None"}', orders()),
    "python literal in a string": repaired(dumps({"filters": "{'status': 'open'}", "tags": "[]"}), orders(tags=[])),
    "object holding json strings": repaired({"filters": '{"status": "open"}'}, orders()),
    "extra closing brace": repaired(OSLO_JSON + "}", OSLO),
    "trailing token": repaired(OSLO_JSON + "<|im_end|>", OSLO),
    "trailing prose": repaired(OSLO_JSON + "\n好的，我来查询。", OSLO),
    "placeholder first": repaired("{}" + OSLO_JSON, OSLO),
    "same object twice": repaired(OSLO_JSON * 2, OSLO),
    "array of one": repaired(f"[{OSLO_JSON}]", OSLO),
    "array of two": repaired(f"[{OSLO_JSON}, {LIMA_JSON}]", OSLO, LIMA),
    "wrapped in the whole call": repaired(dumps({"name": "get_weather", "parameters": OSLO[1]}), OSLO),
    "wrapped in properties": repaired(dumps({"properties": OSLO[1]}), OSLO),
    "number cut short": refused("add", '{"a": 1, "b": 20', "length"),
    "no closing brace": refused("add", '{"a": 1, "b": 20'),
    "cut after a whole member": refused("get_weather", '{"city": "Oslo", ', "length"),
    "cut after a nested object": refused("search_orders", '{"filters": {"status": "open"}', "length"),
    "cut before the arguments": refused("search_orders", "", "length"),
    "cut inside double encoding": refused("write_note", dumps('{"path": "a", "text": "ha')),
    "cut inside nested json": refused("search_orders", dumps({"filters": {}, "tags": '["a", "b'})),
    "cut inside the second object": refused("get_weather", OSLO_JSON + '{"city": "Li', "length"),
    "cut and closed by the server": refused("write_note", {"path": "a", "text": "ha"}, "length"),
    "filtered": refused("add", ADD_JSON, "content_filter"),
    "empty where some are required": refused("get_weather", ""),
    "null for a required one": refused("get_weather", '{"city": null}'),
    "unknown argument": refused("get_weather", '{"city": "Oslo", "units": "fahrenheit"}'),
    "one key twice": refused("get_weather", '{"city": "Oslo", "city": "Lima"}'),
    "boolean for an integer": refused("add", '{"a": true, "b": 2}'),
    "sum for an integer": refused("add", '{"a": "1+1", "b": 2}'),
    "fraction as text": refused("add", '{"a": "2.5", "b": 2}'),
    "not a number": refused("add", '{"a": NaN, "b": 2}'),
    "float too long to be exact": refused("add", '{"a": 9007199254740993.5, "b": 2}'),
    "a bare colour is no comment": refused("search_orders", '{"filters": {}, "tags": [#fff,\n"a"]}'),
    "list for a string": refused("get_weather", '{"city": ["Oslo", "Lima"]}'),
    "values with no names": refused("add", "[1, 2]"),
    "objects for two tools": refused("get_weather", OSLO_JSON + ADD_JSON),
    "unescaped quotes": refused("write_note", '{"path": "a", "text": "say "hi", "then": go"}'),
    "code": refused("add", '{"a": __import__("os").getpid(), "b": 2}'),
    "prose": refused("get_weather", "the weather in Oslo"),
    "a whole call beside a cut one": reply(
        call("add", ADD_JSON), call("add", '{"a": 1', "call_2"), finish_reason="length", runs=[ADD], refusals=1
    ),
}

NAMES = {
    **{
        f"name {name!r}": reply(call(name, OSLO_JSON), runs=[OSLO])
        for name in (" get_weather\n", "GET_WEATHER", "default_api.get_weather", "functions.get_weather:0",
                     "tools/get_weather", "mcp__city__get_weather", "get_ weather")
    },
    **{
        f"name {name!r}": refused(name, OSLO_JSON)
        for name in ("get_wether", "get_weather_v2", "weather", "forget_weather", "get_weather.delete", "", None)
    },
    "empty ids": reply(call("add", ADD_JSON, ""), call("get_time", "{}", ""), runs=[ADD, TIME]),
    "null and numeric ids": reply(call("add", ADD_JSON, None), call("get_time", "{}", 7), runs=[ADD, TIME]),
    "one call sent twice": reply(call("add", ADD_JSON), call("add", ADD_JSON), runs=[ADD]),
    "equal calls under two ids": reply(call("add", ADD_JSON), call("add", ADD_JSON, "call_2"), runs=[ADD, ADD]),
    "no type": reply({"id": "c", "function": {"name": "add", "arguments": ADD_JSON}}, runs=[ADD]),
    "no finish reason": reply(call("add", ADD_JSON), finish_reason=None, runs=[ADD]),
    "function_call": reply(function_call=call("add", ADD_JSON)["function"], finish_reason="function_call", runs=[ADD]),
    "an unknown call beside a real one": reply(call("sub", "{}"), call("add", ADD_JSON, "c"), runs=[ADD], refusals=1),
    "finish reason with no call": {**reply(content="Hello."), "answer": "Hello."},
    **{
        f"finish reason {reason}": reply(call("add", ADD_JSON), finish_reason=reason, fails=True)
        for reason in ("error", "insufficient_system_resource", "aborted", "sensitive", "network_error")
    },
}  # fmt: skip

MIXED = [orders(tags=["加急"], limit=4), TIME, note('{"n": 1.50}\n第二行', "007")]
TEXTS = {
    **{write.__name__: written("".join(write(MIXED)), *MIXED) for write in FORMATS},
    **{f"{write.__name__} with no opening tag": written(write([OSLO])[1], OSLO) for write in FORMATS},
    **{
        f"{write.__name__} cut short": written(
            "".join(write([note("ha|lf")])).partition("|lf")[0], finish_reason="length", refusals=1
        )
        for write in FORMATS
    },
    "no closing tag": written(HERMES.removesuffix("</tool_call>"), ADD),
    "prose on both sides": written(f"先算一下。\n{HERMES}\n请稍等。", ADD),
    "lone end of thinking": written(f"Perhaps {HERMES.replace('1', '9')}\n</think>\n{HERMES}", ADD),
    "malformed inside the tags": written("<tool_call>{'name': 'add', 'arguments': {'a': 1, 'b': 2,}}</tool_call>", ADD),
    "a whole call and a cut one": written(f"{HERMES}\n{HERMES[:40]}", ADD, finish_reason="length", refusals=1),
    "unknown tool": written(HERMES.replace("add", "subtract"), refusals=1),
    "wrong value": written(HERMES.replace("1", "1.5"), refusals=1),
    "in the reasoning field": {**reply(content="No.", reasoning_content=HERMES, finish_reason="stop"), "answer": "No."},
    "an empty list": written("Hello.<tool_call>[]</tool_call>"),
    "inside a sentence": answer(f"Qwen would write {HERMES} at this point."),
    "inside a chinese sentence": answer(f"模型会输出{HERMES}这样的格式。"),
    "between two sentences": written(f"Let me add. {HERMES} One moment.", ADD),
    "straight after a word": written(
        f"我来算一下{HERMES}{HERMES.replace('1', '5')}请稍等", ADD, ["add", {"a": 5, "b": 2}]
    ),
    "in a comment": answer(f"<!--\n{HERMES}\n-->\nNo."),
    "in other thinking tags": {**written(f"<reasoning>\n{HERMES}\n</reasoning>\nNo."), "text": "No."},
    "inline code": answer(f"Write `{HERMES.replace(chr(10), '')}` to add."),
    "fenced json": answer(f'For example:\n```json\n{{"name": "add", "arguments": {ADD_JSON}}}\n```'),
    "fenced python": answer("```python\n[add(a=1, b=2)]\n```"),
    "thinking that never ends": written(f"<think>I could send {HERMES}, but"),
    "a mention of the tags": answer(
        "Qwen puts calls between <tool_call> and </tool_call>, Mistral after [TOOL_CALLS]."
    ),
    "a tool's definition": answer('{"name": "add", "parameters": {"type": "object", "properties": {"a": {}}}}'),
    "json about something else": answer('{"name": "张三", "arguments": {"for": 2, "against": 1}}'),
    "json in a sentence": answer(f'I would send {{"name": "add", "parameters": {ADD_JSON}}} if you agree.'),
    "a function in a sentence": answer("Call get_time() or add(a=1, b=2) yourself, see [add(a, b)](docs)."),
    "a link first": answer("[add](https://example.com) is the tool."),
}

OPEN_ADD, OPEN_WEATHER = piece("", "add", index=0, id="c1"), piece("", "get_weather", index=0, id="c1")
WHOLE_ADD = piece(ADD_JSON, "add", index=0, id="c1")
A, B = piece('{"a": 1,', index=0), piece(' "b": 2}', index=0)
ERROR = {"error": {"message": "upstream failed", "code": 502}}
STREAMS = {
    "same id with no name": stream(OPEN_ADD, {**A, "id": "c1"}, {**B, "id": "c1"}, runs=[ADD]),
    "null fields": stream(
        OPEN_ADD, A, {"index": 0, "id": None, "function": {"name": None, **B["function"]}}, runs=[ADD]
    ),
    "whole calls with no index or id": stream(
        *(piece(text, "get_weather", id="") for text in (OSLO_JSON, LIMA_JSON)),
        end=[chunk(finish_reason="stop"), "[DONE]"],
        runs=[OSLO, LIMA],
    ),
    "two calls at index 0": stream(
        WHOLE_ADD, {**OPEN_WEATHER, "id": "c2"}, piece(OSLO_JSON, index=0), runs=[ADD, OSLO]
    ),
    "two calls at index 0 with no id": stream(
        piece("", "get_time", index=0), piece(ADD_JSON, "add", index=0), runs=[TIME, ADD]
    ),
    "one index twice in a chunk": stream(calls(OPEN_ADD, A), B, runs=[ADD]),
    "two calls in a chunk": stream(calls(WHOLE_ADD, piece("{}", "get_time", index=1, id="c2")), runs=[ADD, TIME]),
    "one id over several indexes": stream(
        OPEN_ADD, {**A, "index": 1, "id": "c1"}, {**B, "index": 2, "id": "c1"}, runs=[ADD]
    ),
    "one id for two calls": stream(
        OPEN_WEATHER,
        {**OPEN_WEATHER, "index": 1},
        piece(OSLO_JSON, index=0),
        piece(LIMA_JSON, index=1),
        runs=[OSLO, LIMA],
    ),
    "indexes from 1": stream(*({**each, "index": 1} for each in (OPEN_ADD, A, B)), runs=[ADD]),
    "a new id on every piece": stream(OPEN_ADD, {**A, "id": "c2"}, {**B, "id": "c3"}, runs=[ADD]),
    "name in pieces": stream(piece("", "get_", index=0, id="c1"), piece(OSLO_JSON, "weather", index=0), runs=[OSLO]),
    "name last": stream({**A, "id": "c1"}, B, piece("", "add", index=0), runs=[ADD]),
    "arguments so far each time": stream(OPEN_ADD, A, piece(ADD_JSON, index=0), runs=[ADD]),
    "placeholder arguments": stream(piece("{}", "add", index=0, id="c1"), A, B, runs=[ADD]),
    "placeholder last": stream(OPEN_ADD, A, B, piece("{}", index=0), runs=[ADD]),
    "arguments as an object": stream(piece(ADD[1], "add", index=0, id="c1"), runs=[ADD]),
    "a piece that repeats the last": stream(
        OPEN_ADD,
        *(piece(text, index=0) for text in ('{"a": 1', "1", "1", ', "b": 2}')),
        runs=[["add", {"a": 111, "b": 2}]],
    ),
    "an escape split between pieces": stream(
        piece('{"path": "a.txt", "text": "\\ud8', "write_note", index=0),
        piece('3d\\ude00"}', index=0),
        runs=[note("😀")],
    ),
    "a signature by itself": stream(
        WHOLE_ADD, calls({"extra_content": {"google": {"thought_signature": "s"}}}), runs=[ADD]
    ),
    "last piece with the finish": stream(
        OPEN_ADD, A, end=[chunk({"tool_calls": [B]}, "tool_calls"), "[DONE]"], runs=[ADD]
    ),
    "finish reason on every chunk": stream(
        *(chunk({"tool_calls": [p]}, "tool_calls") for p in (OPEN_ADD, A, B)), runs=[ADD]
    ),
    "no finish reason": stream(WHOLE_ADD, end=["[DONE]"], runs=[ADD]),
    "null choices and delta": stream(WHOLE_ADD, {"choices": None}, {"choices": [{"delta": None}]}, runs=[ADD]),
    "reasoning and text first": stream(
        chunk({"reasoning_content": HERMES}), "好的。", OPEN_WEATHER, piece(OSLO_JSON, index=0), runs=[OSLO]
    ),
    "crlf": stream(WHOLE_ADD, runs=[ADD], edit=lambda body: body.replace("\n", "\r\n")),
    "cr": stream(WHOLE_ADD, runs=[ADD], edit=lambda body: body.replace("\n", "\r")),
    "byte order mark": stream(WHOLE_ADD, runs=[ADD], edit=lambda body: f"\ufeff{body}"),
    "no blank lines": stream(OPEN_ADD, A, B, runs=[ADD], edit=lambda body: body.replace("\n\n", "\n")),
    "no last line end": stream(WHOLE_ADD, end=DONE[:1], runs=[ADD], edit=str.rstrip),
    "data over two lines": stream(
        WHOLE_ADD, runs=[ADD], edit=lambda body: body.replace(' "choices"', '\ndata: "choices"')
    ),
    "other fields": stream(
        WHOLE_ADD, runs=[ADD], edit=lambda body: body.replace("data:", "id: 1\nevent: result\ndata:")
    ),
    "a call as text, by the character": stream(
        *f"好的。{HERMES}", end=[chunk(finish_reason="stop"), "[DONE]"], runs=[ADD]
    ),
    "text and the call that it repeats": stream(HERMES[:9], HERMES[9:], WHOLE_ADD, runs=[ADD]),
    "length limit": stream(OPEN_ADD, A, end=[chunk(finish_reason="length"), "[DONE]"], refusals=1),
    "done inside the arguments": stream(OPEN_ADD, A, end=["[DONE]"], refusals=1),
    "done before the arguments": stream(OPEN_WEATHER, end=["[DONE]"], refusals=1),
    "dies after a whole call": stream(WHOLE_ADD, end=[], fails=True),
    "dies after a name": stream(piece("", "get_time", index=0, id="c1"), end=[], fails=True),
    "dies after a call as text": stream(HERMES, end=[], fails=True),
    "dies inside an event": stream(WHOLE_ADD, end=DONE[:1], fails=True, edit=lambda body: body[:-9]),
    "dies inside an answer": stream("It is", end=[], fails=True),
    "error after a whole call": stream(WHOLE_ADD, ERROR, fails=True),
    "error after the finish": stream(WHOLE_ADD, end=[DONE[0], ERROR, "[DONE]"], fails=True),
    "error as a named event": stream(
        WHOLE_ADD,
        end=[],
        fails=True,
        edit=lambda body: f'{body}event: error\ndata: {{"message": "x"}}\n\ndata: [DONE]\n\n',
    ),
    "a damaged event": stream(
        OPEN_ADD,
        piece('{"a": 1', index=0),
        end=['{"choices": [{"del', calls(piece(', "b": 2}', index=0)), *DONE],
        fails=True,
    ),
    "nothing but done": stream(end=["[DONE]"], fails=True),
}

_FILES = [Path(__file__).parent.parent / name for name in ("wire.jsonl", "formats.jsonl")]
CASES = {case["id"]: case for file in _FILES for case in map(json.loads, file.read_bytes().splitlines())}
for _kind, _cases in {"arguments": ARGUMENTS, "names": NAMES, "text": TEXTS, "stream": STREAMS}.items():
    CASES.update({f"{_kind}: {label}": case for label, case in _cases.items()})
