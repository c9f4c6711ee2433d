"""Summaries and cleared results. Tests that take `lib` also run on the real LangChain."""

import pytest

from tests.support.chat_server import refusal
from tests.support.runs import add, assert_valid_history, call, new_thread, texts
from toolbind import (
    AIMessage,
    ChatLocal,
    ChatOpenAI,
    ConfigurationError,
    ContextLengthError,
    HumanMessage,
    SqliteSaver,
    SystemMessage,
    create_agent,
)
from toolbind.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    SummarizationMiddleware,
    count_tokens_approximately,
)
from toolbind.testing import ScriptedModel

HEADING = "Here is a summary of the conversation to date:\n\n"


def history(rounds=3, size=400):
    """Each round is a question, a call, its result and an answer."""
    messages = []
    for n in range(rounds):
        function = {"name": "look" if n else "keep_me", "arguments": f'{{"n": {n}}}'}
        messages += [
            {"role": "user", "content": f"q{n}"},
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"id": f"c{n}", "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": f"c{n}", "content": str(n) * size},
            {"role": "assistant", "content": f"a{n}"},
        ]
    return [*messages, {"role": "user", "content": "last"}]


def summarized(lib, summary="NOTES", **options):
    model, writer = lib.model(["ok"]), lib.model([summary], profile={"max_input_tokens": 1000})
    agent = lib.create_agent(model, middleware=[lib.SummarizationMiddleware(writer, **options)])
    return lib.run(agent, history())["messages"]


def test_older_messages_become_a_summary_and_a_kept_result_keeps_its_call(lib):
    messages = summarized(lib, trigger=("messages", 13), keep=("messages", 3), summary_prompt="Sum {{up}}: {messages}")
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai", "human", "ai"]
    assert messages[0].content == HEADING + "NOTES"
    assert messages[0].additional_kwargs == {"lc_source": "summarization"}
    assert lib.bodies(0)[0]["messages"][0]["content"] == HEADING + "NOTES"
    [prompt] = [message["content"] for message in lib.bodies(1)[0]["messages"]]
    assert prompt.startswith("Sum {up}: ") and "q0" in prompt and "q2" in prompt and "a2" not in prompt


@pytest.mark.parametrize(
    ("trigger", "fires"),
    [
        (("messages", 14), False),
        (("fraction", 0.3), True),
        ([("messages", 99), ("tokens", 300)], True),
        ({"messages": 99, "tokens": 300}, False),
        (None, False),
    ],
)
def test_triggers(lib, trigger, fires):
    assert len(summarized(lib, trigger=trigger, keep=("tokens", 20))) == (4 if fires else 14)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_older_arguments_and_a_function_as_summarizer(lib):
    options = {"max_tokens_before_summary": 10, "messages_to_keep": 1, "token_counter": lambda m: len(list(m))}
    messages = summarized(lib, summarizer=lambda older: f"{len(older)} messages", **options)
    assert [message.content for message in messages] == [HEADING + "12 messages", "last", "ok"]


def test_the_summarys_error_ends_the_run(lib):
    with pytest.raises(Exception, match="bad key"):
        summarized(lib, refusal(401, "bad key"), trigger=("messages", 2), keep=("messages", 1))


def shortened(messages, writer, **options):
    options = {"trigger": ("messages", 2), "keep": ("messages", 1), **options}
    agent = create_agent(ScriptedModel(["ok"]), middleware=[SummarizationMiddleware(writer, **options)])
    return agent.invoke(messages)["messages"]


def test_chinese_counts_as_what_it_costs():
    text = "请帮我查一下北京明天的天气怎么样" * 20
    assert 0.9 * len(text) < count_tokens_approximately([("user", text)]) < 1.1 * len(text)
    assert len(shortened([text, ("ai", "好"), "再说"], ScriptedModel(["摘要"]), trigger=("tokens", 300))) == 3


def test_the_servers_own_count_also_triggers():
    reply = AIMessage("a", usage_metadata={"input_tokens": 990, "output_tokens": 10, "total_tokens": 1000})
    assert shortened(["q", reply, "more"], ScriptedModel(["S"]), trigger=("tokens", 1000))[0].text == HEADING + "S"


def test_a_long_history_is_read_whole_in_one_request():
    writer = ScriptedModel(["S"])
    shortened(history(9, 4000), writer)
    assert all(f"q{n}" in writer.requests[0].messages[0].text for n in range(9))


@pytest.mark.parametrize("options", [{}, {"trim_tokens_to_summarize": 300}])
def test_what_does_not_fit_one_request_is_read_in_several(options):
    read = []

    def write(messages):
        if len(messages[0].text) > 2500:
            raise ContextLengthError("too long")
        read.append(messages[0].text)
        return f"notes {len(read)}"

    messages = shortened([*history(9), "甲" * 6000, "end"], ScriptedModel(write), **options)
    assert messages[0].text == f"{HEADING}notes {len(read)}"
    assert all(f"notes {n}" in prompt for n, prompt in enumerate(read[1:], 1))
    assert all(f"q{n}" in "".join(read) for n in range(9)) and "".join(read).count("甲") == 6000


def test_a_prompt_that_can_never_fit_raises():
    with pytest.raises(ContextLengthError):
        shortened(history(), ScriptedModel(lambda messages: ContextLengthError("too long")))


def test_an_empty_summary_loses_nothing(caplog):
    assert len(shortened(history(), ScriptedModel([" "]))) == 14
    assert "kept whole" in caplog.text


