"""The headline rows as an SVG bar chart. It paints no background, and its colours suit a light or a dark page."""

from collections.abc import Iterator

from benchmarks.peers.report import written
from benchmarks.peers.rows import OURS, ROWS, Figures

PANELS = ("process", "steps-10", "runs-200", "chunk")
_WIDTH, _HEIGHT, _TOP = 420, 222, 34
_LABELS, _LONGEST_BAR, _LINE = 122, 222, 22
_INK, _ACCENT = "#79818b", "#2479e6"


def chart(figures: Figures) -> str:
    width, height = 2 * _WIDTH, _TOP + 2 * _HEIGHT
    title = "Client CPU time; shorter is better. Each panel has its own scale."
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' role="img" font-family="system-ui, Helvetica, Arial, sans-serif" font-size="14" fill="{_INK}">',
        f"<title>{title}</title>",
        f'<text x="8" y="18">{title}</text>',
    ]
    for place, name in enumerate(PANELS):
        lines.append(f'<g transform="translate({place % 2 * _WIDTH} {_TOP + place // 2 * _HEIGHT})">')
        lines += [*_panel(name, figures[name]), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def _panel(name: str, values: dict[str, float]) -> Iterator[str]:
    row = ROWS[name]
    yield f'<text x="8" y="18" font-size="15" font-weight="bold">{row.label}</text>'
    for place, (contestant, value) in enumerate(sorted(values.items(), key=lambda item: item[1])):
        y, length = 46 + place * _LINE, _LONGEST_BAR * value / max(values.values())
        ours = contestant == OURS
        yield f'<g fill="{_ACCENT}" font-weight="bold">' if ours else "<g>"
        yield f'<text x="{_LABELS}" y="{y}" text-anchor="end">{contestant}</text>'
        yield f'<rect x="{_LABELS + 8}" y="{y - 12}" width="{length:.1f}" height="14" opacity="{1 if ours else 0.5}"/>'
        yield f'<text x="{_LABELS + 14 + length:.1f}" y="{y}">{written(value, row)}</text></g>'
