"""Tests that take `lib` also run on the real LangChain. All personal data here is made up."""

import json
import re
from typing import TypedDict

import pytest

from tests.support.runs import call, new_thread, texts
from toolbind import AIMessage, ConfigurationError, HumanMessage, InMemorySaver, SqliteSaver, create_agent, tool
from toolbind.middleware import PIIDetectionError, PIIMiddleware
from toolbind.middleware.pii.detectors import KINDS
from toolbind.middleware.pii.redactor import PiiRedactor
from toolbind.testing import ScriptedModel

TEXT = (
    "Mail john.doe@mail.example.com, card 4111 1111 1111 1111 or 4111-1111-1111-1111, not 4111111111111112; "
    "host 192.168.1.20 or 2001:db8::1 at 00:1A:2B:3C:4D:5E ; see https://ex.com/a?b=1 and www.ex.com with sk-abcdefgh"
)
CLEANED = {
    "redact": "Mail [REDACTED_EMAIL], card [REDACTED_CREDIT_CARD] or [REDACTED_CREDIT_CARD], not 4111111111111112; "
    "host [REDACTED_IP] or [REDACTED_IP] at [REDACTED_MAC_ADDRESS] ; see [REDACTED_URL] and [REDACTED_URL] with "
    "[REDACTED_KEY]",
    "mask": "Mail john.doe@****.com, card **** **** **** 1111 or ****-****-****-1111, not 4111111111111112; "
    "host *.*.*.20 or **** at **:**:**:**:**:5E ; see [MASKED_URL] and [MASKED_URL] with ****efgh",
    "hash": "Mail <email_hash:a71a13f9>, card <credit_card_hash:6a7e0e79> or <credit_card_hash:b3f846b2>, not "
    "4111111111111112; host <ip_hash:55235459> or <ip_hash:5afd19e8> at <mac_address_hash:f57b6b8d> ; see "
    "<url_hash:fff9a444> and <url_hash:0eb08f14> with <key_hash:2f2bc0d8>",
}


@pytest.mark.parametrize("strategy", CLEANED)
def test_each_strategy_on_each_kind(lib, strategy):
    guards = [
        lib.PIIMiddleware(kind, strategy=strategy) for kind in ("email", "credit_card", "ip", "mac_address", "url")
    ]
    guards.append(lib.PIIMiddleware("key", strategy=strategy, detector=r"sk-\w+"))
    state = lib.run(lib.create_agent(lib.model(["ok"]), middleware=guards), TEXT)
    assert state["messages"][0].content == lib.bodies()[0]["messages"][0]["content"] == CLEANED[strategy]


def test_block_raises_before_the_model_is_asked(lib):
    def find(text):
        return [{"type": "word", "value": m[0], "start": m.start(), "end": m.end()} for m in re.finditer("密码", text)]

    agent = lib.create_agent(lib.model([]), middleware=[lib.PIIMiddleware("word", strategy="block", detector=find)])
    with pytest.raises(lib.PIIDetectionError, match="1 instance") as caught:
        lib.run(agent, [{"role": "user", "content": [{"type": "text", "text": "我的密码"}]}])
    assert (caught.value.pii_type, lib.bodies()) == ("word", [])
    assert caught.value.matches == [{"type": "word", "value": "密码", "start": 2, "end": 4}]


def test_results_and_replies_are_cleaned_before_they_are_streamed(lib):
    @lib.tool
    def owner() -> str:
        """The owner's address."""
        return "It is ann@example.com"

    guard = lib.PIIMiddleware("email", apply_to_input=False, apply_to_output=True, apply_to_tool_results=True)
    agent = lib.create_agent(lib.model([call("owner"), "Write to bob@example.com"]), [owner], middleware=[guard])
    items = list(agent.stream({"messages": "I am me@example.com"}, stream_mode=["messages", "values"]))
    streamed = [item[0].content for mode, item in items if mode == "messages" and item[0].content]
    assert streamed == ["It is [REDACTED_EMAIL]", "Write to [REDACTED_EMAIL]"]
    assert set(re.findall(r"\w+@example", repr(items) + json.dumps(lib.bodies()))) == {"me@example"}


