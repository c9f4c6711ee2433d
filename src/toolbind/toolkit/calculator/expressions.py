"""Reads arithmetic as people and models write it, and evaluates it on the way. Nothing is passed to `eval`."""

import re
import time
import unicodedata
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from toolbind.errors import ToolException
from toolbind.toolkit.calculator.arithmetic import (
    MAX_DIGITS,
    Arithmetic,
    Number,
    UndecidedError,
    UnderflowError,
    bounds,
    show,
)
from toolbind.toolkit.calculator.functions import CONSTANTS, FUNCTIONS

MAX_LENGTH = 25_000
MAX_DEPTH = 100
MAX_SECONDS = 10

_PRECISIONS = (60, 700, 3000)
_SPELLINGS = {
    r"\*\*": "^",
    r"乘以?|[×✕✖·⋅∗]": "*",
    r"除以|[÷∕]": "/",
    r"加上?": "+",
    r"减去?|[−–—]": "-",
    r"π": " pi",
    r"[{【]": "(",
    r"[}】]": ")",
    r"\b(math|numpy|np)\.": "",
    r"\barc(?=sin|cos|tan)": "a",
}
_ENDINGS = ("=", "?", "。", "多少", "等于", "是")
_PLAIN_NUMBER = r"0x[\da-f]+|0b[01]+|0o[0-7]+|(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?"
_GROUPED_NUMBER = r"[1-9]\d{0,2}(,\d{3})+(?!\d)(\.\d*)?"
_WORD_OPERATOR = r"(x|of|mod)(?![a-z])"
_CURRENCY = "[$¥€£]"
_OPERAND_AHEAD = rf"\s*(?!{_WORD_OPERATOR})[\da-z.(\[√]"
_UNCLEAR_PERCENT = re.compile(rf"(?<! )%(?!\d){_OPERAND_AHEAD}")  # 50% (200), but neither 10%3 nor 10 % (3).
_RADIANS = re.compile(r"pi|tau|a(sin|cos|tan)|degrees")
_OPERATIONS = {"/": Arithmetic.divide, "//": Arithmetic.floor_divide, "%": Arithmetic.modulo, "mod": Arithmetic.modulo}
_UNITS: dict[str, Number] = {
    "%": Fraction(1, 100),
    "‰": Fraction(1, 1000),
    "万": Fraction(10**4),
    "亿": Fraction(10**8),
}
# In these a comma may separate arguments; anywhere else it can only group digits.
_LIST_FUNCTIONS = {"log", "pow", "mod", "atan2", "comb", "perm", "gcd", "lcm", "hypot", "min", "max", "sum", "mean"}


def evaluate(expression: str) -> str:
    """Return the expression's value as text, or raise a `ToolException` that says what to change."""
    if len(expression) > MAX_LENGTH:
        raise ToolException(f"The expression is longer than {MAX_LENGTH} characters. Split it into steps.")
    try:
        return _evaluate(_normalise(expression))
    except ZeroDivisionError:
        raise ToolException("Division by zero has no result.") from None
    except OverflowError:
        raise ToolException(f"The result is too large: it has more than {MAX_DIGITS} digits.") from None
    except UnderflowError:
        raise ToolException(f"The result is too small: it is below 1e-{MAX_DIGITS}.") from None
    except ValueError:
        raise ToolException("The result is undefined in the real numbers, like sqrt(-1) or log(0).") from None


def _evaluate(text: str) -> str:
    """With more digits each time, until all those that are shown are certain."""
    deadline = time.monotonic() + MAX_SECONDS
    for digits in _PRECISIONS:
        with suppress(UndecidedError):
            return show(_Reader(text, Arithmetic(digits, deadline)).whole())
    raise ToolException(f"{digits} digits are too few to tell the result: large terms cancel. Simplify the expression.")


def _normalise(text: str) -> str:
    if re.search(r"\d[₀-₉①-⑳]", text):  # NFKC would turn 101₂ into 1012.
        raise ToolException("A number has a subscript. For another base, write 0b101, 0o17 or 0xff.")
    text = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"^(\g<0>)", text)  # First, since NFKC would turn 5² into 52.
    text = unicodedata.normalize("NFKC", text).lower().strip().lstrip("=")
    while ending := next((ending for ending in _ENDINGS if text.endswith(ending)), None):
        text = text.removesuffix(ending).rstrip()
    for spelling, meaning in _SPELLINGS.items():
        text = re.sub(spelling, meaning, text)
    return re.sub(r"\s+", " ", text)


