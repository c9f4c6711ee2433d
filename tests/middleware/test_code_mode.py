"""`CodeModeMiddleware`, on the real sandbox."""

import asyncio
import base64
import operator
import re
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest

from tests.support.runs import add, call, new_thread, results, texts
from toolbind import Command, InMemorySaver, SqliteSaver, ToolMessage, ToolRuntime, create_agent, interrupt, tool
from toolbind.integrations.openapi import load_openapi
from toolbind.middleware import (
    AgentState,
    CodeModeMiddleware,
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
    wrap_model_call,
    wrap_tool_call,
)
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel


@dataclass
class Order:
    id: int
    city: str
    total: float


@tool(idempotent=True)
def get_order(id: int, currency: Literal["CNY", "USD"] = "CNY") -> Order:
    """查询订单。

    Args:
        id: From 1 to 100.
    """
    return Order(id, "上海" if id % 2 else "北京", id * 1.5)


def decide(kind, **more):
    return Command(resume={"decisions": [{"type": kind, **more}]})


def coding(code, tools, *middleware, **options):
    model = ScriptedModel(lambda messages: "ok" if results(messages) else call("run_code", code=code))
    return create_agent(model, tools, middleware=[CodeModeMiddleware(), *middleware], **options)


def output(code, tools, *middleware):
    return texts(coding(code, tools, *middleware).invoke("go"))[0]


@pytest.fixture
def pay():
    @tool(needs_approval=True)
    def pay(amount: int) -> dict:
        """Pay."""
        pay.metadata["paid"].append(amount)
        return {"paid": amount}

    pay.metadata = {"paid": []}
    return pay


def test_only_what_the_code_shows_comes_back(deploy):
    code = "orders = [get_order(id) for id in range(1, 21)]\nprint(len(orders))\n"
    agent = coding(code + "sum(each['total'] for each in orders if each['city'] == '北京')", [get_order, add])
    assert texts(deploy(agent).invoke("go")) == ["20\n165.0"]
    [offered] = agent.model.requests[0].tools
    assert (offered["name"], list(offered["parameters"]["properties"])) == ("run_code", ["code"])
    assert (
        "def get_order(id: int, currency: Literal['CNY', 'USD'] = 'CNY') -> {'id': int, 'city': str, 'total': float}:\n"
        '    """查询订单。\n    id: From 1 to 100."""'
    ) in offered["description"]


def test_names_arguments_and_results():
    def text() -> str:
        return "[1]"

    schema = {"type": "object", "properties": {"x-id": {"type": "array"}, "from": {"type": "string"}}}
    tools = [
        tool("sum", description="Echo.", args_schema=schema)(lambda **given: given),
        tool("my.text", description="Text.")(text),
        tool("查", description="Any.")(lambda value: value),
    ]
    calls = "sum_((1, 2), from_=None), my_text(), f('[1]'), f('007'), f('7'), f(''), await f(None)"
    code = f"```python\nf = 查\nreturn [{calls}]\n```"
    assert output(code, tools) == "[{'x-id': [1, 2]}, '[1]', [1], '007', '7', '', None]"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("print('a')\nget_order('x')", "RuntimeError: get_order: Invalid arguments"),
        ("try:\n    get_order('x')\nexcept RuntimeError:\n    pass", "[get_order(id='x') failed: Invalid arguments"),
        ("add(1, 2, 3)", "TypeError: add() takes 2 argument(s)"),
        (
            "get_order(1)\nadd(1, 2)\n1 / 0",
            "(line 3)\n[These calls had finished. If they change anything, do not repeat them: add(a=1, b=2)]",
        ),
        ("a = ['x' * 999]\nfor _ in range(20):\n    a = [a, a]\nadd(a, 1)", "at most 5,000,000 characters"),
        ("sorted([1], key=get_order)", "Call it in a loop"),
        ("run_code('1')", "NameError"),
        ("open('notes.txt')", "no third-party packages, files or network"),
        ("def (", "SyntaxError"),
        ("while True:\n    pass", "Stopped"),
        ("while True:\n    try:\n        get_order(1)\n    except Exception:\n        pass", "limit of 5 calls"),
    ],
)
def test_failures_are_explained(code, said):
    agent = coding(code, [get_order, add]).with_options(middleware=[CodeModeMiddleware(timeout=0.2, max_calls=5)])
    assert said in texts(agent.invoke("go"))[0]


