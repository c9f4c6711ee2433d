"""The numbers that a text states, in digits or words, and those that follow from them."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from decimal import Decimal

_DIGITS = dict(zip("零〇一二两俩三仨四五六七八九", (0, 0, 1, 2, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9), strict=True))
_PLACES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_WORDS: dict[str, float] = {
    **{word: value for value, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    "half": 0.5,
    "quarter": 0.25,
    "twice": 2,
    "double": 2,
    "pair": 2,
    "couple": 2,
    "both": 2,
    "dozen": 12,
    "hundred": 100,
    "thousand": 1000,
    "million": 10**6,
    "billion": 10**9,
    "noon": 12,
    "midnight": 0,
}
_MULTIPLES = {**_PLACES, "k": 1000, "w": 10**4, "m": 10**6, "thousand": 1000, "million": 10**6, "billion": 10**9}
_PERIODS = {  # In smaller units.
    r"\b(?:week|weekly)\b|[一每本这下上]周(?![一二三四五六日天])": {7},
    r"\b(?:month|monthly)\b|[一每]个?月": {30, 12},
    r"\b(?:decade)\b": {10},
    r"\bquarterly\b|每季": {4},
    r"\ban hour\b": {60},
}
_UNIT_CHANGES = (7, 10, 12, 24, 60, 100, 1000, 3600, 10**6)

CHINESE_NUMBER = f"[{''.join(_DIGITS)}{''.join(_PLACES)}]+"
_IN_DIGITS = re.compile(
    r"(\d{1,30}(?:\.\d+)?(?:e[+-]?\d{1,2})?|(?<!\d)\.\d+)(?: ?([百千万亿]|(?:[kwm]|thousand|million|billion)\b))?", re.I
)
_AMOUNT = r"(?<![\d,.])(\d{1,12}(?:\.\d{1,4})?)(?!,?\d)"
_MONEY = re.compile(rf"[$€£¥￥]{_AMOUNT}|{_AMOUNT} ?(?:[块元]|yuan|dollars|euros)")
_TOGETHER = re.compile(
    r"合[成计并在]|[一总]共|加起来|一起|一笔|\b(?:together|total|combined|sum|as one)\b", re.IGNORECASE
)
_EACH = re.compile(r"每|各|单价|\b(?:each|per|apiece)\b", re.IGNORECASE)
_IN_CHINESE = re.compile(rf"({CHINESE_NUMBER})(?:[点块元]([{''.join(_DIGITS)}]+))?")
_IN_ENGLISH = re.compile(rf"\b(?:{'|'.join(_WORDS)})\b(?:[ -](?:and )?(?:{'|'.join(_WORDS)})\b)*", re.IGNORECASE)


def numbers_in(text: str) -> set[float]:
    """Without their signs. Where a text can be read in two ways, both count."""
    found: set[float] = set()
    for digits, multiple in _IN_DIGITS.findall(f"{text} {re.sub(r'(?<=[0-9]),(?=[0-9]{3})', '', text)}"):
        found |= {float(digits), float(digits) * _MULTIPLES.get(multiple.lower(), 1)}
    for whole, decimals in _IN_CHINESE.findall(text):
        found.add(number_of(whole))
        if decimals:
            found |= {number_of(decimals), number_of(whole) + number_of(decimals) / 10 ** len(decimals)}
    for phrase in _IN_ENGLISH.findall(text):
        values = [_WORDS[word] for word in re.findall("[a-z]+", phrase.lower()) if word != "and"]
        found |= {*values, _english_total(values)}
    for period, counts in _PERIODS.items():
        if re.search(period, text, re.IGNORECASE):
            found |= counts
    if "半" in text:
        found |= {0.5, 30}
    return found


def sum_asked_for(text: str) -> str:
    """Such as "6 + 38 = 44", where amounts of money are to be put together. A small model takes only the first."""
    amounts = [before or after for before, after in _MONEY.findall(text)]
    if len(amounts) < 2 or not _TOGETHER.search(text) or _EACH.search(text):
        return ""
    return f"{' + '.join(amounts)} = {sum(map(Decimal, amounts))}"


def number_of(text: str) -> int:
    """A whole number in digits, in Chinese or in one English word."""
    if text.isdecimal():
        return int(text)
    if text.lower() in _WORDS:
        return int(_WORDS[text.lower()])
    total = group = digits = 0
    for character in text:
        place = _PLACES.get(character)
        if place is None:
            digits = digits * 10 + _DIGITS[character]
        elif place < 10**4:
            group, digits = group + (digits or 1) * place, 0
        else:
            total, group, digits = total + (group + digits or 1) * place, 0, 0
    if digits and len(text) > 1 and text[-2] in _PLACES:  # 一百二 is 120.
        digits *= _PLACES[text[-2]] // 10
    return total + group + digits


def follows_from(value: float, said: Collection[float], found: Collection[float], *, may_add: bool = True) -> bool:
    """Whether `value` is one of these numbers, or one step of arithmetic away from one that the user `said`."""
    return any(math.isclose(abs(value), abs(each), rel_tol=1e-6) for each in _derived(said, found, may_add))


def _derived(said: Collection[float], found: Collection[float], may_add: bool) -> Iterator[float]:
    yield from (*said, *found, sum(said), sum(found))
    for number in said:
        if number != 1:  # Mostly an article, as in 记一笔.
            for factor in _UNIT_CHANGES:
                yield from (number * factor, number / factor)
        for other in (*said, *found):
            if may_add or other in said:
                yield from (other + number, other - number)
            yield from (other * number, other * number / 10, other * number / 100)
            if number:
                yield other / number


def _english_total(values: list[float]) -> float:
    total = group = 0.0
    for value in values:
        if value < 100:
            group += value
        elif value == 100:
            group = (group or 1) * value
        else:
            total, group = total + (group or 1) * value, 0
    return total + group
