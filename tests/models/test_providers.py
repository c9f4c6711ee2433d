"""Every provider, on a server that refuses what the real one does."""

import json
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from tests.support.chat_server import Raw, chunk, refusal, sse
from tests.support.provider_servers import OPENROUTER_DETAILS
from toolbind import (
    AIMessage,
    ConfigurationError,
    HumanMessage,
    ModelError,
    SystemMessage,
    ToolMessage,
    create_agent,
    tool,
)
from toolbind.messages import as_message

MODELS = [
    *("openai:gpt-4.1", "openai:o4-mini", "openai:gpt-6-luna", "deepseek:deepseek-flash", "dashscope:qwen-plus"),
    *("dashscope:qwen3.8-max", "qianfan:ernie-5.1", "kimi:kimi-k3", "kimi:kimi-k2.5", "glm:glm-5.3"),
    *("gemini:gemini-3.8-flash", "openrouter:vendor/model", "anthropic:claude-sonnet-5-6"),
    *("anthropic:claude-haiku-5-5", "ollama:qwen3:8b", "vllm:mistralai/Mistral-Small", "llamacpp:model"),
    *("azure:my-deployment", "azure:gpt-6-luna", "doubao:doubao-seed-2-1-pro-260915", "siliconflow:Qwen/Qwen3-8B"),
    *("minimax:MiniMax-M3", "groq:openai/gpt-oss-120b", "mistral:mistral-large-latest", "xai:grok-4.7-latest"),
    *("lmstudio:model", "dashscope:qwen3-32b"),
]
each_model = pytest.mark.parametrize("name", MODELS)


class Part(BaseModel):
    kind: Literal["part"] = "part"
    label: str = Field(min_length=1, examples=["a"])
    parts: list["Part"] = []


@tool
def add(a: int, b: int = 1) -> int:
    """Add."""
    return a + b


@tool
def build(root: Part, sizes: tuple[int, int], notes: dict[str, str] | None = None, anything: list = ()) -> str:
    """Has all that a schema dialect may refuse."""
    return ""


@tool("查天气")
def weather(city: str) -> str:
    """Weather."""
    return f"{city}：晴"


TOOLS = [add, build, weather]
ADD = {"name": "add", "args": {"a": 1}}


def tool_names(body):
    return [entry.get("function", entry)["name"] for entry in body.get("tools", ())]


@each_model
@pytest.mark.parametrize("streaming", [False, True])
def test_a_run_over_two_questions(serve, name, streaming):
    def first(body):
        return [ADD, {"name": tool_names(body)[2], "args": {"city": "北京"}}]

    blank = {"name": "build", "args": {"root": {"label": "x"}, "sizes": [1, 2]}}
    script = [first, blank, {"name": "no.such", "args": {}}, "晴，2。", ADD, "Again 2."]
    model, server = serve(script, name, temperature=0, max_tokens=99, seed=1, streaming=streaming)
    agent = create_agent(model, TOOLS, system_prompt="Be brief.")
    messages = agent.invoke("北京？")["messages"]
    assert [(m.name, m.text) for m in messages[2:4]] == [("add", "2"), ("查天气", "北京：晴")]
    assert (messages[-1].text, messages[-1].usage_metadata["total_tokens"]) == ("晴，2。", 15)

    stored = json.loads(json.dumps([message.model_dump() for message in messages]))
    assert agent.invoke({"messages": [*stored, "Again?"]})["messages"][-1].text == "Again 2."
    assert len(server.requests) == 6, "Nothing was refused and tried again."
    for before, after in zip(server.requests, server.requests[1:], strict=False):
        assert after.raw.startswith(before.raw.removesuffix(b"]}")), "A provider's prompt cache would miss."


