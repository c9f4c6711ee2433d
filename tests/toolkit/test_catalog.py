import sqlite3
from contextlib import closing

import pytest

from tests.support.cli import toolbind
from tests.support.tool_services import TAVILY_KEY
from toolbind.errors import ConfigurationError
from toolbind.testing import ScriptedModel
from toolbind.toolkit.catalog import NAMES, Catalog

KNOWLEDGE = ("knowledge", "search_knowledge", "rag_summarize")
CALLS = {
    "calculate": (["6*7"], "42"),
    "get_current_time": (["UTC+8"], "UTC+08:00"),
    "files": (["read_file", "a.txt"], "你好"),
    "read_file": (["a.txt"], "你好"),
    "write_file": (["b.txt", "text=再见"], "Wrote 2 characters"),
    "list_directory": ([], "a.txt"),
    "python": (["6*7"], "42"),
    "search_web": (["新闻"], "新闻 0"),
    "tavily": (["新闻"], "新闻 0"),
    "wikipedia": (["华胜天成"], "信息技术"),
    "get_weather": (["北京"], "3.5°C"),
    "query_stock_price": (["600519"], "贵州茅台"),
    "search_database": (["users", 'filters={"age__gt": 18}'], "张三"),
}


@pytest.fixture
def settings(services, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_bytes("你好".encode())
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("CREATE TABLE users (name TEXT, age INT); INSERT INTO users VALUES ('张三', 30)")
    monkeypatch.setenv("TOOLBIND_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("TOOLBIND_DATABASE_URL", f"sqlite:///{tmp_path / 'shop.db'}")
    monkeypatch.setenv("TOOLBIND_DATABASE_TABLES", "users")
    monkeypatch.setenv("TAVILY_API_KEY", TAVILY_KEY)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("translate_text", *KNOWLEDGE)])
def test_every_name_works_on_the_command_line(settings, name):
    arguments, expected = CALLS[name]
    result = toolbind("call", name, *arguments, "--no-trace")
    assert (result.status, result.err) == (0, "")
    assert expected in result.out


def test_names_that_overlap_give_each_tool_once(settings):
    specs = toolbind("tools", "write_file,files", "--json").json
    assert [spec["name"] for spec in specs] == ["write_file", "read_file", "list_directory"]


def test_lint_finds_nothing(settings):
    result = toolbind("lint", ",".join(name for name in NAMES if name not in ("files", *KNOWLEDGE)))
    assert (result.status, (result.out + result.err).split()[:2]) == (0, ["0", "findings"]), result.out


@pytest.mark.real
def test_the_knowledge_names(tmp_path, monkeypatch):
    (tmp_path / "manual.txt").write_bytes("滤网每三个月换一次。".encode())
    monkeypatch.setenv("TOOLBIND_KNOWLEDGE_DIR", str(tmp_path))
    monkeypatch.setenv("TOOLBIND_EMBEDDING_MODEL", "none")
    assert "三个月" in toolbind("call", "search_knowledge", "滤网").out
    assert [tool.name for tool in Catalog().tools("rag_summarize")] == ["rag_summarize"]
    result = toolbind("lint", "knowledge")
    assert "0 findings in 2 tools" in result.out + result.err


def test_the_model_is_asked_for_only_when_a_call_needs_it():
    Catalog(pytest.fail).tools("translate_text")
    (translate,) = Catalog(lambda: ScriptedModel(["Hello"])).tools("translate_text")
    assert translate("你好", "en") == "Hello"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("knowledge", "TOOLBIND_KNOWLEDGE_DIR"),
        ("tavily", "TAVILY_API_KEY"),
        ("search_database", "TOOLBIND_DATABASE_URL"),
    ],
)
def test_a_missing_setting_fails_before_any_model_call(name, expected):
    with pytest.raises(ConfigurationError, match=expected):
        Catalog().tools(name)
