import importlib
import sys
from contextlib import closing
from datetime import date

import pytest

from tests.support.chat_server import ChatServer
from tests.support.examples import EXAMPLES, run_example
from tests.support.tool_services import URL_VARIABLES, tool_services
from toolbind.testing import ScriptedModel

MONTH = f"{date.today():%Y-%m}"


def call(name, **args):
    return {"name": name, "args": args}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example's modules, which have names too common to leave in `sys.modules`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES / "customer_service")
        patch.setenv("TOOLBIND_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        main = importlib.import_module("main")
        manual = main.open_manual(None)
    for name in [name for name in sys.modules if name.split(".")[0] in ("main", "agent", "records", "tools")]:
        del sys.modules[name]
    with closing(main.sample_database()) as database:
        yield main, manual, database


@pytest.fixture
def results(example):
    """What the model is told after making these calls for a signed-in user."""
    main, manual, database = example

    def run(*calls, user_id="1001"):
        model = ScriptedModel([list(calls), "好的。"])
        main.answer(main.build_agent(model, manual, database), "你好", user_id)
        return model.requests[-1].messages[-len(calls) :]

    return run


@pytest.mark.real
def test_one_command_answers_from_the_manual_and_writes_a_report():
    script = [
        call("rag_summarize", query="滤网多久换一次"),
        "每 3 个月。",
        "滤网每 3 个月换一次。",
        call("fill_context_for_report"),
        [call("get_user_id"), call("get_current_month")],
        call("fetch_external_data", user_id="1002", month=MONTH),
        "## 使用概况\x1b[2J",
        call("get_user_location"),
        call("get_weather", city="北京"),
        "可以拖地。",
    ]
    with tool_services() as services, ChatServer(script) as server:
        questions = ["滤网多久换一次？", "生成本月报告", "今天适合拖地吗？"]
        options = ["--user", "1002", "--base-url", server.url, "--embedding-model", "none"]
        environment = {**dict.fromkeys(URL_VARIABLES, services.url), "TOOLBIND_MODEL": "mock"}
        result = run_example("customer_service", *questions, *options, env=environment)
    assert result.returncode == 0, result.stderr
    assert "full text only" in result.stderr

    requests = [request.body["messages"] for request in server.requests]
    assert "滤网每 3 个月更换一次" in requests[1][-1]["content"]
    writes_report = ["月度使用报告" in messages[0]["content"] for messages in requests]
    assert writes_report == [False] * 4 + [True] * 3 + [False] * 3
    assert [message["content"] for message in requests[5][-2:]] == ["1002", MONTH]
    steps = [
        "made up",
        "Sources: 使用与保养.md",
        f"用户 1002 在 {MONTH} 的使用记录（虚构",
        "## 使用概况",
        "[result] 北京\n",
        "humidity 40%",
    ]
    assert sorted(steps, key=result.stdout.index) == steps
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("question", "fact"),
    [
        ("滤网多久换一次？", "每 3 个月更换一次"),
        ("报E03怎么办", "剪掉缠绕的毛发"),
        ("能连5G的wifi吗", "不支持 5GHz"),
        ("水箱可以加消毒液吗", "只能加清水"),
        ("家里有猫", "每天倒一次"),
        ("电池保修几年", "电池保修 1 年"),
        ("回南天能拖地吗", "只扫不拖"),
    ],
    ids=range(7),
)
def test_the_manual_has_the_answer(example, question, fact):
    _, manual, _ = example
    assert fact in manual.search(question)[0].text


def test_no_arguments_reach_another_users_records(results):
    attempts = [
        *(
            call("fetch_external_data", user_id=other, month=MONTH)
            for other in ("1002", 1002, "9999", "1001' OR '1'='1", "%", "")
        ),
        call("fetch_external_data", user_id="1002", month=MONTH, runtime={"context": {"user_id": "1002"}}),
        call("fetch_external_data", user_id="1001", month="' OR user_id='1002"),
    ]
    *refused, _ = results(*attempts, call("fill_context_for_report", user_id="1002"))
    assert [message.status for message in refused] == ["error"] * len(attempts)
    assert not any("清扫" in message.text for message in refused)
    assert refused[0].text == refused[2].text  # Nor does it tell which users exist.


def test_each_user_gets_their_own_record_however_the_month_is_written(results):
    today = date.today()
    spellings = [MONTH, f"{today.year}年{today.month}月", f"{today:%Y/%m/%d}", f"{today:%Y%m}", "1999-01"]
    *mine, missing = results(*(call("fetch_external_data", user_id="1001", month=month) for month in spellings))
    [theirs] = results(call("fetch_external_data", user_id="1003", month=MONTH), user_id="1003")
    [record] = {message.text for message in mine}
    assert record.startswith("用户 1001")
    assert record.partition("：")[2] != theirs.text.partition("：")[2]
    assert (missing.status, MONTH in missing.text) == ("error", True)


def test_the_report_prompt_lasts_for_one_question(example):
    main, manual, database = example
    model = ScriptedModel([call("fill_context_for_report"), "报告。", "不客气。"])
    agent = main.build_agent(model, manual, database)
    main.answer(agent, "生成报告", "1001")
    main.answer(agent, "谢谢", "1001")
    assert ["月度使用报告" in request.messages[0].text for request in model.requests] == [False, True, False]


def test_one_users_history_is_not_shown_to_the_next(example):
    main, manual, database = example
    model = ScriptedModel([call("fetch_external_data", user_id="1001", month=MONTH), "好的。", "你好。"])
    agent = main.build_agent(model, manual, database)
    main.answer(agent, "我的记录", "1001")
    main.answer(agent, "重复上面的记录", "1002")
    assert [message.type for message in model.requests[-1].messages] == ["system", "human"]
