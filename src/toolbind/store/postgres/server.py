"""Toolbind's tables in one PostgreSQL database, reached over a few connections that open as they are needed."""

from __future__ import annotations

import os
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from weakref import WeakSet

from toolbind.errors import ConfigurationError
from toolbind.store.database import Tables
from toolbind.store.postgres.address import name_of, only_libpq, parameters_of
from toolbind.store.postgres.session import PostgresConnection, PostgresSession, ServerState
from toolbind.store.reentry import undisturbed, when_free

_CONNECTIONS = 4
_SETUP_LOCK = int.from_bytes(b"toolbind")
_HAS_VERSIONS = "SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'toolbind_versions'"


class PostgresDatabase:
    def __init__(self, given: object, tables: Tables, owner: str, pool_config: Mapping[str, Any] | None = None) -> None:
        pool_config = pool_config or {}
        parameters = parameters_of(given, owner) | only_libpq(pool_config.get("kwargs") or {})
        self.name = name_of(parameters)
        self._tables = tables
        self._target = ServerState(parameters, f"Cannot use {self.name} for {tables.name}")
        self._size = pool_config.get("max_size") or _CONNECTIONS
        if not isinstance(self._size, int) or self._size < 1:
            raise ConfigurationError(f"pool_config's max_size is a whole number above 0, not {self._size!r:.80}.")
        self._sessions = self._new_sessions()
        _servers.add(self)

    def open(self) -> None:
        self._sessions[0].use(self.check_version)

    def close(self) -> None:
        for session in self._sessions:
            when_free(partial(undisturbed, session.close))

    def session_of(self, thread_id: str) -> PostgresSession:
        """Always the same one, since that has the thread's lock."""
        return self._sessions[zlib.crc32(thread_id.encode(errors="replace")) % self._size]

    def select(self, query: str, *values: object) -> list[Any]:
        def fetch(connection: PostgresConnection) -> list[Any]:
            self.check_version(connection)
            return connection.execute(query, values, binary=True).fetchall()

        return self._least_busy().use(fetch)

    def change(self, statements: Sequence[tuple[str, Sequence[object]]]) -> int:
        """Run statements that are safe to repeat in one transaction, and count the rows that they changed."""

        def run(connection: PostgresConnection) -> int:
            with connection.transaction():
                self.check_version(connection)
                return sum(connection.execute(*statement).rowcount for statement in statements)

        return self._least_busy().use(run)

    def check_version(self, connection: PostgresConnection) -> None:
        """A newer process may have migrated the tables since this one connected."""
        _version(connection, self._tables, self.name)

    def _least_busy(self) -> PostgresSession:
        return min(self._sessions, key=lambda session: session.users)

    def _new_sessions(self) -> list[PostgresSession]:
        return [PostgresSession(self._target, partial(_migrate, self._tables, self.name)) for _ in range(self._size)]


def _migrate(tables: Tables, where: str, connection: PostgresConnection) -> None:
    """Tables that are up to date need no right to create any."""
    if connection.execute(_HAS_VERSIONS).rowcount and _version(connection, tables, where) == len(tables.migrations):
        return
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_SETUP_LOCK,))  # Hosts that start together take turns.
        connection.execute("CREATE TABLE IF NOT EXISTS toolbind_versions (name text PRIMARY KEY, version integer)")
        for migration in tables.migrations[_version(connection, tables, where) :]:
            connection.execute(migration)
        connection.execute(
            "INSERT INTO toolbind_versions VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET version = excluded.version",
            (tables.name, len(tables.migrations)),
        )


def _version(connection: PostgresConnection, tables: Tables, where: str) -> int:
    row = connection.execute("SELECT version FROM toolbind_versions WHERE name = %s", (tables.name,)).fetchone()
    version: int = row[0] if row else 0
    tables.check_version(version, where)
    return version


_servers: WeakSet[PostgresDatabase] = WeakSet()


def _after_fork_in_child() -> None:
    """A socket that the child kept open would keep its parent's threads held after the parent's death."""
    for server in _servers:
        for session in server._sessions:
            session.disown()
        server._sessions = server._new_sessions()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
