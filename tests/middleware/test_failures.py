"""Retries, fallbacks, refusals and a tool's errors. Tests that take `lib` also run on the real LangChain."""

import threading

import pytest

from tests.support.chat_server import ChatServer, Raw, chunk, refusal, sse
from tests.support.runs import call, new_thread, results
from toolbind import (
    AuthenticationError,
    ChatOpenAI,
    ConfigurationError,
    ContextLengthError,
    InMemorySaver,
    ModelError,
    ModelRefusalError,
    OutcomeUnknownError,
    ToolException,
    create_agent,
    middleware,
    tool,
)
from toolbind.middleware import (
    ModelRefusalMiddleware,
    ModelRetryMiddleware,
    ToolErrorMiddleware,
    ToolRetryMiddleware,
    ToolSearchMiddleware,
)
from toolbind.middleware.failures.policy import Backoff
from toolbind.testing import ScriptedModel

DECLINED = {"role": "assistant", "content": None, "refusal": "I cannot help with that."}


def failing(decorate, *errors):
    """A tool that raises these in turn and then works, and the list of its runs."""
    runs = []

    def fetch() -> str:
        """Fetch."""
        runs.append(1)
        if len(runs) <= len(errors):
            raise errors[len(runs) - 1]
        return "fetched"

    return decorate(fetch), runs


def result_under(lib, fetch, *middleware):
    agent = lib.create_agent(lib.model([call("fetch"), "done"]), [fetch], middleware=list(middleware))
    return lib.run(agent, "go")["messages"][2]


def test_a_tool_is_retried_until_it_works(lib):
    fetch, runs = failing(lib.tool, ConnectionError("reset"), TimeoutError("slow"))
    result = result_under(lib, fetch, lib.ToolRetryMiddleware(initial_delay=0, tools=[fetch]))
    assert (result.content, result.status, len(runs)) == ("fetched", "success", 3)


def test_the_last_failure_becomes_an_error_result(lib):
    fetch, runs = failing(lib.tool, *[ValueError("boom")] * 9)
    result = result_under(lib, fetch, lib.ToolRetryMiddleware(max_retries=1, initial_delay=0))
    assert result.content.startswith("Tool 'fetch' failed after 2 attempts with ValueError: boom")
    assert (result.status, result.name, len(runs)) == ("error", "fetch", 2)
    worded = lib.ToolRetryMiddleware(max_retries=0, on_failure=lambda error: f"稍后再试：{error}")
    assert result_under(lib, fetch, worded).content == "稍后再试：boom"


def test_on_failure_error_ends_the_run_unless_outer_middleware_handles_it(lib):
    fetch, _ = failing(lib.tool, *(KeyError("gone") for _ in range(9)))
    retry = lib.ToolRetryMiddleware(max_retries=1, initial_delay=0, on_failure="error")
    with pytest.raises(KeyError, match="gone"):
        result_under(lib, fetch, retry)
    outer = lib.ToolErrorMiddleware(lambda error, request: f"{request.tool_call['name']}: {type(error).__name__}")
    result = result_under(lib, fetch, outer, retry)
    assert (result.content, result.status) == ("fetch: KeyError", "error")


def test_an_error_that_on_error_leaves_ends_the_run(lib):
    fetch, runs = failing(lib.tool, PermissionError("no"))
    retry = lib.ToolRetryMiddleware(retry_on=(ConnectionError,), initial_delay=0)
    with pytest.raises(PermissionError):
        result_under(lib, fetch, lib.ToolErrorMiddleware(lambda error, request: None), retry)
    assert len(runs) == 1


def test_the_model_is_retried(lib):
    model = lib.model([refusal(500, "busy"), refusal(429, "slow down"), "hello"])
    agent = lib.create_agent(model, middleware=[lib.ModelRetryMiddleware(initial_delay=0)])
    assert lib.run(agent, "hi")["messages"][-1].content == "hello"


def test_the_models_last_failure_becomes_the_reply(lib):
    model = lib.model(lambda body: refusal(503, "busy"))
    agent = lib.create_agent(model, middleware=[lib.ModelRetryMiddleware(max_retries=1, initial_delay=0)])
    assert lib.run(agent, "hi")["messages"][-1].content.startswith("Model call failed after 2 attempts with")
    agent = lib.create_agent(model, middleware=[lib.ModelRetryMiddleware(max_retries=0, on_failure="error")])
    with pytest.raises(Exception, match="busy"):
        lib.run(agent, "hi")


@pytest.mark.parametrize("status", [400, 401])
def test_what_would_fail_again_is_not_retried(lib, status):
    agent = lib.create_agent(lib.model([refusal(status, "never")]), middleware=[lib.ModelRetryMiddleware()])
    with pytest.raises(Exception, match="never"):
        lib.run(agent, "hi")
    assert len(lib.bodies()) == 1


