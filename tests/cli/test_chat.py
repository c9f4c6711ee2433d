import json

from tests.support.chat_server import refusal
from tests.support.cli import start_toolbind, toolbind
from tests.support.runs import call


def said(request):
    return [message["content"] for message in request.body["messages"]]


def test_a_conversation_remembers_until_it_is_left(model):
    result = toolbind("chat", *model.says("你好", "小明"), stdin="\ufeff我叫小明\r\n\r\n我叫什么？\n退出\nunread\n")
    assert (result.status, result.out) == (0, "你好\n小明\n")
    assert said(model.requests[1]) == ["我叫小明", "你好", "我叫什么？"]
    toolbind("chat", *model.says("?"), stdin="again\n")
    assert said(model.requests[2]) == ["again"]


def test_a_named_thread_goes_on_in_chat_and_in_run(model):
    toolbind("chat", "--thread", "旅行", *model.says("a"), stdin="one\n")
    toolbind("run", "two", "--thread", "旅行", *model.says("b"))
    result = toolbind("chat", "--thread", "旅行", "--json", *model.says("c", "d"), stdin="three\nfour\n")
    assert said(model.requests[2]) == ["one", "a", "two", "b", "three"]
    assert [json.loads(line)["answer"] for line in result.out.splitlines()] == ["c", "d"]
    assert "4 message(s). Its last question: two" in result.err


def test_a_failed_turn_can_be_resumed(model):
    result = toolbind("chat", *model.says(refusal(400, "Not now"), "Now."), stdin="one\n/resume\n/resume\n")
    assert (result.status, result.out) == (1, "Now.\n")
    assert "Not now" in result.err and "Nothing is unfinished" in result.err
    assert said(model.requests[1]) == ["one"]


def test_a_killed_chat_holds_its_thread_until_then_and_its_call_is_not_repeated(model):
    options = ["--thread", "t", *model.says(call("hang"), "It may have run.")]
    with start_toolbind("chat", *options) as process:
        try:
            print("go", file=process.stdin, flush=True)
            assert "hanging\n" in iter(process.stderr.readline, "")
            assert "Another run is using the thread" in toolbind("run", "me too", *options).err
        finally:
            process.kill()
    result = toolbind("chat", *options, stdin="\n", terminal=True)
    assert (result.out, "Go on with it?" in result.err) == ("It may have run.\n", True)
    assert "outcome is unknown" in said(model.requests[1])[-1]
