"""Tests that take `lib` also run on the real LangChain."""

from tests.support.runs import call, new_thread, results
from toolbind import SqliteSaver, SystemMessage, create_agent
from toolbind.middleware import PIIMiddleware, TodoListMiddleware, ToolRetryMiddleware, TrimHistoryMiddleware
from toolbind.quality import lint
from toolbind.testing import ScriptedModel

PLAN = [{"content": "查订单", "status": "in_progress"}, {"content": "退款", "status": "pending"}]


def test_the_list_is_kept_in_the_state(lib):
    model = lib.model([call("write_todos", todos=PLAN[:1]), call("write_todos", todos=PLAN), "done"])
    todos = lib.TodoListMiddleware(system_prompt="Plan first.", tool_description="Write the plan.")
    state = lib.run(lib.create_agent(model, system_prompt="Be kind.", middleware=[todos]), "go")
    assert state["todos"] == PLAN
    assert (state["messages"][4].name, state["messages"][4].content) == ("write_todos", f"Updated todo list to {PLAN}")
    sent = lib.bodies()[-1]
    prompt = sent["messages"][0]["content"]
    assert (
        prompt if isinstance(prompt, str) else "".join(part["text"] for part in prompt)
    ) == "Be kind.\n\nPlan first."
    assert sent["tools"][0]["function"]["description"] == "Write the plan."


def test_two_lists_in_one_reply_and_a_wrong_status_are_refused(lib):
    wrong = call("write_todos", todos=[{"content": "x", "status": "later"}])
    model = lib.model([[call("write_todos", todos=PLAN), call("write_todos", todos=[])], wrong, "done"])
    state = lib.run(lib.create_agent(model, middleware=[lib.TodoListMiddleware()]), "go")
    assert [message.status for message in state["messages"] if message.type == "tool"] == ["error"] * 3
    assert "todos" not in state


def test_the_list_outlives_a_restart_and_the_messages_that_held_it(local, tmp_path):
    model, config = ScriptedModel([call("write_todos", todos=PLAN), "planned", "going on"]), new_thread()
    for question in ("plan", "go on"):
        agent = create_agent(
            model,
            system_prompt=SystemMessage([{"type": "text", "text": "Be kind."}]),
            middleware=[TrimHistoryMiddleware(max_messages=3), TodoListMiddleware()],
            checkpointer=SqliteSaver(tmp_path / "threads.db"),
        )
        assert local(agent).invoke(question, config)["todos"] == PLAN
    assert ["查订单" in request.messages[0].text for request in model.requests] == [False, False, True]


def test_the_update_passes_through_other_wrappers(deploy):
    plan = [{"content": "Call 13812345678", "status": "pending"}]
    middleware = [PIIMiddleware("cn_mobile", apply_to_tool_results=True), ToolRetryMiddleware(), TodoListMiddleware()]
    state = deploy(
        create_agent(ScriptedModel([call("write_todos", todos=plan), "done"]), middleware=middleware)
    ).invoke("go")
    assert state["todos"] == plan and "[REDACTED_CN_MOBILE]" in results(state)[0].text


def test_the_tool_passes_the_lint():
    assert list(lint(TodoListMiddleware().tools)) == []
