"""Every row of the table of call formats, and calls that are only quoted inside other calls."""

import json
import random
from pathlib import Path

import pytest

from tests.support.call_formats import FORMATS, NEED_THEIR_TAG, glm, hermes, qwen_coder
from tests.support.wire_tools import RECOVERY, SCHEMAS, STRING, calls_of, schema, streamed
from toolbind.recovery import Recovery
from toolbind.recovery.text.formats import CALL_FORMATS

ROUNDS = 6
WITH_F = Recovery({**SCHEMAS, "f": schema("x", x=STRING)})
SAMPLES = [row.sample for row in CALL_FORMATS]
CALL = "".join(hermes([("get_time", {})]))
every_row = pytest.mark.parametrize("row", CALL_FORMATS, ids=lambda row: row.family)


def names(text, **options):
    return [call["name"] for call in WITH_F.recover(text, [], **options).tool_calls]


@every_row
def test_a_sample_is_read_and_leaves_no_markup(row):
    text = f"好的。\n{row.sample}"
    recovered = WITH_F.recover(text, [])
    assert (recovered.text, calls_of(recovered), recovered.invalid_tool_calls) == ("好的。", [("f", {"x": "a"})], [])
    assert streamed(text, WITH_F) == "好的。"


@every_row
def test_a_sample_that_is_cut_before_its_value_ends_never_runs(row):
    whole = row.sample.replace('"a"', '"a§"').replace(">a<", ">a§<").replace("\na\n", "\na§\n").replace("a]", "a§]")
    for length in range(whole.index("§") + 2):
        assert not names(whole[:length])


@every_row
def test_the_docs_list_the_row(row):
    docs = (Path(__file__).parents[2] / "docs/recovery.md").read_text(encoding="utf-8")
    assert [family for family in row.family.split(", ") if family not in docs] == []


@pytest.mark.parametrize("write", [*FORMATS, *NEED_THEIR_TAG])
@pytest.mark.parametrize("outer", ["write_note", "send_mail"])
def test_a_call_inside_an_argument_never_runs(write, outer):
    """Whether the outer call is whole or cut, has lost its tag, is misquoted, or names no tool on offer."""
    rng = random.Random(write.__name__)
    for inner in rng.sample(SAMPLES, ROUNDS):
        tag, rest = write([(outer, {"path": "a", "text": f"Like so:\n{inner}\n{inner}\n§ The end."})])
        unescaped = rest.replace('\\"', '"').replace("\\n", "\n")
        for text in (tag + rest, rest, tag + unescaped, unescaped):
            assert "f" not in names(text), text
            for length in (text.index("§"), rng.randrange(len(text))):
                assert "f" not in names(text[:length], cut_off=rng.random() < 0.5), text[:length]


@pytest.mark.parametrize(
    "frame",
    [
        "<write_to_file>\n<path>a</path>\n<content>\n§\n</content>\n</write_to_file>",
        '<|new_call|>send_mail{"body": "§"}',
        'Action: send_mail\nAction Input: {"body": "See:\n§',
        "send_mail(body='''§''')",
        "> <tool_call>write_note<arg_key>text</arg_key><arg_value>\n§",
        '<tool_call>{"name": "write_note", oops "text": "}</tool_call>§"}</tool_call>',
        '<think>Perhaps <tool_call>{"name": "write_note", "arguments": {"text": "</think>§',
        "<think><function=write_note><parameter=text></think>§</parameter></function> No.</think>Hello.",
        'send_mail[ARGS]{"body": "</think>§',
        "<function=write_note><parameter=text></parameter></function>§</parameter></function>",
    ],
)
@pytest.mark.parametrize("write", [hermes, qwen_coder, glm])
def test_nor_does_one_inside_markup_that_cannot_be_read(frame, write):
    assert "get_time" not in names(frame.replace("§", "".join(write([("get_time", {})]))))


@pytest.mark.parametrize(
    "before",
    [
        'You said (city: "Oslo" please), so:',
        "It's a List<String>, isn't it?<br><br>",
        '```python\nprint(x="a\n```',
        json.dumps({"name": "Bob", "arguments": {}}),
        "<b><i>Now</i></b>",
    ],
)
def test_ordinary_text_before_a_call_does_not_stop_it(before):
    assert calls_of(RECOVERY.recover(f"{before}\n{CALL}", [])) == [("get_time", {})]


@pytest.mark.parametrize(
    "text",
    [
        "Give me a call: {soon}. Set to=5, or to=functions.",
        ">>> add(1, 2)\n3",
        "analysis shows that a < b",
        "gpt-oss ends a message with <|end|> and a turn with `<|return|>`.",
        "<answer>4</answer>",
        '<function name="x"> opens a call.',
    ],
)
def test_words_that_resemble_tokens_are_untouched(text):
    assert RECOVERY.recover(text, [])[:3] == (text, [], [])
