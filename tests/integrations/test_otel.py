"""Spans, as the real SDK exports them."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.trace import SpanKind, StatusCode

from tests.support.chat_server import ChatServer, Raw, refusal
from toolbind import ChatOpenAI, HumanMessage, InMemorySaver, ToolException, create_agent, tool
from toolbind.errors import ModelError
from toolbind.integrations.otel import instrument, uninstrument
from toolbind.testing import ScriptedModel

CHAT = ("chat scripted", [])
CALL = {"name": "weather", "args": {"city": "北京"}, "id": "c1"}


class Recording:
    def __init__(self):
        self.provider, self._exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.own_span = self.provider.get_tracer("application").start_as_current_span

    @property
    def spans(self):
        return sorted(self._exporter.get_finished_spans(), key=lambda span: span.start_time)

    def first(self, operation):
        return next(span for span in self.spans if span.name.startswith(operation))

    def tree(self, parent=None):
        children = [span for span in self.spans if (span.parent and span.parent.span_id) == parent]
        return [(span.name, self.tree(span.context.span_id)) for span in children]


@pytest.fixture
def otel(caplog):
    recording = Recording()
    instrument(tracer_provider=recording.provider)
    yield recording
    uninstrument()
    assert not trace.get_current_span().get_span_context().is_valid
    logged = caplog.get_records("call")
    assert [record for record in logged if "opentelemetry" in record.name or "listener" in record.message] == []


@tool
def weather(city: str) -> str:
    """Look up the weather."""
    if city != "北京":
        raise ToolException(f"No such city: {city}")
    return "晴"


def test_a_run_is_nested_under_the_applications_span(otel, local):
    agent = local(create_agent(ScriptedModel([CALL, "晴。"]), [weather], name="helper"))
    with otel.own_span("request"):
        agent.invoke("天气？")
        with otel.own_span("afterwards"):
            pass
    run = ("invoke_agent helper", [CHAT, ("execute_tool weather", []), CHAT])
    assert otel.tree() == [("request", [run, ("afterwards", [])])]
    assert len({span.context.trace_id for span in otel.spans}) == 1


def test_spans_opened_inside_parallel_tools_stay_under_their_own_tool(otel, local):
    together = threading.Barrier(2, timeout=30)

    @tool
    def blocking() -> None:
        """Wait on a thread."""
        with otel.own_span("on a thread"):
            together.wait()

    @tool
    async def awaiting() -> None:
        """Wait in a task."""
        with otel.own_span("in a task"):
            await asyncio.to_thread(together.wait)

    local(
        create_agent(ScriptedModel([[{"name": "blocking"}, {"name": "awaiting"}], "ok"]), [blocking, awaiting])
    ).invoke("go")
    [(name, children)] = otel.tree()
    assert name == "invoke_agent"
    assert sorted(children) == [
        CHAT,
        CHAT,
        ("execute_tool awaiting", [("in a task", [])]),
        ("execute_tool blocking", [("on a thread", [])]),
    ]


def test_concurrent_runs_do_not_cross(otel):
    def agent(number):
        return create_agent(ScriptedModel([CALL, "ok"]), [weather], name=f"a{number}")

    async def gathered():
        await asyncio.gather(*(agent(number).ainvoke("go") for number in range(5)))

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda number: agent(number).invoke("go"), range(5, 10)))
    asyncio.run(gathered())
    steps = [CHAT, ("execute_tool weather", []), CHAT]
    assert sorted(otel.tree()) == [(f"invoke_agent a{number}", steps) for number in range(10)]


def test_an_agent_used_as_a_tool(otel, local):
    inner = create_agent(ScriptedModel([CALL, "晴"]), [weather], name="inner")

    @tool
    def ask(question: str) -> str:
        """Ask the expert."""
        with otel.own_span("delegate"):
            return inner.invoke(question)["messages"][-1].text

    model = ScriptedModel([{"name": "ask", "args": {"question": "?"}}, "ok"])
    outer = local(create_agent(model, [ask], name="outer", checkpointer=InMemorySaver()))
    outer.invoke("go", {"configurable": {"thread_id": "t1"}})
    nested = ("delegate", [("invoke_agent inner", [CHAT, ("execute_tool weather", []), CHAT])])
    assert otel.tree() == [("invoke_agent outer", [CHAT, ("execute_tool ask", [nested]), CHAT])]
    attributes = otel.first("execute_tool weather").attributes
    assert (attributes["gen_ai.agent.name"], attributes["gen_ai.conversation.id"]) == ("inner", "t1")


def test_a_hand_written_loop(otel):
    model = ScriptedModel([CALL, CALL, "ok", "ok", "ok", "ok"]).bind_tools([weather])

    async def awaited():
        await weather.ainvoke((await model.ainvoke("go")).tool_calls[0])
        assert [chunk async for chunk in model.astream("go")]

    with otel.own_span("loop"):
        weather.invoke(model.invoke("go").tool_calls[0])
        asyncio.run(awaited())
        assert list(model.stream("go"))
        model.batch(["a", "b"])
    assert otel.tree() == [("loop", [CHAT, ("execute_tool weather", [])] * 2 + [CHAT] * 4)]


def test_a_stream_leaks_no_span_to_its_reader_and_ends_when_it_is_dropped(otel):
    stream = create_agent(ScriptedModel([CALL, "ok"]), [weather]).stream("go")
    next(stream)
    with otel.own_span("reader"):
        pass
    stream.close()
    assert otel.tree() == [("invoke_agent", [CHAT]), ("reader", [])]
    run = otel.first("invoke_agent")
    assert (run.attributes["toolbind.run.reason"], run.status.status_code) == ("cancelled", StatusCode.UNSET)


def test_the_attributes_of_a_real_request(otel):
    usage = {"prompt_tokens": 12, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 8}}
    choice = {"index": 0, "message": {"role": "assistant", "content": "hi"}, "finish_reason": "stop"}
    answer = Raw({"id": "r9", "model": "mock-2", "choices": [choice], "usage": usage})
    with ChatServer([refusal(429, "slow down", {"retry-after-ms": "1"}), answer]) as server:
        model = ChatOpenAI(model="mock", base_url=server.url, temperature=0.0, max_tokens=50, stop="END")
        model.invoke("hi")
    [span] = otel.spans
    assert (span.name, span.kind, [event.name for event in span.events]) == (
        "chat mock",
        SpanKind.CLIENT,
        ["toolbind.retry"],
    )
    assert dict(span.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": model.provider,
        "gen_ai.request.model": "mock",
        "gen_ai.request.temperature": 0.0,
        "gen_ai.request.max_tokens": 50,
        "gen_ai.request.stop_sequences": ("END",),
        "gen_ai.response.model": "mock-2",
        "gen_ai.response.id": "r9",
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 12,
        "gen_ai.usage.output_tokens": 3,
        "gen_ai.usage.cache_read.input_tokens": 8,
        "server.address": "127.0.0.1",
        "server.port": server.port,
    }


def test_failures_are_marked_and_no_content_leaves_unasked(otel, local):
    calls = [CALL, {"name": "weather", "args": {"city": "private"}}, {"name": "zzz"}]
    agent = local(create_agent(ScriptedModel([*calls, ModelError("private")]), [weather], system_prompt="private"))
    with pytest.raises(ModelError):
        agent.invoke("private")
    failed = [(s.name, s.attributes["error.type"]) for s in otel.spans if s.status.status_code is StatusCode.ERROR]
    assert failed == [
        ("invoke_agent", "ModelError"),
        ("execute_tool weather", "ToolException"),
        ("execute_tool zzz", "tool_error"),
        ("chat scripted", "ModelError"),
    ]
    exported = json.dumps([json.loads(span.to_json()) for span in otel.spans], ensure_ascii=False)
    assert [text for text in ("private", "北京", "晴") if text in exported] == []


def test_content_on_request(otel, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "abcd-1234-efgh-5678")
    instrument(tracer_provider=otel.provider, capture_content=True)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    question = HumanMessage([{"type": "text", "text": "天气？abcd-1234-efgh-5678"}, image])
    list(create_agent(ScriptedModel([CALL, "晴。"]), [weather], name="a").stream([question], stream_mode="messages"))
    run, first, call, second = (span.attributes for span in otel.spans)
    asked = {"role": "user", "parts": [{"type": "text", "content": "天气？[hidden]"}, {"type": "image_url"}]}
    request = {"type": "tool_call", "id": "c1", "name": "weather", "arguments": {"city": "北京"}}
    called = {"role": "assistant", "parts": [request]}
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "晴"}]}
    answered = {"role": "assistant", "parts": [{"type": "text", "content": "晴。"}], "finish_reason": "stop"}
    assert json.loads(first["gen_ai.output.messages"]) == [{**called, "finish_reason": "tool_call"}]
    assert json.loads(first["gen_ai.tool.definitions"])[0]["parameters"] == weather.parameters
    assert json.loads(second["gen_ai.input.messages"]) == [asked, called, result]
    assert [json.loads(run[f"gen_ai.{side}.messages"]) for side in ("input", "output")] == [[asked], [answered]]
    assert (call["gen_ai.tool.call.arguments"], call["gen_ai.tool.call.result"]) == ('{"city": "北京"}', "晴")
    used = {name for span in otel.spans for name in span.attributes if not name.startswith("toolbind.")}
    assert used <= {value for value in vars(gen_ai_attributes).values() if isinstance(value, str)}


def test_turning_it_off_lets_open_spans_end(otel):
    tool("stop", description="Stop.")(lambda: uninstrument()).invoke({})
    weather.invoke("北京")
    assert otel.tree() == [("execute_tool stop", [])]
