"""The built-in kinds of personal data: how each is found, and how it looks when masked.

No pattern uses `\\b`, which sees no boundary between a Chinese character and a digit. Each takes linear time.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

FoundSpan = tuple[int, int]

# One character for one, so that a place in the folded text is the same place in the original.
_FULL_WIDTH = {ord(char) + 0xFEE0: char for char in map(chr, range(128)) if char.isalnum() or char in "@.-+_"}
_FOLDED = {**_FULL_WIDTH, 0x3000: " ", 0xA0: " ", 0x2011: "-", 0x2013: "-"}
_BIRTH_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_URL_REST = r"[\w\-.~:/?#\[\]@!$&()*+,;=%]*[\w\-~/#@$&+=%]"


class PiiKind(NamedTuple):
    patterns: tuple[str, ...]
    """Group 1 of each is the data."""
    mask: Callable[[str], str]
    is_valid: Callable[[str], bool] = bool

    def find(self, text: str) -> Iterator[FoundSpan]:
        folded = text if text.isascii() else text.translate(_FOLDED)
        for pattern in self.patterns:
            yield from (match.span(1) for match in re.finditer(pattern, folded, re.ASCII) if self.is_valid(match[1]))


def mask_any(value: str) -> str:
    return f"****{value[-4:]}" if len(value) > 4 else "****"


def _stars(value: str, first: int, last: int) -> str:
    """A star for each letter and digit but the `first` and the `last` few."""
    hidden = set([index for index, char in enumerate(value) if char.isalnum()][first:-last])
    return "".join("*" if index in hidden else char for index, char in enumerate(value))


def _mask_email(value: str) -> str:
    name, _, domain = value.translate(_FOLDED).partition("@")
    return f"{name}@****.{domain.rpartition('.')[2]}"


def _mask_ip(value: str) -> str:
    return "****" if ":" in value else f"*.*.*.{value.translate(_FOLDED).rpartition('.')[2]}"


def _mask_mobile(value: str) -> str:
    country_code = sum(map(str.isdigit, value)) - 11
    return _stars(value, max(country_code, 0) + 3, 4)


def _passes_luhn(value: str) -> bool:
    digits = [int(char) for char in reversed(value) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_ip(value: str) -> bool:
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return False
    return "." in value or any(len(group) == 4 for group in value.split(":"))  # "a::b" and "[::2]" are code.


def _card(*groups: str) -> str:
    """Inside a lookahead, so that a number that fails its check cannot hide a card that overlaps it."""
    return rf"(?<!\d)(?=({'[ -]?'.join(groups)})(?!\d))"


KINDS = {
    "email": PiiKind((r"(?<![\w.%+-])([\w.%+-]++@(?:[A-Za-z\d-]++\.)+[A-Za-z]{2,})",), _mask_email),
    "credit_card": PiiKind(
        (
            _card(*[r"\d{4}"] * 4),
            _card(r"[2-6]\d{3}", *[r"\d{4}"] * 3, r"\d{3}"),  # UnionPay's debit cards
            _card(r"3[04678]\d\d", r"\d{6}", r"\d{4,5}"),  # American Express and Diners Club
        ),
        lambda value: _stars(value, 0, 4),
        _passes_luhn,
    ),
    "ip": PiiKind(
        (
            r"(?<!\d)(?<!\d\.)(\d{1,3}(?:\.\d{1,3}){3})(?!\.?\d)",
            r"(?i)(?<!\w)(?=((?:[\da-f]{0,4}:){2,7}(?:\d{1,3}(?:\.\d{1,3}){3}|[\da-f]{1,4}|(?<=::)))(?!\w))",
        ),
        _mask_ip,
        _is_ip,
    ),
    "mac_address": PiiKind(
        (r"(?i)(?<![\da-z])([\da-f]{2}(?:[:-][\da-f]{2}){5})(?![\da-z])",), lambda value: _stars(value, 0, 2)
    ),
    "url": PiiKind(
        (
            rf"(?i)((?:https?://|(?<![\w.@-])www\.){_URL_REST}|(?<![\w.@/-])(?:[a-z\d-]++\.)+[a-z]{{2,}}+/(?:{_URL_REST})?)",
        ),
        lambda value: "[MASKED_URL]",
    ),
    "cn_mobile": PiiKind((r"(?<!\d)((?:(?:\+|00)?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4})(?!\d)",), _mask_mobile),
    # The check digit is not tested: a number with one slip in it still tells who is meant.
    "cn_id": PiiKind(
        (rf"(?<!\d)([1-8][1-7]\d{{4}}[ -]?{_BIRTH_DATE}[ -]?\d{{3}}[\dXx])(?!\d)",), lambda value: _stars(value, 0, 4)
    ),
}
