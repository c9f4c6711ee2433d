"""Threads in a SQLite file."""

from __future__ import annotations

import sqlite3
import time
from contextlib import AbstractContextManager
from typing import Any, Self

from toolbind.store.connected import AsyncConnected, Connected
from toolbind.store.database import Database, SqliteSource, Tables, path_of
from toolbind.store.reentry import when_free
from toolbind.store.threads.base import Saver
from toolbind.store.threads.locks import ThreadHold, ThreadLocks, file_locks

TABLES = Tables(
    "threads",
    (
        """
        CREATE TABLE toolbind_threads (id TEXT PRIMARY KEY, updated_at REAL NOT NULL) WITHOUT ROWID;
        CREATE TABLE toolbind_records (
            position INTEGER PRIMARY KEY,
            thread_id TEXT NOT NULL REFERENCES toolbind_threads ON DELETE CASCADE,
            record TEXT NOT NULL
        );
        CREATE INDEX toolbind_records_by_thread ON toolbind_records (thread_id)
        """,
    ),
)


class SqliteSaver(Connected, Saver):
    """Keeps threads in a file that several processes may share. Each step is on disk before the next begins.

    Give a path, or an open `sqlite3.Connection`: that only names the file, and stays the caller's to use and close.
    """

    _database: Database

    def __init__(self, conn: SqliteSource, *, serde: None = None) -> None:
        super().__init__(serde=serde)
        self.path = path_of(conn, type(self).__name__)
        self._database = Database(self.path, TABLES, sync=True)
        self._locks = ThreadLocks()
        self._database.open()

    @classmethod
    def from_conn_string(cls, conn_string: SqliteSource) -> Self:
        """LangGraph's spelling, with or without `with`."""
        return cls(conn_string)

    def read(self, thread_id: str) -> list[dict[str, Any]]:
        rows = self._select("SELECT record FROM toolbind_records WHERE thread_id = ? ORDER BY position", thread_id)
        return self._parsed(thread_id, rows)

    def append(self, thread_id: str, record: str) -> None:
        def add(connection: sqlite3.Connection) -> None:
            connection.execute(
                "INSERT INTO toolbind_threads VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET updated_at = excluded.updated_at",
                (thread_id, time.time()),
            )
            connection.execute("INSERT INTO toolbind_records (thread_id, record) VALUES (?, ?)", (thread_id, record))

        when_free(lambda: self._database.write(add))

    def lock(self, thread_id: str) -> AbstractContextManager[None]:
        return ThreadHold(file_locks(self.path) if self.path else self._locks, thread_id)

    def list_threads(self) -> list[tuple[str, float]]:
        return self._select("SELECT id, updated_at FROM toolbind_threads ORDER BY updated_at DESC")

    def delete_thread(self, thread_id: str) -> None:
        deletion = "DELETE FROM toolbind_threads WHERE id = ?"
        with self.lock(str(thread_id)):
            self._database.write(lambda connection: connection.execute(deletion, (str(thread_id),)).rowcount)
        self._database.empty_log()

    def _select(self, query: str, *values: str) -> list[Any]:
        return self._database.read(lambda connection: connection.execute(query, values).fetchall())


class AsyncSqliteSaver(AsyncConnected, SqliteSaver):
    """`SqliteSaver` as LangGraph's async programs open it: `async with`, and `await saver.setup()`."""
