import json
import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbind.store.traces.deltas import diff, patch, patch_all

PIECES = st.lists(st.sampled_from(["a" * 100, "北京" * 70, "ab" * 33, "{}", "x" * 5000, "\n"]), max_size=12).map(
    "".join
)


@given(PIECES, PIECES)
def test_a_delta_gives_the_text_back(old, new):
    assert patch(old, json.loads(json.dumps(diff(old, new)))) == new


@given(st.lists(PIECES, min_size=1, max_size=9))
def test_a_chain_of_deltas_gives_its_last_text(texts):
    assert patch_all([diff(old, new) for old, new in pairwise(["", *texts])]) == texts[-1]


@pytest.mark.parametrize("change", ["grows", "new prompt", "trimmed", "identical messages"])
def test_a_step_costs_the_same_however_long_the_history(change):
    chance = random.Random(0)
    history = [{"role": "user", "content": chance.randbytes(80).hex()} for _ in range(1000)]
    if change == "identical messages":
        history = history[:2] * 500

    def request(length):
        prompt = f"The time is {length if change == 'new prompt' else 0}. " + "Be brief. " * 20
        window = history[length - 500 if change == "trimmed" else 0 : length]
        return json.dumps({"messages": [prompt, *window], "tools": ["schema " * 400]})

    delta = diff(request(998), request(1000))
    assert patch(request(998), delta) == request(1000)
    assert len(json.dumps(delta)) < 900
