import pytest

from tests.support.chat_server import refusal
from tests.support.cli import start_toolbind, toolbind
from tests.support.cli_project import ESCAPES, assert_inert, paid
from tests.support.runs import call
from toolbind.store.threads.choice import saver_at


def test_the_default_tools_answer_and_progress_stays_off_stdout(model):
    options = model.says(call("calculate", expression="175 * 23 + 456"), "It is 4481.", tools=())
    status, out, err = toolbind("run", "What", "is it?", "--system", "Be brief.", *options)
    assert (status, out) == (0, "It is 4481.\n")
    assert '→ calculate(expression="175 * 23 + 456")\n← calculate: 4481' in err
    request = model.requests[0].body
    assert [tool["function"]["name"] for tool in request["tools"]] == ["calculate", "get_current_time"]
    assert [message["content"] for message in request["messages"]] == ["Be brief.", "What is it?"]


def test_in_an_ascii_locale_chinese_survives_and_only_the_answer_reaches_stdout(model):
    remark = {"role": "assistant", "content": '我查一下。<tool_call>{"name": "spawn", "arguments": {}}</tool_call>'}
    options = model.says(remark, call("get_weather", city="北京"), "北京晴。")
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with start_toolbind("run", "北京天气？", *options, env=ascii_locale) as process:
        out, err = process.communicate()
    assert (process.returncode, out) == (0, "北京晴。\n")
    assert [text for text in ("imported", "我查一下。", "from a child", "looking", "北京：晴") if text not in err] == []
    assert model.requests[0].body["messages"][0]["content"] == "北京天气？"


def test_json_holds_the_calls_the_usage_and_the_traces_id(model):
    options = model.says([call("get_weather", city="北京"), call("divide", a=1, b=0)], "好")
    result = toolbind("run", "-", "--json", *options, stdin="\ufeff问题\r\n")
    report = result.json
    assert (report["answer"], report["usage"]["total_tokens"]) == ("好", 30)
    outcomes = [(each["name"], each["status"]) for each in report["tool_calls"]]
    assert outcomes == [("get_weather", "success"), ("divide", "error")]
    assert "shop.py, line" in result.err and "Traceback" not in result.err
    assert toolbind("trace", "show", report["run_id"], "--json").json["question"] == "问题"


@pytest.mark.parametrize("as_json", [[], ["--json"]])
def test_escape_sequences_from_tools_and_models_stay_text(model, as_json):
    calls = [call("hostile"), call("hostile", fails=True), call("get_weather", city=ESCAPES), call(ESCAPES)]
    result = toolbind("run", "?", *as_json, *model.says(calls, ESCAPES))
    assert_inert(result.out, result.err)
    assert not as_json or result.json["answer"] == ESCAPES


@pytest.mark.parametrize(
    ("reply", "arguments", "message"),
    [
        (refusal(401, "Wrong key"), [], "Wrong key"),
        (call("divide", a=1, b=2), ["--max-steps", 1], "max_steps"),
        (None, ["--tools", "missing.py"], "missing.py"),
        (None, ["--tools", "wether"], "get_weather"),
        (None, ["--thread", " "], "needs a name"),
    ],
)
def test_a_failure_is_one_line_and_a_status(model, reply, arguments, message):
    status, out, err = toolbind("run", "?", *model.says(reply), *arguments)
    assert (status, out) == (1, "")
    assert err.splitlines()[-1].startswith("Error: ") and message in err.splitlines()[-1]


@pytest.mark.parametrize("command", [["run", "-"], ["chat"]])
@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_input_in_another_encoding_is_refused_and_not_sent_garbled(model, command, encoding):
    result = toolbind(*command, *model.says(), stdin="北京天气？".encode(encoding))
    assert (result.status, model.requests) == (1, [])
    assert "not utf-8" in result.err


def test_an_answer_that_is_cut_off_says_so(model):
    result = toolbind("run", "?", *model.says({"role": "assistant", "content": "It w", "finish_reason": "length"}))
    assert result.out == "It w\n"
    assert "cut off" in result.err


def test_a_key_in_the_environment_chooses_no_model(monkeypatch):
    from toolbind.cli.options import open_model

    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setattr("toolbind.models.init_chat_model", lambda name: name)
    assert open_model(None) == "local"


@pytest.mark.parametrize(
    ("typed", "amounts", "told"),
    [
        ("y\n", "5;", "paid"),
        ("是\n", "5;", "paid"),
        ("\n", "", "rejected"),
        ("", "", "rejected"),
        ("yes, but less\n", "", "yes, but less"),
        ('e\nnonsense\ne\n{"amount": 2}\n', "2;", "paid"),
        ('e\n{"amount": "lots"}\n', "", "amount"),
    ],
)
def test_a_person_approves_edits_or_rejects(model, project, typed, amounts, told):
    options = model.says(call("pay", amount=5, memo="x" * 500 + "\nend" + ESCAPES), "Done.")
    result = toolbind("run", "?", *options, stdin=typed, terminal=True)
    assert (result.status, result.out, paid(project)) == (0, "Done.\n", amounts)
    assert "x" * 500 + "\n  | end" in result.err
    assert_inert(result.err)
    assert told in model.requests[1].body["messages"][-1]["content"]


@pytest.mark.parametrize("thread", [[], ["--thread", "t"]])
def test_piped_input_approves_nothing(model, project, thread):
    result = toolbind("run", "?", *thread, *model.says(call("pay", amount=5), "Not done."), stdin="y\n")
    assert (result.out, paid(project)) == ("Not done.\n", "")
    assert "approval" in result.err


ASKING = """
from toolbind import interrupt, tool

@tool
def book() -> str:
    "Book a room."
    return f"{interrupt('哪天？')} {interrupt({'sure': True}) is False}"
"""


def test_a_tools_question_is_asked_on_the_terminal_or_ends_the_run(model, project):
    (project / "asking.py").write_text(ASKING, encoding="utf-8")
    options = [*model.says(call("book"), "Done.", call("book"), tools=()), "--tools", "asking.py"]
    assert toolbind("run", "Book", *options, stdin="周五\nfalse\n", terminal=True).out.endswith("Done.\n")
    assert model.requests[-1].body["messages"][-1]["content"] == "周五 True"
    status, _, err = toolbind("run", "Book", *options)
    assert (status, "no terminal to answer on: 哪天？" in err) == (1, True)


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.real)])
def test_a_thread_goes_on_from_the_database_that_is_named(model, request, tmp_path, kind):
    database = tmp_path / "mine.db" if kind == "sqlite" else request.getfixturevalue("postgres").new_schema()
    for question in ("我叫小明", "我叫什么"):
        assert toolbind("run", question, *model.says("小明"), "--thread", "t", "--database", database).status == 0
    with saver_at(str(database)) as saver:
        assert len(saver.get({"configurable": {"thread_id": "t"}})["channel_values"]["messages"]) == 4
