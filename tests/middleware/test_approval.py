"""Approval of some calls, and of one call at a time. Tests that take `lib` also run on the real LangChain."""

import jsonschema_rs
import pytest

from tests.support.runs import add, call, new_thread, texts
from toolbind import Command, ConfigurationError, InMemorySaver, SqliteSaver, create_agent
from toolbind.middleware import HumanInTheLoopMiddleware
from toolbind.testing import ScriptedModel

APPROVE = {"type": "approve"}


def edit(name="pay", **args):
    return {"type": "edit", "edited_action": {"name": name, "args": args}}


def is_large(request):
    return request.tool_call["args"]["yuan"] > 100


def paying(lib, amounts, rule, **options):
    """A function that runs the agent's thread on, and the list of payments."""
    paid = []

    @lib.tool
    def pay(yuan: int) -> str:
        """Pay."""
        paid.append(yuan)
        return f"paid {yuan}"

    model = lib.model([[{**call("pay", yuan=yuan), "id": f"c{yuan}"} for yuan in amounts], "done"])
    approval = lib.HumanInTheLoopMiddleware({"pay": rule}, **options)
    agent, config = (
        lib.create_agent(model, [pay], middleware=[approval], checkpointer=lib.InMemorySaver()),
        new_thread(),
    )
    return lambda input: lib.run(agent, input, config), paid


def test_when_picks_the_calls(lib):
    rule = lib.InterruptOnConfig(allowed_decisions=["approve", "reject"], when=is_large, args_schema={"type": "object"})
    run, paid = paying(lib, [5, 500], rule)
    [pause] = run("go")["__interrupt__"]
    assert ([action["args"] for action in pause.value["action_requests"]], paid) == ([{"yuan": 500}], [])
    state = run(lib.Command(resume={"decisions": [{"type": "reject"}]}))
    assert (paid, state["messages"][-1].content) == ([5], "done")


@pytest.mark.parametrize("notice", [None, "改过了。"])
def test_the_edit_notice(lib, notice):
    run, _ = paying(lib, [500], True, edit_notice=notice)
    run("go")
    result = run(lib.Command(resume={"decisions": [edit(yuan=50)]}))["messages"][2].content
    assert result.startswith(notice or "paid 50") and result.endswith("paid 50")


def test_one_pause_for_each_call(lib):
    rule = {"allowed_decisions": ["approve", "edit"], "when": is_large, "description": "Sure?"}
    run, paid = paying(lib, [5, 500, 600], rule, interrupt_mode="per_call")
    first, second = sorted(run("go")["__interrupt__"], key=lambda pause: pause.value["tool_call_id"])
    shown = {"type": "tool_approval", "tool_call_id": "c500", "name": "pay", "args": {"yuan": 500}}
    assert (first.value, paid) == ({**shown, "description": "Sure?"}, [5])
    answers = [APPROVE, edit(yuan=1), edit(yuan="x"), edit("other", yuan=1), {"type": "reject"}]
    assert [jsonschema_rs.is_valid(first.response_schema, each) for each in answers] == [
        True,
        True,
        False,
        False,
        False,
    ]
    with pytest.raises(ValueError):
        run(lib.Command(resume={second.id: edit("other", yuan=1)}))
    assert [pause.id for pause in run(lib.Command(resume={second.id: edit(yuan=60)}))["__interrupt__"]] == [first.id]
    assert run(lib.Command(resume={first.id: APPROVE}))["messages"][-1].content == "done"
    assert paid == [5, 60, 500]


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_a_rejection_holds_after_a_restart_though_when_has_changed_its_mind(local, tmp_path, mode):
    def start(asks, *replies):
        approval = HumanInTheLoopMiddleware({"add": {"when": lambda request: asks}}, interrupt_mode=mode)
        saver = SqliteSaver(tmp_path / "threads.db")
        return local(create_agent(ScriptedModel(replies), [add], middleware=[approval], checkpointer=saver))

    config = new_thread()
    start(True, call("add", a=1, b=2)).invoke("go", config)
    state = start(False, "done").invoke(Command(resume={"decisions": [{"type": "reject"}]}), config)
    assert "rejected" in texts(state)[0]


def test_when_sees_what_the_tool_will_and_asks_if_it_fails(deploy):
    approval = HumanInTheLoopMiddleware(
        {"add": {"when": lambda request: request.tool_call["args"]["a"] / request.tool_call["args"]["b"] > 100}},
        interrupt_mode="per_call",
    )
    model = ScriptedModel([[call("add", a="500", b=1), call("add", a="5", b=1), call("add", a=1, b=0)]])
    agent = deploy(create_agent(model, [add], middleware=[approval], checkpointer=InMemorySaver()))
    assert [int(pause.value["args"]["a"]) for pause in agent.invoke("go", new_thread())["__interrupt__"]] == [500, 1]


@pytest.mark.parametrize(
    ("rule", "options", "words"),
    [({"when": True}, {}, "when"), ({"if": None}, {}, "when"), (True, {"interrupt_mode": "each"}, "per_call")],
)
def test_wrong_arguments_are_named(rule, options, words):
    with pytest.raises(ConfigurationError, match=words):
        HumanInTheLoopMiddleware({"add": rule}, **options)