@each_model
def test_any_history_is_accepted(serve, name):
    def call(call_id):
        return {"name": "old.tool", "args": {"x": 1}, "id": call_id}

    long_id = "functions.old:0 " * 4
    messages = [
        SystemMessage("One."),
        SystemMessage("Two."),
        ToolMessage("orphan", tool_call_id="gone"),
        HumanMessage([{"type": "text", "text": ""}, "Hi"]),
        AIMessage(""),
        AIMessage(" ", tool_calls=[call("same"), call("same"), call(long_id)]),
        HumanMessage("Interrupting."),
        ToolMessage("", tool_call_id="same"),
        AIMessage(invalid_tool_calls=[{"name": "", "args": '{"cut', "id": "same", "error": "It was cut off."}]),
        SystemMessage("Late."),
        HumanMessage("Go on."),
    ]
    before = [message.model_dump() for message in messages]
    model, server = serve(["ok"], name)
    assert model.bind_tools(TOOLS).invoke(messages).text == "ok"
    assert [message.model_dump() for message in messages] == before
    for text in (rb"One.\n\nTwo.", b"orphan", b"Interrupting.", b"It was cut off.", b"Late."):
        assert text in server.requests[0].raw


@each_model
def test_every_tool_choice_is_met_as_nearly_as_the_provider_allows(serve, name):
    model, server = serve(["no", ADD, ADD, ADD], name)
    for choice in ("none", "any", "add", "auto"):
        model.bind_tools(TOOLS, tool_choice=choice, strict=True, parallel_tool_calls=False).invoke("hi")
    none, required, named, auto = server.requests
    assert none.body.get("tool_choice") in ("none", {"type": "none"}) or "tools" not in none.body
    assert required.body.get("tool_choice") == "required" or b'"any"' in required.raw or b"You must" in required.raw
    if b'"add"' not in json.dumps(named.body.get("tool_choice")).encode():
        assert tool_names(named.body) == ["add"]
        assert named.body.get("tool_choice") == "required" or b"calling the tool add" in named.raw
    assert len(tool_names(auto.body)) == 3 and b"You must" not in auto.raw


AWKWARD = {
    "name": "find",
    "parameters": {
        "properties": {
            "filter[id]": {"type": "integer", "enum": [1, 2]},
            "filter_id": {"type": "str", "pattern": r"^\p{L}+$"},
            "地点": {"type": "array", "items": {"type": "object", "properties": {"城市": {"type": "string"}}}},
            "labels": {"type": "object", "properties": {}},
        },
        "oneOf": [{"required": ["filter[id]"]}, {"properties": {"q": {"pattern": "[a[b]"}}, "required": ["q"]}],
    },
}


@each_model
def test_no_schema_gets_the_request_refused_and_the_call_comes_back_under_its_own_names(serve, name, ask_briefly):
    def call_as_shown(body):
        shown = body["tools"][0].get("function", body["tools"][0])
        properties = (shown.get("parameters") or shown["input_schema"])["properties"]
        by_id, _, places, labels, _ = properties
        (city,) = properties[places]["items"]["properties"]
        assert not shown.get("strict") and "\\p{L}" in properties["filter_id"]["description"]
        return {"name": "find", "args": {by_id: 2, places: [{city: "北京"}], labels: {by_id: "free"}}}

    model, server = serve([call_as_shown, "ok"], name)
    model = model.bind_tools([AWKWARD], strict=True)
    reply = ask_briefly(model)
    args = reply.tool_calls[0]["args"]
    assert (args["filter[id]"], args["地点"]) == (2, [{"城市": "北京"}])
    assert model.invoke(["hi", reply]).text == "ok"
    assert len(server.requests) == 2


def test_a_gateway_that_refuses_a_schema_gets_a_plainer_one(serve):
    model, server = serve(
        lambda body: (
            refusal(400, "tools.0.input_schema: bad key")
            if "filter[id]" in body["tools"][0]["function"]["parameters"]["properties"]
            else "ok"
        )
    )
    assert model.bind_tools([AWKWARD]).invoke("hi").text == "ok"
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("deepseek:deepseek-flash", {"extra_body": {"thinking": {"type": "disabled"}}}, "add"),
        ("deepseek:deepseek-flash", {"thinking": {"type": "disabled"}}, "add"),
        ("dashscope:qwen3.8-max", {"model_kwargs": {"enable_thinking": False}}, "add"),
        ("dashscope:qwen-plus", {"extra_body": {"enable_thinking": True}}, None),
    ],
)
def test_the_thinking_switch_decides_whether_a_call_can_be_forced(serve, name, options, expected):
    model, server = serve([ADD], name, **options)
    model.bind_tools(TOOLS, tool_choice="add").invoke("hi")
    (request,) = server.requests
    assert request.body.get("tool_choice") == (expected and {"type": "function", "function": {"name": expected}})


