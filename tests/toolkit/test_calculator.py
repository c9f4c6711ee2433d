import math
import random
from decimal import Decimal
from fractions import Fraction

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbind.errors import ToolException
from toolbind.toolkit import calculate

VALUES = {
    "175 * 23 + 456": "4481",
    "0.1+0.2": "0.3",
    "1.1 * 1.1": "1.21",
    "1/3*3": "1",
    "10/4": "2.5",
    "2/3": "0.666666666666667",
    "10^20/3": "33333333333333333333.3333",
    "123456789012345678901234567890 * 987654321": str(123456789012345678901234567890 * 987654321),
    "12345678901234567890.123456789 + 1": "12345678901234567891.123456789",
    "2**200": str(2**200),
    "1e3 + 1e-3": "1000.001",
    "0 * -1": "0",
    "（１２＋３）×４÷５＝": "12",
    "3 x 4 = ?": "12",
    "175乘以23加456等于多少？": "4481",
    "1.5万 − 2,000": "13000",
    "5² + 2⁻¹": "25.5",
    "2(3+4) + [1+1]*2": "18",
    "-2^2": "-4",
    "(-2)**2": "4",
    "2^-2": "0.25",
    "2^3^2": "512",
    "--3": "3",
    "(-8)^(1/3)": "-2",
    "(-1)^(10^100+1)": "-1",
    "1.0001^100000": "22015.4560485522",
    "-7 // 2": "-4",
    "10 % 3": "1",
    "10%3": "1",
    "10 % -3": "-2",
    "20 + 10 % -3": "18",
    "200 * 15%": "30",
    "15% of $200": "30",
    "50%-20%": "0.3",
    "80 - 15%": "68",
    "80 + 10% * 50": "85",
    "100 * (1 - 20% - 10%)": "70",
    "1,234,567.5 * 2": "2469135",
    "1，000 + 1_000": "2000",
    "sqrt(1,000,000)": "1000",
    "round(1,234.567, 2)": "1234.57",
    "max(100,200)": "200",
    "sum([0.1, 0.2, 0.3])": "0.6",
    "0x10 + 007": "23",
    "5! + factorial(3)": "126",
    "comb(52, 5) + perm(5, 2)": "2598980",
    "gcd(12, 18) * lcm(4, 6)": "72",
    "round(2.675, 2)": "2.68",
    "round(-2.5)": "-3",
    "√16 + math.sqrt(2)": "5.4142135623731",
    "sqrt(10^80 + 2*10^40 + 1)": str(10**40 + 1),
    "sqrt(2)^2 - 2": "0",
    "sqrt(2)*sqrt(3) - sqrt(6)": "0",
    "floor(log(1000, 10))": "3",
    "ln(e) + log2(8) + lg(100)": "6",
    "2π": "6.28318530717959",
    "sin(pi) + cos(pi/2)": "0",
    "sin(30°) - 0.5": "0",
    "degrees(arcsin(0.5))": "30",
    "acos(-1) - pi": "0",
    "exp(100)": "2.68811714181614e+43",
    "350度*0.56": "196",
    "30° + 45°": "75",
    "sin(30度) + cos(radians(60°))": "1",
    "$0.80-15%": "0.68",
    "0.80€ + 10%": "0.88",
    "17 % (2 + 3)": "2",
    "floor(sqrt(2)*10^70)": str(math.isqrt(2 * 10**140)),
    "10^60+sqrt(2)-10^60": "1.4142135623731",
    "1 + exp(-300) - 1": "5.14820022241201e-131",
    "cos(1e-40) - 1": "-5e-81",
    "ceil(1 + exp(-200))": "2",
    "sin(10^50)": "-0.78967249342931",
    "max(sqrt(2)^2, 2)!": "2",
}

REFUSALS = {
    "1/0": "Division by zero",
    "0/0": "Division by zero",
    "5 % 0": "Division by zero",
    "0^-1": "Division by zero",
    "1/sin(pi)": "Division by zero",
    "9**9**9": "too large",
    "9^9^9^9": "too large",
    "10^10000": "too large",
    "2^(10^9000)": "too large",
    "0.5^(10^12)": "too small",
    "1e999999999": "too large",
    "1e-999999999": "too small",
    "10^9000 * 10^9000": "too large",
    "1000000000!": "too large",
    "factorial(factorial(20))": "too large",
    "comb(10^9, 5*10^8)": "too large",
    "perm(10^9, 10^9)": "too large",
    "round(1, 10^9)": "too large",
    "exp(10^9)": "too large",
    "sqrt(-1)": "undefined",
    "(-4)^0.5": "undefined",
    "log(0)": "undefined",
    "tan(90°)": "undefined",
    "asin(2)": "undefined",
    "2.5!": "whole number",
    "50% (200)": "percentage or a remainder",
    "50% 200": "percentage or a remainder",
    "asin(0.5) + 30°": "Degrees and radians",
    "1 + exp(-20000) - 1": "too few to tell",
    "3!!": "Expected an operator",
    "max(1,500, 2,300)": "thousands",
    "log(1,000)": "thousands",
    "1,5 + 1": "Expected an operator",
    "1 2": "Expected an operator",
    "1.2.3": "Expected an operator",
    "(1 + 2": r"'\)' at the end",
    "": "Expected a number",
    "sqrt(1, 2)": "does not take 2",
    "__import__('os')": "Unknown name",
    "(" * 5000 + "1" + ")" * 5000: "nested",
    "abs(" * 500 + "1" + ")" * 500: "nested",
    "-" * 5000 + "1": "nested",
    "1+" * 20_000 + "1": "longer than",
}


