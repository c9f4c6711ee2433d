"""A long-term store in a SQLite file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from toolbind.store.database import Database, SqliteSource, Tables, path_of
from toolbind.store.memory.base import TTLConfig
from toolbind.store.memory.rows import ItemAddress, ItemRow
from toolbind.store.memory.sql import AsyncSqlStore, SqlStore, Statement
from toolbind.store.memory.vectors import IndexConfig

TABLES = Tables(
    "items",
    (
        """
        CREATE TABLE toolbind_items (
            namespace TEXT NOT NULL,
            key TEXT NOT NULL,
            value TEXT NOT NULL,
            fields TEXT NOT NULL,
            created_at REAL NOT NULL,
            updated_at REAL NOT NULL,
            ttl_seconds REAL,
            expires_at REAL,
            origin TEXT,
            vectors BLOB,
            PRIMARY KEY (namespace, key)
        );
        CREATE INDEX toolbind_items_by_expiry ON toolbind_items (expires_at) WHERE expires_at IS NOT NULL
        """,
    ),
)


class SqliteStore(SqlStore):
    """Keeps items in a file, which processes and a `SqliteSaver` may share. With no query, the newest come first.

    Args:
        conn: A path, or an open connection, which only names the file.
        index: `{"embed": ..., "fields": [...]}` ranks a query by meaning; without it, by keywords.
        ttl: `{"default_ttl": minutes}` lets items expire.
    """

    _database: Database

    def __init__(self, conn: SqliteSource, *, index: IndexConfig | None = None, ttl: TTLConfig | None = None) -> None:
        super().__init__(index, ttl)
        self.path = path_of(conn, type(self).__name__)
        self._database = Database(self.path, TABLES, sync=True)
        self._database.open()

    @classmethod
    def from_conn_string(
        cls, conn_string: SqliteSource, *, index: IndexConfig | None = None, ttl: TTLConfig | None = None
    ) -> Self:
        """LangGraph's spelling, with or without `with`."""
        return cls(conn_string, index=index, ttl=ttl)

    def _select(self, query: str, *values: object) -> list[Any]:
        return self._database.read(lambda connection: connection.execute(query, values).fetchall())

    def _change(self, statements: Sequence[Statement]) -> int:
        return self._database.write(lambda connection: sum(connection.execute(*each).rowcount for each in statements))

    def _write(self, rows: Sequence[ItemRow], deletions: Sequence[ItemAddress]) -> None:
        super()._write(rows, deletions)
        if deletions:
            self._database.empty_log()


class AsyncSqliteStore(AsyncSqlStore, SqliteStore):
    """`SqliteStore` as LangGraph's async programs open it: `async with`, and `await store.setup()`."""
