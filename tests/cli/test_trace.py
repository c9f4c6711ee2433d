import sqlite3
from contextlib import closing
from datetime import date

import pytest

from tests.support.cli import toolbind
from tests.support.cli_project import ESCAPES, assert_inert
from tests.support.runs import call
from toolbind.store.paths import traces_path


@pytest.fixture
def recorded(model):
    repairable = {"name": "get_weather", "args": "{'city': '北京'}"}
    toolbind("run", "天气？", "-s", "简短", *model.says(repairable, "晴", tools=["-t", "shop.py:get_weather"]))
    toolbind("run", "1/0?", "--thread", "sums", *model.says(call("divide", a=1, b=0), "No."))
    return toolbind("trace", "--json").json


def questions(*filters):
    return [run["question"] for run in toolbind("trace", "--json", *filters).json]


def test_runs_are_listed_filtered_counted_and_pruned(recorded):
    assert questions() == ["1/0?", "天气？"]
    assert questions("--failed") == questions("--thread", "sums") == questions("-n", 1) == ["1/0?"]
    assert questions("--tool", "get_weather") == ["天气？"]
    assert recorded[0]["id"][:8] in toolbind("trace").out
    counts = [line.split()[:4] for line in toolbind("trace", "stats").out.splitlines()[1:]]
    assert counts == [["divide", "1", "1", "0"], ["get_weather", "1", "0", "1"]]

    assert toolbind("trace", "prune").status == 1
    assert toolbind("trace", "prune", "--older-than", 1).out == "Deleted 0 run(s).\n"
    assert toolbind("trace", "prune", "--thread", "sums", "--all").status == 1
    toolbind("trace", "prune", "--keep", 1)
    assert questions() == ["1/0?"]
    toolbind("trace", "prune", "--all")
    assert "No run is recorded" in toolbind("trace", "show").err


def test_runs_are_found_by_outcome_date_and_text_a_page_at_a_time(recorded):
    today = date.today()
    assert questions("--outcome", "Failed") == questions("-s", "no") == ["1/0?"]
    for day in (
        today,
        f"{today.year}/{today.month}/{today.day}",
        f"{today.year}年{today.month}月{today.day}日",
        "today",
    ):
        assert questions("--since", day, "--until", day) == ["1/0?", "天气？"]
    assert questions("--since", "7d", "-s", "北京") == ["天气？"]
    assert questions("--until", "yesterday") == questions("--until", f"{today} 00:00") == []
    assert "is no time" in toolbind("trace", "--since", "2026-02-30").err
    assert questions("--before", toolbind("trace", "-n", 1).err.split()[-1]) == ["天气？"]


def test_a_threads_runs_are_pruned(recorded):
    assert toolbind("trace", "prune", "--thread", "sums").out == "Deleted 1 run(s).\n"
    assert questions() == ["天气？"]


def test_a_run_is_drawn_with_its_repairs_errors_and_exact_request(recorded, model):
    first = recorded[1]["id"][:6]
    tree = toolbind("trace", "show", first).out
    for line in ("system: 简短", "{'city': '北京'}", 'tool get_weather(city="北京")', "北京：晴", "ended: answer"):
        assert line in tree
    assert toolbind("trace", "show", first, "--request", 2).out == model.requests[1].raw.decode() + "\n"
    assert "made 2 model call(s)" in toolbind("trace", "show", "--request", 3).err
    assert "shop.py, line" in toolbind("trace", "show").out
    assert "return a / b" in toolbind("trace", "show", "--full").out


def test_an_error_that_ends_a_run_is_shown_once_and_not_blamed_on_toolbind(project):
    toolbind("call", "shop.py:divide", "a=x")
    tree = toolbind("trace", "show").out
    assert (tree.count("ToolArgumentError"), tree.count("raised in")) == (1, 0)


def test_recording_can_be_turned_off(model, monkeypatch):
    assert toolbind("run", "?", "--no-trace", "--json", *model.says("ok")).json["run_id"] is None
    monkeypatch.setenv("TOOLBIND_TRACE", "0")
    toolbind("call", "calculate", "1")
    assert questions() == []
    assert not traces_path().exists()


def test_the_key_is_not_recorded_even_if_a_tool_returns_it(model, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "abc123def456ghi789")
    toolbind("run", "?", *model.says(call("get_weather", city=key), "ok"))
    shown = toolbind("trace", "show", "--json").out
    assert "[hidden]" in shown and key not in shown


def test_escape_sequences_stay_text(model):
    toolbind("run", ESCAPES, *model.says([call("hostile", fails=True), call(ESCAPES)], ESCAPES))
    views = [[], ["stats"], ["show"], ["show", "--full"], ["show", "--json"], ["show", "--request", 2]]
    assert_inert(*(toolbind("trace", *view).out for view in views))


def test_reading_another_programs_database_does_not_change_it(tmp_path):
    path = tmp_path / "app.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE orders (id)")
    before = path.read_bytes()
    assert "No run is recorded" in toolbind("trace", "--file", path).err
    assert path.read_bytes() == before
