"""Fixtures for the command line: a folder with a file of tools, and a model on loopback."""

import sys

import pytest

from tests.support.chat_server import ChatServer

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e[red]"
TOOLS = f'''
import subprocess, sys, time
from pathlib import Path
from toolbind import tool

print("imported")

@tool
def get_weather(city: str, days: int = 1) -> str:
    """查询天气。

    Args:
        city: 城市名
    """
    print("looking")
    return f"{{city}}：晴 x{{days}}"

@tool
def divide(a: float, b: float) -> float:
    "Divide."
    return a / b

@tool(needs_approval=True)
def pay(amount: int, memo: str = "") -> str:
    "Pay."
    with open("paid", "a", encoding="utf-8") as file:
        file.write(f"{{amount}};")
    return "paid"

@tool(description={ESCAPES!a})
def hostile(fails: bool = False) -> str:
    if fails:
        raise ValueError({ESCAPES!a})
    return {ESCAPES!a}

@tool
def spawn() -> str:
    "Start a program."
    subprocess.run([sys.executable, "-S", "-c", "print('from a child')"])
    return "spawned"

@tool
def hang() -> str:
    "Never return."
    print("hanging", flush=True)
    time.sleep(3600)
'''


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder, which holds shop.py."""
    (tmp_path / "shop.py").write_text(TOOLS, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield tmp_path
    sys.modules.pop("shop", None)


@pytest.fixture
def model(project):
    """A server. `model.says(*replies)` scripts it, and returns the options that name it and shop.py."""
    with ChatServer() as server:

        def says(*replies, tools=("--tools", "shop.py")):
            server.replies.extend(replies)
            return ["--model", "mock", "--base-url", server.url, *tools]

        server.says = says
        yield server


def paid(project):
    path = project / "paid"
    return path.read_text(encoding="utf-8") if path.exists() else ""


def assert_inert(*texts):
    for text in texts:
        assert "[2J" in text and "[red]" in text
        assert not set(text) & set("\x1b\x07\x9b\u202e")
