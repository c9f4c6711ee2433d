"""Which entries of a list a request prefers, by a part of the day, or as the cheapest or the earliest."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from toolbind.models.guided.reading.dates import dates_in
from toolbind.models.guided.reading.results import Listed

_TIME = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?! ?[ap]m)", re.IGNORECASE)
_PRICE = re.compile(r"(?:price|fare|cost|价格?|费)\w*\W{1,3}(\d+(?:\.\d+)?)|(\d+(?:\.\d+)?) ?元", re.IGNORECASE)
_NONE_LEFT = re.compile(r"=0(?![\d.:])|售[罄完]|已满|sold out", re.IGNORECASE)
_HOURS = {
    re.compile(r"上午|早[上晨]|[今明]早|\bmorning\b"): range(12),
    re.compile(r"下午|\bafternoon\b"): range(12, 18),
    re.compile(r"[傍今明]晚|晚上|\b(?:evening|tonight)\b"): range(17, 24),
}
_NEW_TIME = re.compile(r"[改挪移推调提][到至成]|[推延]迟到|提前到|\b(?:move|reschedule|change)\b")
_FURTHER_DEMAND = re.compile(r"至少|以[上后前]|之[后前]|[能带有不]|第|\b(?:least|after|before|with|that|not|second)\b")


def _minutes(entry: Listed) -> float | None:
    time = _TIME.search(entry.text)
    return 60 * int(time[1]) + int(time[2]) if time else None


def _price(entry: Listed) -> float | None:
    price = _PRICE.search(entry.text)
    return float(price[1] or price[2]) if price else None


_EXTREMES: dict[re.Pattern[str], tuple[Callable[[Listed], float | None], int]] = {
    re.compile(r"便宜|\bcheape(?:r|st)\b"): (_price, 1),
    re.compile(r"最贵|\bmost expensive\b"): (_price, -1),
    re.compile(r"最早|\bearliest\b"): (_minutes, 1),
    re.compile(r"最晚"): (_minutes, -1),
}


def states_a_preference(request: str) -> bool:
    return bool(_parts_of_the_day(request)) or any(wording.search(request) for wording in _EXTREMES)


def _parts_of_the_day(request: str) -> list[range]:
    """Not the one that something is moved to."""
    return [hours for wording, hours in _HOURS.items() if wording.search(_NEW_TIME.split(request)[0])]


def preferred(request: str, entries: Sequence[Listed]) -> list[Listed]:
    """All of them, unless the request and every entry speak of the same thing."""
    kept = list(entries)
    parts = _parts_of_the_day(request)
    if len(parts) == 1:
        kept = [each for each in kept if (time := _minutes(each)) is None or time // 60 in parts[0]] or kept
    days = {day for each in kept for day in dates_in(each.text)}
    for wording, (measure, sign) in _EXTREMES.items():
        if not wording.search(request) or _FURTHER_DEMAND.search(request) or (measure is _minutes and len(days) > 1):
            continue
        available = [each for each in kept if not _NONE_LEFT.search(each.text)] or kept
        scores = [sign * value for each in available if (value := measure(each)) is not None]
        if len(scores) == len(available):
            kept = [each for each, score in zip(available, scores, strict=True) if score == min(scores)]
    return kept
