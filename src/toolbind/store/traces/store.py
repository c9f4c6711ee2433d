"""Reading and pruning recorded runs. Everything returned is JSON data, described in docs/tracing.md."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from math import ceil
from statistics import median
from typing import Any, TypeVar

from toolbind.errors import StoreError
from toolbind.events import logger
from toolbind.store.database import Database, may_pass
from toolbind.store.paths import traces_path
from toolbind.store.traces.costs import add_costs, run_cost
from toolbind.store.traces.filters import FAILED, condition_of
from toolbind.store.traces.recording import flush, recorded_paths
from toolbind.store.traces.tables import trace_database
from toolbind.store.traces.texts import make_whole, texts_of
from toolbind.store.traces.tree import span_tree

T = TypeVar("T")
FORMAT_VERSION = 1

_OF_RUN = "FROM toolbind_spans WHERE run = r.id"
_SUMMARY = f"""
    SELECT id, name, thread_id, question, answer, started, ended - started AS seconds,
        coalesce(reason, 'unfinished') AS reason, {FAILED} AS failed,
        (SELECT name {_OF_RUN} AND kind = 'model' ORDER BY number LIMIT 1) AS model,
        (SELECT count(*) {_OF_RUN} AND kind = 'model') AS model_calls,
        (SELECT json_group_array(DISTINCT name) {_OF_RUN} AND kind = 'tool') AS tools,
        (SELECT sum(input_tokens) {_OF_RUN}) AS input_tokens,
        (SELECT sum(output_tokens) {_OF_RUN}) AS output_tokens
    FROM toolbind_runs r