@pytest.mark.parametrize(("expression", "value"), VALUES.items())
def test_value(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize("expression", REFUSALS, ids=lambda expression: expression[:30])
def test_refusal(expression):
    with pytest.raises(ToolException, match=REFUSALS[expression]):
        calculate(expression)


def test_integers_past_pythons_own_text_limit_keep_their_digits():
    result = calculate("3000!")
    assert Decimal(result) == math.factorial(3000)
    assert calculate(f"{result} - {result} + 1") == "1"


def test_a_subscript_is_no_digit():
    assert "subscript" in calculate.invoke("101₂")
    assert calculate("log₂(8)") == "3"


def test_a_long_flat_sum_is_not_taken_for_nesting():
    assert calculate("+".join(["0.1"] * 2000)) == "200"


def test_a_failure_reaches_the_model_as_an_error_result():
    message = calculate.invoke({"name": "calculate", "args": {"expression": "1/0"}, "id": "1", "type": "tool_call"})
    assert message.status == "error"
    assert "Division by zero" in message.content


@given(*[st.decimals(-(10**12), 10**12, places=6)] * 3)
def test_decimals_are_exact(a, b, c):
    assert Fraction(calculate(f"{a} * {b} - {c}")) == Fraction(a) * Fraction(b) - Fraction(c)


@given(st.sampled_from(["sin", "cos", "tan", "atan", "sinh", "tanh", "exp"]), st.decimals(-50, 50, places=3))
def test_functions_agree_with_the_standard_library(name, x):
    assert float(calculate(f"{name}({x})")) == pytest.approx(getattr(math, name)(x), rel=1e-9)


@given(st.lists(st.sampled_from([*"0129.,+-*/^%!()[] e√°", "pi", "log(", "max(", "tan(", "round("])).map("".join))
def test_any_text_gives_a_number_or_a_message(text):
    try:
        assert Decimal(calculate(text)).is_finite()
    except ToolException as error:
        assert str(error)


def generated(chance, depth, numbers):
    """An expression, and its value by mpmath's floats, which share no step with the calculator's intervals."""
    if not depth:
        text = chance.choice(["{}", "{}.25", "0.00{}", "{}e30", "{}e-30"]).format(chance.randint(1, 99))
        return text, numbers.mpf(text)
    (left, x), (right, y) = generated(chance, depth - 1, numbers), generated(chance, chance.randrange(depth), numbers)
    forms = [
        (f"({left} + {right})", lambda: x + y),
        (f"({left} - {right})", lambda: x - y),
        (f"({left} + {right} - {right})", lambda: x),
        (f"({left} * {right})", lambda: x * y),
        (f"({left} / (1 + abs({right})))", lambda: x / (1 + abs(y))),
        (f"(abs({left})^0.7)", lambda: abs(x) ** numbers.mpf("0.7")),
        (f"sqrt(abs({left}))", lambda: numbers.sqrt(abs(x))),
        (f"ln(1 + abs({left}))", lambda: numbers.log(1 + abs(x))),
        (f"floor({left} * pi)", lambda: numbers.floor(x * numbers.pi)),
        (f"exp(sin({left}))", lambda: numbers.exp(numbers.sin(x))),
        (f"cos({left})", lambda: numbers.cos(x)),
        (f"atan({left})", lambda: numbers.atan(x)),
    ]
    text, value = chance.choice(forms)
    return text, value()


def wrong_digits(seed, count):
    chance, numbers = random.Random(seed), mpmath.mp.clone()
    numbers.dps = 1500
    for _ in range(count):
        text, true = generated(chance, chance.randint(1, 4), numbers)
        shown = calculate(text)
        last_place = min(Decimal(shown).as_tuple().exponent, Decimal(shown).adjusted() - 14)
        if abs(numbers.mpf(shown) - true) > (numbers.mpf(10) ** (last_place if shown != "0" else -1000)):
            yield text, shown


def test_every_digit_shown_is_true():
    assert list(wrong_digits(seed=1, count=40)) == []


@pytest.mark.real
def test_every_digit_shown_is_true_in_many_expressions():
    assert list(wrong_digits(seed=2, count=400)) == []
