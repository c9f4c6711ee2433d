from tests.support.cli import toolbind
from tests.support.cli_project import assert_inert


def test_a_files_tools_are_shown_with_what_is_missing(project):
    out = toolbind("tools", "shop.py").out
    assert out.startswith("get_weather\n  查询天气。\n  - city (string, required): 城市名\n")
    assert "- days (integer, optional, default 1): (no description)" in out
    assert "pay  needs approval" in out
    assert_inert(out)


def test_json_is_what_the_model_is_sent(model):
    targets = ["--tools", "shop.py", "--tools", "calculate,get_current_time"]
    toolbind("run", "?", *model.says("ok", tools=targets))
    assert toolbind("tools", *targets, "--json").json == [tool["function"] for tool in model.requests[0].body["tools"]]


def test_a_tool_that_needs_a_model_is_shown_without_loading_one():
    assert [tool["name"] for tool in toolbind("tools", "translate_text", "--json").json] == ["translate_text"]


def test_a_file_that_cannot_load_is_named_with_its_line(project):
    (project / "broken.py").write_text("\ndef f(:", encoding="utf-8")
    status, out, err = toolbind("tools", "broken.py")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "broken.py" in err and "line 2" in err
