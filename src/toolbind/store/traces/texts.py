"""Prompts and requests in a trace file: each is a note that holds its difference from an earlier one, its base.

A run's first request finds its base in the file, in the conversation's previous run, whichever process wrote that.
"""

from __future__ import annotations

import json
import sqlite3
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from toolbind.messages import BaseMessage, HumanMessage, SystemMessage
from toolbind.store.traces.deltas import Delta, diff, patch, patch_all, shared_length
from toolbind.store.traces.entries import to_json

_KINDS = ("prompt", "request")
_BASES_PER_CALLER = 3  # A caller may alternate between kinds of request, or between models.
_MAX_CALLERS = 20_000
_MAX_BASE_CHARS = 16_000_000
_MAX_CHAIN_RATIO = 4
"""Rebuilding a text reads at most this many times its length, however long its thread has lived."""
_NOTE_CHARS = 100
_TURN_CHARS = 500

_CHAIN = """
    WITH RECURSIVE chain AS (
        SELECT number, base, data FROM toolbind_notes WHERE number = ?
        UNION ALL SELECT n.number, n.base, n.data FROM toolbind_notes n JOIN chain ON n.number = chain.base
    ) SELECT data FROM chain ORDER BY number
"""
_LATEST_OF_THREAD = """
    SELECT run, id, turn FROM toolbind_spans WHERE kind = 'model' AND run IN (
        SELECT id FROM toolbind_runs WHERE thread_id = ? ORDER BY rowid DESC LIMIT 3
    ) ORDER BY turn IN (?, ?) DESC, number DESC LIMIT 1
"""
_LATEST_OF_TURN = "SELECT run, id, turn FROM toolbind_spans WHERE turn = ? ORDER BY number DESC LIMIT 1"
_LAST_NOTE = "SELECT max(number) FROM toolbind_notes WHERE run = ? AND span = ? AND kind = ?"


class Position(NamedTuple):
    """Where a model call stands in its conversation."""

    turn: int
    """A digest of the latest question and the message before it."""
    previous_turn: int
    has_history: bool


class Author(NamedTuple):
    """The model call that a text belongs to."""

    run: str
    span: str
    caller: str
    """Its parent, or else its run: one caller's requests resemble each other."""
    turn: int


class _Base(NamedTuple):
    run: str
    number: int
    turn: int
    text: str


def position_of(messages: Sequence[BaseMessage]) -> Position:
    questions = (index for index in reversed(range(len(messages))) if isinstance(messages[index], HumanMessage))
    latest = next(questions, 0)
    previous = next(questions, latest)
    has_history = len(messages) > 1 and not isinstance(messages[-2], SystemMessage)
    return Position(_digest(messages, latest), _digest(messages, previous), has_history)


def _digest(messages: Sequence[BaseMessage], question: int) -> int:
    texts = [message.text[:_TURN_CHARS] for message in messages[max(question - 1, 0) : question + 1]]
    return int.from_bytes(blake2b(ascii(texts).encode(), digest_size=6).digest())


