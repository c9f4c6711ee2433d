"""The calculator's numbers. A `Fraction` is exact; a `Decimal` is an approximation, carried to 60 digits.

Everything here expects `CONTEXT` to be the current decimal context.
"""

import decimal
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from toolbind.errors import ToolException

Number = Fraction | Decimal

MAX_DIGITS = 10_000
CONTEXT = decimal.Context(
    prec=60,
    Emax=MAX_DIGITS - 1,
    Emin=-MAX_DIGITS,
    traps=[decimal.DivisionByZero, decimal.InvalidOperation, decimal.Overflow, decimal.Underflow],
)
PI = Decimal("3.14159265358979323846264338327950288419716939937510582097494")
CONSTANTS = {"pi": PI, "e": CONTEXT.exp(1), "tau": CONTEXT.multiply(PI, 2)}

_TOO_LARGE = 10**MAX_DIGITS
_TRUSTED_DIGITS = 50
_SHOWN_DIGITS = 15
_SHOWN_EXACT_DECIMALS = 40


def approximate(value: Number) -> Decimal:
    return value if isinstance(value, Decimal) else Decimal(value.numerator) / value.denominator


def settle(value: Number | int) -> Number:
    """Keep a result within the size limit, and clear the rounding noise that would make sqrt(2)^2 miss 2."""
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError
        short = decimal.Context(prec=_TRUSTED_DIGITS).normalize(value)
        return short if len(short.as_tuple().digits) <= _TRUSTED_DIGITS - 15 else value
    value = Fraction(value)
    return value if max(abs(value.numerator), value.denominator) < _TOO_LARGE else approximate(value)


def add(left: Number, right: Number) -> Number:
    total = _combine(operator.add, left, right)
    if isinstance(total, Decimal) and total.adjusted() < approximate(left).adjusted() - _TRUSTED_DIGITS:
        return Decimal(0)  # The terms cancelled, and only their rounding errors are left.
    return total


def multiply(left: Number, right: Number) -> Number:
    return _combine(operator.mul, left, right)


def divide(left: Number, right: Number) -> Number:
    if not right:
        raise ZeroDivisionError
    return _combine(operator.truediv, left, right)


def floor_divide(left: Number, right: Number) -> Number:
    return settle(math.floor(divide(left, right)))


def modulo(left: Number, right: Number) -> Number:
    return add(left, -multiply(floor_divide(left, right), right))


def _combine(operation: Callable[[Any, Any], Number], left: Number, right: Number) -> Number:
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return settle(operation(left, right))
    return settle(operation(approximate(left), approximate(right)))


def power(base: Number, exponent: Number) -> Number:
    ratio = Fraction(exponent)
    if not base and ratio < 0:
        raise ZeroDivisionError
    if not ratio:
        return Fraction(1)
    if base < 0:  # Only odd roots of a negative number are real.
        if ratio.denominator % 2 == 0:
            raise ValueError
        size = power(-base, exponent)
        return -size if ratio.numerator % 2 else size
    if isinstance(base, Fraction) and ratio.denominator == 1:
        bits = max(base.numerator, base.denominator).bit_length() - 1
        if bits * abs(ratio) <= _TOO_LARGE.bit_length():  # Sized up first: 9**9**9 would take hours.
            return settle(base**ratio.numerator)
    return settle(approximate(base) ** approximate(exponent))


def factorial(value: Number) -> Number:
    if _whole(value) > MAX_DIGITS:
        raise OverflowError
    return settle(math.factorial(_whole(value)))


def _whole(value: Number) -> int:
    if value != int(value):
        raise ToolException(f"Expected a whole number, got {show(value)[:20]}.")
    return int(value)