SENT_BACK = {
    "deepseek:deepseek-flash": '"reasoning_content":"让我想想"',
    "kimi:kimi-k3": '"reasoning_content":"让我想想"',
    "glm:glm-5.3": '"reasoning_content":"让我想想"',
    "groq:openai/gpt-oss-120b": '"reasoning":"让我想想"',
    "minimax:MiniMax-M3": r"<think>\n让我想想\n</think>",
    "mistral:magistral": '{"type":"thinking","thinking":[{"type":"text","text":"让我想想"}]}',
    "vllm:qwen": '"reasoning":"让我想想"',
    "gemini:gemini-3.8-flash": '"thought_signature":"signed"',
    "openrouter:vendor/model": json.dumps(OPENROUTER_DETAILS, ensure_ascii=False, separators=(",", ":")),
    "anthropic:claude-sonnet-5-6": '{"type":"redacted_thinking","data":"opaque"}',
    "openai:gpt-6-luna": '"encrypted_content":"secret of rs_',
}


@pytest.mark.parametrize("name", SENT_BACK)
def test_reasoning_goes_back_to_its_sender_and_to_no_other(serve, name, ask_briefly):
    model, server = serve([ADD, "2"], name)
    model = model.bind_tools([add])
    reply = as_message(json.loads(json.dumps(ask_briefly(model).model_dump())))
    history = ["hi", reply, add.invoke(reply.tool_calls[0])]
    model.invoke(history)
    assert SENT_BACK[name] in server.requests[1].raw.decode()
    assert "gemini" in name or reply.additional_kwargs["reasoning_content"] == "让我想想"

    for other in ("deepseek:deepseek-flash", "gemini:gemini-3.8-flash", "anthropic:claude-sonnet-5-6"):
        if other != name:
            stranger, elsewhere = serve(["2"], other)
            stranger.bind_tools([add]).invoke(history)
            assert not any(text in elsewhere.requests[0].raw.decode() for text in ("让我想想", "signed", "opaque"))


def test_reasoning_in_a_plain_dict_reaches_deepseek(serve):
    model, server = serve(["ok"], "deepseek:deepseek-flash")
    model.bind_tools([add]).invoke(["a", {"role": "assistant", "content": "b", "reasoning_content": "why"}, "c"])
    assert server.requests[0].body["messages"][1]["reasoning_content"] == "why"


def test_names_that_providers_refuse_are_mapped_there_and_back(serve, ask_briefly):
    names = ["math.add", "math_add", "math/add", "查天气", "查股价", "3d", "x" * 100, "x" * 101]
    specs = [{"name": name, "description": "d", "parameters": {}} for name in names]
    model, server = serve([lambda body: [{"name": name} for name in (*tool_names(body), "查天气")]], "kimi:kimi-k3")
    assert [call["name"] for call in ask_briefly(model.bind_tools(specs)).tool_calls] == [*names, "查天气"]
    assert "查股价" in server.requests[0].body["tools"][4]["function"]["description"]


def test_rules_that_a_dialect_drops_go_into_the_description(serve):
    model, server = serve(["ok"], "ollama:qwen3")
    model.bind_tools([build]).invoke("hi")
    root = server.requests[0].body["tools"][0]["function"]["parameters"]["properties"]["root"]
    assert root["properties"]["label"] == {"type": "string", "description": "(minLength: 1)"}
    assert root["properties"]["kind"]["enum"] == ["part"]


