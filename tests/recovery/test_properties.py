import json
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.call_formats import FORMATS, NEED_THEIR_TAG
from tests.support.wire_tools import RECOVERY, calls_of, native, streamed_with_thinking
from toolbind.recovery.text.tokens import CALL_TOKENS, TURN_TOKENS, lead_of

ROUNDS = 2
TEXTS = st.text(max_size=8) | st.lists(
    st.sampled_from([*"{}[]\"'\\\n,:，“” `a1", "null", "{}", "C:\\"]), max_size=8
).map("".join)
NUMBERS = st.integers(-(10**6), 10**6)
CALLS = st.one_of(
    st.tuples(st.just("write_note"), st.fixed_dictionaries({"path": TEXTS, "text": TEXTS})),
    st.tuples(st.just("add"), st.fixed_dictionaries({"a": NUMBERS, "b": NUMBERS})),
    st.tuples(
        st.just("search_orders"),
        st.fixed_dictionaries(
            {"filters": st.dictionaries(TEXTS | st.just("filters"), TEXTS | NUMBERS, max_size=2)},
            optional={"tags": st.lists(TEXTS, max_size=2), "limit": NUMBERS},
        ),
    ),
)
SPELLINGS = (
    json.dumps,
    repr,
    lambda args: json.dumps(json.dumps(args)),
    lambda args: json.dumps(args, ensure_ascii=False, separators=("，", "：")),
    lambda args: f"```json\n{json.dumps({'arguments': args}, indent=1)}\n```",
)
FRAGMENTS = st.one_of(
    st.sampled_from(sorted(map(lead_of, CALL_TOKENS))),
    st.sampled_from(sorted(map(lead_of, TURN_TOKENS))),
    st.sampled_from(["<think>", "</think>", "<answer>", "analysis", "assistantfinal", "it", " to", "call", ":"]),
    st.sampled_from([*"\n \t`~>[]{}\"'<;.好x\u3000", "\n\n    ", "```", "~~~", "[]", "<code>"]),
    st.sampled_from(["<tool_call>", "</tool_call>", "</think>", "add", "Get_Time", "get_time()", "function"]),
    st.sampled_from(['{"name": "add"', ', "arguments": {"a": 1, "b": 2}}']),
    st.sampled_from(["".join(write([("add", {"a": 1, "b": 2})])[eaten:]) for write in FORMATS for eaten in (0, 1)]),
)


@given(CALLS)
def test_valid_arguments_come_through_unchanged(call):
    for raw in (json.dumps(call[1]), call[1]):
        recovered = native(call[0], raw)
        assert (calls_of(recovered), recovered.repairs) == ([call], [])


@given(CALLS, st.sampled_from(SPELLINGS), st.booleans())
def test_no_prefix_of_arguments_runs(call, spell, cut_off):
    raw = spell(call[1])
    assert calls_of(native(call[0], raw)) == [call]
    for length in range(1, len(raw.removesuffix("\n```"))):
        assert not native(call[0], raw[:length], cut_off=cut_off).tool_calls


def random_call(rng):
    def text():
        return "".join(rng.choices([*"{}[]\"'\\\n,:，“<> `a1", "null", "{}", "C:\\"], k=rng.randrange(8)))

    filters = {key: f"x{text()}" for key in rng.sample(["a", "仓库", "filters"], rng.randrange(3))}
    return rng.choice(
        [
            ("write_note", {"path": text(), "text": text()}),
            ("add", {"a": rng.randint(-999, 999), "b": rng.randint(0, 10**6)}),
            ("search_orders", {"filters": filters, "tags": [text(), text()], "limit": rng.randrange(200)}),
        ]
    )


@pytest.mark.parametrize("write", [*FORMATS, *NEED_THEIR_TAG])
def test_a_whole_call_is_read_exactly_in_any_pieces_and_a_cut_one_never_runs(write):
    rng = random.Random(write.__name__)
    for _ in range(ROUNDS):
        calls = [random_call(rng) for _ in range(rng.randint(1, 2))]
        eaten = write not in NEED_THEIR_TAG and rng.random() < 0.3
        text = "".join(write(calls)[eaten:])
        recovered = RECOVERY.recover(text, [])
        assert (recovered.text, calls_of(recovered)) == ("", calls)
        cuts = sorted(rng.sample(range(len(text)), len(text) // rng.randint(1, 9)))
        assert streamed_with_thinking(text[start:end] for start, end in pairwise([0, *cuts, None])) == ("", "")
        for length in range(len(text)):
            found = calls_of(RECOVERY.recover(text[:length], [], cut_off=rng.random() < 0.5))
            assert found == calls[: len(found)]


@settings(max_examples=300)
@given(st.lists(FRAGMENTS, max_size=12).map("".join), st.sets(st.integers(0, 120)), st.booleans())
def test_chunking_never_changes_the_result(text, cuts, cut_off):
    recovered = RECOVERY.recover(text, [], cut_off=cut_off)
    pieces = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    for chunks in (text, pieces, [text]):
        shown, thinking = streamed_with_thinking(chunks)
        assert recovered.opened_in_prompt or recovered.text.startswith(shown)
        assert recovered.thinking.startswith(thinking)
    json.dumps(recovered)
