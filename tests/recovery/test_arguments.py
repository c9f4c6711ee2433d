import json
import subprocess
import sys

import pytest

from tests.support.wire_tools import INTEGER, NULL, SCHEMAS, STRING, calls_of, native, schema
from toolbind.recovery import Recovery
from toolbind.recovery.calls import MAX_CHARS, MAX_DEPTH

OSLO = {"city": "Oslo"}


@pytest.mark.parametrize(
    "raw",
    [None, "", " \n", "null", "None", "undefined", '""', '"null"', '"{}"', "[]", [], "{ }", "{}{}", '{"arguments": {}}',
     '{"arguments": null}', "```json\n{}\n```", "｛｝", "N/A", "无"],
)  # fmt: skip
def test_empty_forms(raw):
    assert calls_of(native("get_time", raw)) == [("get_time", {})]


@pytest.mark.parametrize(
    ("raw", "kind"),
    [
        (json.dumps(json.dumps(OSLO)), "double_encoded"),
        (json.dumps(json.dumps(json.dumps(OSLO))), "double_encoded"),
        (r"{\"city\": \"Oslo\"}", "double_encoded"),
        ('"{"city": "Oslo"}"', "malformed_json"),
        ('\'{"city": "Oslo"}\'', "double_encoded"),
        ('{"city": "Oslo",}', "malformed_json"),
        ("{'city': 'Oslo'}", "malformed_json"),
        ('{city: "Oslo"}', "malformed_json"),
        ('{{"city": "Oslo"}}', "malformed_json"),
        ('{"city": "Oslo" // the capital\n}', "malformed_json"),
        (r'{\n  "city": "Oslo"\n}', "malformed_json"),
        ("｛“city”：“Oslo”，｝", "malformed_json"),
        ("{＂city＂:\u3000‘Oslo’}", "malformed_json"),
        ('{"city": "Oslo", "city": "Oslo"}', "malformed_json"),
        ('\ufeff{"city": "Oslo"}', "surrounding_text"),
        ('```\n{"city": "Oslo"}\n```', "surrounding_text"),
        ('{"city": "Oslo"}}', "surrounding_text"),
        ('{"city": "Oslo"}\n</tool_call>', "surrounding_text"),
        ('{"city": "Oslo"}<｜tool▁call▁end｜><|im_end|>', "surrounding_text"),
        ('{"city": "Oslo"} I\'ll check that, one moment.', "surrounding_text"),
        ('参数如下：{"city": "Oslo"}。', "surrounding_text"),
        ('[ARGS]{"city": "Oslo"}', "surrounding_text"),
        ('{}{"city": "Oslo"}', "glued_objects"),
        ('{"city": "Oslo"}{}', "glued_objects"),
        ('{"city": "Oslo"}\n{"city":"Oslo"}', "glued_objects"),
        ('{"ci{"city": "Os{"city": "Oslo"}', "resent_arguments"),
        ('[{"city": "Oslo"}]', "wrapped_arguments"),
        *((json.dumps({key: OSLO}), "wrapped_arguments") for key in ("parameters", "input", "args", "get_weather")),
        (json.dumps({"arguments": json.dumps(OSLO)}), "wrapped_arguments"),
        (json.dumps({"arguments": {"arguments": OSLO}}), "wrapped_arguments"),
        (json.dumps({"name": "get_weather", "arguments": OSLO}), "wrapped_arguments"),
        (json.dumps({"type": "function", "function": {"name": "get_weather", "arguments": OSLO}}), "wrapped_arguments"),
        ({"arguments": OSLO}, "wrapped_arguments"),
        ('{"city": "Oslo", "unit": null}', "converted_values"),
    ],
)
def test_a_repair_is_recorded_with_the_original(raw, kind):
    recovered = native("get_weather", raw)
    assert calls_of(recovered) == [("get_weather", OSLO)]
    assert {"kind": kind, "tool_call_id": "call_1", "original": raw} in recovered.repairs


