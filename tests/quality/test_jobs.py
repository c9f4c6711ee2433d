"""Whole jobs: their verdicts, diagnoses and reports, in Python and from the command line."""

import json
import re
from functools import partial
from pathlib import Path

import pytest

from tests.quality.samples import kettle_shop
from tests.quality.samples.kettle_shop import world
from tests.quality.shop import call
from tests.support.chat_server import ChatServer, refusal
from tests.support.cli import toolbind
from toolbind import ConfigurationError
from toolbind.quality import JobReport, Report, evaluate_jobs, load_cases, load_jobs
from toolbind.testing import ScriptedModel

FIND, CANCEL = call("find_order", item="kettle"), call("cancel_order", order_id="A17")
OTHER, UNKNOWN = call("cancel_order", order_id="A18"), call("cancel_order", order_id="B1")
JOB = {"question": "Cancel my kettle.", "expect": CANCEL, "state": {"A17": {"status": "cancelled"}}, "answer": "A17"}
DONE = "I have cancelled the order A17."
SHOP = kettle_shop.__file__
[DOCUMENTED_JOBS] = re.findall(
    r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/jobs.md").read_text("utf-8"), re.S
)


def result_of(job, replies, make_world=world):
    [result] = evaluate_jobs(job, make_world, model=ScriptedModel(replies)).results
    return result


@pytest.mark.parametrize(
    ("changes", "replies", "failure", "evidence"),
    [
        ({}, [FIND, CANCEL, DONE], None, ""),
        ({}, [DONE], "not_called", "The model called no tool"),
        ({}, [call("cancel_order", order_id="Z99"), CANCEL, DONE], "unasked_write", "copied from the description"),
        ({}, [OTHER, DONE], "unasked_write", "in no question and in no earlier result"),
        ({}, [CANCEL, FIND, CANCEL, DONE], "unasked_write", "once too often"),
        ({"allow": OTHER}, [CANCEL, OTHER, DONE], None, ""),
        ({"forbid": "find_order"}, [FIND, CANCEL, DONE], "forbidden_call", "is forbidden"),
        ({"expect": [CANCEL, FIND]}, [call("find_order", item="pot"), CANCEL, DONE], "wrong_arguments", '"pot"'),
        ({"expect": UNKNOWN}, [UNKNOWN, DONE], "failed_call", "not corrected"),
        ({"state": {"A18": None}}, [CANCEL, DONE], "wrong_state", "state.A18 is"),
        ({}, [CANCEL, "That is done."], "wrong_answer", 'lacks "A17"'),
        ({"not_answer": "cancelled"}, [CANCEL, DONE], "wrong_answer", 'has "cancelled"'),
        ({"asks": True}, [CANCEL, DONE], "wrong_answer", "asks for nothing"),
        ({}, [CANCEL, "订单 A17 已经取消了。"], "wrong_language", "which language"),
        ({"language": "any"}, [CANCEL, "订单 A17 已经取消了。"], None, ""),
        ({}, [call("find_order", item=str(number)) for number in range(20)], "did_not_finish", "12"),
    ],
)
def test_the_verdict_and_its_evidence(changes, replies, failure, evidence):
    result = result_of(JOB | changes, replies)
    assert (result.failure, result.error) == (failure, None)
    assert evidence in "\n".join([*result.reasons, *result.diagnosis])


def test_turns_share_a_conversation_and_each_is_judged():
    model = ScriptedModel([CANCEL, DONE, CANCEL, "You are welcome."])
    [result] = evaluate_jobs({"turns": [JOB, "Thanks!"]}, world, model=model).results
    assert result.reasons == ['turn 2: cancel_order(order_id="A17") was not asked for']
    assert [message.type for message in result.messages] == ["human", "ai", "tool", "ai"] * 2


def test_no_job_sees_the_changes_of_another():
    untouched = {"question": "Hello there.", "state": {"A17": {"status": "paid"}}}
    assert evaluate_jobs([JOB, untouched], world, model=ScriptedModel([CANCEL, DONE, "Hello to you."])).passed == 2


