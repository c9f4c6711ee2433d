"""From entries to rows. One thread uses a writer, and all that it remembers is bounded."""

from __future__ import annotations

import sqlite3
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from toolbind._internal.redaction import Redactor
from toolbind.messages import BaseMessage
from toolbind.store.deltas import diff, shared_length
from toolbind.store.trace_entries import Entry, dump_message, to_json

_MAX_REMEMBERED = 20_000
_MAX_BASE_CHARS = 16_000_000
_BASES_PER_CALLER = 3  # A caller may alternate between kinds of request, or between models.


@dataclass(slots=True)
class _OpenSpan:
    run: str
    caller: str
    """Its parent, or else its run: one caller's requests resemble each other."""
    number: int
    is_top: bool
    question: str
    unsent: list[BaseMessage] | None
    """A model's messages, until it reports a request."""


class _Bases:
    """Each caller's latest texts, by the numbers of their notes. Forgetting one only costs space in the file."""

    def __init__(self) -> None:
        self._texts: OrderedDict[tuple[str, str], list[tuple[int, str]]] = OrderedDict()
        self._chars = 0

    def closest(self, caller: str, kind: str, text: str) -> tuple[int | None, str]:
        bases = self._texts.get((caller, kind))
        return max(bases, key=lambda base: shared_length(base[1], text)) if bases else (None, "")

    def add(self, caller: str, kind: str, number: int, text: str) -> None:
        bases = [(number, text), *self._take((caller, kind))][:_BASES_PER_CALLER]
        self._texts[caller, kind] = bases
        self._chars += sum(len(text) for _, text in bases)
        while len(self._texts) > 1 and (self._chars > _MAX_BASE_CHARS or len(self._texts) > _MAX_REMEMBERED):
            self._take(next(iter(self._texts)))

    def forget(self, caller: str) -> None:
        self._take((caller, "prompt"))
        self._take((caller, "request"))

    def _take(self, key: tuple[str, str]) -> list[tuple[int, str]]:
        bases = self._texts.pop(key, [])
        self._chars -= sum(len(text) for _, text in bases)
        return bases


