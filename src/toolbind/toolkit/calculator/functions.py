"""The functions and constants that an expression may name. Each takes the evaluation's `Arithmetic` first."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce

from toolbind.errors import ToolException
from toolbind.toolkit.calculator.arithmetic import MAX_DIGITS, Arithmetic, Number, floor, show, sign

_ONE, _TWO, _TEN = Fraction(1), Fraction(2), Fraction(10)
_MAX_BITS = MAX_DIGITS * math.log2(10)


def _pi(numbers: Arithmetic) -> Number:
    return numbers.settle(+numbers.intervals.pi)


def _whole(value: Number) -> int:
    whole = floor(value)
    if not isinstance(value, Fraction) or value != whole:
        raise ToolException(f"Expected a whole number, got {show(value)[:20]}.")
    return whole


def _abs(numbers: Arithmetic, value: Number) -> Number:
    return numbers.negate(value) if sign(value) < 0 else value


def _trunc(numbers: Arithmetic, value: Number) -> int:
    return sign(value) * floor(_abs(numbers, value))


def _round(numbers: Arithmetic, value: Number, decimals: Number = Fraction(0)) -> Number:
    """Halves go away from zero, as at school and in a spreadsheet."""
    scale = numbers.power(_TEN, Fraction(_whole(decimals)))
    size = floor(numbers.add(numbers.multiply(_abs(numbers, value), scale), Fraction(1, 2)))
    return numbers.divide(Fraction(sign(value) * size), scale)


def _factorial(numbers: Arithmetic, value: Number) -> Number:
    if _whole(value) > MAX_DIGITS:
        raise OverflowError
    return numbers.settle(math.factorial(_whole(value)))


def _comb(numbers: Arithmetic, total: Number, chosen: Number) -> Number:
    n, k = _whole(total), _whole(chosen)
    fewer = min(k, n - k)
    if fewer > 0 and fewer * ((n // fewer).bit_length() - 1) > _MAX_BITS:
        raise OverflowError
    return numbers.settle(math.comb(n, k))


def _lcm(numbers: Arithmetic, *values: Number) -> Number:
    return reduce(lambda left, right: numbers.settle(math.lcm(_whole(left), _whole(right))), (_ONE, *values))


def _sum(numbers: Arithmetic, *values: Number) -> Number:
    return reduce(numbers.add, values)


def _max(numbers: Arithmetic, *values: Number) -> Number:
    return reduce(lambda best, value: value if sign(numbers.subtract(value, best)) > 0 else best, values)


def _sqrt(numbers: Arithmetic, value: Number) -> Number:
    if sign(value) < 0:
        raise ValueError
    if isinstance(value, Fraction):
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        if root * root == value:
            return root
    return numbers.settle(numbers.intervals.sqrt(numbers.interval(value)))


def _ln(numbers: Arithmetic, value: Number) -> Number:
    if sign(value) <= 0:
        raise ValueError
    return numbers.settle(numbers.intervals.log(numbers.interval(value)))


def _log(numbers: Arithmetic, value: Number, base: Number | None = None) -> Number:
    if base is None:
        return _ln(numbers, value)
    return numbers.divide(_ln(numbers, value), _ln(numbers, base))


def _sin(numbers: Arithmetic, value: Number) -> Number:
    return numbers.settle(numbers.intervals.sin(numbers.interval(value)))


def _cos(numbers: Arithmetic, value: Number) -> Number:
    return numbers.settle(numbers.intervals.cos(numbers.interval(value)))


def _tan(numbers: Arithmetic, value: Number) -> Number:
    if not sign(cosine := _cos(numbers, value)):
        raise ValueError
    return numbers.divide(_sin(numbers, value), cosine)


def _atan2(numbers: Arithmetic, y: Number, x: Number) -> Number:
    if not sign(y):
        return _pi(numbers) if sign(x) < 0 else Fraction(0)
    return numbers.settle(numbers.intervals.atan2(numbers.interval(y), numbers.interval(x)))


def _other_side(numbers: Arithmetic, value: Number) -> Number:
    return _sqrt(numbers, numbers.subtract(_ONE, numbers.multiply(value, value)))


def _sinh(numbers: Arithmetic, value: Number) -> Number:
    return numbers.divide(numbers.subtract(numbers.exp(value), numbers.exp(numbers.negate(value))), _TWO)


def _cosh(numbers: Arithmetic, value: Number) -> Number:
    return numbers.divide(numbers.add(numbers.exp(value), numbers.exp(numbers.negate(value))), _TWO)


def _degree(numbers: Arithmetic) -> Number:
    return numbers.divide(_pi(numbers), Fraction(180))


CONSTANTS: dict[str, Callable[[Arithmetic], Number]] = {
    "pi": _pi,
    "e": lambda numbers: numbers.exp(_ONE),
    "tau": lambda numbers: numbers.multiply(_TWO, _pi(numbers)),
}
FUNCTIONS: dict[str, Callable[..., Number | int]] = {
    "sqrt": _sqrt,
    "cbrt": lambda numbers, x: numbers.power(x, Fraction(1, 3)),
    "abs": _abs,
    "round": _round,
    "floor": lambda numbers, x: floor(x),
    "ceil": lambda numbers, x: -floor(numbers.negate(x)),
    "trunc": _trunc,
    "int": _trunc,
    "exp": Arithmetic.exp,
    "ln": _ln,
    "log": _log,
    "log2": lambda numbers, x: _log(numbers, x, _TWO),
    "log10": lambda numbers, x: _log(numbers, x, _TEN),
    "lg": lambda numbers, x: _log(numbers, x, _TEN),
    "pow": Arithmetic.power,
    "mod": Arithmetic.modulo,
    "sin": _sin,
    "cos": _cos,
    "tan": _tan,
    "asin": lambda numbers, x: _atan2(numbers, x, _other_side(numbers, x)),
    "acos": lambda numbers, x: _atan2(numbers, _other_side(numbers, x), x),
    "atan": lambda numbers, x: _atan2(numbers, x, _ONE),
    "atan2": _atan2,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": lambda numbers, x: numbers.divide(_sinh(numbers, x), _cosh(numbers, x)),
    "radians": lambda numbers, x: numbers.multiply(x, _degree(numbers)),
    "degrees": lambda numbers, x: numbers.divide(x, _degree(numbers)),
    "factorial": _factorial,
    "comb": _comb,
    "perm": lambda numbers, n, k: numbers.multiply(_comb(numbers, n, k), _factorial(numbers, k)),
    "gcd": lambda numbers, *xs: math.gcd(*map(_whole, xs)),
    "lcm": _lcm,
    "hypot": lambda numbers, *xs: _sqrt(numbers, _sum(numbers, *(numbers.multiply(x, x) for x in xs))),
    "min": lambda numbers, *xs: numbers.negate(_max(numbers, *map(numbers.negate, xs))),
    "max": _max,
    "sum": _sum,
    "mean": lambda numbers, *xs: numbers.divide(_sum(numbers, *xs), Fraction(len(xs))),
}
