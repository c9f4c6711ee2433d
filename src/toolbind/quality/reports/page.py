"""A report as one HTML file. The charts are styled elements, so the page needs no script and runs none."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING

from toolbind.messages import AIMessage, BaseMessage
from toolbind.models.costs.prices import dollars
from toolbind.quality.cases.matching import signatures
from toolbind.quality.reports import wording
from toolbind.quality.reports.results import CaseResult, JobResult

if TYPE_CHECKING:
    from toolbind.quality.reports.report import Comparison, Report, Score

_MAX_BARS = 25
_MAX_TEXT = 2000
_LATENCY_BINS = 16
_SPEAKERS = {"human": "User", "ai": "Model", "tool": "Result"}
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Markup(str):
    """Text that is already HTML. Any other text is escaped on its way into an element."""


def _tag(name: str, *children: object, **attributes: str) -> _Markup:
    opening = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    content = "".join(child if isinstance(child, _Markup) else escape(str(child)) for child in children)
    return _Markup(f"<{name}{opening}>{content}</{name}>")


def _box(classes: str, *children: object, **attributes: str) -> _Markup:
    return _tag("div", *children, class_=classes, **attributes)


def _section(title: str, note: str, *children: object) -> _Markup:
    return _tag("section", _tag("h2", title), _tag("p", note, class_="note"), *children)


def report_page(report: Report, comparison: Comparison | None) -> str:
    failed = [result for result in report.results if not result.passed]
    passed = [result for result in report.results if result.passed]
    parts = [
        _tag("h1", "Tool-calling evaluation"),
        _tag("p", f"{report.model} · {len(report.results)} {report.kind}", class_="note"),
        _figures(report),
    ]
    if comparison:
        parts.append(_comparison(comparison))
    if report.scored:
        parts.append(_charts(report))
    if failed:
        parts.append(
            _section(f"Failed {report.kind} ({len(failed)})", "Each with its likely cause.", *map(_case, failed))
        )
    if passed:
        parts.append(
            _section(f"Right {report.kind} ({len(passed)})", "Open one to see its calls.", *map(_case, passed))
        )
    body = _tag("main", *parts)
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"<title>toolbind evaluation</title><style>{style}</style></head>"
        f"<body>{_SURROGATE.sub('�', body)}</body></html>\n"
    )


def _figures(report: Report) -> _Markup:
    tokens, latency = report.tokens, report.latency
    accuracy = "none" if report.accuracy is None else f"{report.accuracy:.1%}"
    figures = [
        (wording.measure(report), accuracy, f"95% interval {wording.span(report.interval)}"),
        ("Right", f"{report.passed} of {len(report.scored)}", f"provider errors, not counted: {report.errors}"),
        ("Tokens", f"{tokens['input'] + tokens['output']:,}", f"{tokens['input']:,} in, {tokens['output']:,} out"),
        ("Median latency", f"{latency['median']:.2f} s", f"95th percentile {latency['p95']:.2f} s"),
    ]
    if report.cost:
        figures.append(("Cost", dollars(report.cost), f"{dollars(report.cost / len(report.results))} each"))
    if wording.is_of_jobs(report):
        figures.insert(2, ("Unasked writes", str(report.unasked_writes), "or with made-up values"))
    cards = (_box("figure", _box("note", name), _tag("b", value), _box("note", note)) for name, value, note in figures)
    return _box("figures", *cards)


def _bar(name: str, share: float, value: str, kind: str = "", interval: Sequence[float] | None = None) -> _Markup:
    marks = [_box(f"fill {kind}", style=f"width:{share:.1%}")]
    if interval:
        marks.append(_box("whisker", style=f"left:{interval[0]:.1%};width:{interval[1] - interval[0]:.1%}"))
    track = _box("track", *marks, title=f"95% interval {wording.span(interval)}" if interval else value)
    return _box("bar", _box("name", name, title=name), track, _box("value", value))


def _charts(report: Report) -> _Markup:
    charts = [
        _scores(f"{wording.measure(report)} by {group.lower()}", scores)
        for group, scores in wording.breakdowns(report).items()
    ]
    charts.append(_by_kind(report))
    if report.confusion:
        charts.append(_confusion(report))
    return _box("charts", *charts, _latency(report))


def _scores(title: str, by_group: Mapping[str, Score]) -> _Markup:
    scores = list(by_group.items())
    bars = (
        _bar(name, score["accuracy"], f"{score['passed']} of {score['total']}", interval=score["interval"])
        for name, score in scores[:_MAX_BARS]
    )
    cut = f" The weakest {_MAX_BARS} of {len(scores)}." if len(scores) > _MAX_BARS else ""
    return _section(title, f"The line is the 95% interval.{cut}", *bars)


def _by_kind(report: Report) -> _Markup:
    most = max(report.failures.values()) or 1
    bars = (_bar(wording.label(kind), count / most, str(count), "bad") for kind, count in report.failures.items())
    return _section("Failures by kind", "Each counts once, under its most basic fault.", *bars)


def _confusion(report: Report) -> _Markup:
    names, matrix = wording.matrix_names(report), report.confusion
    most = max((count for row in matrix.values() for count in row.values()), default=1)

    def cell(expected: str, called: str) -> _Markup:
        if not (count := matrix.get(expected, {}).get(called, 0)):
            return _tag("td")
        kind, title = "good" if expected == called else "bad", f"expected {expected}, called {called}: {count}"
        return _tag("td", count, class_=kind, style=f"--heat:{15 + 50 * count / most:.0f}%", title=title)

    head = _tag("tr", _tag("td", class_="corner"), *(_tag("th", _tag("span", name), scope="col") for name in names))
    rows = (
        _tag("tr", _tag("th", name, scope="row", title=name), *(cell(name, called) for called in names))
        for name in names
        if name in matrix
    )
    left_out = set(matrix).union(*matrix.values()) - set(names)
    cut = " Only the tools that are mixed up most." if left_out else ""
    table = _box("scroll", _tag("table", head, *rows, class_="matrix"))
    return _section("Confusion matrix", f"Rows were expected; columns were called.{cut}", table)


def _latency(report: Report) -> _Markup:
    seconds = [result.seconds for result in report.scored]
    longest = max(seconds) or 1.0
    counts = [0] * _LATENCY_BINS
    for value in seconds:
        counts[min(int(value / longest * _LATENCY_BINS), _LATENCY_BINS - 1)] += 1
    columns = (_box("column", _tag("span", count or ""), style=f"height:{count / max(counts):.0%}") for count in counts)
    axis = _box("axis note", *(_tag("span", f"{longest * share:.3g} s") for share in (0, 0.5, 1)))
    note = "Jobs by their seconds." if wording.is_of_jobs(report) else "Cases by their seconds of model time."
    return _section("Latency", note, _box("histogram", *columns), axis)


def _comparison(comparison: Comparison) -> _Markup:
    sides = {f"baseline ({comparison.baseline.model})": comparison.baseline, "this run": comparison.candidate}
    bars = (
        _bar(name, side.accuracy or 0, f"{side.passed} of {len(side.scored)}", interval=side.interval)
        for name, side in sides.items()
    )
    rows = [
        _row([_badge(new, change), new.question, _reply(old), _reply(new)])
        for change, pairs in (("broken", comparison.broken), ("fixed", comparison.fixed))
        for old, new in pairs
    ]
    table = _tag("table", _row(["", "Question", "Baseline", "This run"], "th"), *rows, class_="changes")
    return _section("Against the baseline", wording.verdict(comparison), *bars, _box("scroll", table) if rows else "")


def _row(cells: Iterable[object], tag: str = "td") -> _Markup:
    return _tag("tr", *(_tag(tag, cell) for cell in cells))


def _reply(result: CaseResult) -> _Markup:
    return _tag("code", signatures(result.calls))


def _badge(result: CaseResult, text: str) -> _Markup:
    return _tag("span", text, class_=f"badge {wording.tone(result)}")


def _list(lines: Sequence[object]) -> str:
    return _tag("ul", *(_tag("li", line) for line in lines)) if lines else ""


def _conversation(messages: Sequence[BaseMessage]) -> str:
    lines = []
    for message in messages:
        speaker = _tag("b", _SPEAKERS.get(message.type, message.type), ": ")
        calls = message.tool_calls if isinstance(message, AIMessage) else []
        made = _tag("code", " ", signatures(calls)) if calls else ""
        lines.append(_tag("span", speaker, message.text[:_MAX_TEXT], made))
    return _list(lines)


def _case(result: CaseResult) -> _Markup:
    if isinstance(result, JobResult):
        facts = {"Faults": result.error or _list(result.reasons), "Messages": _conversation(result.messages)}
    else:
        facts = {
            "Expected": _tag("code", wording.expectation(result)),
            "Called": "" if result.error else _reply(result),
            "Fault": result.error or result.detail,
            "Answer": result.answer[:_MAX_TEXT],
        }
    facts["Why"] = _list(result.diagnosis)
    terms = (part for name, value in facts.items() if value for part in (_tag("dt", name), _tag("dd", value)))
    title = _tag(
        "summary", _badge(result, wording.outcome(result)), _tag("span", result.question), _tag("i", result.id)
    )
    return _tag("details", title, _tag("dl", *terms), **({} if result.passed else {"open": ""}))