class TraceWriter:
    """A hand-written loop has no run span: its calls are joined into one run by the ids that the model gave them."""

    def __init__(self) -> None:
        self._open: OrderedDict[str, _OpenSpan] = OrderedDict()
        self._loops: OrderedDict[int, str] = OrderedDict()
        self._bases = _Bases()

    def write(self, connection: sqlite3.Connection, entries: Iterable[Entry]) -> None:
        """Call this inside a transaction. If that fails, use a new writer."""
        self._connection, self._redact = connection, Redactor()
        self._present: set[str] = set()
        for entry in entries:
            kind, _, moment = entry.type.rpartition("_")
            if moment == "start":
                self._start(kind, entry)
            elif (span := self._open.get(entry.span)) and self._exists(span.run):
                if moment == "end":
                    self._end(kind, entry, span)
                elif moment == "request":
                    span.unsent = None
                    self._note_text(entry, span, "request", entry.data, entry.facts["url"])
                else:
                    self._note(entry, span, moment, entry.data)

    def _start(self, kind: str, entry: Entry) -> None:
        facts = entry.facts
        parent = self._open.get(entry.parent or "")
        run = parent.run if parent else self._loop_of(kind, facts)
        if run is None or not self._exists(run):
            parent, run = None, entry.span
            name = facts["name"] if kind != "model" else None
            self._execute(
                "INSERT INTO toolbind_runs (id, name, thread_id, question, started) VALUES (?, ?, ?, ?, ?)",
                *(run, name, facts.get("thread_id"), self._redact(facts.get("question", "")), entry.time),
            )
        parent_id = entry.parent if parent else None
        number = self._execute(
            "INSERT INTO toolbind_spans (run, id, parent, kind, name, started, input) VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(run, entry.span, parent_id, kind, facts["name"], entry.time, self._redact(entry.data)),
        )
        span = _OpenSpan(run, parent_id or run, number, not parent, facts.get("question", ""), facts.get("messages"))
        _remember(self._open, entry.span, span)
        if kind == "model":
            self._note_text(entry, span, "prompt", to_json(facts["prompt"]))

    def _end(self, kind: str, entry: Entry, span: _OpenSpan) -> None:
        facts = entry.facts
        del self._open[entry.span]
        self._execute(
            "UPDATE toolbind_spans SET seconds = ?, failed = ?, input_tokens = ?, output_tokens = ?, output = ? "
            "WHERE number = ?",
            *(facts["seconds"], facts["failed"], facts.get("input_tokens"), facts.get("output_tokens")),
            *(self._redact(entry.data), span.number),
        )
        if span.unsent is not None:  # A model with no wire format: its messages are its request.
            self._note_text(entry, span, "request", to_json({"messages": list(map(dump_message, span.unsent))}))
        for tool, repair in facts.get("repairs", ()):
            self._note(entry, span, "repair", to_json(repair), tool)
        if span.is_top:
            self._end_run(kind, entry, span)
        if kind != "model":
            self._bases.forget(entry.span)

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
            *(entry.time, reason, answer and self._redact(answer), self._redact(facts.get("question", "")), span.run),
        )
        for call in facts.get("calls", ()):
            for key in ((span.question, call["id"]), *_call_keys(call["name"], call["args"], call["id"])):
                _remember(self._loops, hash(key), span.run)
        if kind == "model" and not facts.get("calls"):
            self._bases.forget(span.run)

    def _loop_of(self, kind: str, facts: dict[str, Any]) -> str | None:
        if kind == "model":
            return self._loops.get(hash((facts["question"], facts["answers_call"])))
        if kind == "tool" and self._loops:
            runs = [
                self._loops.pop(hash(key), None) for key in _call_keys(facts["name"], facts["args"], facts["call_id"])
            ]
            return next(filter(None, runs), None)
        return None

    def _exists(self, run: str) -> bool:
        """A run may be pruned while it goes on."""
        if run in self._present or self._connection.execute(_FIND_RUN, (run,)).fetchall():
            self._present.add(run)
        return run in self._present

    def _note_text(self, entry: Entry, span: _OpenSpan, kind: str, text: str, subject: str | None = None) -> None:
        text = _encodable(self._redact(text))
        base, old = self._bases.closest(span.caller, kind, text)
        number = self._execute(_ADD_NOTE, span.run, entry.span, kind, subject, base, to_json(diff(old, text)))
        self._bases.add(span.caller, kind, number, text)

    def _note(self, entry: Entry, span: _OpenSpan, kind: str, data: str, subject: str | None = None) -> None:
        self._execute(_ADD_NOTE, span.run, entry.span, kind, subject, None, self._redact(data))

    def _execute(self, sql: str, *values: Any) -> int:
        clean = [_encodable(value) if isinstance(value, str) else value for value in values]
        return self._connection.execute(sql, clean).lastrowid or 0


_FIND_RUN = "SELECT 1 FROM toolbind_runs WHERE id = ?"
_ADD_NOTE = "INSERT INTO toolbind_notes (run, span, kind, subject, base, data) VALUES (?, ?, ?, ?, ?, ?)"


def _call_keys(name: str, args: Any, call_id: str | None) -> list[tuple[str | None, ...]]:
    """A loop hands its tool either the whole call or only the arguments."""
    arguments = repr(args) if isinstance(args, dict) else ""
    return [(name, arguments, call_id), (name, arguments, None)]


def _remember(memory: OrderedDict[Any, Any], key: object, value: object) -> None:
    memory[key] = value
    if len(memory) > _MAX_REMEMBERED:
        memory.popitem(last=False)


def _encodable(text: str) -> str:
    """A lone surrogate, which SQLite refuses, becomes its JSON escape."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
