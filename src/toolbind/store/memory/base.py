"""The interface of a long-term store. Each method is one operation, given to `batch`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from types import EllipsisType
from typing import Any, TypedDict

from toolbind._internal.threads import in_thread
from toolbind.errors import ConfigurationError
from toolbind.store.memory.checks import checked
from toolbind.store.memory.items import (
    GetOp,
    IndexedFields,
    Item,
    Labels,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    SearchItem,
    SearchOp,
)


class TTLConfig(TypedDict, total=False):
    default_ttl: float | None
    """Minutes that an item lives, unless its `put` says otherwise."""
    refresh_on_read: bool
    """Whether `get` and `search` start an item's time again. True unless given."""
    sweep_interval_minutes: float | None
    omit_expired: bool
    """Taken for LangGraph's sake: an expired item is never returned."""


class BaseStore(ABC):
    """Dicts, kept under a namespace and a key, for all threads. A store of your own needs only `batch`."""

    supports_ttl = False
    ttl_config: TTLConfig | None = None

    @abstractmethod
    def batch(self, ops: Iterable[Op]) -> list[Any]:
        """Carry out the operations, and return for each what the method of its name returns."""

    async def abatch(self, ops: Iterable[Op]) -> list[Any]:
        return await in_thread(partial(self.batch, ops))

    def put(
        self,
        namespace: Sequence[str],
        key: str,
        value: Mapping[str, Any],
        index: IndexedFields = None,
        *,
        ttl: float | EllipsisType | None = ...,
    ) -> None:
        """Store or replace a value. `index` names the fields that queries match, and `ttl` its life in minutes."""
        self.batch([self.__put(namespace, key, value, index, ttl)])

    def get(self, namespace: Sequence[str], key: str, *, refresh_ttl: bool | None = None) -> Item | None:
        item: Item | None = self.batch([self.__get(namespace, key, refresh_ttl)])[0]
        return item

    def delete(self, namespace: Sequence[str], key: str) -> None:
        self.batch([self.__put(namespace, key, None, None, None)])

    def search(
        self,
        namespace_prefix: Sequence[str],
        *,
        query: str | None = None,
        filter: Mapping[str, Any] | None = None,
        limit: int = 10,
        offset: int = 0,
        refresh_ttl: bool | None = None,
    ) -> list[SearchItem]:
        """The items in and below a namespace that pass `filter`; with a `query`, the best fit first."""
        return list(self.batch([self.__search(namespace_prefix, filter, limit, offset, query, refresh_ttl)])[0])

    def list_namespaces(
        self,
        *,
        prefix: Sequence[str] | None = None,
        suffix: Sequence[str] | None = None,
        max_depth: int | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[Labels]:
        """The namespaces that hold items, sorted. In `prefix` and `suffix`, "*" stands for any label."""
        return list(self.batch([_listing(prefix, suffix, max_depth, limit, offset)])[0])

    async def aput(
        self,
        namespace: Sequence[str],
        key: str,
        value: Mapping[str, Any],
        index: IndexedFields = None,
        *,
        ttl: float | EllipsisType | None = ...,
    ) -> None:
        await self.abatch([self.__put(namespace, key, value, index, ttl)])

    async def aget(self, namespace: Sequence[str], key: str, *, refresh_ttl: bool | None = None) -> Item | None:
        item: Item | None = (await self.abatch([self.__get(namespace, key, refresh_ttl)]))[0]
        return item

    async def adelete(self, namespace: Sequence[str], key: str) -> None:
        await self.abatch([self.__put(namespace, key, None, None, None)])

    async def asearch(
        self,
        namespace_prefix: Sequence[str],
        *,
        query: str | None = None,
        filter: Mapping[str, Any] | None = None,
        limit: int = 10,
        offset: int = 0,
        refresh_ttl: bool | None = None,
    ) -> list[SearchItem]:
        return list(
            (await self.abatch([self.__search(namespace_prefix, filter, limit, offset, query, refresh_ttl)]))[0]
        )

    async def alist_namespaces(
        self,
        *,
        prefix: Sequence[str] | None = None,
        suffix: Sequence[str] | None = None,
        max_depth: int | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[Labels]:
        return list((await self.abatch([_listing(prefix, suffix, max_depth, limit, offset)]))[0])

    # Mangled, since a subclass of the user is likely to have a `_put` or a `_get`.

    def __put(self, namespace: Any, key: str, value: Any, index: IndexedFields, ttl: float | EllipsisType | None) -> Op:
        if isinstance(ttl, EllipsisType):
            ttl = (self.ttl_config or {}).get("default_ttl")
        if ttl is not None and not self.supports_ttl:
            raise ConfigurationError(f"{type(self).__name__} cannot let items expire. Leave ttl out.")
        return checked(PutOp(namespace, key, value, index, ttl))

    def __get(self, namespace: Any, key: str, refresh_ttl: bool | None) -> Op:
        return checked(GetOp(namespace, key, self.__refreshes(refresh_ttl)))

    def __search(
        self, prefix: Any, filter: Any, limit: int, offset: int, query: str | None, refresh_ttl: bool | None
    ) -> Op:
        return checked(SearchOp(prefix, filter, limit, offset, query, self.__refreshes(refresh_ttl)))

    def __refreshes(self, asked: bool | None) -> bool:
        return (self.ttl_config or {}).get("refresh_on_read", True) if asked is None else asked


def _listing(prefix: Any, suffix: Any, max_depth: int | None, limit: int, offset: int) -> Op:
    conditions = (MatchCondition("prefix", prefix), MatchCondition("suffix", suffix))
    return checked(ListNamespacesOp(tuple(each for each in conditions if each.path), max_depth, limit, offset))