@pytest.mark.parametrize(
    ("literal", "text"),
    [
        (r'"C:\Users\new\table.txt"', r"C:\Users\new\table.txt"),
        (r'"C:\\Users\me"', r"C:\Users\me"),
        (r'"docs\work\notes.txt"', r"docs\work\notes.txt"),
        (r'"^\d+\.\w*$"', r"^\d+\.\w*$"),
        (r'"it\'s\nfine"', "it's\nfine"),
        (r"'say \"hi\", it\'s \x41\u4e2d\ud83d\ude00\U0001f600'", 'say "hi", it\'s A中😀😀'),
        ("“他说“好”，就走了”", "他说“好”，就走了"),
        ('"True, None,} ｛：，｝ // x"', "True, None,} ｛：，｝ // x"),
        ('"""two\n"lines" here"""', 'two\n"lines" here'),
        ('"```json\n{}\n```"', "```json\n{}\n```"),
    ],
)
def test_strings_keep_their_meaning_through_a_repair(literal, text):
    assert calls_of(native("write_note", f"{{'path': 'a', 'text': {literal},}}"))[0][1]["text"] == text


def test_one_unescaped_path_shows_that_the_other_is_unescaped_too():
    recovered = native("write_note", r'{"path": "D:\temp\new.txt", "text": "C:\Users"}')
    assert calls_of(recovered) == [("write_note", {"path": r"D:\temp\new.txt", "text": r"C:\Users"})]


@pytest.mark.parametrize(
    "raw",
    [
        '{"city": "Oslo"',
        '{"city": "Oslo",',
        "{'city': 'Os",
        '```json\n{"city": "Oslo"\n```',
        '{"city": "Oslo"</tool_call>',
        json.dumps('{"city": "Os'),
        json.dumps({"arguments": '{"city": "Os'}),
        '{"city": "Oslo"}{"city": "Li',
        '{"city": "Oslo", "city": "Lima"}',
        '{"city": "Oslo" "unit": "celsius"}',
        '{"city": "the "big" one"}',
        '{"city": "a"} b"}',
        '{"city": "Oslo"}, "unit": "fahrenheit"}',
        '"unit": "fahrenheit", {"city": "Oslo"}',
        '{"city": "Oslo"} or {"city": "Lima"}',
        '{"city": "Oslo"}{"unit": "fahrenheit"}',
        '{"city": "Oslo"}{"city": "Oslo", "unit": "fahrenheit"}',
        '{"city": "Oslo"}{"a": 1, "b": 2}',
        '{"name": "write_note", "arguments": {"city": "Oslo"}}',
        r'{"city": "\frac{\pi}{2}"}',
        '{"city": Oslo}',
        '{"city": NaN}',
        '{"city": 1e999}',
        '{"city": ' + "9" * 5000 + "}",
        '{"city": __import__("os")}',
        '{"city": ...}',
        'city="Oslo"',
        '"Oslo"',
        '["Oslo"]',
        "42",
        42,
    ],
    ids=lambda raw: repr(raw)[:60],
)
def test_incomplete_and_ambiguous_arguments_are_refused(raw):
    recovered = native("get_weather", raw)
    (refused,) = recovered.invalid_tool_calls
    assert not recovered.tool_calls
    assert (refused["name"], refused["id"], refused["args"]) == ("get_weather", "call_1", str(raw))
    assert refused["error"].startswith("This call was not run: ")


def test_glued_objects_are_parallel_calls_unless_another_tool_fits_them():
    raw = '{"city": "Oslo"}, {"city": "Lima"}'
    recovered = native("get_weather", raw)
    assert calls_of(recovered) == [("get_weather", OSLO), ("get_weather", {"city": "Lima"})]
    assert len({call["id"] for call in recovered.tool_calls}) == 2
    assert not native("get_weather", raw, Recovery({**SCHEMAS, "get_air": schema("city", city=STRING)})).tool_calls


