"""The calculator's numbers. A `Fraction` is exact; any other is an interval that holds the true value."""

import decimal
import math
import time
from fractions import Fraction
from functools import cached_property
from typing import Any, NewType

from toolbind.errors import ToolException

Interval = NewType("Interval", object)
Number = Fraction | Interval

MAX_DIGITS = 10_000

_TOO_LARGE = 10**MAX_DIGITS
_MAX_EXPONENT = math.ceil(MAX_DIGITS * math.log(10))
_SHOWN_DIGITS = 15
_SHOWN_DECIMALS = 40
_SPARE_DIGITS = 300


class UndecidedError(Exception):
    """More digits are needed to tell."""


class UnderflowError(ArithmeticError):
    pass


class Arithmetic:
    """The operations of one evaluation, with intervals of `digits` digits."""

    def __init__(self, digits: int, deadline: float) -> None:
        self._digits, self._deadline = digits, deadline
        self._extent = 0  # The most digits that any value so far has before its point, or zeros after it.

    @cached_property
    def intervals(self) -> Any:
        from mpmath.ctx_iv import MPIntervalContext

        context = MPIntervalContext()  # mpmath's own is shared between threads.
        context.dps = self._digits
        return context

    def interval(self, value: Number) -> Any:
        if isinstance(value, Fraction):
            return self.intervals.mpf(value.numerator) / value.denominator
        return value

    def settle(self, value: Number | int) -> Number:
        """Every result passes here: it is kept within the limits, and made exact if it can be told to be."""
        if time.monotonic() > self._deadline:
            raise ToolException("The expression takes too long. Split it into steps.")
        if isinstance(value, int):
            value = Fraction(value)
        if isinstance(value, Fraction) and (size := max(abs(value.numerator), value.denominator)) < _TOO_LARGE:
            self._extent = max(self._extent, size.bit_length() // 3)
            return value
        low, high = bounds(value)
        value = self.interval(value)
        if low > 0 or high < 0:
            self._note_size(min(abs(low), abs(high)))
        elif high - low > 1:
            raise UndecidedError
        # No number of digits proves that sqrt(2)^2 is 2, but hundreds more than anything in the expression has will do.
        is_narrow = (high - low) * 10 ** (self._digits // 2) < 1
        if is_narrow and self._digits >= _SPARE_DIGITS + 4 * self._extent:
            short = round(low, _SHOWN_DECIMALS)
            if low <= short <= high:
                return short
        return Interval(value)

    def _note_size(self, size: Fraction) -> None:
        if size >= _TOO_LARGE:
            raise OverflowError
        if size * _TOO_LARGE < 1:
            raise UnderflowError
        self._extent = max(self._extent, abs(size.numerator.bit_length() - size.denominator.bit_length()) // 3)

    def _operands(self, left: Number, right: Number) -> tuple[Any, Any]:
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return left, right
        return self.interval(left), self.interval(right)

    def add(self, left: Number, right: Number) -> Number:
        first, second = self._operands(left, right)
        return self.settle(first + second)

    def subtract(self, left: Number, right: Number) -> Number:
        first, second = self._operands(left, right)
        return self.settle(first - second)

    def negate(self, value: Number) -> Number:
        return self.subtract(Fraction(0), value)

    def multiply(self, left: Number, right: Number) -> Number:
        first, second = self._operands(left, right)
        return self.settle(first * second)

    def divide(self, left: Number, right: Number) -> Number:
        if not sign(right):
            raise ZeroDivisionError
        first, second = self._operands(left, right)
        return self.settle(first / second)

    def floor_divide(self, left: Number, right: Number) -> Number:
        return self.settle(floor(self.divide(left, right)))

    def modulo(self, left: Number, right: Number) -> Number:
        return self.subtract(left, self.multiply(self.floor_divide(left, right), right))

    def power(self, base: Number, exponent: Number) -> Number:
        if not sign(exponent):
            return Fraction(1)
        if not sign(base):
            if sign(exponent) < 0:
                raise ZeroDivisionError
            return Fraction(0)
        if sign(base) < 0:
            return self._power_of_negative(base, exponent)
        if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
            bits = max(base.numerator, base.denominator).bit_length() - 1
            if bits * abs(exponent) <= _TOO_LARGE.bit_length():  # Sized up first: 9**9**9 would take hours.
                return self.settle(base**exponent.numerator)
        return self.exp(self.interval(exponent) * self.intervals.log(self.interval(base)))

    def _power_of_negative(self, base: Number, exponent: Number) -> Number:
        """Only odd roots of a negative number are real."""
        if not isinstance(exponent, Fraction):
            floor(exponent)  # Undecided if it may be a whole number.
            raise ValueError
        if exponent.denominator % 2 == 0:
            raise ValueError
        size = self.power(self.negate(base), exponent)
        return self.negate(size) if exponent.numerator % 2 else size

    def exp(self, value: Number) -> Number:
        low, high = bounds(value)
        if low > _MAX_EXPONENT:
            raise OverflowError
        if high < -_MAX_EXPONENT:
            raise UnderflowError
        if high - low > 1:
            raise UndecidedError
        return self.settle(self.intervals.exp(self.interval(value)))


def bounds(value: Number) -> tuple[Fraction, Fraction]:
    if isinstance(value, Fraction):
        return value, value
    from mpmath.libmp import to_rational

    low, high = (Fraction(*map(int, to_rational(end))) for end in value._mpi_)  # type: ignore[attr-defined]
    return low, high


def sign(value: Number) -> int:
    low, high = bounds(value)
    if low > 0:
        return 1
    if high < 0:
        return -1
    if low != high:
        raise UndecidedError
    return 0


def floor(value: Number) -> int:
    low, high = map(math.floor, bounds(value))
    if low != high:
        raise UndecidedError
    return low


def show(value: Number) -> str:
    """An exact result in full if it ends within 40 decimals; otherwise 15 significant digits or 4 decimals."""
    if not sign(value):
        return "0"
    if isinstance(value, Fraction):
        return _written(value, is_exact=True)
    low, high = (_written(end, is_exact=False) for end in bounds(value))
    if low != high:
        raise UndecidedError
    return low


def _written(value: Fraction, *, is_exact: bool) -> str:
    size = _rounded(value, 60).adjusted()
    if is_exact and 10**_SHOWN_DECIMALS % value.denominator == 0:
        return format(_rounded(value, max(size, 0) + 1 + _SHOWN_DECIMALS), "f")
    if size > -10 and (is_exact or size < 30):
        return format(_rounded(value, max(_SHOWN_DIGITS, size + 5)), "f")
    return format(_rounded(value, _SHOWN_DIGITS), "e")


def _rounded(value: Fraction, digits: int) -> decimal.Decimal:
    context = decimal.Context(prec=digits)
    return context.normalize(context.divide(value.numerator, value.denominator))
