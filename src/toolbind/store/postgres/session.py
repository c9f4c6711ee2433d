"""One connection that mends itself, and the threads that it holds.

A thread is held by an advisory lock, which the server frees the moment that the connection ends. Its records go over
that same connection, so none can arrive after the lock is gone.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from toolbind.errors import StoreError
from toolbind.events import logger
from toolbind.store.reentry import undisturbed

T = TypeVar("T")
PostgresConnection = psycopg.Connection[tuple[Any, ...]]

PATIENCE_SECONDS = 30.0
"""How long a server that was there may be away, as for a restart, before its users get an error."""

_WATCH_SECONDS = 1.0

# Each side gives a silent peer up after some 25 seconds. The server then frees the threads of a host that is gone.
_CLIENT_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_SETTINGS = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "25000",
    "idle_session_timeout": "0",
    "lock_timeout": "30s",
    "default_transaction_isolation": "read committed",
}
_CONFIGURE = """
SELECT set_config(name, wanted, false) FROM pg_settings JOIN unnest(%s::text[], %s::text[]) AS ours (name, wanted)
USING (name) UNION ALL SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off'
"""
_END_PREDECESSOR = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s AND pid <> pg_backend_pid()
"""
# Advisory locks are the whole database's, and another schema may have a thread of the same name.
_LOCK_KEY = "%(key)s::bigint # 'toolbind_threads'::regclass::oid::bigint"
# A connection may take its own lock twice, so one that a pooler lends to several sessions would exclude nobody.
_LOCK = f"""
SELECT CASE WHEN coalesce(current_setting('toolbind.session', true), '') IN ('', %(session)s)
THEN set_config('toolbind.session', %(session)s, false) <> '' AND pg_try_advisory_lock({_LOCK_KEY}) END
"""
_UNLOCK = f"SELECT pg_advisory_unlock({_LOCK_KEY})"
_SHARED_CONNECTION = "A pooler shares its connection with others. Connect directly, or set the pooler to session mode."

_ADVICE: dict[type[psycopg.Error], str] = {
    errors.DiskFull: "Free some disk space on the server and try again; what was stored before is intact.",
    errors.InsufficientPrivilege: "Call setup() once as a role that may create tables, and grant this role their use.",
    errors.InvalidSchemaName: "Create the schema that search_path names.",
    errors.LockNotAvailable: "Another program holds the tables; try again when that has finished.",
    errors.ProgramLimitExceeded: "Keep a thread's id, or a namespace with its key, under 2,000 bytes.",
    errors.ReadOnlySqlTransaction: "Connect to the primary server, not to a replica.",
    errors.UntranslatableCharacter: "Use a database whose encoding is UTF8.",
}
_UNREACHABLE = "Check the address and the password, and that the server is running; what was stored is intact."


@dataclass
class Hold:
    owner: object
    key: int
    last_write: UUID | None = None
    """The thread's newest write, as far as this holder knows."""
    unconfirmed: tuple[UUID, str] | None = None
    """A write and its record, from sending them until the server has answered."""
    is_lost: bool = False


@dataclass
class ServerState:
    """What the sessions to one server share."""

    parameters: dict[str, Any]
    failure: str
    """Starts each error."""
    was_reached: bool = False
    away_since: float | None = None

    def __repr__(self) -> str:
        return "ServerState()"  # The parameters hold the password.


