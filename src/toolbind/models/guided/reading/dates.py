"""The days and hours that a text names. Small models miscount them, so they are worked out here."""

from __future__ import annotations

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from toolbind.models.guided.reading.numbers import CHINESE_NUMBER, number_of

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_OFFSETS = {
    "大前天": -3,
    "前天|day before yesterday": -2,
    "昨[天日晚]|yesterday|last night": -1,
    "今[天日早晚]|today|tonight|this (?:morning|afternoon|evening)": 0,
    "大后天": 3,
    "后天|day after tomorrow": 2,
    "明[天日早晚]|tomorrow": 1,
}
_NEIGHBOURS = {"前一天|the day before|the previous day": -1, "后一天|第二天|the day after|the next day": 1}
_STEPS = {"上上": -2, "上": -1, "last": -1, "这": 0, "本": 0, "this": 0, "下": 1, "next": 1, "下下": 2}
_COUNT = rf"(\d{{1,3}}|{CHINESE_NUMBER}|\b(?:one|two|three|four|five|six|seven|eight|nine|ten)\b)"
_MONTH = rf"\b({'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?\b"

_FULL_DATES = (
    re.compile(r"(?<!\d)(?P<y>\d{4}) ?[-/.年] ?(?P<m>\d\d?) ?[-/.月] ?(?P<d>\d\d?)(?!\d)"),
    re.compile(r"(?<!\d)(?P<y>20\d\d)(?P<m>\d\d)(?P<d>\d\d)(?!\d)"),
    re.compile(r"(?<!\d)(?P<m>\d\d?)[-/.](?P<d>\d\d?)[-/.](?P<y>\d{4})(?!\d)"),
    re.compile(r"(?<!\d)(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.](?P<y>\d{4})(?!\d)"),
    re.compile(r"\b(?P<m>[a-z]{3})[a-z]*\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})", re.IGNORECASE),
    re.compile(r"(?P<d>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<m>[a-z]{3})[a-z]*\.?,? (?P<y>\d{4})", re.IGNORECASE),
)
MENTIONS_A_PERIOD = re.compile(
    rf"[年月周]|星期|季度|最近|过去|[\d{CHINESE_NUMBER[1:-2]}几前后] ?天|\b(?:19|20)\d\d\b|{_MONTH}"
    r"|\b(?:days?|weeks?|weekend|months?|years?|quarter|nights?|recent\w*)\b",
    re.IGNORECASE,
)
_HOUR = rf"(?<![\d:/-])(\d\d?|{CHINESE_NUMBER})"
_SPAN = re.compile(
    rf"{_HOUR} ?(?:点|:\d\d)?(?:半| ?[ap]m)? ?(?:[到至~-]|to|until) ?(?:[上中下]午|晚上)?"
    rf"(\d\d?|{CHINESE_NUMBER}) ?(?:点|:\d\d|[ap]m)"
)
_ANOTHER_TIME = re.compile(rf"{_HOUR} ?(?:点|:\d|[ap]m)|小时|钟|\b(?:hours?|minutes?|at \d|noon)\b")
_THIS_MONTH = re.compile(r"(上|这|本|下)个?月(?![\d底末初])|\b(last|this|next) month\b", re.IGNORECASE)


def dates_in(text: str) -> list[date]:
    """Those that are written out with their year."""
    found = []
    for pattern in _FULL_DATES:
        for match in pattern.finditer(text):
            with suppress(ValueError):
                found.append(date(int(match["y"]), _month_of(match["m"]), int(match["d"])))
    return found


def relative_days(text: str, today: date, last_named: date | None = None) -> dict[str, date]:
    """Each phrase such as 明天, next Friday or 3月5号, with its day. "The day after" counts from `last_named`."""
    found = {}
    for pattern in _FULL_DATES:
        text = pattern.sub(" ", text)
    for phrase, day_of in _phrases(today):
        for match in re.finditer(phrase, text, re.IGNORECASE):
            with suppress(ValueError, OverflowError):
                found[match[0].strip()] = day_of(*match.groups())
        text = re.sub(phrase, " ", text, flags=re.IGNORECASE)  # 大后天 is not also 后天.
    if last_named and not found:
        for phrase, offset in _NEIGHBOURS.items():
            found |= dict.fromkeys(re.findall(phrase, text, re.IGNORECASE), last_named + timedelta(offset))
    return found


def relative_months(text: str, today: date) -> dict[str, str]:
    """Each phrase such as 上个月, with its month as YYYY-MM."""
    steps = {match[0]: _STEPS[(match[1] or match[2]).lower()] for match in _THIS_MONTH.finditer(text)}
    return {phrase: f"{_in_month(today, step, 1):%Y-%m}" for phrase, step in steps.items()}


def hours_of_spans(text: str) -> set[int]:
    """The 2 and 3 of 两点到三点 and "2-3pm", if the text names no other time or duration."""
    if _ANOTHER_TIME.search(_SPAN.sub(" ", text)):
        return set()
    return {number_of(hour) % 12 for span in _SPAN.findall(text) for hour in span}


def _phrases(today: date) -> Iterator[tuple[str, Callable[..., date]]]:
    def after(days: int) -> date:
        return today + timedelta(days)

    def counted(count: str, unit: str, sign: int) -> date:
        return after(sign * number_of(count) * (1 if unit.lower() in ("天", "day") else 7))

    def weekday(step: str | None, number: int) -> date:
        if step is None:
            return after((number - today.weekday()) % 7)
        return after(7 * _STEPS[step.lower()] + number - today.weekday())

    for phrase, offset in _OFFSETS.items():
        yield phrase, lambda offset=offset: after(offset)
    yield rf"{_COUNT} ?个?(天|周|星期)[以之]?([前后])", lambda n, unit, way: counted(n, unit, 1 if way == "后" else -1)
    yield rf"\bin {_COUNT} (day|week)s?", lambda n, unit: counted(n, unit, 1)
    yield rf"{_COUNT} (day|week)s? (ago|from now)", lambda n, unit, way: counted(n, unit, -1 if way == "ago" else 1)
    yield (
        r"(?:(上上|下下|上|这|本|下)个?)?(?:周|星期|礼拜)([一二三四五六日天])",
        lambda step, name: weekday(step, min("一二三四五六日天".index(name), 6)),
    )
    yield (
        rf"\b(?:(last|this|next) )?({'|'.join(_WEEKDAYS)})",
        lambda step, name: weekday(step, _WEEKDAYS.index(name.lower())),
    )
    yield rf"(上|这|本|下)个?月 ?{_COUNT} ?[号日]", lambda step, day: _in_month(today, _STEPS[step], number_of(day))
    yield r"(?:(上|这|本|下)个?)?月[底末]", lambda step: _in_month(today, _STEPS[step or "本"], 31)
    yield rf"{_COUNT} ?月 ?{_COUNT} ?[号日]?", lambda month, day: date(today.year, number_of(month), number_of(day))
    yield rf"{_MONTH} {_DAY}", lambda month, day: date(today.year, _month_of(month), int(day))
    yield rf"\b{_DAY} (?:of )?{_MONTH}", lambda day, month: date(today.year, _month_of(month), int(day))


def _in_month(today: date, step: int, day: int) -> date:
    year, month = divmod(today.year * 12 + today.month - 1 + step, 12)
    return date(year, month + 1, min(day, monthrange(year, month + 1)[1]))


def _month_of(text: str) -> int:
    return int(text) if text.isdecimal() else _MONTHS.index(text.lower()) + 1
