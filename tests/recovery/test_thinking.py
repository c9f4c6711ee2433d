import pytest

from tests.support.call_formats import FORMATS, hermes
from tests.support.wire_tools import RECOVERY, calls_of, streamed_with_thinking
from toolbind.recovery import RawCall, Recovery
from toolbind.testing import ScriptedModel

ADD = ("add", {"a": 1, "b": 2})
CALL = "".join(hermes([ADD]))


@pytest.mark.parametrize("recovery", [RECOVERY, Recovery({})], ids=["tools", "no tools"])
@pytest.mark.parametrize(
    "text",
    [
        "\n<think>\n想。\n</think>\n\n答。",
        "<think>想。</think>\n<answer>\n答。\n</answer>",
        "<think:0a1b>想。</think:0a1b>答。",
        "<mm:think>想。</mm:think>答。",
        "<thought>想。</thought>答。",
        "[THINK]想。[/THINK]答。",
        "◁think▷想。◁/think▷答。",
        "<|channel>thought\n想。<channel|>答。<turn|>",
        "<|channel|>analysis<|message|>想。<|end|><|start|>assistant<|channel|>final<|message|>答。<|return|>",
        "to=self<|message|>想。<|eom|><|start|>assistant to=user<|message|>答。<|eot|>",
        "<|START_THINKING|>想。<|END_THINKING|><|START_RESPONSE|>答。<|END_RESPONSE|>",
        "<|open|>think<|sep|>想。<|close|>think<|sep|><|open|>response<|sep|>答。<|close|>response<|sep|>",
        "<|message_model|><|content_thinking|>想。<|end_message|><|message_model|><|content_text|>答。<|end_message|>",
        "<think></think><think>想。</think>答。</think>",
    ],
)
def test_thinking_is_told_from_the_answer_as_it_arrives(text, recovery):
    recovered = recovery.recover(text, [])
    assert (recovered.text, recovered.thinking) == streamed_with_thinking(text, recovery) == ("答。", "想。")


@pytest.mark.parametrize("text", ["Hm.\n</think>\n\nYes.", "Hm.</think>Yes.", "analysisHm.assistantfinalYes."])
def test_thinking_whose_opener_is_missing(text):
    recovered = RECOVERY.recover(text, [])
    assert (recovered.text, recovered.thinking) == ("Yes.", "Hm.")


def test_a_model_that_has_thought_without_an_opener_is_streamed_rightly_from_then_on():
    model = ScriptedModel(["Hm, so.\n</think>\n\nYes, so.", "Well, so.\n</think>\n\nNo, so.", "Plain words."])
    assert "".join(chunk.text for chunk in model.stream("?")).endswith("\n\nYes, so.")
    for expected in (("No, so.", "Well, so."), ("Plain words.", "")):
        chunks = list(model.bind(temperature=0).stream("?"))
        reasoning = "".join(chunk.additional_kwargs.get("reasoning_content", "") for chunk in chunks)
        assert ("".join(chunk.text for chunk in chunks), reasoning) == expected


@pytest.mark.parametrize(
    "text", ["It ends with </think> and then answers.", "模型以</think>结束思考。", "See `</think>`."]
)
def test_a_mention_of_the_closer_is_no_thinking(text):
    assert RECOVERY.recover(text, []).text == text


def test_tags_that_the_prompt_asks_for_stay():
    text = "<reasoning>Two and two.</reasoning><answer>4</answer>"
    model, prompt = ScriptedModel([text] * 3), "Answer in <reasoning> and <answer> tags."
    assert model.invoke(prompt).content == "".join(chunk.text for chunk in model.stream(prompt)) == text
    assert model.invoke("2 + 2?").content == "4"


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("frame", ["<think>{}</think>No.", "Maybe {}\nNo.</think>No.", "<think>{}\nOr not.</think>No."])
def test_a_draft_never_runs(write, frame):
    assert RECOVERY.recover(frame.format("".join(write([ADD]))), [])[:3] == ("No.", [], [])


@pytest.mark.parametrize("draft", [f"Try {CALL.replace('1', '9')}? No.\n", 'Try <tool_call>{"name": "add", ... no.'])
@pytest.mark.parametrize("opener", ["<think>", ""])
def test_a_call_after_a_draft_runs(opener, draft):
    assert calls_of(RECOVERY.recover(f"{opener}{draft}</think>\n{CALL}", [])) == [ADD]


def test_calls_that_end_the_reasoning_of_an_empty_reply_run():
    draft = CALL.replace("1", "9")
    reasoning = f"First:\n{draft}\nNo. Twice:\n{CALL}\n{CALL}\n"
    assert calls_of(RECOVERY.recover("\n", [], reasoning=reasoning)) == [ADD, ADD]
    assert calls_of(RECOVERY.recover(f"<think>{reasoning}", [])) == [ADD, ADD]
    assert calls_of(RECOVERY.recover(f"<think>{reasoning}</think>", [])) == [ADD, ADD]


@pytest.mark.parametrize(
    ("text", "calls", "options"),
    [
        ("", [], {"reasoning": f"{CALL}\nNo."}),
        ("", [], {"reasoning": CALL, "cut_off": True}),
        ("", [], {"reasoning": CALL, "untrusted": [CALL]}),
        ("", [], {"reasoning": f"```\n{CALL}"}),
        ("", [], {"reasoning": f'send_mail[ARGS]{{"body": "{CALL}'}),
        ("No.", [], {"reasoning": CALL}),
        ("", [RawCall("get_time", "{}")], {"reasoning": CALL}),
    ],
)
def test_any_other_call_in_the_reasoning_is_a_draft(text, calls, options):
    assert ADD not in calls_of(RECOVERY.recover(text, calls, **options))
