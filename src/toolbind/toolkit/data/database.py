"""Searching a SQL database without letting the model write SQL."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from toolbind.errors import ConfigurationError, MissingExtraError, ToolException
from toolbind.toolkit.ready import ReadyTool, check_count, check_timeout
from toolbind.toolkit.service import DEFAULT_TIMEOUT, setting

AllowedTables = Mapping[str, Sequence[str] | str | None] | Sequence[str] | str

_PURPOSE = "Use to look up records in the database, read-only. Returns the matching rows."
_TABLE = r"\s*([^,()]*[^,()\s])\s*(?:\(([^()]*)\)\s*)?(?:,|$)"


class _DatabaseSearch(ReadyTool):
    """`search_database` itself: it connects on first use, so that importing it needs no settings."""

    name = "search_database"
    description = f"{_PURPOSE} Call it with an empty table name to learn the tables and columns."

    def _run(
        self, table: str, filters: dict[str, Any] | None = None, limit: int = 10, sort_by: str | None = None
    ) -> dict[str, Any] | str:
        """
        Args:
            table: Table name, e.g. users
            filters: Conditions that must all hold, e.g. {"status": "active", "age__gt": 18}. Suffixes: __ne, __gt,
                __gte, __lt, __lte, __in, __contains, __isnull
            limit: Most rows to return, e.g. 5
            sort_by: Column to sort by, e.g. age, or -age for descending
        """
        return self._search(table, filters or {}, limit, sort_by or "")

    def _search(self, table: str, filters: dict[str, Any], limit: int, sort_by: str) -> dict[str, Any] | str:
        try:
            connected = _connected(setting(None, "TOOLBIND_DATABASE_URL"), setting(None, "TOOLBIND_DATABASE_TABLES"))
        except (ConfigurationError, MissingExtraError) as error:
            raise ToolException(str(error)) from None
        return connected._search(table, filters, limit, sort_by)


class DatabaseTool(_DatabaseSearch):
    """`search_database` over one database. Its description tells the model the allowed tables and columns."""

    def __init__(
        self,
        url: Any = None,
        tables: AllowedTables | None = None,
        *,
        max_rows: int = 100,
        timeout: float = DEFAULT_TIMEOUT,
        **options: Any,
    ) -> None:
        if not (url := url or setting(None, "TOOLBIND_DATABASE_URL")):
            raise ConfigurationError(
                "search_database needs a database: set TOOLBIND_DATABASE_URL, such as sqlite:///shop.db, and "
                "TOOLBIND_DATABASE_TABLES, such as users(id,name),orders. In code: DatabaseTool(url, tables)."
            )

        from toolbind.toolkit.data.sql import ReadOnlyDatabase

        allowed = _allow_list(setting(None, "TOOLBIND_DATABASE_TABLES") if tables is None else tables)
        database = ReadOnlyDatabase(url, allowed, check_timeout(timeout))
        description = options.pop("description", _PURPOSE)
        super().__init__(description=f"{description} Tables: {database.describe()}", **options)
        self.max_rows = check_count("max_rows", max_rows)
        self._database = database

    def _search(self, table: str, filters: dict[str, Any], limit: int, sort_by: str) -> dict[str, Any] | str:
        if not table.strip():
            return f"Tables: {self._database.describe()}"
        if limit < 1:
            raise ToolException(f"limit must be from 1 to {self.max_rows}.")
        limit = min(limit, self.max_rows)
        rows, notes = self._database.select(table, filters, limit + 1, sort_by)
        if len(rows) > limit:
            notes.insert(0, f"More than these {limit} rows match.")
        elif not rows:
            notes.insert(0, "No rows match.")
        return {"rows": rows[:limit], "note": " ".join(notes)} if notes else {"rows": rows}


@lru_cache(maxsize=1)
def _connected(url: str, tables: str) -> DatabaseTool:
    return DatabaseTool(url, tables)


def _allow_list(tables: AllowedTables) -> dict[str, Sequence[str] | None]:
    if isinstance(tables, str):
        text = tables.translate(str.maketrans("，（）", ",()"))
        if not re.fullmatch(f"(?:{_TABLE})*", text):
            raise ConfigurationError(f"Write the tables as users(id,name),orders, not {tables!r}.")
        tables = {match[1]: match[2] for match in re.finditer(_TABLE, text)}
    if not isinstance(tables, Mapping):
        return dict.fromkeys(tables)
    return {table: _columns(columns) for table, columns in tables.items()}


def _columns(columns: Sequence[str] | str | None) -> Sequence[str] | None:
    if columns == "*":
        return None
    return columns.split(",") if isinstance(columns, str) else columns


search_database = _DatabaseSearch()
