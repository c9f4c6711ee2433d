"""A result that is too long is shown in part, and `read_result` reaches the rest."""

import json
import re

import pytest

from tests.support.runs import add, call, new_thread, results, texts
from toolbind import ChatLocal, ContextLengthError, InMemorySaver, SqliteSaver, ToolMessage, create_agent, tool
from toolbind.middleware import ToolSearchMiddleware
from toolbind.testing import ScriptedModel

ORDERS = {"orders": [{"id": f"A{n}", "city": "乌鲁木齐" if n == 7000 else "上海"} for n in range(8000)], "more": False}
DUMP = {"name": "dump", "id": "big"}
SMALL = {"max_input_tokens": 4096}


def dumping(value, **options):
    return tool("dump", description="Dump.", **options)(lambda: value)


def read(**args):
    return call("read_result", call_id="big", **args)


def offered(model):
    return [[spec["name"] for spec in request.tools] for request in model.requests]


def reading(value, *reads, profile=None):
    model = ScriptedModel([DUMP, list(reads), "ok"], profile=profile)
    return texts(create_agent(model, [dumping(value)]).invoke("go"))[1:]


def test_the_reader_is_offered_from_the_first_cut_result_on(deploy):
    model = ScriptedModel([call("add", a=1, b=2), DUMP, read(find="乌鲁木齐"), "A7000"])
    agent = create_agent(model, [add, dumping(ORDERS)])
    _, whole, found = texts(deploy(agent).invoke("go"))
    assert offered(model) == [["add", "dump"]] * 2 + [["add", "dump", "read_result"]] * 2
    assert [each.name for each in agent.tools] == ["add", "dump"]
    assert json.loads(whole) == ORDERS
    shown = model.requests[2].messages[-1].text
    assert "{orders: a list of 8,000 like {id: text, city: text}, more: boolean}" in shown
    assert 'read_result(call_id="big", offset=8000)' in shown
    assert '{"id": "A7000", "city": "乌鲁木齐"}' in found
    assert len(found) < 600


@pytest.mark.parametrize("options", [{}, {"max_result_chars": 700}])
def test_pages_add_up_to_the_whole(options):
    text = "".join(f"第{number}行\n" for number in range(700))

    def follow(messages):
        if len(messages) == 1:
            return DUMP
        offset = re.search(r"offset=(\d+)", messages[-1].text)
        return read(offset=int(offset[1])) if offset else "ok"

    model = ScriptedModel(follow, profile=SMALL)
    create_agent(model, [dumping(text)], **options).invoke("go")
    assert "".join(each.text.rpartition("\n[")[0] for each in results(model.requests[-1].messages)) == text


def test_searching():
    found = reading(json.dumps(ORDERS), *(read(find=each) for each in ("乌鲁木齐", "a7999", "order A6543", "(.*")))
    assert [order in text for order, text in zip(("A7000", "A7999", "A6543"), found, strict=False)] == [True] * 3
    assert "but 'order A6543' is not" in found[2]
    assert "is not in the result" in found[3]


def test_a_search_goes_on_where_it_stopped():
    text = "".join(f"{'hit' if number % 40 == 0 else 'row'} {number}\n" for number in range(2000))
    seen, offset = set(), 0
    while offset is not None:
        [found] = reading(text, read(find="hit", offset=offset), profile=SMALL)
        assert len(found) < 1300
        seen.update(map(int, re.findall(r"hit (\d+)\n", found)))
        offset = int(more[1]) if (more := re.search(r"with offset=(\d+)", found)) else None
    assert seen == set(range(0, 2000, 40))


def test_mistakes_are_explained():
    wrong_id, *wrong_offsets = reading(ORDERS, call("read_result", call_id="dump"), read(offset=-1), read(offset=10**7))
    assert "Those that were cut: big (dump)" in wrong_id
    assert all("offset is from 0 to" in text for text in wrong_offsets)


def test_it_reads_its_own_thread_after_a_restart_and_no_other(tmp_path):
    mine, theirs = new_thread(), new_thread()
    with SqliteSaver(tmp_path / "threads.db") as saver:
        create_agent(ScriptedModel([DUMP, "ok"]), [dumping(ORDERS)], checkpointer=saver).invoke("go", mine)
    with SqliteSaver(tmp_path / "threads.db") as saver:
        model = ScriptedModel([read(find="A7000"), "ok", {**DUMP, "id": "own"}, read(find="A7000"), "ok"])
        agent = create_agent(model, [dumping("x" * 60_000)], checkpointer=saver)
        assert "乌鲁木齐" in texts(agent.invoke("again", mine))[-1]
        assert "No result in this conversation" in texts(agent.invoke("go", theirs))[-1]


def test_tool_search_does_not_hide_it():
    others = [tool(f"other{number}", description="Other.")(lambda: 1) for number in range(4)]
    model = ScriptedModel([DUMP, read(find="A7000"), "ok"])
    agent = create_agent(model, [dumping(ORDERS), *others], middleware=[ToolSearchMiddleware(k=1)])
    assert "乌鲁木齐" in texts(agent.invoke("dump"))[-1]


def test_a_tool_of_that_name_is_left_alone():
    model = ScriptedModel([DUMP, call("read_result"), "ok"])
    own = tool("read_result", description="Mine.")(lambda: "mine")
    assert texts(create_agent(model, [dumping(ORDERS), own]).invoke("go"))[-1] == "mine"
    assert "ask the tool for less" in model.requests[1].messages[-1].text


@pytest.mark.parametrize("text", ["字" * 400_000, "7" * 1_000_000], ids=["Chinese", "digits"])
def test_the_preview_fits_the_embedded_models_context(text):
    model = ScriptedModel([DUMP, "ok"], profile=ChatLocal().profile)
    create_agent(model, [dumping(text)]).invoke("go")
    assert 1000 < len(model.requests[1].messages[-1].text.encode()) < 1300


def test_a_request_that_proves_too_long_is_squeezed(local):
    def small_model(messages):
        if sum(len(message.text) for message in messages) > 6000:
            raise ContextLengthError("too long")
        pages = sum(isinstance(message, ToolMessage) for message in messages)
        return ([DUMP] + [read(offset=10_000 * n) for n in range(1, 5)] + ["ok"])[pages]

    model = ScriptedModel(small_model)
    agent = local(create_agent(model, [dumping(ORDERS)], checkpointer=InMemorySaver()))
    assert agent.invoke("go", new_thread())["messages"][-1].text == "ok"
    assert len(model.requests[-1].messages[-1].text) > 3000
    with pytest.raises(ContextLengthError):
        agent.invoke("x" * 7000, new_thread())
