"""What is particular to Anthropic Messages and to OpenAI Responses."""

import pytest

from tests.support.chat_server import Raw
from tests.support.provider_servers import KEY, ResponsesServer, named_events
from toolbind import ChatOpenAI, HumanMessage, ModelConnectionError, ModelError, SystemMessage, ToolMessage, tool

CLAUDE, GPT = "anthropic:claude-sonnet-5-6", "openai:gpt-6-luna"
both = pytest.mark.parametrize("name", [CLAUDE, GPT])
ADD = {"name": "add", "args": {"a": 1, "b": 2}}


@tool
def add(a: int, b: int) -> int:
    """Add."""
    return a + b


def reply_with(arguments='{"a": 1, "b": 2}', **fields):
    call = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": arguments}}
    return {"role": "assistant", "content": "我来算。", "tool_calls": [call], **fields}


def altering(server, change):
    """Passes the pieces of each stream through `change`."""
    render = server.render
    server.render = lambda *args: Raw(pieces=change(render(*args).pieces))


@both
def test_a_reply_is_the_same_however_it_is_asked_for(serve, name, ask):
    model, _ = serve([reply_with()], name)
    reply = ask(model.bind_tools([add]))
    assert (reply.text, reply.tool_calls) == ("我来算。", [{**ADD, "id": "c1", "type": "tool_call"}])
    assert reply.additional_kwargs["reasoning_content"] == "让我想想"
    assert reply.response_metadata["finish_reason"] == "tool_calls"
    usage = reply.usage_metadata
    assert (usage["input_tokens"], usage["output_tokens"], usage["input_token_details"]["cache_read"]) == (10, 5, 5)


@both
def test_a_stream_may_be_cut_at_every_byte(serve, name):
    model, server = serve([reply_with()], name)
    altering(server, lambda pieces: [bytes([byte]) for byte in "".join(pieces).replace("\n", "\r\n").encode()])
    chunks = list(model.bind_tools([add]).stream("hi"))
    assert ("".join(chunk.text for chunk in chunks), chunks[-1].tool_calls[0]["args"]) == ("我来算。", ADD["args"])


@both
def test_a_stream_that_stops_early_is_never_a_success(serve, name):
    model, server = serve(lambda body: reply_with(), name, streaming=True, max_retries=0)
    ends = 2 if name == CLAUDE else 1  # Anthropic gives the stop reason in the event before its last.
    counts = []
    altering(server, lambda pieces: counts.append(len(pieces)) or pieces[: -ends - len(counts) + 1])
    while not counts or len(counts) + ends <= counts[0]:
        with pytest.raises(ModelConnectionError):
            model.bind_tools([add]).invoke("hi")
    assert len(counts) > 10


