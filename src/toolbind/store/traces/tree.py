"""From one run's rows back to a tree of spans."""

from __future__ import annotations

import json
import sqlite3
from functools import lru_cache
from typing import Any

from toolbind.store.traces.texts import texts_of

_COLUMNS = ("id", "kind", "name", "started", "seconds")


def span_tree(connection: sqlite3.Connection, run: str, *, requests: bool) -> list[dict[str, Any]]:
    """The run's outermost spans, each with its children under "spans"."""
    spans: dict[str, dict[str, Any]] = {}
    tops: list[dict[str, Any]] = []
    for row in connection.execute("SELECT * FROM toolbind_spans WHERE run = ? ORDER BY number", (run,)):
        spans[row["id"]] = span = _span(row, requests)
        (spans[row["parent"]]["spans"] if row["parent"] else tops).append(span)
    short_notes = "SELECT * FROM toolbind_notes WHERE run = ? AND kind IN ('retry', 'notice', 'repair') ORDER BY number"
    for note in connection.execute(short_notes, (run,)):
        span, data = spans[note["span"]], json.loads(note["data"])
        if note["kind"] == "notice":
            span["notices"].append(data["text"])
        else:
            span["retries" if note["kind"] == "retry" else "repairs"].append(data)
    read_prompt = lru_cache(maxsize=4)(json.loads)
    for note, text in texts_of(connection, run, "prompt"):
        spans[note["span"]].update(read_prompt(text))
    if requests:
        for note, text in texts_of(connection, run, "request"):
            spans[note["span"]]["requests"].append({"url": note["subject"], "body": _parsed(text)})
    return tops


def _span(row: sqlite3.Row, requests: bool) -> dict[str, Any]:
    span: dict[str, Any] = {name: row[name] for name in _COLUMNS} | {"failed": bool(row["failed"]), "error": None}
    span |= json.loads(row["input"])
    if row["kind"] == "model":
        span |= {"system": None, "tools": [], **({"requests": []} if requests else {}), "raw": None, "message": None}
        span |= {"repairs": [], "input_tokens": row["input_tokens"], "output_tokens": row["output_tokens"]}
    elif row["kind"] == "tool":
        span |= {"result": None, "artifact": None}
    else:
        span |= {"reason": "unfinished", "answer": None}
    return {**span, **json.loads(row["output"] or "{}"), "retries": [], "notices": [], "spans": []}


def _parsed(body: str) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return body