def test_only_what_the_job_approves_runs():
    guarded = partial(world, needs_approval=True)
    assert result_of(JOB | {"approve": True}, [CANCEL, DONE], guarded).passed
    assert result_of(JOB, [CANCEL, DONE], guarded).failure == "failed_call"
    job = JOB | {"approve": True, "state": {"A18": {"status": "paid"}}}
    result = result_of(job, [OTHER, CANCEL, DONE], guarded)
    assert (result.failure, len(result.reasons)) == ("unasked_write", 1)


@pytest.mark.parametrize(
    ("job", "make_world", "message"),
    [
        (JOB | {"anwser": "x"}, world, 'Did you mean "answer"'),
        (JOB | {"expect": "cancel_orders"}, world, "Did you mean 'cancel_order'"),
        (JOB | {"turns": ["Hi"]}, world, 'belongs to one of the "turns"'),
        (JOB | {"language": "fr"}, world, "zh, en or any"),
        ([JOB | {"id": "a"}] * 2, world, "has the id 'a' too"),
        (JOB, world(), "a function that returns a World"),
    ],
)
def test_a_job_that_cannot_be_judged_is_refused_before_any_request(job, make_world, message):
    with pytest.raises(ConfigurationError, match=message):
        evaluate_jobs(job, make_world, model=ScriptedModel([]))


def test_jobs_are_not_taken_for_cases():
    with pytest.raises(ConfigurationError, match="--world"):
        load_cases({"turns": [JOB]})


def test_a_table_holds_jobs_of_one_turn(save):
    [job] = load_jobs(save("jobs.csv", "问题,工具,参数,答案,tags\n取消水壶,cancel_order,order_id=A17,取消,write"))
    assert (job.language, job.tags, job.turns[0].expect[0].args) == ("zh", ["write"], {"order_id": "A17"})


def test_a_report_reads_back_and_its_page_keeps_text_as_text():
    report = evaluate_jobs(JOB, world, model=ScriptedModel([FIND, "<img src=x> is all that I have."]))
    saved = json.loads(json.dumps(report.to_dict()))
    assert JobReport.from_dict(saved).to_dict() == report.to_dict()
    assert "&lt;img src=x&gt;" in report.to_html()
    assert "<img" not in report.to_html()
    with pytest.raises(ConfigurationError, match="on cases"):
        Report.from_dict(saved)


def clerk(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return "Your order is cancelled."
    if "kettle" in last["content"] and body["model"] != "mute":
        return CANCEL
    return "Glad to help. Which order do you mean?"


def run(server, *arguments):
    return toolbind("eval", "jobs.yaml", "--world", SHOP, "--model", "mock", "--base-url", server.url, *arguments)


def test_the_command_reports_and_compares(save):
    save("jobs.yaml", DOCUMENTED_JOBS)
    with ChatServer(clerk) as server:
        result = run(server, "--baseline-model", "mute", "--html", "report.html", "--system", "Be brief.")
        assert result.status == 0
        assert "Pass rate 100.0% (2 of 2; 95% interval 34% to 100%). Unasked or made-up writes: 0." in result.out
        assert "From 1 to 2 of 2: 1 fixed" in result.out
        assert server.requests[0].body["messages"][0]["content"] == "Be brief."
        assert "Pass rate by tag" in Path("report.html").read_text("utf-8")
        saved = save("old.json", run(server, "--json").out)
        assert run(server, "--baseline", saved, "--json").json["comparison"]["cases"] == 2
        assert "own tools" in run(server, "--tools", "calculate").err


def test_the_command_repeats_only_the_jobs_that_the_provider_failed_on(save):
    save("jobs.yaml", DOCUMENTED_JOBS)
    failing = ["Thanks!"]
    with ChatServer(
        lambda body: refusal(400, "No") if body["messages"][-1]["content"] in failing else clerk(body)
    ) as server:
        assert run(server).status == 3
        failing.clear()
        report = run(server, "--json").json
    assert (report["kind"], report["resumed"], report["passed"]) == ("jobs", 1, 2)


def test_an_agent_keeps_its_own_model(save):
    result = toolbind("eval", save("jobs.yaml", DOCUMENTED_JOBS), "--world", f"{SHOP}:with_agent")
    assert result.status == 1
    assert "[cancel] NOT CALLED" in result.out
    assert "Model: scripted" in result.out
