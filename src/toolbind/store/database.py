"""One SQLite file, shared by threads and processes: opening, versions, transactions and errors."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar
from weakref import WeakSet

from toolbind._internal.threads import run_blocking
from toolbind.errors import ConfigurationError, StoreError
from toolbind.store.reentry import undisturbed, when_free

T = TypeVar("T")

_DAMAGED = "Choose another path, or move this file away; toolbind has not changed it."
_NO_ROOM = "Free some disk space and try again; what was stored before is intact."
_NO_ACCESS = "Check that the path is a file that you may write, in a folder that you may write."
_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another program holds it; try again when that has finished.",
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: _NO_ROOM,
    sqlite3.SQLITE_IOERR: f"The disk may be full. {_NO_ROOM}",
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_READONLY: _NO_ACCESS,
}


class _AsyncConnection(Protocol):
    """aiosqlite's."""

    def execute_fetchall(self, sql: str) -> Any: ...


SqliteSource = str | os.PathLike[str] | sqlite3.Connection | _AsyncConnection


class Tables(NamedTuple):
    """`migrations[n]` takes the tables from version n to n + 1. Add to the end; never change a released one."""

    name: str
    migrations: tuple[str, ...]

    def check_version(self, version: int, where: str) -> None:
        if version > len(self.migrations):
            raise StoreError(
                f"{where} holds {self.name} of version {version}, from a newer toolbind; this one reads up to version "
                f"{len(self.migrations)}. Upgrade toolbind to open it; nothing was changed."
            )


class Database:
    """Connects on first use. The version is kept in a table, since the file may also be an application's own.

    Without `creates`, reading changes nothing: a file that is missing or lacks the tables reads as empty, and an older
    one is migrated only by a write. Work is given as a function of the connection, for the reason in `reentry`.
    """

    _connection: sqlite3.Connection | None = None

    def __init__(
        self, path: Path | None, tables: Tables, *, sync: bool, wait_seconds: float = 30, creates: bool = True
    ) -> None:
        self.path = path
        self.name = str(path or ":memory:")
        self._creates = creates
        self._tables = tables
        self._sync = sync
        self._wait_seconds = wait_seconds
        self._guard = threading.RLock()
        _databases.add(self)

    def open(self) -> None:
        self.use(lambda connection: None)

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Lend `work` the connection, outside any transaction, and explain its failures."""
        try:
            return undisturbed(lambda: self._lend(work))
        except (sqlite3.Error, OSError) as error:
            advice = _NO_ACCESS if isinstance(error, OSError) else _ADVICE.get(_code(error), "")
            raise StoreError(f"Cannot use {self.path} for {self._tables.name}: {error}. {advice}") from error

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def in_transaction(connection: sqlite3.Connection) -> T:
            with connection:
                connection.execute("BEGIN")
                self._version(connection)  # A newer process may have migrated the file meanwhile.
                return work(connection)

        return self.use(in_transaction)

    def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def in_transaction(connection: sqlite3.Connection) -> T:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                self._migrate(connection)
                return work(connection)

        return self.use(in_transaction)

    def empty_log(self) -> None:
        """Deleted text stays in the write-ahead log until that is emptied."""
        self.use(lambda connection: connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())

    def close(self) -> None:
        """Let go of the file, until the next use."""
        when_free(lambda: undisturbed(self._disconnect))

    def __del__(self) -> None:
        if self._connection:
            self._connection.close()

    def _lend(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._guard:
            self._connection = self._connection or self._connect()
            return work(self._connection)

    def _disconnect(self) -> None:
        with self._guard:
            if self._connection and self.path:
                connection, self._connection = self._connection, None
                connection.close()

    def _connect(self) -> sqlite3.Connection:
        path = self.path if self._creates or self._has_tables() else None
        if path:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):  # SQLite gives its side files the same mode.
                path.touch(mode=0o600, exist_ok=False)
        connection = sqlite3.connect(
            path or ":memory:", timeout=self._wait_seconds, isolation_level=None, check_same_thread=False
        )
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _has_tables(self) -> bool:
        if not (self.path and self.path.exists()):
            return False
        with closing(sqlite3.connect(self.path, timeout=self._wait_seconds)) as connection:
            return self._version(connection) > 0

    def _prepare(self, connection: sqlite3.Connection) -> None:
        version = self._version(connection)
        deadline = time.monotonic() + self._wait_seconds
        while True:  # SQLite does not wait for a lock here, and processes that start together collide.
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        connection.execute(f"PRAGMA synchronous = {'FULL' if self._sync else 'NORMAL'}")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        if version == 0 or (self._creates and version < len(self._tables.migrations)):
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                self._migrate(connection)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        name, migrations = self._tables
        if not (missing := migrations[self._version(connection) :]):
            return
        connection.execute("CREATE TABLE IF NOT EXISTS toolbind_versions (name TEXT PRIMARY KEY, version INTEGER)")
        for migration in missing:
            for statement in migration.split(";"):  # executescript would commit.
                connection.execute(statement)
        connection.execute("REPLACE INTO toolbind_versions VALUES (?, ?)", (name, len(migrations)))

    def _version(self, connection: sqlite3.Connection) -> int:
        name = self._tables.name
        if not connection.execute("PRAGMA table_info(toolbind_versions)").fetchall():
            return 0
        rows = connection.execute("SELECT version FROM toolbind_versions WHERE name = ?", (name,)).fetchall()
        version: int = rows[0][0] if rows else 0
        self._tables.check_version(version, self.name)
        return version


def path_of(given: object, owner: str) -> Path | None:
    """The file that a path or a connection names, or None for a database in memory."""
    if isinstance(given, sqlite3.Connection):
        cursor = given.cursor()
        cursor.row_factory = None
        given = os.fsdecode(cursor.execute("PRAGMA database_list").fetchone()[2]) or ":memory:"
    elif hasattr(given, "execute_fetchall"):
        given = run_blocking(_file_of(given)) or ":memory:"
    if not isinstance(given, str | os.PathLike) or not given:
        raise ConfigurationError(f"{owner} takes a file's path or a sqlite3 connection, not {given!r:.80}.")
    name = os.fspath(given).removeprefix("sqlite:///")
    if "://" in name:
        raise ConfigurationError(
            f'{owner} takes a file\'s path, such as "threads.db", not the address of a server. '
            f"For PostgreSQL, use {owner.replace('Sqlite', 'Postgres')}."
        )
    return None if name == ":memory:" else Path(name).expanduser().resolve()


async def _file_of(connection: Any) -> str:
    try:
        rows = await connection.execute_fetchall("PRAGMA database_list")
    except ValueError:  # aiosqlite connects only when it is awaited.
        async with connection:
            rows = await connection.execute_fetchall("PRAGMA database_list")
    return os.fsdecode(rows[0][2])


def may_pass(error: StoreError) -> bool:
    """Whether the same work may succeed later: the file is locked, or the disk is full."""
    return _code(error.__cause__) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


_databases: WeakSet[Database] = WeakSet()
_forking: list[Database] = []


def _before_fork() -> None:
    """A connection that crosses a fork can damage its file, so each side opens its own afterwards."""
    for database in list(_databases):
        database._guard.acquire()
        _forking.append(database)
        database.close()


def _after_fork() -> None:
    while _forking:
        _forking.pop()._guard.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
