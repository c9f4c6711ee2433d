"""Dates as models misspell them. Pydantic reads any number as Unix time, so 20260131 would be a day in 1970."""

import re

EXAMPLES = {"date": "2026-01-31", "date-time": "2026-01-31T09:30:00", "time": "09:30:00"}

_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_MONTH_AND_DAY = r"(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])"
_COMPACT = re.compile(
    rf"([12][0-9]{{3}}){_MONTH_AND_DAY}(?:[T ]?([01][0-9]|2[0-3])([0-5][0-9])([0-5][0-9])?(Z|[+-][0-9:]{{4,5}})?)?"
)
_YEAR_FIRST = re.compile(
    r"([0-9]{4})[-/.年]([0-9]{1,2})[-/.月]([0-9]{1,2})[日号]?(?:[T ]?(?<![0-9])([0-9]{1,2})(:.*))?"
)
_DAY_AND_HOUR = re.compile(rf"(?:19|20)[0-9]{{2}}{_MONTH_AND_DAY}(?:[01][0-9]|2[0-3])")
_UNIX_TIME = re.compile(r"(?:[1-9][0-9]{8,9}|[1-9][0-9]{12})(?:\.[0-9]+)?")  # In seconds or milliseconds.


def read_moment(value: str | float, formats: set[str]) -> str | float | None:
    """The value, in ISO form where it has one clear meaning. None for a number that may be a date or may not."""
    text = str(value).strip()
    if formats == {"time"}:
        return None if _NUMBER.fullmatch(text) else value
    if compact := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second, offset = compact.groups("")
        clock = f"T{hour}:{minute}:{second or '00'}{offset}" if hour else ""
        return f"{year}-{month}-{day}{clock}"
    if spelt := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, rest = spelt.groups("")
        clock = f"T{hour:0>2}{rest}" if hour else ""
        return f"{year}-{month:0>2}-{day:0>2}{clock}"
    if _NUMBER.fullmatch(text) and (_DAY_AND_HOUR.fullmatch(text) or not _UNIX_TIME.fullmatch(text)):
        return None
    return value