class PostgresSession:
    _connection: PostgresConnection | None = None
    _watcher: threading.Thread | None = None

    def __init__(self, target: ServerState, prepare: Callable[[PostgresConnection], None]) -> None:
        self.holds: dict[str, Hold] = {}
        self.users = 0
        """How many calls are under way or waiting. Only a hint, for choosing a session."""
        self._target = target
        self._prepare = prepare
        self._guard = threading.RLock()
        label = str(target.parameters.get("application_name") or "toolbind")
        self._name = f"{label[:40] if label.isascii() else 'toolbind'} {os.urandom(8).hex()}"

    def use(self, work: Callable[[PostgresConnection], T]) -> T:
        """Lend `work` the connection, and again if that drops: so it must be safe to repeat."""
        self.users += 1
        try:
            return undisturbed(lambda: self._persist(work, PATIENCE_SECONDS))
        finally:
            self.users -= 1

    def try_lock(self, connection: PostgresConnection, key: int) -> bool:
        [(is_taken,)] = connection.execute(_LOCK, {"key": key, "session": self._name}).fetchall()
        if is_taken is None:
            raise StoreError(f"{self._target.failure}. {_SHARED_CONNECTION}")
        return bool(is_taken)

    def keep(self, thread_id: str, hold: Hold) -> None:
        """From inside `use`, put on record a lock that was just taken."""
        self.holds[thread_id] = hold
        if not (self._watcher and self._watcher.is_alive()):
            self._watcher = threading.Thread(target=self._watch, name="toolbind-postgres", daemon=True)
            self._watcher.start()

    def release(self, thread_id: str, owner: object) -> None:
        """This cannot fail: closing the connection frees the lock too."""

        def unlock(connection: PostgresConnection) -> None:
            hold = self.holds.pop(thread_id, None)
            if hold and not hold.is_lost and connection.execute(_UNLOCK, {"key": hold.key}).fetchone() != (True,):
                logger.warning("The thread %r may stay locked. %s", thread_id, _SHARED_CONNECTION)

        def is_held() -> bool:
            return getattr(self.holds.get(thread_id), "owner", None) is owner

        def unlock_or_disconnect() -> None:
            with self._guard:
                try:
                    if is_held():
                        self._persist(unlock, 0)
                except StoreError:
                    self.holds.pop(thread_id, None)
                    self._disconnect()

        if is_held():
            undisturbed(unlock_or_disconnect)

    def close(self) -> None:
        """A run that is still under way keeps its connection, and so its thread."""
        with self._guard:
            if not self.holds:
                self._disconnect()

    def disown(self) -> None:
        """In a forked child, let go of the parent's socket with no word to the server."""
        self.holds.clear()
        if self._connection and not self._connection.closed:
            nowhere = os.open(os.devnull, os.O_RDWR)
            os.dup2(nowhere, self._connection.fileno())
            os.close(nowhere)
        self._disconnect()

    def __del__(self) -> None:
        self._disconnect()

    def _watch(self) -> None:
        """Else a drop during a long call would leave its thread free for the taking until the call had ended."""

        def is_needed() -> bool:
            with self._guard:
                if not self.holds:
                    self._watcher = None
                    return False
                with suppress(StoreError):
                    self._persist(lambda connection: connection.execute("SELECT"), 0)
                return True

        time.sleep(_WATCH_SECONDS)
        while undisturbed(is_needed):
            time.sleep(_WATCH_SECONDS)

    def _persist(self, work: Callable[[PostgresConnection], T], patience: float) -> T:
        target, deadline, pause = self._target, None, 0.0
        with self._guard:
            while True:
                was_connected = self._connection is not None
                try:
                    return self._attempt(work)
                except psycopg.Error as error:
                    is_unreachable = isinstance(error, psycopg.OperationalError) and type(error) not in _ADVICE
                    is_away = self._connection is None and (was_connected or is_unreachable)
                    may_pass = is_away or isinstance(error, errors.DeadlockDetected)
                    if is_away:
                        target.away_since = target.away_since or time.monotonic()
                    deadline = deadline or (target.away_since or time.monotonic()) + patience
                    is_late = time.monotonic() >= deadline and not (was_connected and pause == 0)
                    if not (may_pass and target.was_reached) or is_late:
                        advice = _ADVICE.get(type(error), _UNREACHABLE if is_away else "")
                        reason = str(error).strip().partition("\n")[0].rstrip(".")
                        raise StoreError(f"{target.failure}: {reason}. {advice}".strip()) from error
                time.sleep(pause)
                pause = min(pause * 2 + 0.05, 1)

    def _attempt(self, work: Callable[[PostgresConnection], T]) -> T:
        try:
            self._connection = connection = self._connection or self._connect()
            result = work(connection)
        except BaseException as error:
            # After Ctrl-C nobody knows what the server did. A new connection takes only the locks that are on record.
            is_idle = self._connection and self._connection.info.transaction_status == TransactionStatus.IDLE
            if not (is_idle and isinstance(error, Exception)):
                self._disconnect()
            raise
        self._target.away_since = None
        return result

    def _connect(self) -> PostgresConnection:
        parameters = {**_CLIENT_DEFAULTS, **self._target.parameters}
        parameters.update(client_encoding="utf8", application_name=self._name)
        connection = psycopg.connect(**parameters, autocommit=True, prepare_threshold=None)
        try:
            connection.execute(_CONFIGURE, (list(_SETTINGS), list(_SETTINGS.values())))
            self._prepare(connection)
            self._end_predecessor(connection)
            for hold in self.holds.values():
                hold.is_lost = hold.is_lost or not self.try_lock(connection, hold.key)
        except BaseException:
            connection.close()
            raise
        self._target.was_reached = True
        return connection

    def _end_predecessor(self, connection: PostgresConnection) -> None:
        """The server may not have seen this session's last connection end. It would keep its locks, and might write."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while connection.execute(_END_PREDECESSOR, (self._name,)).fetchall():
            if time.monotonic() > deadline:
                raise psycopg.OperationalError("the server does not end the connection that was lost")
            time.sleep(0.01)

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with suppress(psycopg.Error):
                connection.close()
