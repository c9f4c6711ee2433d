import os
import threading
import time

import pytest

from tests.support.chat_server import Raw, chunk, sse
from tests.support.cli_project import ESCAPES, TOOLS, paid
from tests.support.runs import call
from tests.support.terminal import CTRL_C, CTRL_D, Terminal
from toolbind._internal.threads import WAKE_SECONDS
from toolbind.store.traces import TraceStore

pytestmark = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")


def held_back(first, release, rest=""):
    def pieces():
        yield from sse(chunk({"content": first}))
        release.wait()
        yield from sse(chunk({"content": rest}), chunk(finish_reason="stop"), "[DONE]")

    return Raw(pieces=pieces())


@pytest.mark.real
def test_a_chat_streams_asks_for_approval_and_outlives_ctrl_c(model, project):
    release = threading.Event()
    replies = [held_back("第一句。", release, ESCAPES), call("pay", amount=5), "Paid."]
    replies += [held_back("Endless ", model.stopping), call("hang"), "Still here."]
    with Terminal("chat", *model.says(*replies)) as terminal:

        def say(line):
            terminal.wait_for("> ")
            terminal.type(f"{line}\n")

        say("你好")
        terminal.wait_for("第一句。")
        release.set()
        terminal.wait_for("[red]")
        say("pay")
        terminal.wait_for("Run it?")
        assert paid(project) == ""
        terminal.type("y\n")
        terminal.wait_for("Paid.")
        for sign in ("Endless", "hanging"):
            say("more")
            terminal.wait_for(sign)
            terminal.type(CTRL_C)
            terminal.wait_for("Stopped.")
        say("there?")
        terminal.wait_for("Still here.")
        terminal.wait_for("> ")
        terminal.type(CTRL_D)
        assert terminal.exit_status() == 0
    assert paid(project) == "5;"
    assert terminal.screen.count(b"Paid.") == 1
    assert b"\x1b[2J" not in terminal.screen and b"\x1b]" not in terminal.screen


@pytest.mark.parametrize(("reply", "sign"), [(call("hang"), "hanging"), (call("pay", amount=5), "Run it?")])
@pytest.mark.real
def test_ctrl_c_ends_a_run(model, project, reply, sign):
    with Terminal("run", "?", *model.says(reply)) as terminal:
        terminal.wait_for(sign)
        terminal.type(CTRL_C)
        assert terminal.exit_status() == 130
    assert paid(project) == ""
    assert TraceStore().get()["reason"] in ("cancelled", "paused")


# Raised on another thread, the signal leaves the read undisturbed, like one that lands just before the read.
_UNSEEN_CTRL_C = """
import os, signal, threading, time

def interrupt():
    while not os.path.exists("now"):
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)

threading.Thread(target=interrupt, daemon=True).start()
"""


@pytest.mark.parametrize(("command", "prompt"), [(["run", "?"], "Run it?"), (["chat"], "> ")])
@pytest.mark.real
def test_a_ctrl_c_that_misses_the_read_does_not_wait_for_enter(model, project, command, prompt):
    (project / "shop.py").write_text(TOOLS + _UNSEEN_CTRL_C, encoding="utf-8")
    with Terminal(*command, *model.says(call("pay", amount=5))) as terminal:
        terminal.wait_for(prompt)
        (project / "now").touch()
        assert terminal.exit_status() == 130
    assert paid(project) == ""


@pytest.mark.real
def test_a_line_typed_slowly_arrives_whole(model, project):
    with Terminal("run", "?", *model.says(call("pay", amount=5), "Done.")) as terminal:
        terminal.wait_for("Run it?")
        for piece in ("太贵", "了\n"):
            time.sleep(1.2 * WAKE_SECONDS)
            terminal.type(piece)
        assert terminal.exit_status() == 0
    assert "太贵了" in model.requests[-1].body["messages"][-1]["content"]
