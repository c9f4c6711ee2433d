"""A text as its difference from an earlier one.

Every request repeats the history, so storing each whole would grow with the square of a conversation's length. A
delta knows nothing of wire formats, and stays small when the prompt changes or old messages are trimmed.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

Delta = list[str | list[int]]
"""New text, and `[start, length]` copies from the earlier text, in order."""

_ANCHOR = 96  # Long enough that a message's boilerplate does not count as a match.


def diff(old: str, new: str) -> Delta:
    delta: Delta = []
    unmatched = position = old_position = 0
    while old and position + _ANCHOR <= len(new):
        anchor = new[position : position + _ANCHOR]
        start = old.find(anchor, old_position)
        if start < 0:
            start = old.find(anchor, 0, old_position + _ANCHOR)
        if start < 0:  # Longer strides through new text bound the searches, and waste a quarter of it at most.
            position += max(24, (position - unmatched) // 4)
            continue
        length = shared_length(old, new, start, position)
        delta += [new[unmatched:position], [start, length]]
        unmatched = position = position + length
        old_position = start + length
    return [part for part in (*delta, new[unmatched:]) if part]


def patch(old: str, delta: Delta) -> str:
    return "".join(part if isinstance(part, str) else old[part[0] : part[0] + part[1]] for part in delta)


def patch_all(chain: list[Delta]) -> str:
    """The text at the end of a chain of deltas. Applying them one by one would copy every text on the way."""
    while len(chain) > 1:
        merged = [_merged(first, second) for first, second in zip(chain[::2], chain[1::2], strict=False)]
        chain = merged + chain[2 * len(merged) :]
    return patch("", chain[0])


def _merged(first: Delta, second: Delta) -> Delta:
    """One delta with the effect of both."""
    starts = [0, *accumulate(len(part) if isinstance(part, str) else part[1] for part in first)]
    merged: Delta = []
    for part in second:
        if isinstance(part, str):
            merged.append(part)
            continue
        start, end = part[0], part[0] + part[1]
        head, tail = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        merged.append(_cut(first[head], start - starts[head], min(end, starts[head + 1]) - start))
        if tail > head:
            merged += first[head + 1 : tail]
            merged.append(_cut(first[tail], 0, end - starts[tail]))
    return merged


def _cut(part: str | list[int], offset: int, length: int) -> str | list[int]:
    return part[offset : offset + length] if isinstance(part, str) else [part[0] + offset, length]


def shared_length(old: str, new: str, old_start: int = 0, new_start: int = 0) -> int:
    """For how many characters the two agree, from these offsets on."""
    length, stride = 0, 4096
    while stride:
        piece = new[new_start + length : new_start + length + stride]
        if piece and old.startswith(piece, old_start + length):
            length += len(piece)
        else:
            stride //= 4
    return length