def _comb(total: Number, chosen: Number) -> int:
    n, k = _whole(total), _whole(chosen)
    fewer = min(k, n - k)
    if fewer > 0 and fewer * ((n // fewer).bit_length() - 1) > _TOO_LARGE.bit_length():
        raise OverflowError
    return math.comb(n, k)


def _fold(operation: Callable[[Any, Any], Any], values: tuple[Number, ...]) -> Number:
    result = values[0]
    for value in values[1:]:
        result = settle(operation(result, value))
    return result


def _sqrt(value: Number) -> Number:
    if isinstance(value, Fraction):
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        if root * root == value:
            return root
    return approximate(value).sqrt()


def _log(value: Number, base: Number = CONSTANTS["e"]) -> Number:
    if value <= 0 or base <= 0:
        raise ValueError
    return divide(approximate(value).ln(), approximate(base).ln())


def _round(value: Number, decimals: Number = Fraction(0)) -> Number:
    """Halves go away from zero, as at school and in a spreadsheet."""
    scale = Fraction(power(Fraction(10), Fraction(_whole(decimals))))
    size = math.floor(abs(Fraction(value)) * scale + Fraction(1, 2)) / scale
    return -size if value < 0 else size


def _sin(value: Number) -> Number:
    if not -(10**30) <= value <= 10**30:  # Beyond this, too few digits of pi are left to find the angle.
        raise ToolException("The angle is too large.")
    turns = divide(value, PI)
    nearest = round(turns)
    term = total = angle = approximate(add(turns, Fraction(-nearest))) * PI
    for n in range(2, 60, 2):
        term *= -angle * angle / (n * (n + 1))
        total += term
    return settle(-total if nearest % 2 else total)


def _cos(value: Number) -> Number:
    return _sin(add(value, PI / 2))


def _tan(value: Number) -> Number:
    if not (cosine := _cos(value)):
        raise ValueError
    return divide(_sin(value), cosine)


def _atan2(y: Number, x: Number) -> Number:
    if not x and not y:
        return Fraction(0)
    size = max(x, -x, y, -y)
    y, x = approximate(divide(y, size)), approximate(divide(x, size))
    angle = Decimal(math.atan2(y, x))
    for _ in range(2):  # Newton's method, from the 16 digits of a float.
        sine, cosine = approximate(_sin(angle)), approximate(_cos(angle))
        angle += (y * cosine - x * sine) / (x * cosine + y * sine)
    return angle


def _other_side(value: Number) -> Number:
    return _sqrt(add(Fraction(1), -multiply(value, value)))


def _exp(value: Number) -> Decimal:
    return approximate(value).exp()


FUNCTIONS: dict[str, Callable[..., Number | int]] = {
    "sqrt": _sqrt,
    "cbrt": lambda x: power(x, Fraction(1, 3)),
    "abs": abs,
    "round": _round,
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "int": math.trunc,
    "exp": _exp,
    "ln": lambda x: _log(x),
    "log": _log,
    "log2": lambda x: _log(x, Fraction(2)),
    "log10": lambda x: _log(x, Fraction(10)),
    "lg": lambda x: _log(x, Fraction(10)),
    "pow": power,
    "mod": modulo,
    "sin": _sin,
    "cos": _cos,
    "tan": _tan,
    "asin": lambda x: _atan2(x, _other_side(x)),
    "acos": lambda x: _atan2(_other_side(x), x),
    "atan": lambda x: _atan2(x, Fraction(1)),
    "atan2": _atan2,
    "sinh": lambda x: (_exp(x) - _exp(-x)) / 2,
    "cosh": lambda x: (_exp(x) + _exp(-x)) / 2,
    "tanh": lambda x: (_exp(x) - _exp(-x)) / (_exp(x) + _exp(-x)),
    "radians": lambda x: multiply(x, PI / 180),
    "degrees": lambda x: divide(x, PI / 180),
    "factorial": factorial,
    "comb": _comb,
    "perm": lambda n, k: multiply(settle(_comb(n, k)), factorial(k)),
    "gcd": lambda *xs: math.gcd(*map(_whole, xs)),
    "lcm": lambda *xs: _fold(lambda a, b: math.lcm(_whole(a), _whole(b)), xs),
    "hypot": lambda *xs: _sqrt(_fold(add, tuple(multiply(x, x) for x in xs))),
    "min": lambda *xs: min(xs),
    "max": lambda *xs: max(xs),
    "sum": lambda *xs: _fold(add, xs),
    "mean": lambda *xs: divide(_fold(add, xs), Fraction(len(xs))),
}


def show(value: Number) -> str:
    """An exact result in full if it ends within 40 decimals; otherwise 15 significant digits or 4 decimals."""
    if not value:
        return "0"
    if isinstance(value, Fraction):
        size = approximate(value).adjusted()
        ends = 10**_SHOWN_EXACT_DECIMALS % value.denominator == 0
        digits = max(size, 0) + 1 + _SHOWN_EXACT_DECIMALS if ends else max(_SHOWN_DIGITS, size + 5)
        context = decimal.Context(prec=digits)
        shown, plain = context.normalize(context.divide(value.numerator, value.denominator)), ends or size > -10
    else:
        plain = -10 < value.adjusted() < 30
        digits = max(_SHOWN_DIGITS, value.adjusted() + 5) if plain else _SHOWN_DIGITS
        shown = decimal.Context(prec=digits).normalize(value)
    return format(shown, "f" if plain else "e")
