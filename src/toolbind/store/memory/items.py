"""What a long-term store is asked and what it answers, in LangGraph's shapes."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

Labels = tuple[str, ...]
IndexedFields = Literal[False] | list[str] | None
"""Which parts of a value a query is matched against: these paths, none, or with None the store's choice."""


@dataclass(eq=False, repr=False)
class Item:
    """A stored value, with where and when it was stored."""

    namespace: Labels
    key: str
    value: builtins.dict[str, Any]
    created_at: datetime
    updated_at: datetime

    def dict(self) -> builtins.dict[str, Any]:
        times = {"created_at": self.created_at.isoformat(), "updated_at": self.updated_at.isoformat()}
        return {**vars(self), "namespace": list(self.namespace), **times}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Item) and all(
            getattr(self, name) == getattr(other, name) for name in Item.__match_args__
        )

    def __hash__(self) -> int:
        return hash((self.namespace, self.key))

    def __repr__(self) -> str:
        return f"Item({', '.join(f'{name}={value!r}' for name, value in self.dict().items())})"


@dataclass(eq=False, repr=False)
class SearchItem(Item):
    """An item that a search found. With a query, `score` says how well it fits, up to 1."""

    score: float | None = None


class GetOp(NamedTuple):
    namespace: Labels
    key: str
    refresh_ttl: bool = True


class PutOp(NamedTuple):
    """A `value` of None deletes."""

    namespace: Labels
    key: str
    value: Mapping[str, Any] | None
    index: IndexedFields = None  # type: ignore[assignment]
    ttl: float | None = None


class SearchOp(NamedTuple):
    namespace_prefix: Labels
    filter: Mapping[str, Any] | None = None
    limit: int = 10
    offset: int = 0
    query: str | None = None
    refresh_ttl: bool = True


class MatchCondition(NamedTuple):
    match_type: Literal["prefix", "suffix"]
    path: Labels


class ListNamespacesOp(NamedTuple):
    match_conditions: tuple[MatchCondition, ...] | None = None
    max_depth: int | None = None
    limit: int = 100
    offset: int = 0


Op = GetOp | PutOp | SearchOp | ListNamespacesOp
