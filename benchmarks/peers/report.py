"""The figures as Markdown tables, and how they stand against the targets."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.peers.rows import AGENT_ROWS, OURS, OWN_ROWS, ROWS, TOOL_ROWS, AtMost, Faster, Figures, Row


class Verdict(NamedTuple):
    work: str
    target: str
    measured: str
    met: bool


def written(value: float, row: Row) -> str:
    if row.unit != "s":
        return f"{value:.0f} MB" if row.unit == "MB" else f"{value:.0f}"
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    value *= scale
    return f"{value:.{0 if value >= 10 else 1}f} {unit}"


def verdicts(figures: Figures) -> Iterator[Verdict]:
    """For each target whose contestants were measured."""
    for name, values in figures.items():
        row = ROWS[name]
        match row.target:
            case Faster(times, peer) if {OURS, peer} <= values.keys():
                ratio = values[peer] / values[OURS]
                yield Verdict(row.label, f"{times:g}× as fast as {peer}", f"{ratio:.1f}×", ratio >= times)
            case AtMost(limit) if OURS in values:
                ours = values[OURS]
                yield Verdict(row.label, f"at most {written(limit, row)}", written(ours, row), ours <= limit)


def tables(figures: Figures) -> Iterator[str]:
    for group in (AGENT_ROWS, TOOL_ROWS, OWN_ROWS):
        if measured := [(row, figures[name]) for name, row in group.items() if name in figures]:
            lines = [[row.label, *(written(value, row) for value in values.values())] for row, values in measured]
            yield _markdown(["", *measured[0][1]], lines)
    if lines := [[*texts, "met" if met else "**missed**"] for *texts, met in verdicts(figures)]:
        yield _markdown(["", "Target", "Measured", ""], lines)


def _markdown(heads: list[str], lines: list[list[str]]) -> str:
    rows = [heads, ["---"] * len(heads), *lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
