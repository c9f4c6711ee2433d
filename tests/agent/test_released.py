"""Threads that earlier versions stored open whole, and go on."""

import json

import pytest

from tests.agent.released import FOLDER, YES, ask, pays, seen, shop
from tests.support.runs import texts
from toolbind import Command, ConfigurationError, InMemorySaver
from toolbind.agent.core.records import VERSION


@pytest.fixture(params=sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def sample(request):
    return json.loads(request.param.read_bytes())


@pytest.fixture
def saver(sample):
    saver = InMemorySaver()
    for thread_id, thread in sample.items():
        for record in thread["records"]:
            saver.append(thread_id, json.dumps(record))
    return saver


def test_the_current_format_has_a_sample():
    assert (FOLDER / f"records-v{VERSION}.json").exists()


def test_each_thread_reads_as_it_did(sample, saver):
    for thread_id, thread in sample.items():
        assert seen(shop([], saver), thread_id) == thread["seen"]


def test_a_finished_thread_takes_another_turn(local, saver):
    result = ask(local(shop(["再见"], saver)), "再见", "finished")
    assert result["notes"] == ["1 + 2?", "谢谢", "再见"]
    assert len({message.id for message in result["messages"]}) == 8


def test_a_pause_is_answered_by_the_id_that_it_was_given(local, sample, saver):
    [pause] = sample["paused"]["seen"]["interrupts"]
    agent, answer = local(shop([pays(5000)], saver)), Command(resume={pause["id"]: YES})
    assert texts(ask(agent, answer, "paused"))[-1] == "paid 5 with {'budget': 70, 'log': [{'$type': 30}]}"
    with pytest.raises(ConfigurationError):
        ask(agent, answer, "paused")


@pytest.mark.parametrize(("thread_id", "told"), [("approved", "paid 5"), ("crashed", "outcome is unknown")])
def test_a_run_that_was_cut_short_goes_on(local, saver, thread_id, told):
    [text] = texts(ask(local(shop(["done"], saver)), None, thread_id))
    assert told in text
