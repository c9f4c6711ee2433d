import pytest

from toolbind.errors import ConfigurationError, RateLimitError
from toolbind.messages import AIMessage
from toolbind.testing import ScriptedModel
from toolbind.toolkit import TranslateTool, translate_text


@pytest.mark.parametrize(("typed", "named"), [("英文", "English"), ("ZH", "Simplified Chinese"), ("Thai", "Thai")])
def test_the_text_is_kept_apart_from_the_instruction(typed, named):
    model = ScriptedModel([" Hello\n"])
    assert TranslateTool(model).invoke({"text": "你好", "target_language": typed}) == "Hello"
    instruction, text = model.requests[0].messages
    assert f"into {named}." in instruction.text
    assert text.text == "你好"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (RateLimitError("Too many requests"), "Too many requests"),
        (AIMessage("Hel", response_metadata={"finish_reason": "length"}), "cut off"),
        (" ", "replied with nothing"),
    ],
)
def test_a_bad_reply_is_not_passed_on(refusal, reply, expected):
    assert expected in refusal(TranslateTool(ScriptedModel([reply])), text="你好", target_language="en")


@pytest.mark.parametrize(
    ("text", "expected"), [(" ", "Give some text"), ("字" * 20_001, "in parts")], ids=["blank", "long"]
)
def test_bad_text_costs_no_model_call(refusal, text, expected):
    assert expected in refusal(TranslateTool(ScriptedModel([])), text=text, target_language="en")


def test_the_ready_tool_says_that_it_needs_a_model(refusal):
    assert "TOOLBIND_MODEL" in refusal(translate_text, text="你好", target_language="en")


def test_what_is_no_model_is_refused_at_definition():
    with pytest.raises(ConfigurationError, match="takes a toolbind chat model"):
        TranslateTool(object())