@pytest.mark.parametrize(
    ("name", "event"),
    [
        (CLAUDE, {"type": "error", "error": {"type": "overloaded_error", "message": "Too busy"}}),
        (GPT, {"type": "error", "code": "server_error", "message": "Too busy"}),
        (GPT, {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Too busy"}}}),
    ],
)
def test_an_error_event_is_an_error(serve, name, event, ask_streamed):
    model, server = serve([reply_with()], name)
    altering(server, lambda pieces: [*pieces[:-2], *named_events([event])])
    with pytest.raises(ModelError, match="Too busy"):
        ask_streamed(model.bind_tools([add]))


@pytest.mark.parametrize(
    ("name", "reason", "arguments", "streaming"),
    [
        (CLAUDE, "max_tokens", '{"a": 1, "b": 2}', False),  # The server closed the object itself.
        (CLAUDE, "max_tokens", '{"a": 1, "b": 2', True),
        (CLAUDE, "max_tokens", "", True),
        (CLAUDE, "model_context_window_exceeded", '{"a": 1, "b": 2}', False),
        (CLAUDE, "schema_enforcement_failed", '{"a": 1, "b": 2}', True),
        (CLAUDE, "refusal", '{"a": 1, "b": 2}', True),
        (GPT, "max_output_tokens", '{"a": 1, "b": 2', False),
        (GPT, "max_output_tokens", '{"a": 1, "b": 2', True),
        (GPT, "content_filter", '{"a": 1, "b": 2}', True),
    ],
)
def test_a_call_that_was_cut_off_or_disowned_is_refused(serve, name, reason, arguments, streaming):
    model, _ = serve([reply_with(arguments, finish_reason=reason), "ok"], name, streaming=streaming)
    model = model.bind_tools([add])
    reply = model.invoke("hi")
    assert (reply.tool_calls, len(reply.invalid_tool_calls)) == ([], 1)
    assert model.invoke(["hi", reply]).text == "ok"


@pytest.mark.parametrize("change", ["nothing", "system", "tools", "earlier message"])
def test_thinking_is_left_out_once_its_prompt_has_changed(serve, change):
    model, server = serve([ADD, ADD, "3"], CLAUDE)
    messages, bound = [SystemMessage("s"), HumanMessage("q")], model.bind_tools([add])
    messages.append(bound.invoke(messages))
    messages.append(add.invoke(messages[-1].tool_calls[0]))
    if change == "tools":
        bound = model.bind_tools([add, {"name": "other", "parameters": {}}])
    elif change != "nothing":
        messages[change != "system"].content = "changed"
    messages.append(bound.invoke(messages))
    bound.invoke([*messages, add.invoke(messages[-1].tool_calls[0])])
    turns = [turn for turn in server.requests[2].body["messages"] if turn["role"] == "assistant"]
    assert [turn["content"][0]["type"] for turn in turns] == [
        "thinking" if change == "nothing" else "tool_use",
        "thinking",
    ]


def test_anthropic_request(serve):
    model, server = serve([ADD, "ok"], CLAUDE, stop="END", reasoning_effort="low", temperature=0)
    model = model.bind_tools([add], parallel_tool_calls=False)
    system = SystemMessage([{"type": "text", "text": "s", "cache_control": {"type": "ephemeral"}}])
    question = HumanMessage(["看", {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}])
    reply = model.invoke([system, question])
    failure = ToolMessage("failed", tool_call_id=reply.tool_calls[0]["id"], status="error")
    model.invoke([system, question, reply, failure, "and?"])
    body = server.requests[1].body
    assert (body["system"], body["stop_sequences"], body["output_config"]) == (
        system.content,
        ["END"],
        {"effort": "low"},
    )
    assert body["tool_choice"] == {"type": "auto", "disable_parallel_tool_use": True}
    assert body["messages"][0]["content"][1]["source"] == {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    assert [block.get("is_error") for block in body["messages"][2]["content"]] == [True, None]


def test_responses_request(serve, ask_briefly):
    model, server = serve([reply_with(), "3"], GPT, max_tokens=9, reasoning_effort="low")
    model = model.bind_tools([add])
    reply = ask_briefly(model)
    model.invoke([SystemMessage("s"), "hi", reply, add.invoke(reply.tool_calls[0])])
    body = server.requests[1].body
    assert (body["instructions"], body["max_output_tokens"], body["reasoning"]) == ("s", 9, {"effort": "low"})
    kinds = [item.get("type") for item in body["input"]]
    assert kinds == [None, "reasoning", "message", "function_call", "function_call_output"]
    assert body["input"][2]["phase"] == "commentary"


def test_a_gateway_with_only_chat_completions_is_found_out(serve):
    _, server = serve(["a", "b"])
    model = ChatOpenAI("gpt-6-luna", base_url=server.url)
    assert [model.invoke("hi").text, model.bind(max_tokens=9).invoke("hi").text] == ["a", "b"]
    assert [request.path for request in server.requests] == ["/v1/responses", *["/v1/chat/completions"] * 2]


def test_a_model_that_asks_for_responses_gets_them_unless_the_user_chose():
    with ResponsesServer(["a"]) as server:
        assert ChatOpenAI("next", base_url=server.url, api_key=KEY).invoke("hi").text == "a"
        with pytest.raises(ModelError, match="use_responses_api=True"):
            ChatOpenAI("next", base_url=server.url, api_key=KEY, use_responses_api=False).invoke("hi")
