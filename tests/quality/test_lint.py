import json
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from tests.support.cli import toolbind
from tests.support.lint_corpus import make, read_corpus, rules_of
from toolbind import ConfigurationError, Tool, tool
from toolbind.quality import lint
from toolbind.quality.linting.silencing import RULES
from toolbind.testing import ScriptedModel
from toolbind.toolkit import KnowledgeBase
from toolbind.toolkit.catalog import NAMES, Catalog

CORPUS = read_corpus(Path(__file__).with_name("lint_corpus.txt"))

SOURCE = '''from toolbind import tool

print("loading")

@tool
def get_weather(city: str) -> str:
    """查询指定城市的天气，返回气温。"""

@tool
def tool1(x):
    """一个工具"""
'''


def rules(*tools, **options):
    return [finding.rule for finding in lint(tools, **options)]


def schema(name="find_parcels", description="Return the parcels in a depot.", **properties):
    return {"name": name, "description": description, "parameters": {"type": "object", "properties": properties}}


def test_good_tools_raise_no_alarm():
    assert {line: found for line in CORPUS["clean"] if (found := rules_of(line))} == {}
    assert [line for line in CORPUS["distinct"] if "similar-tools" in rules_of(line)] == []


@pytest.mark.parametrize("rule", [rule for rule in CORPUS if rule in RULES])
def test_bad_tools_are_found(rule):
    assert [line for line in CORPUS[rule] if rule not in rules_of(line)] == []


def test_the_toolkit_is_clean(monkeypatch, tmp_path):
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE users (id INTEGER, name TEXT)")
    monkeypatch.setenv("TOOLBIND_DATABASE_URL", "sqlite:///shop.db")
    monkeypatch.setenv("TOOLBIND_DATABASE_TABLES", "users")
    monkeypatch.setenv("TAVILY_API_KEY", "unused")
    named = [name for name in NAMES if name not in ("files", "knowledge", "search_knowledge", "rag_summarize")]
    knowledge = KnowledgeBase(tmp_path, embedding_model=None)
    tools = [found for name in named for found in Catalog().tools(name)]
    assert lint([*tools, knowledge.search_tool(), knowledge.summarize_tool(ScriptedModel())]) == []


@pytest.mark.parametrize("padding", ["Clouds are made of small drops. " * 50, "云由许多很小的水滴组成。" * 50])
def test_a_long_description(padding):
    assert rules(schema(description=f"Return the parcels in a depot. {padding}")) == ["long-description"]


def test_too_many_parameters():
    parameters = {f"p{number}": {"type": "integer", "description": "A shelf."} for number in range(9)}
    assert rules(schema(**parameters)) == ["too-many-parameters"]
    parameters.popitem()
    assert rules(schema(**parameters)) == []


def test_any_is_a_choice_and_fields_explain():
    class Arguments(BaseModel):
        v: Any = Field(description="What to store.")

    @tool(args_schema=Arguments)
    def remember(v: Any) -> str:
        """Keep a fact in long-term memory and return its key."""

    assert rules(remember) == []


def test_a_misspelt_parameter_gets_its_correction():
    [finding] = lint(make("get_weather(city: str) = Return the weather in a city.\\n\\nArgs:\\n    ctiy: A name."))
    assert (finding.rule, finding.fix) == ("unknown-parameter", "Rename it to city in the docstring.")


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ({"type": "array"}, "not an object"),
        ({"type": "dict", "properties": {}}, '"dict"'),
        ({"type": "object", "properties": {"depot": {"type": "str"}}}, '"str" of depot'),
        ({"type": "object", "properties": {"depot": {"type": "array"}}}, 'no "items"'),
        ({"type": "object", "properties": {}, "required": ["depot"]}, "depot is required"),
        ({"type": "object", "properties": {}, "oneOf": [{}]}, "oneOf at the top"),
        ({"type": "object", "properties": {"depot": {"$ref": "other.json"}}}, "outside #/$defs/"),
        ({"type": "object", "properties": {"depot": {"type": "string", "required": True}}}, "depot/required"),
    ],
)
def test_schemas_that_a_provider_refuses(parameters, said):
    [message] = [f.message for f in lint({**schema(), "parameters": parameters}) if f.rule == "invalid-schema"]
    assert said in message


def test_an_invalid_name_gets_a_valid_one():
    [finding] = lint([schema("parcels.find")])
    assert (finding.rule, finding.fix) == ("invalid-name", "Rename it to parcels_find.")


