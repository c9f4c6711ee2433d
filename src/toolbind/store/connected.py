"""Opening and closing a saver or a store that lives in a database."""

from __future__ import annotations

from typing import Protocol, Self

from toolbind._internal.threads import in_thread


class _Database(Protocol):
    @property
    def name(self) -> str: ...

    def open(self) -> None: ...

    def close(self) -> None: ...


class Connected:
    _database: _Database

    def setup(self) -> None:
        """Connect and make the tables. The first use does so too."""
        self._database.open()

    def close(self) -> None:
        """Let go of the database, until the next use."""
        self._database.close()

    def __enter__(self) -> Self:
        self._database.open()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        await in_thread(self._database.open)
        return self

    async def __aexit__(self, *error: object) -> None:
        await in_thread(self.close)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._database.name!r})"


class AsyncConnected(Connected):
    async def setup(self) -> None:  # type: ignore[override]
        await in_thread(self._database.open)