"""
_NEWEST = "ORDER BY started DESC, rowid DESC"


class TraceStore:
    """The runs in one trace file, by default the user's own. A file that does not exist holds none."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = traces_path(path)

    def runs(
        self,
        *,
        tool: str | None = None,
        failed: bool | None = None,
        outcome: str | None = None,
        since: float | None = None,
        until: float | None = None,
        search: str = "",
        thread_id: str | None = None,
        thread_prefix: str | None = None,
        before: str | None = None,
        limit: int = 20,
    ) -> list[dict[str, Any]]:
        """Summaries, newest first. A run has `failed` if it or any call did; with `tool`, if a call of that did.

        `outcome` is "failed" or a run's reason, and the times are Unix times. Every word of `search` must be in the
        question, the answer, a call or an error. For the next page, give the last run's id as `before`.
        """
        filters = {"tool": tool, "failed": failed, "since": since, "until": until, "before": before}
        filters |= {"thread_id": thread_id, "thread_prefix": thread_prefix, "limit": limit}
        where, values = condition_of(filters, outcome, search)
        chosen = f"SELECT id FROM toolbind_runs r WHERE {where} {_NEWEST} LIMIT :limit"

        def read(connection: sqlite3.Connection) -> list[dict[str, Any]]:
            if before is not None:
                values["before"] = self._find(connection, before)
            rows = connection.execute(f"{_SUMMARY} WHERE id IN ({chosen}) {_NEWEST}", values)
            return [{**_summary(row), "cost": run_cost(connection, row["id"])} for row in rows.fetchall()]

        return self._read(read)

    def get(self, run_id: str | None = None, *, requests: bool = True) -> dict[str, Any]:
        """One run as a tree, by its id or the start of it; by default the latest.

        Each request repeats the history, so leave `requests` out for a long run, and ask `request_texts` for one.
        """

        def read(connection: sqlite3.Connection) -> tuple[sqlite3.Row, list[dict[str, Any]]]:
            found = self._find(connection, run_id)
            row = connection.execute(f"{_SUMMARY} WHERE id = ?", (found,)).fetchone()
            return row, span_tree(connection, found, requests=requests)

        row, spans = self._read(read)
        summary = {**_summary(row), "cost": add_costs(spans)}
        top = spans[0]
        if top["kind"] == "run":
            details = {name: top[name] for name in ("error", "notices", "spans")}
        else:
            error = spans[-1]["error"] if summary["reason"] == "error" else None
            details = {"error": error, "notices": [], "spans": spans}
        return {"version": FORMAT_VERSION, **summary, **details}

    def request_texts(self, run_id: str | None, span_id: str) -> list[str]:
        """The bodies that one model call sent, exactly, one for each attempt."""

        def read(connection: sqlite3.Connection) -> list[str]:
            texts = texts_of(connection, self._find(connection, run_id), "request")
            return [text for note, text in texts if note["span"] == span_id]

        return self._read(read)

    def stats(self) -> list[dict[str, Any]]:
        """Calls, errors, repairs and latency for each tool, the most called first."""
        times: defaultdict[str, list[float]] = defaultdict(list)
        errors: Counter[str] = Counter()
        finished = "SELECT name, seconds, failed FROM toolbind_spans WHERE kind = 'tool' AND seconds IS NOT NULL"
        for name, seconds, failed in self._select(finished, {}):
            times[name].append(seconds)
            errors[name] += failed
        repaired = "SELECT subject FROM toolbind_notes WHERE kind = 'repair' AND subject IS NOT NULL"
        repairs = Counter(name for (name,) in self._select(repaired, {}))
        return [
            {"tool": name, "calls": len(times[name]), "errors": errors[name], "repairs": repairs[name]}
            | _latency(sorted(times[name]))
            for name in sorted({*times, *repairs}, key=lambda name: (-len(times[name]), name))
        ]

    def prune(self, *, older_than_days: float | None = None, keep: int | None = None) -> int:
        """Delete runs older than this, but never the newest `keep`; with neither, all. Returns how many."""
        cutoff = float("inf") if older_than_days is None else time.time() - older_than_days * 86_400
        condition = f"started < :cutoff AND id NOT IN (SELECT id FROM toolbind_runs {_NEWEST} LIMIT :keep)"
        return self._delete(condition, {"cutoff": cutoff, "keep": keep or 0}, shrink=True)

    def delete_thread(self, thread_id: str) -> int:
        """Delete the runs of a thread, and leave none of their text in the file. Returns how many."""
        return self._delete("thread_id = :thread_id", {"thread_id": str(thread_id)}, shrink=False)

    def _delete(self, condition: str, values: Mapping[str, object], *, shrink: bool) -> int:
        doomed = f"SELECT id FROM toolbind_runs WHERE {condition}"
        dependent = f"SELECT number FROM toolbind_notes WHERE base_run IN ({doomed}) AND run NOT IN ({doomed})"

        def delete(connection: sqlite3.Connection) -> int:
            for (number,) in connection.execute(dependent, values).fetchall():
                make_whole(connection, number)
            return connection.execute(f"DELETE FROM toolbind_runs WHERE {condition}", values).rowcount

        with closing(self._database()) as database:
            deleted = database.write(delete)
            if deleted and shrink:
                database.use(lambda connection: connection.execute("VACUUM"))
            if deleted:
                database.empty_log()
        return deleted

    def _database(self) -> Database:
        flush(self.path)
        return trace_database(self.path, 30, creates=False)

    def _read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def with_named_columns(connection: sqlite3.Connection) -> T:
            connection.row_factory = sqlite3.Row
            return work(connection)

        with closing(self._database()) as database:
            return database.read(with_named_columns)

    def _select(self, query: str, values: Mapping[str, object]) -> list[sqlite3.Row]:
        return self._read(lambda connection: connection.execute(query, values).fetchall())

    def _find(self, connection: sqlite3.Connection, prefix: str | None) -> str:
        if prefix is None:
            rows = connection.execute(f"SELECT id FROM toolbind_runs {_NEWEST} LIMIT 1").fetchall()
            if not rows:
                raise StoreError(f"No run is recorded in {self.path} yet.")
        else:
            starting = "SELECT id FROM toolbind_runs WHERE id >= :start AND id < :start || 'g' LIMIT 2"
            rows = connection.execute(starting, {"start": prefix.strip().lower()}).fetchall()
            if not rows:
                raise StoreError(f"No recorded run has the id {prefix!r}. `toolbind trace` lists them.")
            if len(rows) > 1:
                raise StoreError(f"Several runs have an id that starts with {prefix!r}. Give more of it.")
        return str(rows[0][0])


def forget_thread(thread_id: str) -> None:
    """Delete a thread's runs from the user's trace file, and from any other that this process records to."""
    for path in {traces_path(), *recorded_paths()}:
        try:
            TraceStore(path).delete_thread(thread_id)
        except StoreError as error:
            if may_pass(error):
                raise
            logger.warning("A deleted thread's runs may remain in a trace file. %s", error)


def _summary(row: sqlite3.Row) -> dict[str, Any]:
    return {**row, "failed": bool(row["failed"]), "tools": json.loads(row["tools"])}


def _latency(ordered: list[float]) -> dict[str, float | None]:
    if not ordered:
        return dict.fromkeys(("median_seconds", "p95_seconds", "max_seconds"))
    p95 = ordered[ceil(len(ordered) * 0.95) - 1]
    return {"median_seconds": median(ordered), "p95_seconds": p95, "max_seconds": ordered[-1]}
