"""What toolbind's own stores share: searching, indexing and expiry, over rows that each keeps in its own way."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from toolbind.store.memory.base import BaseStore, TTLConfig
from toolbind.store.memory.checks import check_options, checked, checked_minutes
from toolbind.store.memory.fields import leaves, parts_at, text_of
from toolbind.store.memory.filters import meets, passes
from toolbind.store.memory.items import (
    GetOp,
    IndexedFields,
    Item,
    Labels,
    ListNamespacesOp,
    Op,
    PutOp,
    SearchItem,
    SearchOp,
)
from toolbind.store.memory.vectors import IndexConfig, VectorIndex, packed, similarity

ItemAddress = tuple[Labels, str]


class ItemRow(NamedTuple):
    namespace: Labels
    key: str
    value: dict[str, Any]
    fields: IndexedFields
    created_at: float
    updated_at: float
    ttl_seconds: float | None
    expires_at: float | None
    origin: str | None = None
    vectors: bytes | None = None


class RowStore(BaseStore):
    """Methods that read rows leave out those that have expired."""

    supports_ttl = True

    def __init__(self, index: IndexConfig | None, ttl: TTLConfig | None) -> None:
        self._index = VectorIndex(index) if index else None
        if ttl:
            check_options("ttl", ttl, TTLConfig.__annotations__)
            checked_minutes(ttl.get("default_ttl"))
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Any]:
        """As in LangGraph, the reads see none of the batch's writes. The writes are stored together or not at all."""
        ops = [checked(op) for op in ops]
        results = [self._answer(op) for op in ops]
        if puts := {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}:
            rows = [self._new_row(op, op.value) for op in puts.values() if op.value is not None]
            if self._index:
                rows = self._embedded(rows, self._index)
            self._write(rows, [address for address, op in puts.items() if op.value is None])
        return results

    @abstractmethod
    def _copy(self, value: Mapping[str, Any]) -> dict[str, Any]:
        """The value as it would be read back, and safe from changes to the original."""

    @abstractmethod
    def _row(self, namespace: Labels, key: str) -> ItemRow | None: ...

    @abstractmethod
    def _rows(self, prefix: Labels, *, at_most: int | None, with_vectors: bool) -> list[ItemRow]:
        """Those in and below a namespace, in the order of a search with no query."""

    @abstractmethod
    def _namespaces(self, prefix: Labels) -> Iterable[Labels]: ...

    @abstractmethod
    def _write(self, rows: Sequence[ItemRow], deletions: Sequence[ItemAddress]) -> None:
        """A row that replaces another keeps that one's `created_at`."""

    @abstractmethod
    def _amend(self, rows: Sequence[ItemRow], *columns: str) -> None:
        """Store these columns of each row, unless it has been replaced or deleted since it was read."""

    def _answer(self, op: Op) -> Any:
        match op:
            case GetOp():
                row = self._row(op.namespace, op.key)
                if row and op.refresh_ttl:
                    self._renew([row])
                return row and Item(*self._shown(row))
            case SearchOp():
                found = self._search(op)
                if op.refresh_ttl:
                    self._renew([row for row, _ in found])
                return [SearchItem(*self._shown(row), score) for row, score in found]
            case ListNamespacesOp():
                return self._list(op)
        return None

    def _search(self, op: SearchOp) -> list[tuple[ItemRow, float | None]]:
        end = op.offset + op.limit
        at_most = None if op.filter or op.query else end
        rows = self._rows(op.namespace_prefix, at_most=at_most, with_vectors=bool(op.query and self._index))
        if op.filter:
            wanted = self._copy(op.filter)
            rows = [row for row in rows if passes(row.value, wanted)]
        scores: Sequence[float | None] = [None] * len(rows)
        if op.query and rows:
            scores = self._by_meaning(op.query, rows, self._index) if self._index else self._by_words(op.query, rows)
        found = zip(rows, scores, strict=True)
        return sorted(found, key=lambda pair: (pair[1] is None, -(pair[1] or 0)))[op.offset : end]

    def _by_words(self, query: str, rows: Sequence[ItemRow]) -> list[float | None]:
        """A key often says what its value is about, so it counts too."""
        from toolbind.store.memory.keywords import keyword_scores

        texts = [" ".join(leaves([row.key, self._indexed_parts(row)])) for row in rows if row.fields is not False]
        scores = iter(keyword_scores(query, texts))
        return [None if row.fields is False else next(scores) for row in rows]

    def _by_meaning(self, query: str, rows: Sequence[ItemRow], index: VectorIndex) -> list[float | None]:
        """What was stored with no index, or with another, is embedded now."""
        asked = index.embed_query(query)
        origin = index.origin(len(asked))
        stale = [row for row in rows if row.origin != origin and self._indexed_parts(row)]
        if fresh := self._embedded(stale, index):
            self._amend(fresh, "origin", "vectors")
        vectors = {(row.namespace, row.key): row.vectors for row in (*rows, *fresh) if row.origin == origin}
        found = (vectors.get((row.namespace, row.key)) for row in rows)
        return [similarity(asked, each) if each else None for each in found]

    def _list(self, op: ListNamespacesOp) -> list[Labels]:
        conditions = op.match_conditions or ()
        prefix = next((path for end, path in conditions if end == "prefix"), ())
        if "*" in prefix:
            prefix = prefix[: prefix.index("*")]
        found = (each for each in self._namespaces(prefix) if all(meets(each, condition) for condition in conditions))
        return sorted({namespace[: op.max_depth] for namespace in found})[op.offset : op.offset + op.limit]

    def _new_row(self, op: PutOp, value: Mapping[str, Any]) -> ItemRow:
        now, life = time.time(), op.ttl and op.ttl * 60
        return ItemRow(op.namespace, op.key, self._copy(value), op.index, now, now, life, life and now + life)

    def _embedded(self, rows: Sequence[ItemRow], index: VectorIndex) -> list[ItemRow]:
        texts = [[text_of(part) for part in self._indexed_parts(row)] for row in rows]
        vectors = index.embed([text for own in texts for text in own])
        if not vectors:
            return list(rows)
        origin, remaining = index.origin(len(vectors[0])), iter(vectors)
        return [
            row._replace(origin=origin, vectors=packed(islice(remaining, len(own))))
            for row, own in zip(rows, texts, strict=True)
        ]

    def _indexed_parts(self, row: ItemRow) -> list[Any]:
        if row.fields is not None:
            return parts_at(row.value, row.fields or ())
        return parts_at(row.value, self._index.fields if self._index else ["$"])

    def _renew(self, rows: Sequence[ItemRow]) -> None:
        if renewed := [row._replace(expires_at=time.time() + row.ttl_seconds) for row in rows if row.ttl_seconds]:
            self._amend(renewed, "expires_at")

    def _shown(self, row: ItemRow) -> tuple[Labels, str, dict[str, Any], datetime, datetime]:
        created, updated = (datetime.fromtimestamp(moment, UTC) for moment in (row.created_at, row.updated_at))
        return row.namespace, row.key, self._copy(row.value), created, updated
