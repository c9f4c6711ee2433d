"""From entries to rows. One thread uses a writer, and all that it remembers is bounded."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from toolbind._internal.redaction import Redactor
from toolbind.messages import BaseMessage
from toolbind.store.database import Database
from toolbind.store.traces.entries import Entry, dump_message, to_json
from toolbind.store.traces.texts import Author, TextWriter, position_of, run_exists

K = TypeVar("K")
V = TypeVar("V")
_MAX_REMEMBERED = 20_000


@dataclass(slots=True)
class _OpenSpan:
    run: str
    thread_id: str | None
    number: int = 0
    is_top: bool = False
    question: str = ""
    author: Author | None = None
    """Only a model call has one."""
    unsent: list[BaseMessage] | None = None
    """A model's messages, until it reports a request."""


class TraceWriter:
    """A hand-written loop has no run span: its calls are joined into one run by the ids that the model gave them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._open: dict[str, _OpenSpan] = {}
        self._loops: dict[int, str] = {}
        self._texts = TextWriter()

    def write(self, entries: Iterable[Entry]) -> None:
        """Write all of them or none, so that a batch which fails can be given again."""
        open_spans, loops = self._open.copy(), self._loops.copy()
        try:
            self._database.write(partial(self._write, entries))
        except Exception:
            self._open, self._loops, self._texts = open_spans, loops, TextWriter()
            raise

    def _write(self, entries: Iterable[Entry], connection: sqlite3.Connection) -> None:
        self._connection, self._redact = connection, Redactor()
        self._present: set[str] = set()
        for entry in entries:
            kind, _, moment = entry.type.rpartition("_")
            if moment == "start":
                self._start(kind, entry)
                continue
            span = self._open.pop(entry.span, None) if moment == "end" else self._open.get(entry.span)
            if span is None or not self._exists(span.run):
                continue
            if moment == "end":
                self._end(kind, entry, span)
            elif moment == "request":
                span.unsent = None
                self._note_text(span, "request", entry.data, entry.facts["url"])
            else:
                self._note(entry, span, moment, entry.data)

    def _start(self, kind: str, entry: Entry) -> None:
        facts = entry.facts
        parent = self._open.get(entry.parent or "")
        if parent:
            span = _OpenSpan(parent.run, parent.thread_id)
        else:
            run = self._loop_of(kind, facts) or self._add_run(kind, entry)
            span = _OpenSpan(run, facts.get("thread_id"), is_top=True, question=facts.get("question", ""))
        _remember(self._open, entry.span, span)
        if not self._exists(span.run):
            return
        parent_id = entry.parent if parent else None
        turn = None
        if kind == "model":
            position = position_of(facts["messages"])
            turn, span.unsent = position.turn, facts["messages"]
            span.author = Author(span.run, entry.span, parent_id or span.run, turn)
            self._texts.recall(self._connection, span.author.caller, _encodable(span.thread_id), position)
            self._note_text(span, "prompt", to_json(facts["prompt"]))
        span.number = self._execute(
            "INSERT INTO toolbind_spans (run, id, parent, kind, name, started, input, turn) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (span.run, entry.span, parent_id, kind, facts["name"], entry.time, self._redact(entry.data), turn),
        )

    def _add_run(self, kind: str, entry: Entry) -> str:
        facts = entry.facts
        name = None if kind == "model" else facts["name"]
        self._execute(
            "INSERT INTO toolbind_runs (id, name, thread_id, question, started) VALUES (?, ?, ?, ?, ?)",
            (entry.span, name, facts.get("thread_id"), self._redact(facts.get("question", "")), entry.time),
        )
        return entry.span

    def _end(self, kind: str, entry: Entry, span: _OpenSpan) -> None:
        facts = entry.facts
        tokens = facts.get("input_tokens"), facts.get("output_tokens")
        self._execute(
            "UPDATE toolbind_spans SET seconds = ?, failed = ?, input_tokens = ?, output_tokens = ?, output = ? "
            "WHERE number = ?",
            (facts["seconds"], facts["failed"], *tokens, self._redact(entry.data), span.number),
        )
        if span.unsent is not None:  # A model with no wire format: its messages are its request.
            self._note_text(span, "request", to_json({"messages": list(map(dump_message, span.unsent))}))
        for tool, repair in facts.get("repairs", ()):
            self._note(entry, span, "repair", to_json(repair), tool)
        if span.is_top:
            self._end_run(kind, entry, span)
        if kind != "model":
            self._texts.forget(entry.span)

    def _end_run(self, kind: str, entry: Entry, span: _OpenSpan) -> None:
        """A hand-written loop ends after each of its steps, since nothing says whether another will follow."""
        facts = entry.facts
        reason = facts.get("reason")
        if kind == "tool" and span.run == entry.span:
            reason = "error" if facts["failed"] else "result"
        answer = facts.get("answer")
        self._execute(
            "UPDATE toolbind_runs SET ended = ?, reason = coalesce(?, reason), answer = ?, "
            "question = coalesce(nullif(question, ''), ?) WHERE id = ?",
            (entry.time, reason, answer and self._redact(answer), self._redact(facts.get("question", "")), span.run),
        )
        for call in facts.get("calls", ()):
            for key in ((span.question, call["id"]), *_call_keys(call["name"], call["args"], call["id"])):
                _remember(self._loops, hash(key), span.run)
        if kind == "model" and not facts.get("calls"):
            self._texts.forget(span.run)

    def _loop_of(self, kind: str, facts: dict[str, Any]) -> str | None:
        """The run of the hand-written loop that this step belongs to."""
        runs: list[str | None] = []
        if kind == "model":
            runs = [self._loops.get(hash((facts["question"], facts["answers_call"])))]
        elif kind == "tool" and self._loops:
            keys = _call_keys(facts["name"], facts["args"], facts["call_id"])
            runs = [self._loops.pop(hash(key), None) for key in keys]
        return next((run for run in runs if run and self._exists(run)), None)

    def _exists(self, run: str) -> bool:
        """A run may be deleted while it goes on. Its later steps are then left out too."""
        if run in self._present or run_exists(self._connection, run):
            self._present.add(run)
        return run in self._present

    def _note_text(self, span: _OpenSpan, kind: str, text: str, subject: str | None = None) -> None:
        if span.author:
            self._texts.write(self._connection, span.author, kind, _encodable(self._redact(text)), _encodable(subject))

    def _note(self, entry: Entry, span: _OpenSpan, kind: str, data: str, subject: str | None = None) -> None:
        self._execute(
            "INSERT INTO toolbind_notes (run, span, kind, subject, data) VALUES (?, ?, ?, ?, ?)",
            (span.run, entry.span, kind, subject, self._redact(data)),
        )

    def _execute(self, sql: str, values: Iterable[object]) -> int:
        return self._connection.execute(sql, list(map(_encodable, values))).lastrowid or 0


def _call_keys(name: str, args: object, call_id: str | None) -> list[tuple[str | None, ...]]:
    """A loop hands its tool either the whole call or only the arguments."""
    arguments = repr(args) if isinstance(args, dict) else ""
    return [(name, arguments, call_id), (name, arguments, None)]


def _remember(memory: dict[K, V], key: K, value: V) -> None:
    memory[key] = value
    if len(memory) > _MAX_REMEMBERED:
        for oldest in list(memory)[: _MAX_REMEMBERED // 10]:
            del memory[oldest]


def _encodable(value: V) -> V | str:
    """A lone surrogate, which SQLite refuses, becomes its JSON escape."""
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="backslashreplace").decode()
    return value
