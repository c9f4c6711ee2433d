"""The collector and Ctrl-C can land at any point of a store's work. Each test tries every one."""

import itertools
import sqlite3
import sys
from contextlib import contextmanager

import pytest

from toolbind import InMemorySaver, SqliteSaver, StoreError, create_agent, tool
from toolbind.testing import ScriptedModel


@tool
def add(a: int, b: int) -> int:
    """Add."""
    return a + b


def thread(name):
    return {"configurable": {"thread_id": name}}


@contextmanager
def at_return(number, action, counts=lambda function: function.__name__ != "__enter__"):
    """Do `action` as the nth call of a C function returns. Gives a list that is filled if there was one.

    Python 3.14 and later also report a lock's `__enter__`. What happens inside `with` itself is Python's.
    """
    happened, calls = [], itertools.count()

    def watch(frame, event, function):
        if event == "c_return" and frame.f_globals is not globals() and counts(function) and next(calls) == number:
            happened.append(True)
            action()

    sys.setprofile(watch)
    try:
        yield happened
    finally:
        sys.setprofile(None)


def of_a_connection(function):
    return isinstance(getattr(function, "__self__", None), sqlite3.Connection)


@pytest.mark.parametrize("shares_saver", [True, False])
def test_a_stream_that_is_closed_inside_a_write_harms_neither_thread(tmp_path, shares_saver):
    saver = SqliteSaver(tmp_path / "t.db")
    other = saver if shares_saver else SqliteSaver(saver.path)
    for each in (saver, other):
        each._database.use(lambda connection: connection.execute("PRAGMA synchronous = OFF"))
    model = ScriptedModel(lambda messages: {"name": "add", "args": {"a": 2, "b": 3}} if len(messages) == 1 else "5")
    streaming, asking = create_agent(model, [add], checkpointer=other), create_agent(model, [add], checkpointer=saver)

    def kinds(name):
        return [message.type for message in asking.get_state(thread(name)).values["messages"]]

    undisturbed = streaming.stream("2 + 3?", thread("alone"))
    next(undisturbed)
    undisturbed.close()
    for point in itertools.count():
        stream = streaming.stream("2 + 3?", thread(f"left {point}"))
        next(stream)
        with at_return(point, stream.close, of_a_connection) as happened:  # As the collector would.
            asking.invoke("2 + 3?", thread(f"asked {point}"))
        stream.close()
        assert (kinds(f"asked {point}"), kinds(f"left {point}")) == (["human", "ai", "tool", "ai"], kinds("alone"))
        with saver.lock(f"left {point}"):
            pass
        if not happened:
            break
    assert point > 20


def test_a_read_inside_a_write_is_refused_and_undoes_nothing():
    saver = SqliteSaver(":memory:")

    def read():
        with pytest.raises(StoreError, match="in the middle of another call"):
            saver.read("a")

    for point in range(4):
        with at_return(point, read, of_a_connection) as happened:
            saver.append("a", str(point))
        assert happened
    assert saver.read("a") == [0, 1, 2, 3]


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("kind", ["memory", "file"])
def test_ctrl_c_leaves_a_thread_free_and_its_store_working(tmp_path, kind):
    saver = InMemorySaver() if kind == "memory" else SqliteSaver(tmp_path / "t.db")
    interruptions = []  # Kept with their frames, as an interactive session keeps them.
    with saver.lock("t"):  # Imports happen here.
        pass
    for point in itertools.count():
        try:
            with at_return(point, interrupt), saver.lock("t"):
                saver.append("t", '"interrupted"')
            break
        except KeyboardInterrupt as error:
            interruptions.append(error)
        with saver.lock("t"):
            saver.append("t", str(point))
        assert saver.read("t")[-1] == point
    assert len(interruptions) > 4


def test_a_hold_that_is_dropped_frees_its_thread(tmp_path):
    saver = SqliteSaver(tmp_path / "t.db")
    saver.lock("t").__enter__()
    saver.delete_thread("t")
    assert saver.list_threads() == []
