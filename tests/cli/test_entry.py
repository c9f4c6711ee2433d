import os
import subprocess
import sys
from importlib.metadata import version
from unittest.mock import patch

import pytest

from tests.support.cli import toolbind
from toolbind.cli.commands import COMMANDS
from toolbind.cli.dotenv_file import load_variables


def imported_by(*arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from toolbind.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_nearly_nothing():
    heavy = {"pydantic", "httpx2", "rich", "sqlite3", "asyncio", "toolbind.agent", "toolbind.models"}
    assert not imported_by("--help") & {*heavy, "typer"}
    assert not imported_by("run", "--help") & heavy


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    status, out, _ = toolbind(name, "-h")
    assert (status, out.split()[:3]) == (0, ["Usage:", "toolbind", name])
    assert f"\n  {name} " in toolbind().out


def test_version():
    assert toolbind("--version").out == f"toolbind {version('toolbind')}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["rnu"], "Did you mean 'run'?"), (["run"], "QUESTION"), (["run", "?", "--modle", "x"], "--model")],
)
def test_a_wrong_command_line_gets_a_line_or_two(arguments, message):
    status, out, err = toolbind(*arguments)
    assert (status, out) == (2, "")
    assert message in err and err.count("\n") <= 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_dotenv_is_read_as_windows_saves_it_and_the_environment_wins(model, project, monkeypatch, encoding):
    lines = ["OPENAI_API_KEY=from-file", "# 注释", "TOOLBIND_MODEL=openai:filed", f"OPENAI_BASE_URL={model.url}"]
    (project / ".env").write_bytes("\r\n".join(lines).encode(encoding))
    model.says("one", "two")
    assert toolbind("run", "?").out == "one\n"
    monkeypatch.setenv("TOOLBIND_MODEL", "openai:exported")
    toolbind("run", "?")
    assert [request.body["model"] for request in model.requests] == ["filed", "exported"]
    assert model.requests[0].headers["authorization"] == "Bearer from-file"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r'"C:\new\texts"', r"C:\new\texts"),
        (r'"C:\\new\\texts"', r"C:\new\texts"),
        (r'"\\nas\docs"  # 共享', r"\\nas\docs"),
        (r"'\\nas\docs'", r"\\nas\docs"),
        (r'"D:\资料\"', "D:\\资料\\"),
        (r'".\texts"', r".\texts"),
        (r"C:\new", r"C:\new"),
        (r'"two\nlines"', "two\nlines"),
    ],
)
def test_a_dotenv_from_chinese_windows_keeps_its_paths(project, written, value):
    (project / ".env").write_text(f'# 文档目录\nNOTES_DIR={written}\nOTHER="x"\n', encoding="gbk")
    with patch.dict(os.environ):
        load_variables()
        assert (os.environ["NOTES_DIR"], os.environ["OTHER"]) == (value, "x")


def test_a_dotenv_that_is_no_text_is_named(project):
    (project / ".env").write_bytes(bytes(range(256)))
    assert ".env is not text" in toolbind("tools").err


@pytest.mark.parametrize("line", ["KEY＝hunter2", "KEY: hunter2", "set KEY=hunter2", '$env:KEY="hunter2"'])
def test_a_dotenv_line_that_sets_nothing_is_named(project, line):
    (project / ".env").write_text(f"A=1\n\n{line}\n", encoding="utf-8")
    status, _, err = toolbind("tools", "calculate")
    assert (status, err.count("\n")) == (0, 1)
    assert ".env, line 3 has no effect" in err and "hunter2" not in err


def test_debug_adds_the_traceback(project, monkeypatch):
    monkeypatch.setenv("TOOLBIND_DEBUG", "1")
    assert "return a / b" in toolbind("call", "shop.py:divide", "1", "0").err
