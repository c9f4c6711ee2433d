"""The context is the run's own, every change to it counts, and calls that share something take turns."""

import datetime as dt
import enum
import sqlite3
import threading
import time
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from tests.agent.released import YES
from tests.support.runs import call, new_thread, texts
from toolbind import Command, ConfigurationError, InMemorySaver, ToolRuntime, create_agent, tool
from toolbind.middleware import wrap_tool_call
from toolbind.testing import ScriptedModel
from toolbind.toolkit import PythonREPLTool, ReadFileTool, WriteFileTool


@dataclass
class Cart:
    items: list = field(default_factory=list)


class Profile(BaseModel):
    tags: list = []


class Size(enum.Enum):
    SMALL = 1


class Note:
    def __init__(self):
        self.lines = []

    def __eq__(self, other):
        return self.lines == other.lines


class Client:
    def send(self):
        pass


def containers():
    return {
        "seen": set(),
        "counts": Counter(),
        "lists": defaultdict(list),
        "ordered": OrderedDict(),
        "recent": deque([0], maxlen=1),
        "carts": [Cart()],
        "pair": ([], 1),
        "profile": Profile(),
        "space": SimpleNamespace(),
        "note": Note(),
    }


def change_all(context):
    context["seen"].add("a")
    context["counts"]["a"] += 1
    context["lists"]["a"].append(1)
    context["ordered"][1, 2] = 3
    context["recent"].append(1)
    context["carts"][0].items.append(Cart(["a"]))
    context["pair"][0].append(1)
    context["profile"].tags.append("a")
    context["space"].a = 1
    context["note"].lines.append("a")
    return context


def after_a_pause(driver, change, context):
    """The context that a tool sees when another has changed it before a pause."""
    seen = []

    @tool
    def write(runtime: ToolRuntime):
        """Write."""
        change(runtime.context)

    @tool(needs_approval=True)
    def read(runtime: ToolRuntime):
        """Read."""
        seen.append(runtime.context)

    model = ScriptedModel([call("write"), call("read"), "Done."])
    agent, thread = driver(create_agent(model, [write, read], checkpointer=InMemorySaver())), new_thread()
    for input in "Go", Command(resume=YES):
        agent.invoke(input, thread, context=context)
    return seen[0]


def test_data_is_copied_whatever_holds_it_and_clients_are_shared(local):
    shared = {"client": Client(), "db": sqlite3.connect(":memory:"), "lock": threading.Lock()}
    context = {**containers(), **shared}
    context["itself"] = context
    seen = after_a_pause(local, change_all, context)
    assert seen.pop("itself") is seen
    assert seen == {**change_all(containers()), **shared}
    assert all(context[key] == fresh for key, fresh in containers().items())
    shared["db"].close()


def test_a_change_keeps_its_type_across_a_pause(deploy):
    values = [Decimal("0.70"), dt.datetime(2027, 1, 2, tzinfo=dt.UTC), dt.date(2027, 1, 2), dt.timedelta(days=-1)]
    values += [uuid.UUID(int=1), Path("a"), b"\xff", (1, [2]), {1}, {1: "a"}, {"$type": 1}, Counter("aa")]
    values += [Size.SMALL, Cart([Decimal(1)]), Profile(tags=["a"])]
    seen = after_a_pause(deploy, lambda context: context.update(values=values), {})
    assert repr(seen["values"]) == repr(values)


def test_a_change_that_cannot_be_stored_is_an_error_that_names_it(deploy):
    with pytest.raises(ConfigurationError, match=r"'user\.client'"):
        after_a_pause(deploy, lambda context: context["user"].update(client=Client()), {"user": {}})


def take(amount, runtime):
    runtime.context["budget"] -= amount


def user_of(runtime):
    return runtime.context.get("user")


@tool
def buy(price: int, runtime: ToolRuntime):
    """Buy."""
    if runtime.context["budget"] < price:
        return "refused"
    take(price, runtime)
    return "bought"


@tool
def left(runtime: ToolRuntime):
    """Say what is left."""
    return runtime.context["budget"]


def one_reply(driver, tools, calls, context=None, **options):
    return texts(driver(create_agent(ScriptedModel([calls, "Done."]), tools, **options)).invoke("Go", context=context))


def test_calls_that_change_the_context_take_turns_and_later_readers_wait(deploy):
    calls = [call("left"), *(call("buy", price=price) for price in (70, 75, 20)), call("left")]
    assert one_reply(deploy, [buy, left], calls, {"budget": 100}) == ["100", "bought", "refused", "bought", "10"]


def test_a_wrappers_changes_all_count(deploy):
    @wrap_tool_call
    def charge(request, handler):
        request.runtime.context["budget"] -= 1
        return handler(request)

    assert one_reply(deploy, [left], [call("left")] * 3, {"budget": 3}, middleware=[charge]) == ["2", "1", "0"]


def test_a_clash_between_calls_that_ran_together_is_an_error(deploy):
    calls = [call("buy", price=70)] * 2
    with pytest.raises(ConfigurationError, match=r"'budget'.*shares="):
        one_reply(deploy, [buy.model_copy(update={"shares": []})], calls, {"budget": 100})


def test_calls_that_only_read_the_context_run_together(local):
    barrier = threading.Barrier(2, timeout=10)

    @tool
    def meet(runtime: ToolRuntime):
        """Meet."""
        barrier.wait()
        return user_of(runtime).upper()

    assert one_reply(local, [meet], [call("meet")] * 2, {"user": "ann"}) == ["ANN", "ANN"]


def test_calls_that_share_a_name_take_turns(deploy):
    done = []

    @tool(shares="ledger")
    def write(delay: float):
        """Write."""
        time.sleep(delay)
        done.append(delay)

    one_reply(deploy, [write], [call("write", delay=0.03), call("write", delay=0)])
    assert done == [0.03, 0]


def test_file_and_python_calls_take_effect_in_the_models_order(local, tmp_path):
    writes = [call("write_file", file_path="log.txt", content=f"{n} ", append=True) for n in range(10)]
    steps = [call("Python_REPL", code=code) for code in ("x = 1", "x += 1", "x *= 10", "x")]
    tools = [WriteFileTool(root_dir=tmp_path), ReadFileTool(root_dir=tmp_path), PythonREPLTool()]
    calls = [*writes, *steps, call("read_file", file_path="log.txt")]
    assert one_reply(local, tools, calls)[-2:] == ["20", "0 1 2 3 4 5 6 7 8 9 "]
