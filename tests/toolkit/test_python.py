from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from toolbind import create_agent
from toolbind.store.threads.memory import InMemorySaver
from toolbind.testing import ScriptedModel
from toolbind.toolkit import PythonREPLTool


@pytest.fixture
def python():
    return PythonREPLTool()


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("print('你好')\n1 + 1", "你好\n2"),
        ("名 = '好'; 名 * 2  # twice", "'好好'"),
        ("(1 +\n 2), None", "(3, None)"),
        ("0", "0"),
        ("x = 1", "The code ran and printed nothing."),
        ("", "The code ran and printed nothing."),
        ("```python\nimport math\nmath.sqrt(16)\n```", "4.0"),
        ("`2**100`", str(2**100)),
        ("    for n in (1, 2):\r\n        print(n)", "1\n2"),
        ("class A:\n    def __repr__(self): return 'an A'\nA()", "an A"),
    ],
)
def test_output(python, code, output):
    assert python.invoke(code) == output


def test_langchains_argument_name(python):
    assert python.invoke({"query": "6 * 7"}) == "42"
    assert list(python.args) == ["code"]


def test_the_clock_shows_local_time(python, monkeypatch):
    monkeypatch.setattr("time.localtime", lambda *_: SimpleNamespace(tm_gmtoff=8 * 3600))
    assert python("import datetime\ndatetime.datetime.now().astimezone().strftime('%z')") == "'+0800'"


def test_an_error_keeps_the_output_and_the_variables(python, refusal):
    assert refusal(python, code="x = 5\nprint('a')\n1 / 0") == "a\nZeroDivisionError: division by zero (line 3)"
    assert refusal(python, code="x = (").startswith("SyntaxError")
    assert python.invoke("x") == "5"


def test_no_files_network_or_packages(python, refusal, tmp_path):
    file = tmp_path / "a.txt"
    file.write_bytes(b"secret")
    for code in (f"open({str(file)!r}).read()", f"open({str(file)!r}, 'w')", "import socket", "import numpy"):
        assert "subset of Python" in refusal(python, code=code)
    assert "not supported" in refusal(python, code="import os\nos.environ")
    assert file.read_bytes() == b"secret"


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "import time\ntime.sleep(60)",
        "'a' * 10**10",
        "while True: print('a' * 10000)",
        "a = []\nfor _ in range(60): a = [a, a]\na",
    ],
)
def test_a_limit_stops_the_code_and_undoes_it(refusal, code):
    python = PythonREPLTool(timeout=0.3, max_memory=20 * 2**20)
    python.invoke("x = 1")
    message = refusal(python, code=f"x = 2\n{code}")
    assert "Variables are as before" in message
    assert len(message) < 10_200
    assert python.invoke("x") == "1"


def test_long_output_keeps_both_ends():
    output = PythonREPLTool(max_output_chars=100).invoke("for n in range(1000): print(n)\n'end'")
    assert output.startswith("0\n1\n")
    assert output.endswith("999\n'end'")
    assert "Output cut" in output


def test_variables_stay_in_their_conversation(python):
    def model(messages):
        last = messages[-1]
        return {"name": python.name, "args": {"code": last.text}} if last.type == "human" else last.text

    def ask(agent, code, thread=None):
        return agent.invoke(code, thread and {"configurable": {"thread_id": thread}})["messages"][-1].text

    with_threads = create_agent(ScriptedModel(model), [python], checkpointer=InMemorySaver())
    without = create_agent(ScriptedModel(model), [python])
    ask(with_threads, "x = 1", "a")
    ask(without, "x = 2")
    assert ask(with_threads, "x", "a") == "1"
    assert "NameError" in ask(with_threads, "x", "b")
    assert "NameError" in ask(without, "x")
    assert "NameError" in python.invoke("x")


def test_the_conversation_unused_for_longest_is_forgotten():
    python = PythonREPLTool(max_conversations=2)

    def run(code, thread):
        return python.invoke(code, {"configurable": {"thread_id": thread}})

    for code, thread in [("x = 1", "a"), ("x = 2", "b"), ("x", "a"), ("x = 3", "c")]:
        run(code, thread)
    assert run("x", "a") == "1"
    assert "variables were dropped" in run("x", "b")
    assert run("x = 4\nx", "b") == "4"
    assert "holds no variables" in run("x", "new")


def test_parallel_calls_lose_no_update(python):
    python.invoke("n = 0")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(python.invoke, ["n += 1"] * 6))
    assert python.invoke("n") == "6"


def test_a_comprehension_may_use_a_builtins_name():
    code = "[(id, dir) for id, dir in [(1, 2)]], {max: 0 for max in [3]}, max(4, 5)"
    assert PythonREPLTool().invoke(code) == "([(1, 2)], {3: 0}, 5)"
