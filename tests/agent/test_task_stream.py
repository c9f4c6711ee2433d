"""The stream modes "tasks", "checkpoints" and "debug"."""

import pytest

from tests.support.both_libraries import ask, on_both
from tests.support.runs import add, call, new_thread
from toolbind import Command, InMemorySaver, create_agent, tool
from toolbind.agent.drivers.presenter import Presenter
from toolbind.errors import ConfigurationError
from toolbind.integrations.temporal.follower import Follower
from toolbind.testing import ScriptedModel


def outline(item):
    """Without what differs from run to run."""
    payload = {key: value for key, value in item["payload"].items() if key not in ("id", "metadata")}
    for key in payload.keys() & {"config", "parent_config"}:
        payload[key] = payload[key] and sorted(payload[key]["configurable"])
    if "tasks" in payload:
        payload["tasks"] = [task["name"] for task in payload["tasks"]]
    if "interrupts" in payload:
        payload["interrupts"] = [each["value"] for each in payload["interrupts"]]
    if isinstance(payload.get("input"), list):
        payload["input"] = [(each["name"], each["args"]) for each in payload["input"]]
    return sorted(item), item["type"], item["step"], payload


@on_both("local")
def test_debug(lib):
    @lib.before_model
    def look(state, runtime):
        return None

    def agent(**options):
        return lib.agent(lib.model(call("add", a=1, b=2), "3"), [lib.tool(add.func)], middleware=[look], **options)

    stored, thread = agent(checkpointer=lib.InMemorySaver()), new_thread()
    runs = [agent().stream(ask(), stream_mode="debug")]
    runs += [list(stored.stream(ask(), thread, stream_mode="debug")) for _ in range(2)]
    return [[outline(item) for item in run] for run in runs]


@on_both("local")
def test_a_pause_ends_its_task(lib):
    @lib.tool
    def confirm():
        """Confirm."""
        return lib.interrupt("Sure?")

    agent, thread = (
        lib.agent(lib.model(call("confirm"), "Done."), [confirm], checkpointer=lib.InMemorySaver()),
        new_thread(),
    )
    inputs = (ask(), lib.Command(resume="yes"))
    return [[outline(item) for item in agent.stream(each, thread, stream_mode="debug")] for each in inputs]


def test_tasks_and_checkpoints_are_the_payloads_of_debug(local):
    model = ScriptedModel([[call("add", a=1, b=2), call("add", a=3, b=4)], "Done."])
    agent, thread = create_agent(model, [add], checkpointer=InMemorySaver()), new_thread()
    items = list(local(agent).stream("?", thread, stream_mode=["tasks", "checkpoints", "debug"]))
    debug, tasks, points = (
        [data for mode, data in items if mode == name] for name in ("debug", "tasks", "checkpoints")
    )
    assert [item["payload"] for item in debug] == [data for mode, data in items if mode != "debug"]
    started, ended = ([task["id"] for task in tasks if key in task] for key in ("input", "result"))
    assert len(set(started)) == 4
    assert sorted(started) == sorted(ended)
    assert [point["config"] for point in points] == [each.config for each in agent.get_state_history(thread)][::-1]


def test_an_approval_is_shown_and_then_the_edited_call(local):
    guarded = tool(add.func, needs_approval=True)
    agent = local(create_agent(ScriptedModel([call("add", a=1, b=2), "9"]), [guarded], checkpointer=InMemorySaver()))
    *_, last = agent.stream("?", thread := new_thread(), stream_mode="tasks")
    assert last["interrupts"][0]["value"]["action_requests"][0]["name"] == "add"
    edit = {"type": "edit", "edited_action": {"name": "add", "args": {"a": 4, "b": 5}}}
    start, end, *_ = agent.stream(Command(resume={"decisions": [edit]}), thread, stream_mode="tasks")
    assert (start["input"][0]["args"], end["id"]) == ({"a": 4, "b": 5}, last["id"])


def test_an_inner_agents_tasks(local):
    inner = create_agent(ScriptedModel(["Inner."]))

    @tool
    def delegate():
        """Delegate."""
        return inner.invoke("?")["messages"][-1].text

    agent = local(create_agent(ScriptedModel([call("delegate"), "Done."]), [delegate]))
    tasks = [(len(ns), task["name"]) for ns, task in agent.stream("?", stream_mode="tasks", subgraphs=True)]
    assert tasks[2:6] == [(0, "tools"), (1, "model"), (1, "model"), (0, "tools")]


def test_temporal_refuses_these_modes():
    with pytest.raises(ConfigurationError, match="Temporal has no stream_mode 'debug'"):
        Follower("turn", Presenter("debug", dict))
