import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.call_formats import FORMATS
from tests.support.wire_tools import RECOVERY, calls_of, native, streamed
from toolbind.recovery.text.markers import MARKERS, THINKING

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
    st.sampled_from([*MARKERS, *THINKING, *THINKING.values()]),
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


@pytest.mark.parametrize("write", FORMATS)
@settings(max_examples=6)
@given(calls=st.lists(CALLS, min_size=1, max_size=2), eaten=st.booleans(), cut_off=st.booleans())
def test_a_prefix_of_markup_runs_only_the_calls_that_are_whole(write, calls, eaten, cut_off):
    text = "".join(write(calls)[eaten:])
    assert calls_of(RECOVERY.recover(text, [])) == calls
    for length in range(len(text)):
        found = calls_of(RECOVERY.recover(text[:length], [], cut_off=cut_off))
        assert found == calls[: len(found)]


@settings(max_examples=300)
@given(st.lists(FRAGMENTS, max_size=12).map("".join), st.sets(st.integers(0, 120)), st.booleans())
def test_chunking_never_changes_the_result(text, cuts, cut_off):
    recovered = RECOVERY.recover(text, [], cut_off=cut_off)
    pieces = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    for chunks in (text, pieces, [text]):
        assert recovered.text.startswith(streamed(chunks))
    assert recovered.text == text or recovered.repairs
    json.dumps(recovered)