@pytest.mark.parametrize(
    ("parameters", "args"),
    [
        (schema("input", input={"type": "object"}), {"input": {"x": 1}}),
        (schema("name", "arguments", name=STRING, arguments=STRING), {"name": "f", "arguments": "{}"}),
        ({"type": "object", "properties": {}, "additionalProperties": True}, {"arguments": {"x": 1}}),
        ({}, {"parameters": {"x": "1"}}),
        (schema(x={"anyOf": [STRING, {"type": "array"}, NULL]}), {"x": "[1]"}),
        (schema(x={"type": ["string", "null"]}), {"x": "null"}),
        (schema(x={}), {"x": "12"}),
        (schema(x={"$ref": "https://example.com/x"}), {"x": "12"}),
        (schema(x={"anyOf": [schema(n=STRING), schema(n=INTEGER)]}), {"x": {"n": "1"}}),
        (schema(x={"type": "array", "items": [STRING]}), {"x": ["1"]}),
        # These do not fit, and have no one meaning. The tool says what is wrong.
        (schema(x=INTEGER), {"x": "2.5"}),
        (schema(x=INTEGER), {"x": "1,000"}),
        (schema(x=INTEGER), {"x": "true"}),
        (schema("x", x=INTEGER), {"x": None}),
        (schema(x={"type": "array"}), {"x": '["a", "b'}),
        (schema(x={"enum": ["low", "high"]}), {"x": "Low"}),
        (schema(x=STRING), {"x": {"a": 1}}),
    ],
)
def test_left_as_it_came(parameters, args):
    recovered = native("f", json.dumps(args), Recovery({"f": parameters}))
    assert calls_of(recovered) == [("f", args)]
    assert recovered.repairs == []


def test_values_are_converted_at_any_depth_without_touching_the_input():
    node = schema(
        size=INTEGER, label=STRING, on={"type": "boolean"}, children={"type": "array", "items": {"$ref": "#/$defs/N"}}
    )
    pair = {"type": "array", "prefixItems": [STRING, {"type": "number"}]}
    parameters = {**schema(tree={"$ref": "#/$defs/N"}, pair=pair, level={"enum": [1, "all"]}), "$defs": {"N": node}}
    raw = {"tree": {"children": "[{'size': '3', 'label': '3', 'on': 'False'}]"}, "pair": ["1", "1.5"], "level": "1"}
    before = json.dumps(raw)
    assert native("f", raw, Recovery({"f": parameters})).tool_calls[0]["args"] == {
        "tree": {"children": [{"size": 3, "label": "3", "on": False}]},
        "pair": ["1", 1.5],
        "level": 1,
    }
    assert json.dumps(raw) == before


@pytest.mark.parametrize("depth", [MAX_DEPTH, 100_000])
@pytest.mark.parametrize("key", ['"x"', "x"])
def test_nesting_is_limited(depth, key):
    def nested(levels):
        return native("f", f"{{{key}: {'[' * levels}{']' * levels}}}", Recovery({"f": {}}))

    assert nested(MAX_DEPTH - 1).tool_calls
    assert f"more than {MAX_DEPTH} levels" in nested(depth).invalid_tool_calls[0]["error"]


def test_size_is_limited():
    assert "longer than" in native("get_weather", " " * (MAX_CHARS + 1)).invalid_tool_calls[0]["error"]


def test_the_common_path_loads_no_repair_code():
    program = """
import sys
from toolbind.recovery import RawCall, Recovery
recovery = Recovery({"f": {"type": "object", "properties": {"x": {"type": "string"}}}})
assert recovery.recover("Hello.", [RawCall("f", '{"x": "a"}', "1")]).tool_calls
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"toolbind.recovery.loose_json", "toolbind.recovery.text", "pydantic"} & set(loaded)


@pytest.mark.parametrize(
    ("raw", "runs"),
    [('{"city": "Oslo"}\ndays: 5', False), ('days：5 {"city": "Oslo"}', False), ('{"city": "Oslo"} city: Oslo', True)],
)
def test_an_argument_written_outside_the_braces_is_not_dropped(raw, runs):
    recovery = Recovery({"get_weather": schema("city", city=STRING, days=INTEGER)})
    assert calls_of(native("get_weather", raw, recovery)) == [("get_weather", OSLO)] * runs