def test_fallback_on_chooses_the_errors(lib):
    first, second = lib.model([refusal(500, "busy"), refusal(500, "broken")]), lib.model(["second"])
    fallback = lib.ModelFallbackMiddleware(second, fallback_on=lambda error: "busy" in str(error))
    agent = lib.create_agent(first, middleware=[fallback])
    assert lib.run(agent, "hi")["messages"][-1].content == "second"
    with pytest.raises(Exception, match="broken"):
        lib.run(agent, "hi")


def test_a_refusal_raises(lib):
    agent = lib.create_agent(lib.model([DECLINED, "I cannot say."]), middleware=[lib.ModelRefusalMiddleware()])
    with pytest.raises(lib.ModelRefusalError, match="I cannot help with that") as caught:
        lib.run(agent, "hi")
    assert caught.value.raw_message.type == "ai"
    assert lib.run(agent, "hi")["messages"][-1].content == "I cannot say."


def test_a_filtered_reply_and_a_refusal_of_the_responses_api_raise():
    part = {"type": "refusal", "refusal": "No."}
    refused = Raw({"status": "completed", "output": [{"type": "message", "role": "assistant", "content": [part]}]})
    with ChatServer([{"role": "assistant", "content": "Part", "finish_reason": "content_filter"}, refused]) as server:
        server.refuse = lambda request: None
        for responses, said in ((False, "Part"), (True, "No.")):
            model = ChatOpenAI(model="mock", base_url=server.url, use_responses_api=responses)
            with pytest.raises(ModelRefusalError, match=said):
                create_agent(model, middleware=[ModelRefusalMiddleware()]).invoke("hi")


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_call_that_timed_out_is_repeated_only_if_idempotent(deploy, idempotent):
    runs, release = [], threading.Event()

    @tool(timeout=0.05, idempotent=idempotent)
    def pay() -> str:
        """Pay."""
        runs.append(1)
        release.wait(5 if len(runs) == 1 else 0)
        return "paid"

    retry = ToolRetryMiddleware(retry_on=(Exception,), initial_delay=0, on_failure=lambda error: "Try again.")
    agent = create_agent(ScriptedModel([call("pay"), "done"]), [pay], middleware=[retry])
    [result] = results(deploy(agent).invoke("go"))
    release.set()
    assert len(runs) == 1 + idempotent
    assert result.response_metadata.get("outcome") == (None if idempotent else "unknown")
    assert ("may have taken effect" in result.text) != idempotent


def wrapped(cause):
    error = RuntimeError("wrapped")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize("error", [OutcomeUnknownError("lost"), wrapped(OutcomeUnknownError("lost"))])
def test_a_call_whose_answer_was_lost_is_not_repeated(error):
    fetch, runs = failing(tool, error)
    agent = create_agent(ScriptedModel([call("fetch"), "done"]), [fetch], middleware=[ToolRetryMiddleware()])
    assert results(agent.invoke("go"))[0].response_metadata["outcome"] == "unknown"
    assert len(runs) == 1


def test_an_agent_in_a_tool_is_retried_only_until_it_has_acted(local):
    fetch, runs = failing(tool)
    down = ModelError("down", status_code=503)
    inner = create_agent(ScriptedModel([down, call("fetch"), ModelError("down again", status_code=503)]), [fetch])

    @tool
    def delegate() -> str:
        """Ask the other agent."""
        return inner.invoke("go")["messages"][-1].text

    retry = ToolRetryMiddleware(max_retries=5, initial_delay=0)
    [result] = results(
        local(create_agent(ScriptedModel([call("delegate"), "done"]), [delegate], middleware=[retry])).invoke("go")
    )
    assert "after 2 attempts" in result.text and (result.response_metadata["outcome"], len(runs)) == ("unknown", 1)


def test_a_call_whose_result_failed_its_check_is_not_repeated():
    fetch, runs = failing(tool(check_result=lambda result: False))
    create_agent(ScriptedModel([call("fetch"), "done"]), [fetch], middleware=[ToolRetryMiddleware()]).invoke("go")
    assert len(runs) == 1


def test_an_error_outside_retry_on_reaches_the_model(local):
    fetch, runs = failing(tool, ToolException("no such order"))
    retry = ToolRetryMiddleware(retry_on=ConnectionError, on_failure="error")
    agent = create_agent(ScriptedModel([call("fetch"), "done"]), [fetch], middleware=[retry])
    assert (results(local(agent).invoke("go"))[0].text, len(runs)) == ("Error: no such order", 1)


def test_async_on_error_works_anywhere_and_its_text_holds_no_key(deploy):
    async def describe(error, request):
        return str(error)

    fetch, _ = failing(tool, ValueError("GET /x?api_key=abcdefgh12345678 failed"))
    handling = ToolErrorMiddleware(aon_error=describe)
    agent = create_agent(ScriptedModel([call("fetch"), "done"]), [fetch], middleware=[handling])
    assert results(deploy(agent).invoke("go"))[0].text == "GET /x?api_key=[hidden] failed"