def test_system_messages_stay_and_the_writer_reads_no_base64():
    data = "iVBORw0KGgoA" + "A" * 400
    picture = HumanMessage([{"type": "text", "text": f"see {data}"}, {"type": "image", "base64": data}])
    writer = ScriptedModel(["S"])
    messages = shortened([SystemMessage("rules"), picture, ("ai", "a cat"), "more"], writer)
    assert [message.text for message in messages] == ["rules", HEADING + "S", "more", "ok"]
    assert "AAAA" not in (prompt := writer.requests[0].messages[0].text) and "An image" in prompt


@pytest.mark.parametrize("kind", ["messages", "tokens"])
@pytest.mark.parametrize("amount", [1, 2, 3, 4, 5, 13])
def test_what_is_kept_is_a_valid_history(amount, kind):
    keep = (kind, amount * (30 if kind == "tokens" else 1))
    messages = shortened(history(), ScriptedModel(["S"]), keep=keep)
    assert_valid_history(messages)
    assert messages[0].type == "human" and messages[-2].text == "last"


def test_a_summary_outlives_a_restart_and_its_tokens_are_not_streamed(local, tmp_path):
    def start(*replies):
        summary = SummarizationMiddleware(ScriptedModel(["NOTES"]), trigger=("messages", 5), keep=("messages", 2))
        saver = SqliteSaver(tmp_path / "threads.db")
        return local(create_agent(ScriptedModel(replies), [add], middleware=[summary], checkpointer=saver))

    config = new_thread()
    start("hello").invoke("hi", config)
    chunks = list(start(call("add", a=1, b=2), "3").stream("1+2?", config, stream_mode="messages"))
    assert "".join(chunk.text for chunk, _ in chunks if isinstance(chunk, AIMessage)) == "3"
    assert [message.text for message in start().get_state(config).values["messages"]] == [
        HEADING + "NOTES",
        "",
        "3",
        "3",
    ]


def test_a_summary_on_any_driver(deploy):
    summary = SummarizationMiddleware(ScriptedModel(["S"]), trigger=("messages", 2), keep=("messages", 1))
    messages = deploy(create_agent(ScriptedModel(["ok"]), middleware=[summary])).invoke(history())["messages"]
    assert [message.text for message in messages] == [HEADING + "S", "last", "ok"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"trigger": ("fraction", 0.8)}, "max_input_tokens"),
        ({"trigger": ("token", 5)}, "trigger takes"),
        ({"trigger": 4000}, "trigger takes"),
        ({"trigger": {}}, "trigger takes"),
        ({"keep": ("messages", 0)}, "keep takes"),
        ({"summarizer": 3}, "summarizer"),
    ],
)
def test_wrong_sizes_are_named(options, words):
    with pytest.raises(ConfigurationError, match=words):
        SummarizationMiddleware(ScriptedModel(), **options)


def test_a_fraction_of_a_listed_models_context():
    writer = ChatOpenAI("gpt-4o-mini", api_key="none")  # 128,000 tokens
    options = {"trigger": ("fraction", 0.01), "summarizer": lambda older: "S"}
    assert [len(shortened(["字" * size, ("ai", "a"), "q"], writer, **options)) for size in (1200, 1300)] == [4, 3]


@pytest.mark.real
def test_a_fraction_of_a_langchain_models_context():
    from langchain_core.language_models import GenericFakeChatModel

    writer = GenericFakeChatModel(messages=iter(["S"]), profile={"max_input_tokens": 500})
    assert shortened(history(), writer, trigger=("fraction", 0.5))[0].text == HEADING + "S"


def test_the_local_model_knows_its_context():
    assert ChatLocal(context_size=4096).profile == {"max_input_tokens": 4096}


@pytest.mark.parametrize(
    ("options", "cleared"),
    [
        ({"trigger": 9000, "keep": 0}, []),
        ({"trigger": 100, "keep": 1, "clear_tool_inputs": True}, [0, 1, 2]),
        ({"trigger": 100, "keep": 0, "exclude_tools": ["keep_me"]}, [1, 2, 3]),
        ({"trigger": 100, "keep": 0, "clear_at_least": 150}, [0, 1]),
    ],
)
def test_old_results_are_cleared_from_the_request_only(lib, options, cleared):
    editing = lib.ContextEditingMiddleware(edits=[lib.ClearToolUsesEdit(**options)])
    state = lib.run(lib.create_agent(lib.model(["ok"]), middleware=[editing]), history(4))
    sent = lib.bodies()[0]["messages"]
    assert [n for n in range(4) if sent[4 * n + 2]["content"] == "[cleared]"] == cleared
    emptied = [n for n in range(4) if sent[4 * n + 1]["tool_calls"][0]["function"]["arguments"] == "{}"]
    assert emptied == (cleared if options.get("clear_tool_inputs") else [])
    assert [message.content for message in state["messages"][2::4]] == [str(n) * 400 for n in range(4)]
    assert [message.tool_calls[0]["args"] for message in state["messages"][1:16:4]] == [{"n": n} for n in range(4)]


def test_results_that_the_model_has_not_read_are_not_cleared():
    model = ScriptedModel([[call("add", a=n, b=0) for n in range(3)], call("add", a=7, b=0), "done"])
    editing = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=0, keep=1)])
    create_agent(model, [add], middleware=[editing]).invoke("go")
    assert [texts(request.messages) for request in model.requests[1:]] == [["0", "1", "2"], [*["[cleared]"] * 3, "7"]]


def test_an_edit_of_ones_own_cannot_change_the_thread():
    class Shout:
        def apply(self, messages, *, count_tokens):
            for message in messages:
                message.content = message.text.upper()

    model = ScriptedModel(["ok"])
    state = create_agent(model, middleware=[ContextEditingMiddleware(edits=[Shout()])]).invoke("hi")
    assert (model.requests[0].messages[0].text, state["messages"][0].text) == ("HI", "hi")
    with pytest.raises(ConfigurationError, match="token_counter"):
        ContextEditingMiddleware(token_count_method="model")