def test_rules_about_the_whole_set():
    assert rules(schema(), schema()) == ["duplicate-name"]
    many = [schema(f"tool_{number}", f"Return the parcels on shelf {number}.") for number in range(129)]
    assert rules(*many).count("large-toolset") == 1
    assert "large-toolset" not in rules(*many[:100])
    wordy = [{**spec, "description": spec["description"] + " Be careful." * 60} for spec in many[:30]]
    assert "large-toolset" in rules(*wordy)


def test_only_what_is_sent_counts():
    record = {"type": "object", "properties": {f"field{n}": {"description": "A field. " * 9} for n in range(10)}}
    spec = schema(depot={"$ref": "#/$defs/Depot"})
    spec["parameters"]["$defs"] = {"Depot": {"type": "string"}} | {f"Unused{n}": record for n in range(40)}
    assert rules(spec) == []


def test_tools_that_point_to_each_other_are_told_apart():
    one, other = schema("find_parcels"), schema("get_parcels")
    assert rules(one, other) == ["similar-tools"]
    assert rules(one, {**other, "description": "Return the parcels in a depot, unlike find_parcels."}) == []


_KEYS = st.sampled_from(["type", "properties", "anyOf", "items", "enum", "required", "description", "date", "$ref"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["object", "string", "", "天"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
)


@given(st.text(max_size=8), st.text("a. 查的\n(返回;", max_size=12), st.dictionaries(_KEYS, _VALUES, max_size=3))
def test_any_schema_gives_findings_and_no_crash(name, description, properties):
    assert set(rules(schema(name, description) | {"parameters": {"properties": properties}})) <= set(RULES)


def test_the_command_prints_places_and_fixes(save):
    save("lint_one.py", SOURCE)
    result = toolbind("lint", "lint_one.py")
    assert result.status == 1
    assert 'lint_one.py:9: tool1 [vague-description] "一个工具"' in result.out
    assert "fix: Annotate it, as in `x: str`." in result.out
    assert result.out.endswith("3 findings in 2 tools.\n")
    findings = toolbind("lint", "lint_one.py", "--json").json
    assert [list(finding) for finding in findings] == [["tool", "rule", "file", "line", "message", "fix"]] * 3
    assert toolbind("lint", "lint_one.py:get_weather").status == 0


@pytest.mark.parametrize(
    "wrap",
    [
        lambda specs: specs,
        lambda specs: [{"type": "function", "function": spec} for spec in specs],
        lambda specs: {"tools": [{**spec, "inputSchema": spec.pop("parameters")} for spec in specs]},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_list_of_schemas(save, wrap, encoding):
    text = json.dumps(wrap([schema(), schema("工具", "")]), indent=2, ensure_ascii=False)
    findings = toolbind("lint", save("tools.json", text.encode(encoding)), "--json").json
    assert [finding["rule"] for finding in findings] == ["missing-description", "invalid-name"]
    assert "工具" in text.splitlines()[findings[0]["line"] - 1]


@pytest.mark.parametrize(("text", "said"), [("[]", "holds no tools"), ("[1]", "is not a tool"), ("[{", "line 1")])
def test_a_file_with_no_schemas(save, text, said):
    result = toolbind("lint", save("tools.json", text))
    assert result.status == 1
    assert said in result.err


def test_silencing(save):
    save("project/lint_two.py", SOURCE)
    save("project/pyproject.toml", '\ufeff[tool.toolbind.lint]\nignore = ["tool*:vague-description", "get_*:*"]')
    found = toolbind("lint", "project/lint_two.py", "--json", "--ignore", "untyped-parameter").json
    assert [finding["rule"] for finding in found] == ["unexplained-parameter"]
    save("pyproject.toml", '[tool.toolbind.lint]\nignore = ["vague"]')
    with pytest.raises(ConfigurationError, match="'vague' names no lint rule"):
        lint([schema(description="")])


def test_outside_text_cannot_drive_the_terminal(save):
    result = toolbind("lint", save("tools.json", json.dumps([schema("a\x1b[2J")])))
    assert "invalid-name" in result.out
    assert "\x1b" not in result.out


def test_a_bare_schema_has_no_place():
    assert asdict(lint(schema(description=""))[0]).items() >= {"file": None, "line": None}.items()


def test_a_file_of_other_settings_is_refused_without_its_values(save):
    status, _, err = toolbind("lint", save("settings.json", '{"orders": {"env": {"KEY": "hunter2"}}}'))
    assert (status, "orders" in err, "hunter2" in err) == (1, True, False)


def test_a_tool_made_from_a_schema_is_not_told_to_edit_a_docstring():
    schema = {"type": "object", "properties": {"zq": {"type": "string"}}}
    remote = Tool("ship", lambda **args: "", "Return an order's status.", args_schema=schema)
    remote.defined_at = None
    assert [finding.fix for finding in lint([remote])] == ['Give it a "description", with an example value.']
