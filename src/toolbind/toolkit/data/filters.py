"""Turns a model's `filters` and `sort_by` into SQL. Names are looked up, never quoted in; every value is bound."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from toolbind.errors import ToolException, needs_extra
from toolbind.toolkit.data import cells
from toolbind.toolkit.data.cells import Reading

with needs_extra("sql"):
    import sqlalchemy as sa

MAX_LIST_VALUES = 1000

_NUMBERS = (int, float, Decimal)
_BARE_NUMBER = re.compile(r"\s*[-+]?[\d.]+\s*")
_MOMENTS: dict[type, str] = {
    date: "date such as 2026-01-31",
    datetime: "time such as 2026-01-31 09:30",
    time: "time such as 09:30",
}
_COMPARISONS = {"eq": operator.eq, "gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_TEXT_TESTS: dict[str, Callable[[Any, str], Any]] = {
    "contains": lambda column, text: column.icontains(text, autoescape=True),
    "startswith": lambda column, text: column.istartswith(text, autoescape=True),
    "endswith": lambda column, text: column.iendswith(text, autoescape=True),
    "like": lambda column, text: column.ilike(text),
}
_OPERATORS = (*_COMPARISONS, "ne", "in", "not_in", "isnull", *_TEXT_TESTS)
_OTHER_SPELLINGS = {"ge": "gte", "le": "lte", "neq": "ne", "nin": "not_in", "icontains": "contains", "exact": "eq"}


def find_name(name: str, names: Iterable[str]) -> str | None:
    """The real spelling of a table's or a column's name, in whatever letter case it was typed."""
    matches = [real for real in names if real.lower() == name.strip().lower()]
    return name if name in matches else next(iter(matches), None)


class Filter(NamedTuple):
    holds: sa.ColumnElement[bool]
    unreadable: sa.Select[Any] | None = None
    """Finds the cells that are neither above nor below the value."""


def condition(table: sa.TableClause, key: str, value: Any, dialect: str) -> Filter:
    name, test = key, "eq"
    if "__" in key and not find_name(key, table.columns.keys()):
        name, _, test = key.rpartition("__")
    column, test = _column(table, name), _OTHER_SPELLINGS.get(test, test)
    if test not in _OPERATORS:
        raise ToolException(f"Unknown operator in {key[:50]!r}. After __ use one of: {', '.join(_OPERATORS)}.")
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) > MAX_LIST_VALUES or any(isinstance(item, dict | list | tuple) for item in values):
        raise ToolException(f'{key} takes a value or a list of up to {MAX_LIST_VALUES}, as in {{"age__gt": 18}}.')
    if test in ("eq", "in"):
        return Filter(_among(column, values, dialect))
    if test in ("ne", "not_in"):  # In SQL a null is not unequal, but "not active" includes the rows with no status.
        return Filter(sa.case((_among(column, values, dialect), 1), else_=0) == 0)
    if value is None or isinstance(value, list | tuple):
        raise ToolException(f"{key} takes one value.")
    if test == "isnull":
        return Filter(column.is_(None) if _converted(bool, value, key) else column.is_not(None))
    if test in _TEXT_TESTS:
        sought = str(value).lower()
        return Filter(_TEXT_TESTS[test](cells.lower_case(column, sought, dialect), sought))
    return _comparison(column, test, value, dialect)


def _among(column: sa.ColumnClause[Any], values: Sequence[Any], dialect: str) -> sa.ColumnElement[bool]:
    groups: dict[Reading, list[sa.ColumnElement[Any]]] = {}
    for value in values:
        if value is not None:
            reading, bound = _compared_as(column, value, dialect, is_order=False)
            groups.setdefault(reading, []).append(bound)
    tests = [_read(column, reading, dialect).in_(bounds) for reading, bounds in groups.items()]
    if None in values:
        tests.append(column.is_(None))
    return sa.or_(sa.false(), *tests)


def _comparison(column: sa.ColumnClause[Any], test: str, value: Any, dialect: str) -> Filter:
    reading, bound = _compared_as(column, value, dialect, is_order=True)
    cell = _read(column, reading, dialect)
    holds = _COMPARISONS[test](cell, bound)
    if dialect == "sqlite" and reading == "stored" and _kind(column) in _NUMBERS:
        is_readable = _is_number(column)  # There "n/a" is above any number.
    elif reading != "stored" and (dialect == "sqlite" or _kind(column) is str):
        is_readable = cell.is_not(None)
    else:
        return Filter(holds)
    text = sa.cast(column, sa.Text)
    return Filter(holds & is_readable, sa.select(text).where(~is_readable, sa.func.trim(text) != ""))


def ordering(table: sa.TableClause, sort_by: str, dialect: str) -> list[sa.UnaryExpression[Any]]:
    """Reads "age", "-age", "age desc" and lists of them."""
    order = []
    for term in filter(None, map(str.strip, sort_by.split(","))):
        name, _, direction = term.rpartition(" ")
        if direction.lower() not in ("asc", "desc"):
            name, direction = term.removeprefix("-"), "desc" if term.startswith("-") else "asc"
        for key in _sort_keys(_column(table, name), dialect):
            sort = key.desc() if direction.lower() == "desc" else key.asc()
            order.append(sort.nulls_last() if dialect in ("sqlite", "postgresql", "oracle") else sort)
    return order


def _sort_keys(column: sa.ColumnClause[Any], dialect: str) -> list[sa.ColumnElement[Any]]:
    """Cells that are numbers or dates come first, in their own order."""
    kind = _kind(column)
    if dialect == "sqlite" and kind in _NUMBERS:
        return [sa.case((_is_number(column), column)), column]
    if dialect == "sqlite" and kind in (date, datetime, bool):
        return [cells.read(column, "truth" if kind is bool else "instant", dialect)]
    if _is_loose(column, dialect):
        return [cells.read(column, "number", dialect), cells.read(column, "instant", dialect), column]
    return [column]


def _column(table: sa.TableClause, name: str) -> sa.ColumnClause[Any]:
    names = table.columns.keys()
    if not (found := find_name(name, names)):
        raise ToolException(f"{table.name} has no column {name[:50]!r}. Its columns: {', '.join(names)}.")
    return table.columns[found]


def _kind(column: sa.ColumnClause[Any]) -> Any:
    try:
        return column.type.python_type
    except NotImplementedError:
        return object


def _is_loose(column: sa.ColumnClause[Any], dialect: str) -> bool:
    """Whether the column's type says nothing of what its cells stand for."""
    if dialect == "sqlite":
        return _kind(column) in (str, object, bytes)
    return dialect == "postgresql" and isinstance(column.type, sa.String) and not isinstance(column.type, sa.Enum)


