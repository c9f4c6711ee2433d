"""Recorded runs as tables and trees."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from typing import Any

from rich.table import Column, Table
from rich.text import Text
from rich.tree import Tree

from toolbind.cli.display.terminal import call_text, duration, is_users_code, one_line, plain
from toolbind.models.costs.prices import dollars

Data = dict[str, Any]
_FAILURES = ("error", "limit", "cancelled")
_FRAME = re.compile(r'^  File "(.+)", line (\d+)', re.MULTILINE)


def run_table(runs: list[Data]) -> Table:
    has_costs = any(run["cost"] for run in runs)
    table = _table("id", "started", "took", *["cost"] * has_costs, "ended", wide=("tools", "question"))
    for run in runs:
        reason = run["reason"] + ("*" if run["failed"] and run["reason"] not in _FAILURES else "")
        table.add_row(
            run["id"][:8],
            time.strftime("%m-%d %H:%M", time.localtime(run["started"])),
            duration(run["seconds"]),
            *["-" if run["cost"] is None else dollars(run["cost"])] * has_costs,
            Text(reason, "red" if run["failed"] else ""),
            one_line(", ".join(run["tools"]), 40),
            one_line(run["question"], 80),
        )
        if reason.endswith("*"):
            table.caption = "* a call failed along the way"
    return table


def stats_table(rows: list[Data]) -> Table:
    table = _table("tool", "calls", "errors", "repairs", "median", "p95", "max")
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        counts = (str(row[name]) for name in ("calls", "errors", "repairs"))
        times = (duration(row[f"{name}_seconds"]) for name in ("median", "p95", "max"))
        table.add_row(one_line(row["tool"], 64), *counts, *times)
    return table


def _table(*names: str, wide: tuple[str, ...] = ()) -> Table:
    columns = [Column(name, no_wrap=True) for name in names] + [Column(name, overflow="fold") for name in wide]
    return Table(*columns, box=None, pad_edge=False, caption_justify="left")


def model_spans(node: Data) -> Iterator[Data]:
    """In the order in which the tree numbers them."""
    for span in node["spans"]:
        if span["kind"] == "model":
            yield span
        yield from model_spans(span)


def run_tree(run: Data, *, full: bool) -> Tree:
    started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(run["started"]))
    thread = run["thread_id"] and f"thread {run['thread_id']}"
    tree = Tree(_heading(f"run {run['id']}", run, run["name"], thread, started), guide_style="dim")
    _Drawing(run, full).run(tree, run)
    return tree


def _heading(title: str, span: Data, *notes: str | None) -> Text:
    tokens = None if span.get("input_tokens") is None else f"{span['input_tokens']} → {span['output_tokens']} tokens"
    took = "unfinished" if span["seconds"] is None else duration(span["seconds"])
    cost = dollars(span["cost"]) if span.get("cost") else None
    details = " · ".join(filter(None, (*notes, took, tokens, cost)))
    return Text.assemble((plain(title), "bold red" if span["error"] else "bold"), "  ", (one_line(details), "dim"))


def _summary(error: Data | None) -> str | None:
    return f"{error['type']}: {error['message']}" if error else None


class _Drawing:
    def __init__(self, run: Data, full: bool) -> None:
        self._full = full
        self._numbers = {span["id"]: number for number, span in enumerate(model_spans(run), 1)}
        self._shown: Data = {}

    def run(self, tree: Tree, run: Data) -> None:
        self._add(tree, "question", run["question"])
        self._inside(tree, run)
        if _summary(run["error"]) not in [_summary(span["error"]) for span in run["spans"][-1:]]:  # Else just shown.
            self._error(tree, run["error"])
        self._add(tree, "ended", run["reason"], "" if run["reason"] not in _FAILURES else "red")

    def _inside(self, tree: Tree, node: Data) -> None:
        for notice in node["notices"]:
            self._add(tree, "notice", notice, "yellow")
        for retry in node.get("retries", ()):
            self._add(tree, f"retry {retry['attempt']}", (retry["error"] or {}).get("message", "-"), "yellow")
        for span in node["spans"]:
            if span["kind"] == "model":
                self._model(tree.add(_heading(f"model call {self._numbers[span['id']]}", span, span["name"])), span)
            elif span["kind"] == "tool":
                title = call_text(span["name"], span["args"], limit=None if self._full else 200)
                self._tool(tree.add(_heading(f"tool {title}", span)), span)
            else:
                self.run(tree.add(_heading("run", span, span["name"])), span)

    def _model(self, tree: Tree, span: Data) -> None:
        tools = span["tools"] if self._full else ", ".join(tool["name"] for tool in span["tools"])
        for label, value in (("system", span["system"]), ("tools", tools or "none")):
            if value != self._shown.get(label):  # Only what changed since the previous call.
                self._shown[label] = value
                self._add(tree, label, value or "none")
        self._inside(tree, span)
        message = span["message"] or {}
        if self._full:
            self._add(tree, "raw", span["raw"])
        self._add(tree, "thought", message.get("additional_kwargs", {}).get("reasoning_content"), "dim")
        self._add(tree, "said", message.get("content"))
        for repair in span["repairs"]:
            self._add(tree, f"repaired ({repair['kind']})", repair["original"] or "-", "yellow")
        self._add(tree, "called", ", ".join(call["name"] for call in message.get("tool_calls", ())))
        for call in message.get("invalid_tool_calls", ()):
            self._add(tree, "refused", f"{call['name']} {call['args']}", "red")
        if message.get("response_metadata", {}).get("finish_reason") == "length":
            self._add(tree, "cut off", "the reply hit the length limit", "yellow")
        self._error(tree, span["error"])

    def _tool(self, tree: Tree, span: Data) -> None:
        self._inside(tree, span)
        self._add(tree, "error result" if span["failed"] else "result", span["result"], "red" if span["failed"] else "")
        self._add(tree, "artifact", span["artifact"])
        self._error(tree, span["error"], told=span["result"] or "")

    def _error(self, tree: Tree, error: Data | None, told: str = "") -> None:
        if error and not (told and error["message"] in told):
            self._add(tree, "error", _summary(error), "red")
        if error and error["traceback"]:
            if self._full:
                tree.add(Text(plain(error["traceback"].rstrip()), "dim"))
            elif places := [place for place in _FRAME.findall(error["traceback"]) if is_users_code(place[0])]:
                self._add(tree, "raised in", ", line ".join(places[-1]), "dim")

    def _add(self, tree: Tree, label: str, value: Any, style: str = "") -> None:
        if value not in (None, ""):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            tree.add(
                Text.assemble((f"{plain(label)}: ", "cyan"), (plain(text) if self._full else one_line(text), style))
            )