def test_a_run_that_a_tools_error_ended_leaves_a_thread_that_goes_on(deploy):
    fetch, runs = failing(tool, ValueError("boom"))
    handling = ToolErrorMiddleware(lambda error, request: None)
    model = ScriptedModel([call("fetch"), "done"])
    agent, config = (
        deploy(create_agent(model, [fetch], middleware=[handling], checkpointer=InMemorySaver())),
        new_thread(),
    )
    with pytest.raises(ValueError, match="boom"):
        agent.invoke("go", config)
    assert (agent.invoke("and now?", config)["messages"][-1].text, len(runs)) == ("done", 1)


def test_retried_calls_still_run_together():
    both = threading.Barrier(2, timeout=5)

    @tool
    def meet(n: int) -> int:
        """Wait for the other call."""
        both.wait()
        return n

    model = ScriptedModel([[call("meet", n=1), call("meet", n=2)], "done"])
    agent = create_agent(model, [meet], middleware=[ToolRetryMiddleware(max_retries=0)])
    assert [result.text for result in results(agent.invoke("go"))] == ["1", "2"]


def test_a_reply_that_has_begun_to_stream_is_not_retried(local):
    with ChatServer([Raw(pieces=sse(chunk({"content": "Half of a reply. "})), dies=True), "again"]) as server:
        model = ChatOpenAI(model="mock", base_url=server.url, max_retries=0)
        agent = local(create_agent(model, middleware=[ModelRetryMiddleware(initial_delay=0)]))
        with pytest.raises(ModelError):
            list(agent.stream("hi", stream_mode="messages"))
        assert len(server.requests) == 1


@pytest.mark.parametrize("kind", [AuthenticationError, ContextLengthError])
def test_lasting_errors_pass_through(kind):
    with pytest.raises(kind):
        create_agent(ScriptedModel([kind("no")]), middleware=[ModelRetryMiddleware()]).invoke("hi")


def test_delays_grow_to_their_limit():
    assert [Backoff(9, 2.0, 1, 5, False).delay_after(n) for n in (1, 2, 3, 4, 5000)] == [1, 2, 4, 5, 5]
    assert Backoff(9, 0, 3, 5, False).delay_after(4) == 3
    delays = {Backoff(9, 2, 4, 60, True).delay_after(1) for _ in range(20)}
    assert len(delays) > 1 and all(3 <= delay <= 5 for delay in delays)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ToolRetryMiddleware(max_retries=-1), "max_retries"),
        (lambda: ModelRetryMiddleware(on_failure="ignore"), "on_failure"),
        (lambda: ModelRetryMiddleware(retry_on="timeout"), "retry_on"),
        (ToolErrorMiddleware, "on_error"),
        (lambda: create_agent(ScriptedModel(), middleware=[ToolRetryMiddleware(tools=["serch"])]), "serch"),
        (lambda: ToolSearchMiddleware(searchable_tools=["a"]), "always"),
    ],
)
def test_wrong_arguments_are_named(make, words):
    with pytest.raises(ConfigurationError, match=words):
        make()


@pytest.mark.real
def test_each_of_langchains_names_is_here_or_says_what_to_use():
    import langchain.agents.middleware

    for name in set(langchain.agents.middleware.__all__) - set(middleware.__all__):
        with pytest.raises(ImportError, match=rf"does not offer {name}\. \w"):
            exec(f"from toolbind.middleware import {name}")


@pytest.mark.parametrize("retries", [0, 2])
def test_a_tools_own_retries_never_repeat_an_agent_that_has_acted(local, retries):
    fetch, runs = failing(tool)
    inner = ScriptedModel(lambda messages: ModelError("down") if results(messages) else call("fetch"))
    delegate = create_agent(inner, [fetch]).as_tool("delegate", "Fetches.", retries=retries)
    agent = create_agent(ScriptedModel([call("delegate", task="go"), "done"]), [delegate])
    [result] = results(local(agent).invoke("go"))
    assert "may have taken effect" in result.text
    assert (result.response_metadata["outcome"], len(runs)) == ("unknown", 1)


def test_an_error_that_the_program_is_handling_does_not_stop_retries(local):
    fetch, runs = failing(tool(retries=1), OSError("reset"))
    try:
        raise OutcomeUnknownError("of an earlier run")
    except OutcomeUnknownError:
        [result] = results(local(create_agent(ScriptedModel([call("fetch"), "done"]), [fetch])).invoke("go"))
    assert (result.status, len(runs)) == ("success", 2)


def test_an_unknown_outcome_stays_one_under_handle_tool_error(local):
    fetch, _ = failing(tool(handle_tool_error=True), OutcomeUnknownError("No answer came."))
    [result] = results(local(create_agent(ScriptedModel([call("fetch"), "done"]), [fetch])).invoke("go"))
    assert result.response_metadata["outcome"] == "unknown"
