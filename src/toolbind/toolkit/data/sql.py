"""A read-only view of the allowed tables and columns of a database."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from toolbind.errors import ConfigurationError, ToolException, needs_extra
from toolbind.toolkit.data.cells import add_functions
from toolbind.toolkit.data.filters import condition, find_name, ordering

with needs_extra("sql"):
    import sqlalchemy as sa

MAX_CELL_CHARS = 1000

_Types = dict[str, sa.types.TypeEngine[Any]]

# Only SELECT is ever sent, but a view can call a function that writes, so the connection is read-only too.
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}


class Selection(NamedTuple):
    rows: list[dict[str, Any]]
    notes: list[str]


class ReadOnlyDatabase:
    def __init__(self, url: Any, allowed: Mapping[str, Sequence[str] | None], timeout: float) -> None:
        """`allowed` maps a table to its columns, or to None for all of them. The table "*" stands for every table."""
        self._timeout = timeout
        self._engine = _engine(url, timeout)
        try:
            with self._connect() as connection:
                self._tables = _reflect(connection, allowed)
        except ToolException as error:
            raise ConfigurationError(f"{error} Check the database URL.") from None

    def describe(self) -> str:
        return "; ".join(
            f"{name}({', '.join(f'{column.name} {_type_name(column.type)}'.strip() for column in table.columns)})"
            for name, table in self._tables.items()
        )

    def select(self, name: str, filters: Mapping[str, Any], limit: int, sort_by: str) -> Selection:
        if not (found := find_name(name, self._tables)):
            raise ToolException(f"There is no table {name[:50]!r}. Tables: {self.describe()}")
        table, dialect = self._tables[found], self._engine.dialect.name
        columns: Iterable[sa.ColumnElement[Any]] = table.columns
        if dialect == "sqlite":  # Any SQLite column may hold any value, so take each as it is stored.
            columns = [sa.column(column.name) for column in table.columns]
        conditions = {key: condition(table, key, value, dialect) for key, value in filters.items()}
        query = (
            sa.select(*columns)
            .select_from(table)
            .where(*(each.holds for each in conditions.values()))
            .order_by(*ordering(table, sort_by, dialect))
            .limit(limit)
        )
        with self._connect() as connection:
            result = connection.execute(query).mappings()
            rows = [{str(column): _cell(value) for column, value in row.items()} for row in result]
            notes = [
                f"{key} leaves out cells that cannot be compared with its value, such as {cell[:50]!r}."
                for key, each in conditions.items()
                if each.unreadable is not None and (cell := connection.scalar(each.unreadable.limit(1)))
            ]
        return Selection(rows, notes)

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        dialect, deadline = self._engine.dialect.name, time.monotonic() + self._timeout
        try:
            with self._engine.connect() as connection:
                if dialect in _READ_ONLY:
                    connection.exec_driver_sql(_READ_ONLY[dialect])
                if dialect == "postgresql":
                    connection.exec_driver_sql(f"SET LOCAL statement_timeout = {max(int(self._timeout * 1000), 1)}")
                elif dialect == "sqlite":
                    driver: Any = connection.connection.driver_connection
                    add_functions(driver)
                    driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
                yield connection
        except (sa.exc.SQLAlchemyError, OverflowError, UnicodeError) as error:
            if time.monotonic() > deadline:
                raise ToolException(f"The database timed out after {self._timeout:g} s. Narrow the search.") from None
            reason = str(getattr(error, "orig", None) or error).partition("\n")[0]
            if password := self._engine.url.password:
                reason = reason.replace(password, "[password]")
            raise ToolException(f"The database failed: {reason[:300]}.") from None


def _engine(url: Any, timeout: float) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
        options = {}
        if parsed.get_backend_name() == "sqlite" and "uri" not in parsed.query:
            file = Path(parsed.database or "").expanduser().resolve()
            if not file.is_file():  # Connecting would create it.
                raise ConfigurationError(f"There is no SQLite file at {file}. Write the URL as sqlite:///shop.db.")
            parsed = parsed.set(database=str(file))
        elif parsed.get_driver_name().startswith("psycopg") and "connect_timeout" not in parsed.query:
            options["connect_timeout"] = max(int(timeout), 2)
        # No pool: a tool is called now and then, and has no moment at which to close one.
        return sa.create_engine(parsed, poolclass=sa.NullPool, connect_args=options)
    except ConfigurationError:
        raise
    except ImportError as error:
        raise ConfigurationError(f"The database's driver is missing ({error}). Install it with pip.") from None
    except (sa.exc.ArgumentError, ValueError):  # Its text would quote the URL, with the password.
        raise ConfigurationError(
            "The database URL is not one that SQLAlchemy knows. "
            "Examples: sqlite:///shop.db, postgresql+psycopg://user:password@host/shop."
        ) from None


def _reflect(connection: sa.Connection, allowed: Mapping[str, Sequence[str] | None]) -> dict[str, sa.TableClause]:
    inspector = sa.inspect(connection)
    present = [*inspector.get_table_names(), *inspector.get_view_names()]
    if not allowed:
        raise ConfigurationError(
            'Name the tables that the model may read: tables={"users": ["id", "name"]}, or '
            'TOOLBIND_DATABASE_TABLES="users(id,name),orders"; "*" allows all. '
            f"This database has: {', '.join(present)}."
        )
    wanted = {find_name(name, present) or name: columns for name, columns in allowed.items() if name != "*"}
    if "*" in allowed:
        wanted = dict.fromkeys(present) | wanted
    tables = {}
    for name, columns in wanted.items():
        schema, _, short = ("", "", name) if name in present else name.rpartition(".")
        if name not in present and not inspector.has_table(short, schema or None):
            raise ConfigurationError(f"The database has no table {name!r}. It has: {', '.join(present)}.")
        types = {column["name"]: column["type"] for column in inspector.get_columns(short, schema or None)}
        if connection.dialect.name == "sqlite":
            types |= _unknown_sqlite_types(connection, short, types)
        names = list(types) if columns is None else [find_name(column, types) or column for column in columns]
        if not names or any(column not in types for column in names):
            raise ConfigurationError(f"Allow columns that {name!r} has ({', '.join(types)}), not {names}.")
        tables[name] = sa.table(short, *(sa.column(column, types[column]) for column in names), schema=schema or None)
    return tables


def _unknown_sqlite_types(connection: sa.Connection, table: str, types: _Types) -> _Types:
    """SQLAlchemy takes a type that it does not know, such as STRING or UUID, for a number."""
    corrected: _Types = {}
    for name, declared in connection.exec_driver_sql("SELECT name, upper(type) FROM pragma_table_info(?)", (table,)):
        if isinstance(types.get(name), sa.NUMERIC) and not re.search("NUM|DEC|MONEY", declared.replace("ENUM", "")):
            corrected[name] = sa.DateTime() if re.search("DATE|TIMESTAMP", declared) else sa.types.NullType()
    return corrected


def _type_name(kind: sa.types.TypeEngine[Any]) -> str:
    if isinstance(kind, sa.Enum):
        return "|".join(kind.enums)
    return "" if isinstance(kind, sa.types.NullType) else type(kind).__name__.lower()


def _cell(value: Any) -> Any:
    if isinstance(value, bytes | memoryview):
        return f"[{len(value)} bytes]"
    if isinstance(value, str | list | dict) and len(text := str(value)) > MAX_CELL_CHARS:
        return f"{text[:MAX_CELL_CHARS]}… [{len(text)} characters]"
    return value
