"""Threads in PostgreSQL."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Self

from toolbind.errors import needs_extra
from toolbind.store.connected import AsyncConnected, Connected
from toolbind.store.database import Tables
from toolbind.store.reentry import when_free
from toolbind.store.threads.base import Saver
from toolbind.store.threads.locks import ThreadHold

if TYPE_CHECKING:
    from toolbind.store.postgres.server import PostgresDatabase

TABLES = Tables(
    "threads",
    (
        """
        CREATE TABLE toolbind_threads (
            id text COLLATE "C" PRIMARY KEY,
            updated_at timestamptz NOT NULL,
            last_write uuid NOT NULL
        );
        CREATE TABLE toolbind_records (
            position bigint GENERATED ALWAYS AS IDENTITY,
            thread_id text COLLATE "C" NOT NULL REFERENCES toolbind_threads ON DELETE CASCADE,
            record text NOT NULL,
            PRIMARY KEY (thread_id, position)
        )
        """,
    ),
)


class PostgresSaver(Connected, Saver):
    """Keeps threads in a database that many hosts may share. Each step is committed before the next begins.

    Give a URL, or an open psycopg connection or pool: that only names the server, and stays the caller's. The saver
    connects on first use, with at most four connections however many runs it serves. Needs the `postgres` extra.
    """

    _database: PostgresDatabase

    def __init__(self, conn: object, *, serde: None = None) -> None:
        super().__init__(serde=serde)
        with needs_extra("postgres"):
            from toolbind.store.postgres.server import PostgresDatabase
            from toolbind.store.postgres.thread_log import ThreadLog
        self._database = PostgresDatabase(conn, TABLES, type(self).__name__)
        self._log = ThreadLog(self._database)

    @classmethod
    def from_conn_string(cls, conn_string: str, *, pipeline: bool = False, serde: None = None) -> Self:
        """LangGraph's spelling, with or without `with`. A step is one statement, so `pipeline` changes nothing."""
        return cls(conn_string, serde=serde)

    def read(self, thread_id: str) -> list[dict[str, Any]]:
        query = "SELECT record FROM toolbind_records WHERE thread_id = %s ORDER BY position"
        return self._parsed(thread_id, self._database.select(query, thread_id))

    def append(self, thread_id: str, record: str) -> None:
        when_free(lambda: self._log.append(thread_id, record))

    def lock(self, thread_id: str) -> AbstractContextManager[None]:
        return ThreadHold(self._log, thread_id)

    def list_threads(self) -> list[tuple[str, float]]:
        query = "SELECT id, extract(epoch FROM updated_at)::float8 FROM toolbind_threads ORDER BY updated_at DESC"
        return self._database.select(query)

    def delete_thread(self, thread_id: str) -> None:
        self._log.delete(str(thread_id))


class AsyncPostgresSaver(AsyncConnected, PostgresSaver):
    """`PostgresSaver` as LangGraph's async programs open it: `async with`, and `await saver.setup()`."""
