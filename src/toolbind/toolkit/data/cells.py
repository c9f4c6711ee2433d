"""A cell as the kind of thing that it is compared with. Text often holds numbers or dates; in SQLite any column can."""

import re
import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from toolbind.errors import needs_extra

with needs_extra("sql"):
    import sqlalchemy as sa

Cell = str | int | float | bytes | None
Reading = Literal["stored", "number", "truth", "year", "day", "clock", "instant"]
"""`day` and `clock` are as the cell writes them, whatever its offset. In an `instant`, no offset means UTC."""

NUMBER = r"\s*[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?\s*"
_DAY = r"\s*([0-9]{4})[-/.年]([0-9]{1,2})[-/.月]([0-9]{1,2})日?"
_MOMENT = re.compile(rf"{_DAY}(?:[T ]+(\d\d?)(:\d\d[:.\d]*) ?(Z|UTC|[-+][\d:]+)?)?\s*")
_TRUE, _FALSE = ("1", "true", "t", "yes", "y", "是"), ("0", "false", "f", "no", "n", "否")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_JULIAN_DAY = 2440587.5


def read(column: sa.ColumnElement[Any], reading: Reading, dialect: str) -> sa.ColumnElement[Any]:
    """Null where the cell cannot be read so."""
    if reading == "stored":
        return column
    text = sa.cast(column, sa.Text)
    if reading == "truth":
        word = sa.func.lower(sa.func.trim(text))
        return sa.case((word.in_(_TRUE), 1), (word.in_(_FALSE), 0))
    if dialect == "sqlite":
        return sa.Function(f"toolbind_{reading}", column)
    if reading == "number":
        return sa.case(
            (text.regexp_match(f"^{NUMBER}$"), sa.cast(text, sa.Numeric if dialect == "postgresql" else sa.Float))
        )
    dated = sa.case((text.regexp_match(f"^{_DAY}"), sa.func.translate(text, "年月日", "--")))
    if reading == "year":
        return sa.func.coalesce(sa.extract("year", sa.cast(dated, sa.Date)), read(column, "number", dialect))
    if reading == "day":
        return sa.cast(dated, sa.Date)
    return sa.cast(dated, sa.DateTime(timezone=reading == "instant"))


def lower_case(column: sa.ColumnElement[Any], sought: str, dialect: str) -> sa.ColumnElement[str]:
    """SQLite lowers only ASCII letters, and so does PostgreSQL in the C locale."""
    text = sa.cast(column, sa.Text)
    letters = "".join({letter for letter in sought if not letter.isascii() and len(letter.upper()) == 1})
    if letters == letters.upper():
        return text
    if dialect == "sqlite":
        return sa.Function("toolbind_lower", text, type_=sa.Text())
    if dialect == "postgresql":
        return sa.Function("translate", text, letters.upper(), letters, type_=sa.Text())
    return text


def add_functions(connection: sqlite3.Connection) -> None:
    functions: dict[str, Callable[[Cell], Cell]] = {
        "number": number,
        "year": _year,
        "day": lambda cell: str(when.date()) if (when := moment(cell)) else None,
        "clock": lambda cell: microseconds(when.replace(tzinfo=None)) if (when := moment(cell)) else None,
        "instant": lambda cell: microseconds(when) if (when := moment(cell)) else None,
        "lower": lambda cell: cell.lower() if isinstance(cell, str) else cell,
    }
    for name, function in functions.items():
        connection.create_function(f"toolbind_{name}", 1, function, deterministic=True)


def _year(cell: Cell) -> int | float | None:
    if (amount := number(cell)) is None and (when := moment(cell)):
        return when.year
    return amount


def number(cell: Cell) -> int | float | None:
    if isinstance(cell, int | float):
        return cell
    if not isinstance(cell, str) or not re.fullmatch(NUMBER, cell):
        return None
    if re.fullmatch(r"[-+]?\d{1,18}", cell.strip()):
        return int(cell)
    return float(cell)


def moment(cell: Cell) -> datetime | None:
    """A date in the usual spellings, or a number as SQLite's own functions take one."""
    try:
        if isinstance(cell, str) and (parts := _MOMENT.fullmatch(cell)):
            year, month, day, hour, rest, zone = parts.groups("")
            offset = zone.replace("UTC", "Z")
            return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2} {hour:0>2}{rest or ':00'}{offset}")
        return _numbered_moment(number(cell) or 0)
    except ValueError:
        return None


def _numbered_moment(count: float) -> datetime | None:
    if 2_400_000 < count < 2_500_000:
        return _EPOCH + timedelta(seconds=round((count - _EPOCH_JULIAN_DAY) * 86_400, 3))
    if 19_000_000 < count < 22_000_000:
        return datetime.fromisoformat(str(int(count)))
    if 19e12 < count < 22e12:
        return datetime.strptime(str(int(count)), "%Y%m%d%H%M%S")
    if 1e8 <= count < 1e10:
        return _EPOCH + timedelta(seconds=count)
    if 1e11 <= count < 1e13:
        return _EPOCH + timedelta(milliseconds=count)
    return None


def microseconds(when: datetime) -> int:
    return (when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
