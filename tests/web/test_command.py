"""`toolbind serve`, as it is typed."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import openai
import pytest

from tests.support.cli import toolbind
from toolbind.web.server import open_port

APP = """
from toolbind import create_agent
from toolbind.testing import ScriptedModel

agent = create_agent(ScriptedModel(lambda messages: "你好"))
number = 5

def context(request):
    if "x-user" not in request.headers:
        raise PermissionError("Who are you?")
    return {"user_id": request.headers["x-user"]}
"""
QUESTION = [{"role": "user", "content": "6 * 7?"}]


@pytest.fixture(autouse=True)
def app_file(tmp_path, monkeypatch):
    (tmp_path / "served_app.py").write_text(APP, encoding="utf-8")
    monkeypatch.chdir(tmp_path)


@contextmanager
def started(*arguments, **env):
    """Yields what the command printed, and checks that it stops cleanly."""
    command = [sys.executable, "-m", "toolbind", "serve", "--port", "0", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "env": {**os.environ, **env}}
    with subprocess.Popen(command, **options) as process:
        try:
            yield "".join(process.stdout.readline() for _ in range(3))
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 0 or sys.platform == "win32"


@pytest.mark.real
def test_an_agent_is_served_on_loopback_with_the_token_in_the_link():
    with started("served_app.py:agent", "--context", "served_app.py:context") as printed:
        url, token = re.search(r"(http://127\.0\.0\.1:\d+)/\?token=(\S+)", printed).groups()
        create = openai.OpenAI(base_url=f"{url}/v1", api_key=token).chat.completions.create
        assert (
            create(model="m", messages=QUESTION, extra_headers={"x-user": "ann"}).choices[0].message.content == "你好"
        )
        with pytest.raises(openai.PermissionDeniedError, match="Who are you"):
            create(model="m", messages=QUESTION)
    assert "6 * 7?" in toolbind("trace").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["served_app.py:number"], "Only an agent can be served"),
        (["served_app.py:agent", "--model", "local"], "has its own model"),
        (["served_app.py:agent", "--context", "served_app.py:number"], "must name a function"),
    ],
)
def test_mistakes_are_named(arguments, message):
    result = toolbind("serve", *arguments)
    assert result.status == 1
    assert message in result.err


def test_a_port_in_use_is_named():
    with open_port("127.0.0.1", 0) as taken:
        result = toolbind("serve", "served_app.py:agent", "--port", str(taken.getsockname()[1]))
    assert result.status == 1
    assert "Choose another with --port" in result.err