class _Reader:
    """Recursive descent, one method for each level of precedence."""

    def __init__(self, text: str, numbers: Arithmetic) -> None:
        self.text = text
        self.numbers = numbers
        self.position = 0
        self.depth = 0
        self.percent_signs = 0
        self.currency_signs = 0
        self.commas_separate = False
        self.in_angle = False

    def whole(self) -> Number:
        value = self.sum()
        if self.text[self.position :].strip():
            raise self.expected("an operator")
        return value

    def sum(self) -> Number:
        percent_signs, currency_signs = self.percent_signs, self.currency_signs
        value = self.product()
        # 80 - 15% is 68, as on a pocket calculator; but 1 - 15% - 5% and 120% - 15% are sums of rates.
        is_money = self.currency_signs > currency_signs
        is_amount = is_money or (self.percent_signs == percent_signs and min(map(abs, bounds(value))) > 1)
        while sign := self.take("[+-]"):
            is_share = is_amount and self.ahead(r"[\d.]+ ?% ?($|[-+),\]$])")
            term = self.product()
            if is_share and self.text[: self.position].rstrip("$ ").endswith("%"):
                term = self.numbers.multiply(value, term)
            value = self.numbers.add(value, term) if sign == "+" else self.numbers.subtract(value, term)
        return value

    def product(self) -> Number:
        value = self.signed()
        while (symbol := self.take(rf"//|[*/%]|{_WORD_OPERATOR}")) or self.ahead(r"[a-z(\[√]"):
            value = _OPERATIONS.get(symbol, Arithmetic.multiply)(self.numbers, value, self.signed())
        return value

    def signed(self) -> Number:
        """A power binds tighter than a sign on its left: -2^2 is -4, and 2^-1 is 0.5."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ToolException(f"The expression is nested more than {MAX_DEPTH} deep. Split it into steps.")
        self.currency_signs += bool(self.take(_CURRENCY))
        if self.take("√"):
            value = self.call("sqrt", [self.signed()])
        elif self.take("-"):
            value = self.numbers.negate(self.signed())
        elif self.take(r"\+"):
            value = self.signed()
        else:
            value = self.suffixed(self.operand())
            if self.take(r"\^"):
                value = self.numbers.power(value, self.signed())
        self.depth -= 1
        return value

    def suffixed(self, value: Number) -> Number:
        if _UNCLEAR_PERCENT.match(self.text, self.position):
            raise ToolException("This % may be a percentage or a remainder. Write 50% * 200, or 50 mod 200.")
        # Before an operand, as in 10 % 3 and 10 % -3, % is the remainder.
        while not self.text.startswith((" % -", " %-"), self.position) or self.ahead("% ?- "):
            suffix = self.take(rf"!(?![!=])|[°度‰万亿]|{_CURRENCY}|%(?!{_OPERAND_AHEAD})")
            if not suffix:
                break
            if suffix in _UNITS:
                self.percent_signs += suffix == "%"
                value = self.numbers.multiply(value, _UNITS[suffix])
            elif suffix == "!":
                value = self.call("factorial", [value])
            elif suffix in "°度":
                value = self.degrees(value)
            else:
                self.currency_signs += 1
        return value

    def degrees(self, value: Number) -> Number:
        """Outside sin, cos and tan they are only a unit: of an angle, of temperature, or a kilowatt-hour."""
        if self.in_angle:
            return self.call("radians", [value])
        if _RADIANS.search(self.text):
            raise ToolException("Degrees and radians may be mixed here. Write radians(30), or the bare number.")
        return value

    def operand(self) -> Number:
        if self.commas_separate and self.ahead(_GROUPED_NUMBER) and (", " in self.text or self.ahead(r"[\d,]*,0\d\d")):
            raise ToolException("A comma may separate arguments or thousands here. Write 1000, not 1,000.")
        if number := (not self.commas_separate and self.take(_GROUPED_NUMBER)) or self.take(_PLAIN_NUMBER):
            return self.numbers.settle(_number(number))
        if self.take(r"[(\[]"):
            return self.bracketed(commas_separate=False, most=1)[0]
        name = self.take(r"[a-z_]\w*")
        if name in CONSTANTS:
            return CONSTANTS[name](self.numbers)
        if not name:
            raise self.expected("a number")
        if name not in FUNCTIONS:
            raise ToolException(f"Unknown name {name[:30]!r}. Use numbers, pi, e and: {', '.join(FUNCTIONS)}.")
        if not self.take(r"\("):
            raise self.expected(f"'(' after {name}")
        is_list = self.ahead(r"\[[^\[\]]*\] ?\)") and self.take(r"\[")  # max([1, 2])
        was_in_angle = self.in_angle
        self.in_angle = name in ("sin", "cos", "tan") or (was_in_angle and name != "radians")
        arguments = self.bracketed(commas_separate=name in _LIST_FUNCTIONS, most=MAX_LENGTH)
        self.in_angle = was_in_angle
        if is_list:
            self.take(r"\)")
        return self.call(name, arguments)

    def bracketed(self, *, commas_separate: bool, most: int) -> list[Number]:
        outer, self.commas_separate = self.commas_separate, commas_separate
        values = [self.sum()]
        while len(values) < most and self.take(","):
            values.append(self.sum())
        if not self.take(r"[)\]]"):
            raise self.expected("an operator or ')'")
        self.commas_separate = outer
        return values

    def call(self, name: str, arguments: list[Number]) -> Number:
        try:
            return self.numbers.settle(FUNCTIONS[name](self.numbers, *arguments))
        except TypeError:
            raise ToolException(f"{name}() does not take {len(arguments)} argument(s).") from None

    def ahead(self, pattern: str) -> re.Match[str] | None:
        return re.compile(rf" ?({pattern})", re.ASCII).match(self.text, self.position)

    def take(self, pattern: str) -> str:
        if not (match := self.ahead(pattern)):
            return ""
        self.position = match.end()
        return match[1]

    def expected(self, what: str) -> ToolException:
        rest = self.text[self.position :].strip()
        place = repr(rest[:20]) if rest else "the end"
        return ToolException(f"Expected {what} at {place}. Send only arithmetic, such as (2 + 3) * 4.")


def _number(text: str) -> Fraction:
    if text.startswith(("0x", "0b", "0o")):
        return Fraction(int(text, 0))
    if len(text.partition("e")[2].lstrip("+-0")) > len(str(MAX_DIGITS)):  # 1e999999999 is short to write.
        raise UnderflowError if "e-" in text else OverflowError
    return Fraction(Decimal(text.replace(",", "")))
