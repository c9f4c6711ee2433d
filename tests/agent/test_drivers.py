"""Threads, event loops and cancellation."""

import asyncio
import contextvars
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.runs import add, assert_valid_history, call, new_thread, results, texts
from toolbind import InMemorySaver, ThreadBusyError, ToolRuntime, create_agent, tool
from toolbind.events import listen
from toolbind.middleware import dynamic_prompt, wrap_model_call, wrap_tool_call
from toolbind.testing import ScriptedModel

user = contextvars.ContextVar("user")


@wrap_tool_call
def through(request, handler):
    return handler(request)


@wrap_model_call
async def athrough(request, handler):
    return await handler(request)


@tool
def who():
    """The user."""
    return user.get()


@tool
async def awho():
    """The user."""
    return user.get()


def test_tools_see_the_callers_contextvars(local):
    user.set("用户")
    model = ScriptedModel([[call("who"), call("awho")], "ok"])
    assert texts(local(create_agent(model, [who, awho], middleware=[through])).invoke("go")) == ["用户", "用户"]


def test_invoke_works_inside_a_running_loop():
    async def notebook():
        user.set("cell")
        return create_agent(ScriptedModel([call("awho"), "ok"]), [awho], middleware=[athrough]).invoke("go")

    assert texts(asyncio.run(notebook())) == ["cell"]


def test_a_sync_tool_leaves_the_event_loop_free():
    async def main():
        loop, ticked = asyncio.get_running_loop(), threading.Event()

        @tool
        def block():
            """Wait for the loop."""
            loop.call_soon_threadsafe(ticked.set)
            return ticked.wait(10)

        return await create_agent(ScriptedModel([call("block"), "ok"]), [block]).ainvoke("go")

    assert texts(asyncio.run(main())) == ["true"]


@pytest.mark.parametrize("kind", ["threads", "tasks"])
def test_two_hundred_runs_at_once_share_an_agent(kind):
    everyone = threading.Barrier(200)

    @tool
    def meet(runtime: ToolRuntime):
        """Wait for all runs."""
        everyone.wait(60)
        runtime.context["met"] = True

    @dynamic_prompt
    def prompt(request):
        return f"{request.runtime.context['n']} {request.runtime.context.get('met')}"

    model = ScriptedModel(lambda messages: messages[0].text if results(messages) else call("meet"))
    agent = create_agent(model, [meet], middleware=[prompt, athrough, through])

    async def as_tasks():
        return await asyncio.gather(*(agent.ainvoke("go", context={"n": n}) for n in range(200)))

    with ThreadPoolExecutor(200) as pool:
        as_threads = pool.map(lambda n: agent.invoke("go", context={"n": n}), range(200 if kind == "threads" else 0))
        runs = list(as_threads) or asyncio.run(as_tasks())
    assert [run["messages"][-1].text for run in runs] == [f"{n} True" for n in range(200)]


@pytest.mark.parametrize("middleware", [[], [through]])
def test_cancelling_leaves_a_valid_history_and_a_free_thread(middleware):
    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        @tool
        async def slow():
            """Wait."""
            started.set()
            try:
                await asyncio.sleep(30)
            finally:
                cancelled.set()

        model = ScriptedModel([[call("add", a=1, b=1), call("slow"), call("add", a=2, b=2)], "ok"])
        options = {"middleware": middleware, "checkpointer": InMemorySaver(), "max_parallel_calls": 1}
        agent, thread = create_agent(model, [add, slow], **options), new_thread()
        task = asyncio.create_task(agent.ainvoke("go", thread))
        await started.wait()
        with pytest.raises(ThreadBusyError):
            await agent.ainvoke("me too", thread)
        task.cancel()
        with pytest.raises(asyncio.CancelledError) as caught:
            await task
        await asyncio.wait_for(cancelled.wait(), 10)
        assert caught.value.messages == agent.get_state(thread).values["messages"]
        return await agent.ainvoke("again", thread)

    messages = asyncio.run(main())["messages"]
    assert_valid_history(messages)
    assert [part in text for part, text in zip(["2", "unknown", "did not run"], texts(messages), strict=True)] == [
        True
    ] * 3


def test_ctrl_c_carries_a_valid_history():
    release = threading.Event()

    @tool
    def interrupted():
        """Be interrupted."""
        signal.raise_signal(signal.SIGINT)
        release.wait(20)

    with pytest.raises(KeyboardInterrupt) as caught:
        create_agent(ScriptedModel([call("interrupted")]), [interrupted]).invoke("go")
    release.set()
    assert "unknown" in texts(caught.value.messages)[0]


def test_walking_away_from_a_stream_frees_the_thread():
    agent = create_agent(
        ScriptedModel([call("add", a=1, b=1), call("add", a=2, b=2), "ok"]), [add], checkpointer=InMemorySaver()
    )
    thread = new_thread()
    for _ in agent.stream("one", thread):
        break

    async def main():
        async for _ in agent.astream("two", thread):
            break
        return await agent.ainvoke("three", thread)

    messages = asyncio.run(main())["messages"]
    assert_valid_history(messages)
    assert ["did not run" in text for text in texts(messages)] == [True, True]


def test_a_hung_tool_does_not_keep_the_process_alive():
    program = """
import asyncio, time
from toolbind import create_agent, tool
from toolbind.testing import ScriptedModel
hang = tool("hang", description="Hang.")(lambda: time.sleep(600))
agent = create_agent(ScriptedModel([{"name": "hang"}, "ok"] * 2), [hang], tool_timeout=0.01)
print(agent.invoke("go")["messages"][-1].text, asyncio.run(agent.ainvoke("go"))["messages"][-1].text)
"""
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60).stdout.split() == [b"ok"] * 2
    )


def test_events_nest_under_the_run_and_say_why_it_ended(local):
    events = []
    with listen(events.append):
        local(create_agent(ScriptedModel([[call("add", a=1, b=1), call("nope")], "ok"]), [add])).invoke("go")
    first, last = events[0], events[-1]
    assert (first.type, last.type, last.data["reason"]) == ("run_start", "run_end", "answer")
    assert {event.parent for event in events[1:-1]} == {first.span}
    assert sorted(e.data["message"].status for e in events if e.type == "tool_end") == ["error", "success"]