def _is_number(column: sa.ColumnClause[Any]) -> sa.ColumnElement[bool]:
    return sa.func.typeof(column).in_(["integer", "real"])


def _read(column: sa.ColumnClause[Any], reading: Reading, dialect: str) -> sa.ColumnElement[Any]:
    if dialect == "sqlite" and _kind(column) is time:
        return sa.func.julianday(column)
    if dialect != "sqlite" and _kind(column) is datetime and reading == "day":
        return sa.cast(column, sa.Date)
    return cells.read(column, reading, dialect)


def _compared_as(
    column: sa.ColumnClause[Any], value: Any, dialect: str, *, is_order: bool
) -> tuple[Reading, sa.ColumnElement[Any]]:
    """How to read the cells, and the value in that form. A model writes dates as text, and often numbers too."""
    kind = _kind(column)
    if dialect == "sqlite" and (kind is bool or isinstance(value, bool)):
        return "truth", sa.literal(int(_converted(bool, value, column.name)))
    if dialect == "sqlite" and kind is time:
        return "clock", sa.func.julianday(_converted(time, value, column.name).isoformat())
    if kind in (date, datetime):
        return _as_moment(column, value, dialect)
    if kind in _NUMBERS:
        return "stored", _number(column, value, dialect)
    if kind in (bool, UUID, time):
        return "stored", sa.literal(_converted(kind, value, column.name), column.type)
    if _is_loose(column, dialect):
        return _as_value_suggests(column, value, dialect, is_order=is_order)
    if kind is str and is_order and type(value) in (int, float):
        return "number", sa.literal(value)
    return "stored", sa.literal(str(value), column.type) if kind is str else sa.literal(value)


def _as_value_suggests(
    column: sa.ColumnClause[Any], value: Any, dialect: str, *, is_order: bool
) -> tuple[Reading, sa.ColumnElement[Any]]:
    if isinstance(value, bool):
        return "truth", sa.literal(int(value))
    text = str(value)
    is_number = re.fullmatch(cells.NUMBER, text)
    if not is_number and cells.moment(text):
        return _as_moment(column, value, dialect)
    if is_order and re.fullmatch(r"(19|20)\d\d", text):  # An amount, or the year of a date.
        return "year", sa.literal(int(text))
    is_code = _kind(column) is str and not is_order and (isinstance(value, str) or len(text) > 15)  # Such as "007".
    if is_number and not is_code:
        return "number", _number(column, value, dialect)
    return "stored", sa.literal(text)


def _as_moment(column: sa.ColumnClause[Any], value: Any, dialect: str) -> tuple[Reading, sa.ColumnElement[Any]]:
    """A day means all of it, and not its midnight."""
    text = str(value)
    when = None if _BARE_NUMBER.fullmatch(text) else cells.moment(text)
    if when is None:
        raise ToolException(f"{column.name} takes a {_MOMENTS[_kind(column)]}, not {text[:50]!r}.")
    is_typed = dialect != "sqlite" and _kind(column) is not str
    if ":" not in text:
        day = str(when.date()) if dialect == "sqlite" else when.date()
        return "stored" if is_typed and _kind(column) is date else "day", sa.literal(day)
    if is_typed:
        return "stored", sa.literal(when)
    bound = cells.microseconds(when) if dialect == "sqlite" else when
    return "instant" if when.tzinfo else "clock", sa.literal(bound)


def _number(column: sa.ColumnClause[Any], value: Any, dialect: str) -> sa.ColumnElement[Any]:
    number = _converted(Decimal, value, column.name)
    if number.copy_abs() < 2**63 and number == int(number):
        return sa.literal(int(number))
    return sa.literal(float(number) if dialect == "sqlite" or _kind(column) is float else number)


def _converted(kind: Any, value: Any, name: str) -> Any:
    if not (kind in _MOMENTS and _BARE_NUMBER.fullmatch(str(value))):  # Pydantic reads 20260131 as seconds since 1970.
        with suppress(ValidationError):
            return TypeAdapter(kind).validate_python(value)
    expected = {Decimal: "number", **_MOMENTS}.get(kind, kind.__name__)
    raise ToolException(f"{name} takes a {expected}, not {str(value)[:50]!r}.")
