"""A long-term store that lasts as long as the process."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from toolbind.errors import ConfigurationError
from toolbind.store.memory.base import TTLConfig
from toolbind.store.memory.items import Labels
from toolbind.store.memory.rows import ItemAddress, ItemRow, RowStore
from toolbind.store.memory.vectors import IndexConfig


class InMemoryStore(RowStore):
    """Keeps items in memory. Values may hold any object. A search with no query gives the oldest first.

    Args:
        index: `{"embed": ..., "fields": [...]}` ranks a query by meaning; without it, by keywords.
        ttl: `{"default_ttl": minutes}` lets items expire.
    """

    def __init__(self, *, index: IndexConfig | None = None, ttl: TTLConfig | None = None) -> None:
        super().__init__(index, ttl)
        self._shelves: dict[Labels, dict[str, ItemRow]] = {}
        self._guard = threading.RLock()
        self._writes_until_sweep = 0

    def sweep_ttl(self) -> int:
        """Delete the expired items now, and say how many. Writes do so from time to time."""
        with self._guard:
            rows = [row for shelf in self._shelves.values() for row in shelf.values()]
            expired = [row for row in rows if not _is_alive(row)]
            for row in expired:
                self._remove(row.namespace, row.key)
            self._writes_until_sweep = len(rows) - len(expired)  # So that sweeping costs each write the same.
        return len(expired)

    def __repr__(self) -> str:
        return "InMemoryStore()"

    def _copy(self, value: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return {name: _copied(part) for name, part in value.items()}
        except RecursionError:
            raise ConfigurationError("The value holds itself, or is nested too deeply to store.") from None

    def _row(self, namespace: Labels, key: str) -> ItemRow | None:
        row = self._shelves.get(namespace, {}).get(key)
        return row if row and _is_alive(row) else None

    def _rows(self, prefix: Labels, *, at_most: int | None, with_vectors: bool) -> list[ItemRow]:
        with self._guard:
            return list(islice(self._below(prefix), at_most))

    def _namespaces(self, prefix: Labels) -> Iterable[Labels]:
        with self._guard:
            return {row.namespace for row in self._below(prefix)}

    def _write(self, rows: Sequence[ItemRow], deletions: Sequence[ItemAddress]) -> None:
        with self._guard:
            for row in rows:
                old = self._row(row.namespace, row.key) or row
                self._shelves.setdefault(row.namespace, {})[row.key] = row._replace(created_at=old.created_at)
            for namespace, key in deletions:
                self._remove(namespace, key)
            self._writes_until_sweep -= 1
            if self._writes_until_sweep < 0:
                self.sweep_ttl()

    def _amend(self, rows: Sequence[ItemRow], *columns: str) -> None:
        with self._guard:
            for row in rows:
                if (stored := self._row(row.namespace, row.key)) and stored.value is row.value:
                    changes = {column: getattr(row, column) for column in columns}
                    self._shelves[row.namespace][row.key] = stored._replace(**changes)

    def _below(self, prefix: Labels) -> Iterator[ItemRow]:
        for namespace, shelf in self._shelves.items():
            if namespace[: len(prefix)] == prefix:
                yield from filter(_is_alive, shelf.values())

    def _remove(self, namespace: Labels, key: str) -> None:
        shelf = self._shelves.get(namespace, {})
        if shelf.pop(key, None) and not shelf:
            del self._shelves[namespace]


def _is_alive(row: ItemRow) -> bool:
    return row.expires_at is None or row.expires_at > time.time()


def _copied(part: Any) -> Any:
    """Plain containers are copied. Any other object is kept as it is, since it may not survive a copy."""
    if type(part) is dict:
        return {name: _copied(inner) for name, inner in part.items()}
    if type(part) in (list, tuple, set):
        return type(part)(map(_copied, part))
    return part
