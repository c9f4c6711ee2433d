"""Holding a thread in PostgreSQL, and adding to it exactly once.

Each write has a random id, and the thread's row names the newest. A write goes in only on top of the one that its run
last saw. So a run whose connection dropped learns whether its write arrived, and whether another run took over.
"""

from __future__ import annotations

import time
from hashlib import blake2b
from uuid import UUID, uuid4

from toolbind.errors import StoreError
from toolbind.store.postgres.server import PostgresDatabase
from toolbind.store.postgres.session import Hold, PostgresConnection
from toolbind.store.threads.locks import ThreadHold, busy

# The server needs a moment to see that a holder has died.
_GRACE_SECONDS = (0, 0.02, 0.08)
_START = """
INSERT INTO toolbind_threads VALUES (%(thread)s, clock_timestamp(), %(write)s) ON CONFLICT DO NOTHING RETURNING id
"""
_ADVANCE = """
UPDATE toolbind_threads SET updated_at = clock_timestamp(), last_write = %(write)s
WHERE id = %(thread)s AND last_write = %(last)s RETURNING id
"""
_APPEND = "WITH thread AS ({}) INSERT INTO toolbind_records (thread_id, record) SELECT id, %(record)s FROM thread"


class ThreadLog:
    def __init__(self, server: PostgresDatabase) -> None:
        self._server = server

    def take(self, thread_id: str, owner: object) -> None:
        session = self._server.session_of(thread_id)
        key = int.from_bytes(blake2b(thread_id.encode(errors="replace"), digest_size=8).digest(), signed=True)

        def lock(connection: PostgresConnection) -> bool:
            self._server.check_version(connection)
            if thread_id not in session.holds:
                if not session.try_lock(connection, key):
                    return False
                session.keep(thread_id, Hold(owner, key))
            hold = session.holds[thread_id]
            if hold.owner is not owner or hold.is_lost:
                raise busy(thread_id)
            hold.last_write = _last_write(connection, thread_id)
            return True

        for seconds in _GRACE_SECONDS:
            time.sleep(seconds)
            if session.use(lock):
                return
        raise busy(thread_id)

    def free(self, thread_id: str, owner: object) -> None:
        self._server.session_of(thread_id).release(thread_id, owner)

    def append(self, thread_id: str, record: str) -> None:
        session = self._server.session_of(thread_id)
        if hold := session.holds.get(thread_id):
            session.use(lambda connection: _append(connection, thread_id, record, hold))
            return
        with ThreadHold(self, thread_id):
            self.append(thread_id, record)

    def delete(self, thread_id: str) -> None:
        session = self._server.session_of(thread_id)

        def remove(connection: PostgresConnection) -> None:
            if session.holds[thread_id].is_lost:
                raise busy(thread_id)
            connection.execute("DELETE FROM toolbind_threads WHERE id = %s", (thread_id,))

        with ThreadHold(self, thread_id):
            session.use(remove)


def _append(connection: PostgresConnection, thread_id: str, record: str, hold: Hold) -> None:
    if hold.is_lost:
        raise _overtaken(thread_id)
    if hold.unconfirmed and _last_write(connection, thread_id) == hold.unconfirmed[0]:
        (hold.last_write, arrived), hold.unconfirmed = hold.unconfirmed, None
        if arrived == record:
            return
    write = uuid4()
    hold.unconfirmed = (write, record)
    values = {"thread": thread_id, "write": write, "last": hold.last_write, "record": record}
    if not connection.execute(_APPEND.format(_ADVANCE if hold.last_write else _START), values).rowcount:
        raise _overtaken(thread_id)
    hold.last_write, hold.unconfirmed = write, None


def _last_write(connection: PostgresConnection, thread_id: str) -> UUID | None:
    row = connection.execute("SELECT last_write FROM toolbind_threads WHERE id = %s", (thread_id,)).fetchone()
    return row[0] if row else None


def _overtaken(thread_id: str) -> StoreError:
    return StoreError(
        f"This run lost its connection to PostgreSQL, and another took over the thread {thread_id!r} meanwhile. "
        "This run has stopped, and stores nothing more. Read the thread to see where it stands."
    )
