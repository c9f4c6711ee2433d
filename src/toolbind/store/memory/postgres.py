"""A long-term store in PostgreSQL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from toolbind.errors import needs_extra
from toolbind.store.database import Tables
from toolbind.store.memory.base import TTLConfig
from toolbind.store.memory.checks import check_options
from toolbind.store.memory.sql import AsyncSqlStore, SqlStore, Statement
from toolbind.store.memory.vectors import IndexConfig

if TYPE_CHECKING:
    from toolbind.store.postgres.server import PostgresDatabase

TABLES = Tables(
    "items",
    (
        """
        CREATE TABLE toolbind_items (
            namespace text COLLATE "C" NOT NULL,
            key text COLLATE "C" NOT NULL,
            value text NOT NULL,
            fields text NOT NULL,
            created_at float8 NOT NULL,
            updated_at float8 NOT NULL,
            ttl_seconds float8,
            expires_at float8,
            origin text,
            vectors bytea,
            PRIMARY KEY (namespace, key)
        );
        CREATE INDEX toolbind_items_by_expiry ON toolbind_items (expires_at) WHERE expires_at IS NOT NULL
        """,
    ),
)


class PostgresStore(SqlStore):
    """Keeps items in a database that many hosts may share. With no query, the newest come first.

    It needs the `postgres` extra, and no extension on the server.

    Args:
        conn: A URL, or an open psycopg connection or pool, which only names the server.
        index: `{"embed": ..., "fields": [...]}` ranks a query by meaning; without it, by keywords.
        ttl: `{"default_ttl": minutes}` lets items expire.
        pool_config: `max_size` is the most connections to open, four unless given, and `kwargs` are libpq's options.
    """

    _database: PostgresDatabase

    def __init__(
        self,
        conn: object,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        pool_config: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(index, ttl)
        check_options("pool_config", pool_config or {}, ("min_size", "max_size", "kwargs"))
        with needs_extra("postgres"):
            from toolbind.store.postgres.server import PostgresDatabase
        self._database = PostgresDatabase(conn, TABLES, type(self).__name__, pool_config)

    @classmethod
    def from_conn_string(
        cls,
        conn_string: str,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        pool_config: Mapping[str, Any] | None = None,
        pipeline: bool = False,
    ) -> Self:
        """LangGraph's spelling, with or without `with`. `pipeline` changes nothing."""
        return cls(conn_string, index=index, ttl=ttl, pool_config=pool_config)

    def _select(self, query: str, *values: object) -> list[Any]:
        return self._database.select(query.replace("?", "%s"), *values)

    def _change(self, statements: Sequence[Statement]) -> int:
        return self._database.change([(text.replace("?", "%s"), values) for text, values in statements])


class AsyncPostgresStore(AsyncSqlStore, PostgresStore):
    """`PostgresStore` as LangGraph's async programs open it: `async with`, and `await store.setup()`."""
