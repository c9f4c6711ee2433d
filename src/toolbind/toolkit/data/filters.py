"""Turns a model's `filters` and `sort_by` into SQL. Names are looked up, never quoted in; every value is bound."""

import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from toolbind.errors import ToolException, needs_extra

with needs_extra("sql"):
    import sqlalchemy as sa

MAX_LIST_VALUES = 1000

_NUMBERS = (int, float, Decimal)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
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


def condition(table: sa.TableClause, key: str, value: Any, dialect: str) -> sa.ColumnElement[bool]:
    name, test = key, "eq"
    if "__" in key and not find_name(key, table.columns.keys()):
        name, _, test = key.rpartition("__")
    column, test = _column(table, name), _OTHER_SPELLINGS.get(test, test)
    if test not in _OPERATORS:
        raise ToolException(f"Unknown operator in {key[:50]!r}. After __ use one of: {', '.join(_OPERATORS)}.")
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) > MAX_LIST_VALUES or any(isinstance(item, dict | list | tuple) for item in values):
        raise ToolException(f'{key} takes a value or a list of up to {MAX_LIST_VALUES}, as in {{"age__gt": 18}}.')

    compared = _comparable(column, _kind(column), dialect)
    if _kind(column) is datetime and all(item is None or _DAY.fullmatch(str(item)) for item in values):
        # A day means all of it, and not its midnight.
        compared = sa.func.julianday(sa.func.date(column)) if dialect == "sqlite" else sa.cast(column, sa.Date)
    if test in ("eq", "ne", "in", "not_in"):
        among = compared.in_([_bound(column, item, dialect) for item in values if item is not None])
        if test in ("eq", "in"):
            return among | column.is_(None) if None in values else among
        # In SQL a null is neither equal nor unequal, but "not active" includes the rows with no status.
        return ~among & column.is_not(None) if None in values else ~among | column.is_(None)
    if value is None or isinstance(value, list | tuple):
        raise ToolException(f"{key} takes one value.")
    if test == "isnull":
        return column.is_(None) if _converted(bool, value, key) else column.is_not(None)
    if test in _TEXT_TESTS:
        return _TEXT_TESTS[test](sa.cast(column, sa.Text), str(value))  # type: ignore[no-any-return]
    bound = _bound(column, value, dialect)
    is_numeric = _kind(column) in _NUMBERS
    if _kind(column) is str and type(value) in (int, float):  # A table imported from CSV holds numbers as text.
        compared, bound = sa.cast(sa.func.nullif(sa.func.trim(column), ""), sa.Float), sa.literal(value)
        is_numeric = True
    holds: sa.ColumnElement[bool] = _COMPARISONS[test](compared, bound)
    if is_numeric and dialect == "sqlite":  # There a cell of "" or "n/a" is above any number or, once cast, 0.
        return holds & (sa.cast(column, sa.Numeric) == column)
    return holds


def ordering(table: sa.TableClause, sort_by: str, dialect: str) -> list[sa.UnaryExpression[Any]]:
    """Reads "age", "-age", "age desc" and lists of them."""
    order = []
    for term in filter(None, map(str.strip, sort_by.split(","))):
        name, _, direction = term.rpartition(" ")
        if direction.lower() not in ("asc", "desc"):
            name, direction = term.removeprefix("-"), "desc" if term.startswith("-") else "asc"
        column = _column(table, name)
        sort = column.desc() if direction.lower() == "desc" else column.asc()
        order.append(sort.nulls_last() if dialect in ("sqlite", "postgresql", "oracle") else sort)
    return order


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


def _comparable(term: sa.ColumnElement[Any], kind: Any, dialect: str) -> sa.ColumnElement[Any]:
    """SQLite keeps a moment as text, in any of several spellings that do not compare as text."""
    return sa.func.julianday(term) if dialect == "sqlite" and kind in _MOMENTS else term


def _bound(column: sa.ColumnClause[Any], value: Any, dialect: str) -> sa.ColumnElement[Any]:
    """The value as the column's type, since a model writes dates as text, and often numbers too."""
    kind = _kind(column)
    if dialect == "sqlite" and kind in _MOMENTS:
        return _comparable(sa.literal(_converted(kind, value, column.name).isoformat()), kind, dialect)
    if kind in _NUMBERS:
        number = _converted(Decimal, value, column.name)
        if number.copy_abs() < 2**63 and number == int(number):
            return sa.literal(int(number))
        return sa.literal(float(number) if dialect == "sqlite" or kind is float else number)
    if kind in (bool, UUID, *_MOMENTS):
        return sa.literal(_converted(kind, value, column.name), column.type)
    return sa.literal(str(value), column.type) if kind is str else sa.literal(value)


def _converted(kind: Any, value: Any, name: str) -> Any:
    if not (kind in _MOMENTS and _BARE_NUMBER.fullmatch(str(value))):  # Pydantic reads 20260131 as seconds since 1970.
        with suppress(ValidationError):
            return TypeAdapter(kind).validate_python(value)
    expected = {Decimal: "number", **_MOMENTS}.get(kind, kind.__name__)
    raise ToolException(f"{name} takes a {expected}, not {str(value)[:50]!r}.")
