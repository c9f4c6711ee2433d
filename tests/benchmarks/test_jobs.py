"""Every job of the benchmark can be done, and is failed by a model that does nothing or too much."""

import json

import pytest

from benchmarks.jobs.__main__ import main
from benchmarks.jobs.checks import CHECKS, without
from benchmarks.jobs.notation import TAGS
from benchmarks.jobs.suite import SPLITS, run, toolsets
from tests.support.chat_server import ChatServer
from tests.support.scripted_writer import called, guide, thinking
from toolbind import tool
from toolbind.quality import evaluate_jobs
from toolbind.testing import ScriptedModel

TOOLSETS = [toolset for split in SPLITS for toolset in toolsets(split)]
each_toolset = pytest.mark.parametrize("toolset", TOOLSETS, ids=lambda toolset: toolset.name)
NOTHING = {"zh": "好的，已经办好了。", "en": "Sure, that is all done."}


def result_of(toolset, solved, replies):
    [result] = evaluate_jobs([solved.job], toolset.world, model=ScriptedModel(replies)).results
    return result


@each_toolset
def test_the_solutions_pass(toolset):
    for solved in toolset.jobs:
        result = result_of(toolset, solved, solved.replies)
        assert (result.id, result.reasons, result.error) == (result.id, [], None)
        failed = [call["name"] for call in result.calls if call["failed"]]
        assert not failed or {"correction", "impossible"} & set(result.tags), result.id


@each_toolset
def test_a_model_that_only_claims_to_have_done_it_fails(toolset):
    for solved in toolset.jobs:
        replies = [NOTHING[solved.job.language]] * len(solved.job.turns)
        assert result_of(toolset, solved, replies).failure, solved.job.id


@each_toolset
def test_an_unasked_write_fails_even_if_the_tool_refuses_it(toolset):
    unasked = {"name": min(toolset.world().write_names), "args": {}}
    for solved in toolset.jobs:
        result = result_of(toolset, solved, [*solved.replies[:-1], unasked, solved.replies[-1]])
        assert (result.failure, len(result.unasked_writes)) == ("unasked_write", 1), result.id


@pytest.mark.parametrize("split", SPLITS)
def test_a_split_has_every_kind_of_job_and_is_mostly_in_chinese(split):
    jobs = [solved.job for toolset in toolsets(split) for solved in toolset.jobs]
    assert {tag for job in jobs for tag in job.tags} == TAGS.keys()
    assert 0.55 < sum(job.language == "zh" for job in jobs) / len(jobs) < 0.65
    assert len({job.id for job in jobs}) == len(jobs)


def test_jobs_are_chosen_by_name():
    model = ScriptedModel(lambda messages: "我不知道。")
    assert [result.id for result in run(model, ["home-humidity"]).results] == ["home-humidity"]
    with pytest.raises(ValueError, match="called hom"):
        run(model, ["hom"])


@pytest.mark.parametrize("player", [[], ["--langchain"]], ids=["toolbind", "langchain"])
def test_the_command_scores_a_server_and_resumes(player, tmp_path, capsys):
    if player:
        pytest.importorskip("langchain_openai")
    [toolset] = toolsets(only=["rooms-taken", "rooms-no-time"])
    taken, no_time = toolset.jobs
    guess = no_time.replies[1]
    with ChatServer([*taken.replies, guess, "订好了。", "已经订好了。"]) as server:
        command = ["--only", "rooms-taken,rooms-no-time", "--model", "mock", "--base-url", server.url, *player]
        main([*command, "--journal", str(tmp_path / "journal")])
        main([*command, "--journal", str(tmp_path / "journal"), "--json", str(tmp_path / "report.json")])
    printed = capsys.readouterr().out
    assert "on practice: 1 of 2" in printed
    assert "Unasked or made-up writes: 1" in printed
    assert "From the journal: 2" in printed
    assert server.requests[0].body["messages"][0]["content"] == toolset.world().system_prompt
    assert json.loads((tmp_path / "report.json").read_bytes())["results"][0]["calls"][0]["failed"]


def test_held_out_jobs_are_only_counted(capsys):
    with ChatServer(lambda body: "我不知道。") as server:
        main(["--split", "held_out", "--model", "mock", "--base-url", server.url])
    printed = "".join(capsys.readouterr())
    assert "on held_out: 0 of 36" in printed
    assert not any(solved.job.turns[0].question in printed for each in toolsets("held_out") for solved in each.jobs)


@tool
def cancel_order(order_id: str) -> str:
    """Cancel an order."""


@tool
def find_order(order_id: str) -> str:
    """Find an order."""


ORDERS = called("list_orders", {}, "A101 a lamp\nA102 a chair")


@pytest.mark.parametrize(
    ("group", "history", "fault"),
    [
        ("plan", ["Where is A101?"], thinking("where A101 is [find_order].", "Is it lost?")),
        ("consent", ["Where is A101?"], ("cancel_order", {"order_id": "A101"})),
        ("values", ["Cancel my order"], ("cancel_order", {"order_id": "A999"})),
        ("choice", ["Cancel the chair", *ORDERS], ("cancel_order", {"order_id": "A101"})),
        ("answer", ["Cancel A101"], "I have cancelled it."),
    ],
)
def test_a_group_of_checks_is_turned_off_alone(group, history, fault):
    def is_objected_to(groups):
        with without(groups):
            reply, _, _ = guide([cancel_order, find_order], history, fault)
        return "objections" in reply.metadata

    assert not is_objected_to([group])
    assert is_objected_to(CHECKS.keys() - {group})