def test_each_approval_suspends_the_code(deploy, pay):
    code = """
for amount in (1, 2, 3):
    try:
        print(pay(add(amount, 10))["paid"])
    except RuntimeError:
        print("no")
"""
    added = []
    counted = tool("add", description="Add.")(lambda a, b: added.append(a) or a + b)
    agent, thread = deploy(coding(code, [counted, pay], checkpointer=InMemorySaver())), new_thread()
    result = agent.invoke("go", thread)
    edit = decide("edit", edited_action={"name": "pay", "args": {"amount": 5}})
    for amount, answer in (11, decide("approve")), (12, decide("reject")), (13, edit):
        [request] = result["__interrupt__"][0].value["action_requests"]
        assert (request["name"], request["args"]) == ("pay", {"amount": amount})
        result = agent.invoke(answer, thread)
    assert (added, pay.metadata["paid"]) == ([1, 2, 3], [11, 5])
    assert texts(result)[0].splitlines() == [
        *("11", "no", "5"),
        "[pay(amount=12) failed: The user rejected this call, so it did not run. Do not try it again.]",
        "[The user changed a call on purpose, to pay(amount=5).]",
    ]


RESTARTED = """
import sys
from toolbind import Command, SqliteSaver, create_agent, tool
from toolbind.middleware import CodeModeMiddleware
from toolbind.testing import ScriptedModel

def log(text: str):
    "Log."
    print(text)

code = "import random\\nsecret = random.random()\\nlog(f'first {secret}')\\npay(f'paid {secret}')\\nlog('last')\\n'好'"
is_new = sys.argv[1] == "new"
model = ScriptedModel([{"name": "run_code", "args": {"code": code}} if is_new else lambda sent: sent[-1].text])
tools = [log, tool("pay", needs_approval=True)(log)]
agent = create_agent(model, tools, middleware=[CodeModeMiddleware()], checkpointer=SqliteSaver("threads.db"))
result = agent.invoke("go" if is_new else Command(resume={"decisions": [{"type": "approve"}]}), {"thread_id": "t"})
print(ascii(result["messages"][-1].text))
"""


@pytest.mark.real
def test_a_new_process_repeats_no_finished_call(tmp_path):
    before, after = (
        subprocess.check_output([sys.executable, "-c", RESTARTED, step], cwd=tmp_path, text=True).splitlines()
        for step in ("new", "resume")
    )
    assert after == [before[0].replace("first", "paid"), "last", ascii("'好'")]


def test_with_nobody_to_ask_it_does_not_run(pay):
    assert "nobody can be asked" in output("pay(1)", [pay])
    assert "nobody can be asked" in output("add(1, 2)", [add], HumanInTheLoopMiddleware({"add": True}))
    assert not pay.metadata["paid"]


def test_an_inner_calls_own_questions_and_changes_survive_a_pause(local):
    class Counts(AgentState):
        count: int
        seen: Annotated[list, operator.add]
        highest: Annotated[int, max]

    @tool
    def step(number: int, runtime: ToolRuntime):
        """Step."""
        runtime.context["sum"] += number
        result = ToolMessage(str(runtime.context["sum"]), tool_call_id=runtime.tool_call_id)
        count = runtime.state.get("count", 0) + 1
        return Command(update={"messages": [result], "count": count, "seen": [number], "highest": number})

    ask = tool("ask", description="Ask.", needs_approval=True)(lambda: interrupt("Which?") + interrupt("And?"))
    agent = local(
        coding("step(7), step(ask()), step(1)", [step, ask], state_schema=Counts, checkpointer=InMemorySaver())
    )
    thread, context = new_thread(), {"sum": 0}
    for given in "go", decide("approve"), Command(resume=2), Command(resume=3):
        result = agent.invoke(given, thread, context=context)
    assert texts(result) == ["(7, 12, 13)"]
    assert (result["count"], result["seen"], result["highest"]) == (3, [7, 5, 1], 7)


def test_a_tool_that_any_middleware_withholds_cannot_be_called():
    @wrap_model_call
    def without_add(request, handler):
        return handler(request.override(tools=[each for each in request.tools if each.name != "add"]))

    assert "NameError" in output("add(1, 2)", [add, get_order], without_add)