@pytest.mark.parametrize(
    ("kind", "text", "masked"),
    [
        ("cn_mobile", "电话13812345678，谢谢", "电话138****5678，谢谢"),
        ("cn_mobile", "+86 138-1234-5678/tel19912345678", "+86 138-****-5678/tel199****5678"),
        ("cn_mobile", "打１３８１２３４５６７８吧", "打１３８****５６７８吧"),
        ("cn_mobile", "13812345678 13912345678", "138****5678 139****5678"),
        ("cn_mobile", "订单202413812345678，时间1700000000000，12812345678", None),
        ("cn_id", "身份证号11010519491231002x。", "身份证号**************002x。"),
        ("cn_id", "110105 19491231 0021", "****** ******** 0021"),
        ("cn_id", "订单202401011234567890，110105194913310021", None),
        ("email", "邮箱是zhang.san@qq.com请联系", "邮箱是zhang.san@****.com请联系"),
        ("email", "ａ＠ｑｑ．ｃｏｍ", "a@****.com"),
        ("email", "@bob and a@b", None),
        ("credit_card", "卡号4111111111111111。", "卡号************1111。"),
        ("credit_card", "6212 3456 7890 1234 569", "**** **** **** ***4 569"),
        ("credit_card", "3782 822463 10005", "**** ****** *0005"),
        ("credit_card", "2024 4111 1111 1111 1111 124", "2024 **** **** **** 1111 124"),
        ("ip", "地址10.0.0.7。ip:fe80::1，10.0.0.8:80", "地址*.*.*.7。ip:****，*.*.*.8:80"),
        ("ip", "1.2.3.4.5 999.1.1.1 12:30:45 std::bad a::b x[::2]", None),
        ("mac_address", "网卡00-1a-2b-3c-4d-5e坏了", "网卡**-**-**-**-**-5e坏了"),
        ("url", "见https://a.cn/x?y=1，或a.cn/b。(http://a.cn/c).", "见[MASKED_URL]，或[MASKED_URL]。([MASKED_URL])."),
        ("url", "main.py and/or 3.5/4", None),
    ],
)
def test_what_is_found(kind, text, masked):
    redactor = PiiRedactor(kind, "mask", None)
    assert redactor.text(text) == redactor.text(masked or text) == (masked or text)


@pytest.mark.real
@pytest.mark.parametrize("unit", ["a", "a.", "1", "a@", "-", "a@a-"])
def test_a_long_text_of_near_matches_ends(unit):
    """Quadratic work on this much would pass the suite's time limit."""
    for kind in KINDS:
        assert PiiRedactor(kind, "redact", None).text("x" + unit * 500_000).startswith(("x", "["))


def test_a_blocked_message_does_not_block_the_thread_for_ever(local, tmp_path):
    model, config = ScriptedModel(["ok"]), new_thread()

    def start():
        guards = [PIIMiddleware(kind, strategy="block") for kind in ("cn_mobile", "email")]
        return local(create_agent(model, middleware=guards, checkpointer=SqliteSaver(tmp_path / "threads.db")))

    for input in ("13812345678 a@b.cn", None, "13912345678"):
        with pytest.raises(PIIDetectionError) as caught:
            start().invoke(input, config)
        assert "345678" not in str(caught.value)
    start().invoke("算了", config)
    sent = [message.text for message in model.requests[0].messages]
    assert sent == ["[REDACTED_CN_MOBILE] [REDACTED_EMAIL]", "[REDACTED_CN_MOBILE]", "算了"]


def test_a_detector_reads_each_message_once_unless_it_changes():
    read = []
    guard = PIIMiddleware("name", detector=lambda text: read.append(text))
    agent = create_agent(ScriptedModel(lambda messages: "ok"), middleware=[guard], checkpointer=InMemorySaver())
    config = new_thread()
    first = agent.invoke("one", config)["messages"][0]
    agent.invoke("two", config)
    assert read == ["one", "two"]
    agent.invoke([HumanMessage("changed", id=first.id)], config)
    assert "changed" in read


def test_two_guards_of_one_type_both_work_and_leave_each_others_stand_ins():
    guards = [PIIMiddleware("code", strategy="hash", detector=re.compile(each)) for each in ("secret", r"\d")]
    [message, _] = create_agent(ScriptedModel(["ok"]), middleware=guards).invoke("secret 7")["messages"]
    assert re.fullmatch(r"<code_hash:\w{8}> <code_hash:\w{8}>", message.text)


def test_a_tools_error_and_the_models_thinking_are_cleaned(deploy):
    @tool
    def find() -> str:
        """Find."""
        raise LookupError("no user 13812345678")

    reply = AIMessage("Call 13812345678", additional_kwargs={"reasoning_content": "It was 13812345678"})
    guard = PIIMiddleware("cn_mobile", apply_to_output=True, apply_to_tool_results=True)
    agent = deploy(create_agent(ScriptedModel([call("find"), reply]), [find], middleware=[guard]))
    items = list(agent.stream("go", stream_mode=["messages", "updates", "values"]))
    assert "13812345678" not in repr(items)
    assert texts(items[-1][1]) == ["Error: LookupError: no user [REDACTED_CN_MOBILE]"]


class Contact(TypedDict):
    mail: list[str]


@pytest.mark.parametrize("reply", [call("Contact", mail=["a@b.cn"]), '{"mail": ["a@b.cn"]}'])
def test_a_structured_answer_is_cleaned(reply):
    guard = PIIMiddleware("email", apply_to_output=True)
    state = create_agent(ScriptedModel([reply]), middleware=[guard], response_format=Contact).invoke("who?")
    assert state["structured_response"] == {"mail": ["[REDACTED_EMAIL]"]} and "a@b.cn" not in repr(state)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"pii_type": "phone"}, "cn_mobile"),
        ({"pii_type": "email", "strategy": "drop"}, "strategy"),
        ({"pii_type": "x", "detector": "("}, "regular expression"),
        ({"pii_type": "x", "detector": lambda text: ["hi"]}, "start"),
    ],
)
def test_wrong_arguments_are_named(arguments, words):
    with pytest.raises(ConfigurationError, match=words):
        create_agent(ScriptedModel(), middleware=[PIIMiddleware(**arguments)]).invoke("hi")