@pytest.mark.parametrize("name", ["openai:gpt-4.1", "openai:gpt-6-luna"])
def test_a_null_that_strict_mode_forced_gives_the_default(serve, name, caplog):
    model, server = serve([{"name": "add", "args": {"a": 1, "b": None}}], name)
    assert model.bind_tools([add, build], strict=True).invoke("hi").tool_calls[0]["args"] == {"a": 1}
    sent = [entry.get("function", entry) for entry in server.requests[0].body["tools"]]
    assert [bool(entry.get("strict")) for entry in sent] == [True, False]


def test_too_many_tools_are_refused_before_sending(serve):
    model, server = serve([], "openai:gpt-4.1")
    with pytest.raises(ConfigurationError, match="at most 128 tools"):
        model.bind_tools([{"name": f"t{number}", "parameters": {}} for number in range(129)]).invoke("hi")
    assert not server.requests


def test_a_retired_name_gets_its_successor(serve):
    model, _ = serve([], "deepseek:deepseek-chat")
    with pytest.raises(ModelError, match=r"Model Not Exist.*try deepseek-flash"):
        model.invoke("hi")


@pytest.mark.parametrize(
    ("message", "field"),
    [
        ("Thinking mode does not support this tool_choice", "tool_choice"),
        ("Unknown field: stream_options", "stream_options"),
        ("Unknown field: parallel_tool_calls", "parallel_tool_calls"),
        ("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "max_tokens"),
        ("Unsupported value: 'temperature' does not support 0 with this model.", "temperature"),
    ],
)
def test_a_gateway_teaches_its_rule_once(serve, message, field, ask_streamed):
    model, server = serve(lambda body: refusal(400, message) if field in body else ADD, max_tokens=9, temperature=0)
    bound = model.bind_tools([add], tool_choice="any", parallel_tool_calls=False)
    assert ask_streamed(bound).tool_calls and ask_streamed(bound).tool_calls
    assert [field in request.body for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("message", "field"),
    [
        ("The `reasoning_content` in the thinking mode must be passed back to the API.", "reasoning_content"),
        ("Function call is missing a thought_signature in functionCall parts.", "thought_signature"),
    ],
)
def test_a_gateway_asks_for_what_another_models_reply_lacks(serve, message, field):
    model, server = serve(lambda body: "ok" if field in str(body) else refusal(400, message))
    assert model.bind_tools([add]).invoke(["hi", AIMessage(tool_calls=[ADD])]).text == "ok"
    assert len(server.requests) == 2


@pytest.mark.parametrize(("tokens", "warns"), [(37, True), (200, False)])
def test_tools_that_llama_cpp_dropped_are_noticed(serve, caplog, tokens, warns):
    events = [chunk({"content": "2"}, "stop"), {"choices": [], "usage": {"prompt_tokens": tokens}, "timings": {}}]
    model, _ = serve([Raw(pieces=sse(*events))], f"llamacpp:with-{tokens}")
    model.bind_tools([add]).invoke("hi")
    assert ('tool_calling="prompted"' in caplog.text) is warns


def test_a_refusal_that_teaches_nothing_is_raised(serve):
    model, server = serve(lambda body: refusal(400, "bad tool_choice"))
    with pytest.raises(ModelError, match="bad tool_choice"):
        model.bind_tools([add], tool_choice="any").invoke("hi")
    assert len(server.requests) == 2


def test_prompted_calling_needs_no_tool_support(serve, ask):
    written = 'Let me see. <tool_call>[{"name": "add", "arguments": {"a": 4}}]</tool_call>'
    model, server = serve([written, "It is 5."], tool_calling="prompted")
    model = model.bind_tools([add])
    reply = ask(model)
    assert (reply.text, reply.tool_calls[0]["args"]) == ("Let me see.", {"a": 4})
    assert ask(model, ["hi", reply, add.invoke(reply.tool_calls[0])]).text == "It is 5."
    body = server.requests[1].body
    assert "tools" not in body and '"add"' in body["messages"][0]["content"]
    assert [message["role"] for message in body["messages"]] == ["system", "user", "assistant", "user"]
