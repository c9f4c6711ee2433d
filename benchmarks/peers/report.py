"""The figures as Markdown tables."""

from collections.abc import Iterator

from benchmarks.peers.rows import AGENT_ROWS, FLOOR, OURS, OWN_ROWS, TOOL_ROWS, Figures, Row


def written(value: float, row: Row) -> str:
    if row.unit == "packages":
        return f"{value:.0f}"
    if row.unit == "MB":
        return f"{value:.0f} MB"
    scale, unit = next((scale, unit) for scale, unit in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if value * scale >= 1)
    value *= scale
    return f"{value:.{0 if value >= 10 else 1}f} {unit}"


def tables(figures: Figures) -> Iterator[str]:
    for group in (AGENT_ROWS, TOOL_ROWS, OWN_ROWS):
        if measured := [(row, _cells(row, figures[name])) for name, row in group.items() if name in figures]:
            heads = list(measured[0][1])
            yield _markdown(["", *heads], [[row.label, *map(cells.get, heads)] for row, cells in measured])


def _cells(row: Row, values: dict[str, float]) -> dict[str, str]:
    cells = {name: written(value, row) for name, value in values.items()}
    if {OURS, FLOOR} <= values.keys():
        cells[f"{OURS} ÷ {FLOOR}"] = f"{values[OURS] / values[FLOOR]:.2f}" if row.unit == "s" else ""
    return cells


def _markdown(heads: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *lines])
