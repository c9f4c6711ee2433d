"""The conformance test passes the savers that are right, and names what is wrong with those that are not."""

import json
import threading
from collections import defaultdict
from contextlib import nullcontext

import pytest

from toolbind import Checkpointer, InMemorySaver, PostgresSaver, SqliteSaver
from toolbind.testing import check_checkpointer


def test_a_saver_in_memory_conforms():
    saver = InMemorySaver()
    saver.append("mine", "{}")
    check_checkpointer(lambda: saver)
    assert [name for name, _ in saver.list_threads()] == ["mine"]


def test_savers_on_one_file_conform(tmp_path):
    check_checkpointer(lambda: SqliteSaver(tmp_path / "t.db"))


@pytest.mark.real
def test_savers_on_one_server_conform(postgres):
    url = postgres.new_schema()
    check_checkpointer(lambda: PostgresSaver(url))


def read_in_order_of_text(self, thread_id):
    records = InMemorySaver.read(self, thread_id)
    return [records[position] for position in sorted(range(len(records)), key=str)]


def append_in_a_small_column(self, thread_id, record):
    InMemorySaver.append(self, thread_id, record[:65_535])


def list_in_milliseconds(self):
    return [(name, when * 1000) for name, when in InMemorySaver.list_threads(self)]


def delete_by_prefix(self, thread_id):
    for name, _ in self.list_threads():
        if name.startswith(thread_id):
            InMemorySaver.delete_thread(self, name)


@pytest.mark.parametrize(
    ("methods", "promises"),
    [
        (
            {"read": read_in_order_of_text, "append": append_in_a_small_column, "list_threads": list_in_milliseconds},
            ["in order", "whole and unchanged", "Unix seconds"],
        ),
        (
            {"lock": lambda self, thread_id: nullcontext(), "delete_thread": delete_by_prefix},
            ["on any checkpointer", "exactly one", "that thread alone", "while the thread is held"],
        ),
    ],
)
def test_each_broken_promise_is_named(methods, promises):
    saver = type("Faulty", (InMemorySaver,), methods)()
    with pytest.raises(AssertionError, match=f"Faulty breaks {len(promises)} of") as failure:
        check_checkpointer(lambda: saver)
    assert [promise for promise in promises if promise not in str(failure.value)] == []


def test_savers_that_share_nothing_are_found_out():
    with pytest.raises(AssertionError, match="Others can read a record"):
        check_checkpointer(InMemorySaver)


def test_a_lock_that_waits_is_reported_and_does_not_hang():
    saver, locks = InMemorySaver(), defaultdict(threading.Lock)
    saver.lock = locks.__getitem__
    with pytest.raises(AssertionError, match=r"at once, on any checkpointer.*no result after 0\.1 s"):
        check_checkpointer(lambda: saver, timeout=0.1)


def test_a_subclass_is_told_what_it_lacks():
    class Half(Checkpointer):
        def read(self, thread_id):
            return json.loads("[]")

    with pytest.raises(TypeError, match=r"append.*delete_thread.*list_threads.*lock"):
        Half()