class TextWriter:
    """Remembers each caller's latest texts. Forgetting one costs only a look in the file."""

    def __init__(self) -> None:
        self._bases: OrderedDict[tuple[str, str], list[_Base]] = OrderedDict()
        self._chars = 0

    def recall(self, connection: sqlite3.Connection, caller: str, thread_id: str | None, position: Position) -> None:
        """Offer this caller the texts of the conversation's previous model call, unless it has them."""
        if any(base.turn == position.turn for base in self._bases.get((caller, "request"), ())):
            return
        if (earlier := _earlier_call(connection, thread_id, position)) is None:
            return
        run, span, turn = earlier
        for kind in _KINDS:
            [number] = connection.execute(_LAST_NOTE, (run, span, kind)).fetchone()
            if number is None or any(base.number == number for base in self._bases.get((caller, kind), ())):
                continue
            chain = _chain(connection, number)
            text = patch_all(_deltas(chain))
            if sum(len(data) + _NOTE_CHARS for data in chain) <= _MAX_CHAIN_RATIO * len(text):
                self._remember(caller, kind, _Base(run, number, turn, text))

    def write(self, connection: sqlite3.Connection, author: Author, kind: str, text: str, subject: str | None) -> None:
        base = self._closest(connection, author, kind, text)
        delta = diff(base.text if base else "", text)
        base_number = base_run = None
        if base and any(isinstance(part, list) for part in delta):
            base_number = base.number
            if base.run != author.run:
                base_run = base.run
        cursor = connection.execute(
            "INSERT INTO toolbind_notes (run, span, kind, subject, base, base_run, data) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (author.run, author.span, kind, subject, base_number, base_run, to_json(delta)),
        )
        self._remember(author.caller, kind, _Base(author.run, cursor.lastrowid or 0, author.turn, text))

    def forget(self, caller: str) -> None:
        for kind in _KINDS:
            self._take((caller, kind))

    def _closest(self, connection: sqlite3.Connection, author: Author, kind: str, text: str) -> _Base | None:
        bases = self._bases.get((author.caller, kind), ())
        kept = [base for base in bases if base.run == author.run or run_exists(connection, base.run)]
        return max(kept, key=lambda base: shared_length(base.text, text), default=None)

    def _remember(self, caller: str, kind: str, base: _Base) -> None:
        bases = [base, *self._take((caller, kind))][:_BASES_PER_CALLER]
        self._bases[caller, kind] = bases
        self._chars += sum(len(base.text) for base in bases)
        while len(self._bases) > len(_KINDS) and (self._chars > _MAX_BASE_CHARS or len(self._bases) > _MAX_CALLERS):
            self._take(next(iter(self._bases)))

    def _take(self, key: tuple[str, str]) -> list[_Base]:
        bases = self._bases.pop(key, [])
        self._chars -= sum(len(base.text) for base in bases)
        return bases


def _earlier_call(
    connection: sqlite3.Connection, thread_id: str | None, position: Position
) -> tuple[str, str, int] | None:
    """Its run, span and turn. A client that keeps the history itself has no thread, and is known by its turns."""
    turns = position.turn, position.previous_turn
    of_thread: tuple[str, str, int] | None = None
    if thread_id is not None:
        of_thread = connection.execute(_LATEST_OF_THREAD, (thread_id, *turns)).fetchone()
    if not position.has_history or (of_thread and of_thread[2] in turns):
        return of_thread
    of_turns = (connection.execute(_LATEST_OF_TURN, (turn,)).fetchone() for turn in turns)
    return next(filter(None, of_turns), of_thread)


def run_exists(connection: sqlite3.Connection, run: str) -> bool:
    return connection.execute("SELECT 1 FROM toolbind_runs WHERE id = ?", (run,)).fetchone() is not None


def texts_of(connection: sqlite3.Connection, run: str, kind: str) -> Iterator[tuple[sqlite3.Row, str]]:
    """Each prompt or request of a run, in order. A text is kept only while a later one needs it."""
    notes = connection.execute(
        "SELECT * FROM toolbind_notes WHERE run = ? AND kind = ? ORDER BY number", (run, kind)
    ).fetchall()
    uses = Counter(note["base"] for note in notes)
    bases: dict[int | None, str] = {}
    for note in notes:
        base = note["base"]
        if base not in bases:
            bases[base] = "" if base is None else _text_of(connection, base)
        text = patch(bases[base], json.loads(note["data"]))
        uses[base] -= 1
        if not uses[base]:
            del bases[base]
        if uses[note["number"]]:
            bases[note["number"]] = text
        yield note, text


def make_whole(connection: sqlite3.Connection, number: int) -> None:
    """Store this note's text without a base, so that the base's run can be deleted."""
    data = to_json([_text_of(connection, number)])
    connection.execute(
        "UPDATE toolbind_notes SET base = NULL, base_run = NULL, data = ? WHERE number = ?", (data, number)
    )


def _text_of(connection: sqlite3.Connection, number: int) -> str:
    return patch_all(_deltas(_chain(connection, number)))


def _chain(connection: sqlite3.Connection, number: int) -> list[str]:
    """The stored differences that lead to this note, oldest first."""
    return [data for (data,) in connection.execute(_CHAIN, (number,))]


def _deltas(chain: list[str]) -> list[Delta]:
    deltas: list[Delta] = json.loads(f"[{','.join(chain)}]")
    return deltas