def test_limits_wrappers_and_traces_hold_inside(local, tmp_path):
    mail = tool("mail", description="Mail.")(lambda: {"to": "li@example.com"})
    middleware = [
        ToolCallLimitMiddleware(tool_name="add", run_limit=2),
        PIIMiddleware("email", apply_to_tool_results=True),
    ]
    code = "print(list(mail()['to']))\nfor n in range(5):\n    print(add(n, n))"
    [text] = texts(local(coding(code, [add, mail], *middleware, trace=tmp_path / "t.db")).invoke("go"))
    assert "@" not in text
    assert text.splitlines()[1:3] == ["0", "2"]
    assert "limit of 2 calls to add" in text
    [outer] = [span for span in TraceStore(tmp_path / "t.db").get()["spans"] if span["kind"] == "tool"]
    assert [span["name"] for span in outer["spans"]] == ["mail", "add", "add", "add"]


def test_a_fault_in_middleware_ends_the_run_and_a_retry_repeats_nothing():
    ran = []

    @wrap_tool_call
    def faulty(request, handler):
        if request.tool_call["name"] == "add":
            raise KeyError("bug")
        return handler(request)

    note = tool("note", description="Note.")(lambda: ran.append(1))
    retry = ToolRetryMiddleware(tools=["run_code"], initial_delay=0, on_failure="error")
    with pytest.raises(KeyError, match="bug"):
        output("note()\nadd(1, 2)", [add, note], retry, faulty)
    assert ran == [1]


def test_a_wrappers_pause_after_the_code_repeats_nothing(pay):
    @wrap_tool_call
    def confirming(request, handler):
        result = handler(request)
        if request.tool_call["name"] == "run_code":
            interrupt("Seen?")
        return result

    agent, thread = coding("pay(1)", [pay], confirming, checkpointer=InMemorySaver()), new_thread()
    for given in "go", decide("approve"), Command(resume="yes"):
        result = agent.invoke(given, thread)
    assert (texts(result), pay.metadata["paid"]) == (["{'paid': 1}"], [1])


def test_an_approval_does_not_pass_to_another_tool(pay):
    saver, thread = InMemorySaver(), new_thread()
    code = "try:\n    refund(1)\nexcept NameError:\n    pay(999)"
    coding(code, [pay.model_copy(update={"name": "refund"}), pay], checkpointer=saver).invoke("go", thread)
    result = coding(code, [pay], checkpointer=saver).invoke(decide("approve"), thread)
    assert "cannot go on" in texts(result)[0]
    assert not pay.metadata["paid"]


def test_a_state_that_the_sandbox_cannot_read_says_what_was_done(pay, tmp_path):
    with SqliteSaver(tmp_path / "threads.db") as saver:
        agent, thread = coding("add(1, 2)\npay(1)", [add, pay], checkpointer=saver), new_thread()
        agent.invoke("go", thread)
    foreign = base64.b64encode(zlib.compress(b"of another version")).decode()
    with closing(sqlite3.connect(tmp_path / "threads.db")) as database, database:
        database.create_function("spoil", 1, lambda text: re.sub(r'(?<="state":")[^"]+', foreign, text))
        database.execute("UPDATE toolbind_records SET record = spoil(record)")
    with SqliteSaver(tmp_path / "threads.db") as saver:
        [text] = texts(agent.with_options(checkpointer=saver).invoke(decide("approve"), thread))
    assert "cannot go on" in text
    assert "add(a=1, b=2)" in text
    assert not pay.metadata["paid"]


def test_an_async_tool_runs_on_the_callers_loop_and_is_cancelled():
    async def main():
        started, ended = asyncio.Event(), asyncio.Event()

        @tool
        async def wait():
            """Wait."""
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.set()

        run = asyncio.create_task(coding("wait()", [wait]).ainvoke("go"))
        await started.wait()
        run.cancel()
        await asyncio.wait_for(ended.wait(), 30)

    asyncio.run(main())


def test_an_apis_replies_are_typed():
    pets = {"type": "array", "items": {"properties": {"id": {"type": "integer", "readOnly": True}}}}
    operation = {"operationId": "list-pets", "responses": {"200": {"content": {"application/json": {"schema": pets}}}}}
    agent = coding("1", load_openapi({"openapi": "3.1.0", "paths": {"/pets": {"get": operation}}}))
    agent.invoke("go")
    assert "def list_pets() -> list[{'id': int}]:" in agent.model.requests[0].tools[0]["description"]


def test_the_model_is_told_of_an_image_that_code_cannot_take():
    @tool
    def chart() -> list:
        """Draw the sales."""
        return [{"type": "text", "text": "Sales"}, {"type": "image", "url": "https://example.com/sales.png"}]

    printed, note = output("chart()", [chart]).splitlines()
    assert "Sales" in printed and note.startswith("[chart(): An image") and "left out" in note
