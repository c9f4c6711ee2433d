"""A long-term store in one table, with the statements that SQLite and PostgreSQL share."""

from __future__ import annotations

import json
import threading
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from toolbind._internal.threads import in_thread
from toolbind.errors import ConfigurationError, StoreError
from toolbind.events import logger
from toolbind.store.connected import AsyncConnected, Connected
from toolbind.store.memory.base import TTLConfig
from toolbind.store.memory.checks import checked_minutes
from toolbind.store.memory.items import Labels
from toolbind.store.memory.rows import ItemAddress, ItemRow, RowStore
from toolbind.store.memory.vectors import IndexConfig

Statement = tuple[str, Sequence[object]]
"""Values stand in the text as question marks."""

_COLUMNS = ", ".join(ItemRow._fields)
_WITHOUT_VECTORS = _COLUMNS.removesuffix(", origin, vectors")
_ALIVE = "FROM toolbind_items WHERE (expires_at IS NULL OR expires_at > ?)"
_SWEEP = "DELETE FROM toolbind_items WHERE expires_at <= ?"
_DELETE = "DELETE FROM toolbind_items WHERE namespace = ? AND key = ?"
_REPLACED = [column for column in ItemRow._fields if column not in ("namespace", "key", "created_at")]
_PUT = (
    f"INSERT INTO toolbind_items ({_COLUMNS}) VALUES ({', '.join('?' * len(ItemRow._fields))}) "
    f"ON CONFLICT (namespace, key) DO UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in _REPLACED)}"
)
_NO_LIMIT = 2**63 - 1
_SWEEP_MINUTES = 5


class SqlStore(Connected, RowStore):
    def __init__(self, index: IndexConfig | None, ttl: TTLConfig | None) -> None:
        super().__init__(index, ttl)
        self._stop_sweeping = threading.Event()

    def sweep_ttl(self) -> int:
        """Delete the expired items now, and say how many. Each write does so too."""
        return self._sweep()

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> None:
        """Delete expired items on a timer too, for a store that nothing may write to for a while."""
        given = sweep_interval_minutes or (self.ttl_config or {}).get("sweep_interval_minutes")
        seconds = (checked_minutes(given) or _SWEEP_MINUTES) * 60
        self._stop_sweeping.set()
        stop = self._stop_sweeping = threading.Event()

        def keep_sweeping() -> None:
            while not stop.wait(seconds):
                try:
                    self._sweep()
                except StoreError as error:
                    logger.warning("Expired items were not deleted: %s", error)

        threading.Thread(target=keep_sweeping, name="toolbind-sweeper", daemon=True).start()

    def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        self._stop_sweeping.set()
        return True

    def close(self) -> None:
        self._stop_sweeping.set()
        super().close()

    @abstractmethod
    def _select(self, query: str, *values: object) -> list[Any]: ...

    @abstractmethod
    def _change(self, statements: Sequence[Statement]) -> int:
        """Run them in one transaction, and count the rows that they changed."""

    def _sweep(self) -> int:
        return self._change([(_SWEEP, [time.time()])])

    def _copy(self, value: Mapping[str, Any]) -> dict[str, Any]:
        copy: dict[str, Any] = json.loads(_json(dict(value)))
        return copy

    def _row(self, namespace: Labels, key: str) -> ItemRow | None:
        query = f"SELECT {_WITHOUT_VECTORS} {_ALIVE} AND namespace = ? AND key = ?"
        found = self._select(query, time.time(), _joined(namespace), key)
        return self._read(*found[0]) if found else None

    def _rows(self, prefix: Labels, *, at_most: int | None, with_vectors: bool) -> list[ItemRow]:
        below, bounds = _below(prefix)
        columns = _COLUMNS if with_vectors else _WITHOUT_VECTORS
        query = f"SELECT {columns} {_ALIVE} {below} ORDER BY updated_at DESC, namespace, key LIMIT ?"
        limit = _NO_LIMIT if at_most is None else min(at_most, _NO_LIMIT)
        return [self._read(*stored) for stored in self._select(query, time.time(), *bounds, limit)]

    def _namespaces(self, prefix: Labels) -> Iterable[Labels]:
        below, bounds = _below(prefix)
        found = self._select(f"SELECT DISTINCT namespace {_ALIVE} {below}", time.time(), *bounds)
        return [_split(namespace) for (namespace,) in found]

    def _write(self, rows: Sequence[ItemRow], deletions: Sequence[ItemAddress]) -> None:
        puts = [
            (_PUT, (_joined(row.namespace), row.key, _json(row.value), _json(row.fields), *row[4:])) for row in rows
        ]
        deletes = [(_DELETE, (_joined(namespace), key)) for namespace, key in deletions]
        self._change([(_SWEEP, [time.time()]), *puts, *deletes])

    def _amend(self, rows: Sequence[ItemRow], *columns: str) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        update = f"UPDATE toolbind_items SET {changes} WHERE namespace = ? AND key = ? AND updated_at = ?"
        self._change(
            [
                (update, (*(getattr(row, name) for name in columns), _joined(row.namespace), row.key, row.updated_at))
                for row in rows
            ]
        )

    def _read(self, namespace: str, key: str, value: str, fields: str, *rest: Any) -> ItemRow:
        try:
            return ItemRow(_split(namespace), key, json.loads(value), json.loads(fields), *rest)
        except ValueError as error:
            raise StoreError(
                f"The item {key!r} of {_split(namespace)} in {self!r} is damaged. Put it again, or delete it."
            ) from error


class AsyncSqlStore(AsyncConnected, SqlStore):
    """The methods that LangGraph's async stores await."""

    async def sweep_ttl(self) -> int:  # type: ignore[override]
        return await in_thread(self._sweep)

    async def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> None:  # type: ignore[override]
        super().start_ttl_sweeper(sweep_interval_minutes)

    async def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:  # type: ignore[override]
        return super().stop_ttl_sweeper()


def _joined(namespace: Labels) -> str:
    return "".join(f"{label}." for label in namespace)


def _split(joined: str) -> Labels:
    return tuple(joined.split(".")[:-1])


def _below(prefix: Labels) -> tuple[str, list[str]]:
    """A range, since "/" follows "." and LIKE would read a label's % and _ as wildcards."""
    if not prefix:
        return "", []
    start = _joined(prefix)
    return "AND namespace >= ? AND namespace < ?", [start, f"{start[:-1]}/"]


def _json(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=to_jsonable_python)
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigurationError(f"A value in a database must have a JSON form, and this has none: {error}.") from None
    return text.encode(errors="backslashreplace").decode()  # A lone surrogate becomes its JSON escape.
