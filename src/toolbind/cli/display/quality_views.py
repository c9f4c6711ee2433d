"""Findings, reports and rewrites in a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from toolbind.cli.display.terminal import console, one_line, plain
from toolbind.cli.quality_options import place
from toolbind.quality.cases.matching import signatures
from toolbind.quality.reports import wording

if TYPE_CHECKING:
    from toolbind.quality import CaseResult, Comparison, Report, Tuning
    from toolbind.quality.reports.report import Score

_MAX_ROWS = 20
_STYLES = {"good": "bold green", "bad": "bold red", "apart": "bold yellow"}


def show_report(report: Report, comparison: Comparison | None) -> None:
    failed = [result for result in report.results if not result.passed]
    for result in failed[:_MAX_ROWS]:
        show_case(result)
        _line()
    if len(failed) > _MAX_ROWS:
        _line(f"... and {len(failed) - _MAX_ROWS} more: see --html or --json.\n", "dim")
    for group, scores in wording.breakdowns(report).items():
        console().print(_scores(group, wording.measure(report), scores), "", sep="\n")
    if report.confusion and any(report.failures.values()):
        console().print(_confusion(report), "", sep="\n")
    if comparison:
        _show_comparison(comparison)
    _line(wording.headline(report), "bold")
    if report.scored:
        _line("Failures: " + ", ".join(f"{wording.label(kind)} {n}" for kind, n in report.failures.items()) + ".")
        _line(f"Model: {report.model}. {wording.costs(report)}")


def show_case(result: CaseResult, *, numbered: bool = True) -> None:
    style = _STYLES[wording.tone(result)]
    number = f"[{one_line(result.id)}] " if numbered else ""
    title = Text.assemble(number, (wording.outcome(result).upper(), style), "  ", one_line(result.question, 300))
    console().print(title, soft_wrap=True)
    for line in wording.case_lines(result):
        _line(f"    {one_line(line, 600)}")


def show_tuning(tuning: Tuning) -> None:
    for rewrite in tuning.rewrites:
        status = ("KEPT", "bold green") if rewrite.kept else ("NOT KEPT", "bold yellow")
        title = Text.assemble(status, "  ", one_line(rewrite.tool), "  ", plain(place(rewrite.file, rewrite.line)))
        console().print(title, soft_wrap=True)
        _line(f"    old: {' '.join(rewrite.old.split()) or '(none)'}")
        if rewrite.new:
            _line(f"    new: {rewrite.new}", "green" if rewrite.kept else None)
        _line(f"    {rewrite.reason}\n", "dim")
    _line(tuning.summary, "bold")


def _show_comparison(comparison: Comparison) -> None:
    _line(f"Against the baseline ({comparison.baseline.model}): {wording.verdict(comparison)}", "bold")
    changes = [("broken", *pair) for pair in comparison.broken] + [("fixed", *pair) for pair in comparison.fixed]
    for change, old, new in changes[:_MAX_ROWS]:
        _line(f"  {change:<6} [{one_line(new.id)}] {one_line(new.question, 100)}", "green" if new.passed else "red")
        _line("         " + " -> ".join(one_line(signatures(side.calls), 90) for side in (old, new)))
    _line(f"  ... and {len(changes) - _MAX_ROWS} more.\n" if len(changes) > _MAX_ROWS else "")


def _scores(group: str, measure: str, by_group: Mapping[str, Score]) -> Table:
    scores = list(by_group.items())
    rows = (
        [name, f"{score['passed']}/{score['total']}", f"{score['accuracy']:.0%}", wording.span(score["interval"])]
        for name, score in scores[:_MAX_ROWS]
    )
    if len(scores) > _MAX_ROWS:
        group += f" (weakest {_MAX_ROWS} of {len(scores)})"
    return _table([group, "Right", measure, "95% interval"], rows)


def _confusion(report: Report) -> Table:
    """Columns go by the rows' numbers where the names would not fit."""
    names, matrix = wording.matrix_names(report), report.confusion
    fits = sum(len(name) + 3 for name in names) + max(18, *map(len, names)) <= min(console().width, 120)
    columns = names if fits else [str(number) for number in range(1, len(names) + 1)]
    rows = (
        [name if fits else f"{column} {name}", *(str(matrix.get(name, {}).get(called, ".")) for called in names)]
        for column, name in zip(columns, names, strict=True)
        if name in matrix or not fits
    )
    return _table(["Expected \\ called", *columns], rows)


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(titles):
        table.add_column(Text(one_line(title)), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(one_line(cell, 64)) for cell in row))
    return table


def _line(text: str = "", style: str | None = None) -> None:
    console().print(plain(text), style=style, soft_wrap=True)
