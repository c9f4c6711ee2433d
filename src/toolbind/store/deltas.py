"""A text as its difference from an earlier one.

Every request repeats the history, so storing each whole would grow with the square of a run's length. A delta knows
nothing of wire formats, and stays small when the prompt changes or old messages are trimmed.
"""

from __future__ import annotations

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
