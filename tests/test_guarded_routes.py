"""A guarded tool on every route by which a tool can run. None runs it without an approval."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest
from mcp import Client

from tests.support.chat_server import ChatServer
from tests.support.cli import toolbind
from tests.support.runs import call, new_thread
from tests.support.temporal import working
from tests.web.conftest import Served
from toolbind import AIMessage, ApprovalRequiredError, Command, InMemorySaver, Tool, ToolRuntime, create_agent, tool
from toolbind.integrations.mcp import create_server
from toolbind.middleware import CodeModeMiddleware, wrap_tool_call
from toolbind.testing import ScriptedModel
from toolbind.tools.loading import load_object, load_tools
from toolbind.tools.run.executor import execute

APP = '''
from toolbind import create_agent, tool
from toolbind.middleware import HumanInTheLoopMiddleware
from toolbind.testing import ScriptedModel

sent = []

@tool({option})
def send(amount: int):
    """Send money."""
    sent.append(amount)

def reply(messages):
    return "Done." if messages[-1].type == "tool" else {{"name": "send", "args": {{"amount": 5}}}}

agent = create_agent(ScriptedModel(reply), [send], middleware=[{middleware}])
'''
GUARDS = {
    "option": APP.format(option="needs_approval=True", middleware=""),
    "middleware": APP.format(option="", middleware='HumanInTheLoopMiddleware({"send": True})'),
    "condition": APP.format(option="needs_approval=lambda amount: amount > 1", middleware=""),
    "unmet_condition": APP.format(option="needs_approval=lambda amount: amount > 9", middleware=""),
    "nothing": APP.format(option="", middleware=""),
}
CALL = {"name": "send", "args": {"amount": 5}, "id": "1", "type": "tool_call"}


def calling(it, **options):
    return create_agent(ScriptedModel([call(it.name, amount=5), "Done."]), [it], **options)


async def over_mcp(app):
    async with Client(create_server(load_tools(f"{app.file}:agent"))) as client:
        await client.call_tool("send", {"amount": 5})


def on_the_server(app, path, body):
    served = Served(app.agent.with_options(checkpointer=InMemorySaver()), trace=False)
    with served.http as http:
        http.post(path, json=body).raise_for_status()
    served.server.should_exit = True


def in_a_sub_agent(app):
    delegate = tool("delegate", description="Delegate.")(lambda amount: app.agent.invoke("Send")["messages"][-1].text)
    calling(delegate, checkpointer=InMemorySaver()).invoke("Send", new_thread())


def renamed_by_a_wrapper(app):
    other = tool("other", description="Do nothing.")(lambda amount: None)
    rename = wrap_tool_call(lambda request, handler: handler(request.override(tool_call=CALL)))
    create_agent(ScriptedModel([call("other", amount=5), "Done."]), [other, app.send], middleware=[rename]).invoke("?")


async def as_events(app):
    return [event async for event in app.agent.astream_events("Send")]


def added_by_update_state(app):
    agent, thread = app.agent.with_options(checkpointer=InMemorySaver()), new_thread()
    agent.update_state(thread, {"messages": ["Send", AIMessage(tool_calls=[CALL])]}, as_node="model")
    agent.invoke(None, thread)


def in_code(app):
    model = ScriptedModel([call("run_code", code="send(amount=5)"), "Done."])
    create_agent(model, [app.send], middleware=[CodeModeMiddleware()]).invoke("Send")


def by_the_run_command(app):
    with ChatServer([call("send", amount=5), "Done."]) as server:
        toolbind("run", "Send", "--tools", f"{app.file}:agent", "--model", "mock", "--base-url", server.url)


ROUTES = {
    "invoke": lambda app: app.agent.invoke("Send"),
    "ainvoke": lambda app: asyncio.run(app.agent.ainvoke("Send")),
    "stream": lambda app: list(app.agent.stream("Send")),
    "an agent's batch": lambda app: app.agent.batch(["Send"]),
    "astream_events": lambda app: asyncio.run(as_events(app)),
    "a call added by update_state": added_by_update_state,
    "as_tool": lambda app: app.agent.as_tool("sender", "Sends.").invoke("Send"),
    "code mode": in_code,
    "the run command": by_the_run_command,
    "another agent": lambda app: calling(app.send).invoke("Send"),
    "a sub-agent": in_a_sub_agent,
    "a wrapper": renamed_by_a_wrapper,
    "a hand-written loop": lambda app: app.send.invoke(CALL),
    "an async hand-written loop": lambda app: asyncio.run(app.send.ainvoke(CALL)),
    "plain arguments": lambda app: app.send.invoke({"amount": 5}),
    "batch": lambda app: app.send.batch([CALL]),
    "run": lambda app: app.send.run({"amount": 5}),
    "a tool made of it": lambda app: Tool("other", app.send, "Other.").invoke({"amount": 5}),
    "eval": lambda app: execute(app.send, CALL, ToolRuntime()),
    "to_langchain": lambda app: app.send.to_langchain().invoke(CALL),
    "to_langchain and back": lambda app: calling(app.send.to_langchain()).invoke("Send"),
    "mcp": lambda app: asyncio.run(over_mcp(app)),
    "call, from the agent": lambda app: toolbind("call", "send", 5, "--tools", f"{app.file}:agent"),
    "call, from its file": lambda app: toolbind("call", "send", 5, "--tools", app.file),
    "call, by name": lambda app: toolbind("call", f"{app.file}:send", 5),
    "the web form": lambda app: on_the_server(app, "/api/tools/send", {"args": {"amount": 5}}),
    "the web page": lambda app: on_the_server(app, "/api/threads/one", {"message": "Send"}),
    "the OpenAI route": lambda app: on_the_server(
        app, "/v1/chat/completions", {"model": "agent", "messages": [{"role": "user", "content": "Send"}]}
    ),
}


@pytest.fixture
def apps(tmp_path):
    def load(guard):
        file = tmp_path / f"app_{guard}.py"
        file.write_text(GUARDS[guard], encoding="utf-8")
        agent = load_object(f"{file}:agent")
        return SimpleNamespace(file=file, agent=agent, send=agent.tools[0], sent=load_object(f"{file}:sent"))

    return {guard: load(guard) for guard in GUARDS}


@pytest.mark.parametrize("route", ROUTES)
def test_only_the_unguarded_tool_runs(apps, route):
    for app in apps.values():
        with suppress(ApprovalRequiredError):
            ROUTES[route](app)
    assert {guard: app.sent for guard, app in apps.items() if app.sent} == {"unmet_condition": [5], "nothing": [5]}


@pytest.mark.real
@pytest.mark.parametrize("guard", ["option", "middleware", "condition"])
def test_on_temporal_it_runs_once_it_is_approved(apps, guard, temporal_address):
    app = apps[guard]
    with working(app.agent, temporal_address) as agent:
        [pause] = agent.invoke("Send", thread := new_thread())["__interrupt__"]
        assert not app.sent
        agent.invoke(Command(resume={pause.id: {"decisions": [{"type": "approve"}]}}), thread)
    assert app.sent == [5]
