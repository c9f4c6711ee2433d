"""Whether a call's arguments are the expected ones."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from toolbind.quality.cases.case import as_json, is_pattern
from toolbind.schema.nodes import allows_type

NO_CALL = "(no call)"
_IGNORED_BY_BFCL = re.compile(r"[ ,./\-_*^]")
_NUMBER = re.compile(
    r"(?P<sign>(?<![\da-zA-Z)%°℃度])[-−－])?"  # Not the dash of A-18 or 15-18.
    r"(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(?P<decimals>\d+))?"
)


def describe(expected: Any) -> str:
    """An expected value, in words."""
    if isinstance(expected, list):
        return "[" + ", ".join(map(describe, expected)) + "]"
    if not isinstance(expected, Mapping):
        return as_json(expected)
    if not is_pattern(expected):
        return "{" + ", ".join(f"{key}: {describe(value)}" for key, value in expected.items()) + "}"
    if "one_of" in expected:
        choices = [describe(value) for value in expected["one_of"] if value != "" or not expected.get("optional")]
    elif "contains" in expected:
        choices = ["text with " + " and ".join(map(describe, _listed(expected["contains"])))]
    else:
        choices = ["anything"]
    return " or ".join(choices + ["left out"] * bool(expected.get("optional")))


def signatures(calls: Sequence[Mapping[str, Any]]) -> str:
    """`get_weather(city="北京")`; arguments that could not be read are shown as they came."""
    return "; ".join(f"{call['name']}({_arguments(call['args'])})" for call in calls) or NO_CALL


def _arguments(args: Mapping[str, Any] | str) -> str:
    if isinstance(args, str):
        return args
    return ", ".join(f"{name}={describe(value)}" for name, value in args.items())


def argument_faults(
    expected: Mapping[str, Any], given: Mapping[str, Any], schema: Mapping[str, Any], *, bfcl_rules: bool
) -> list[str]:
    """What is wrong with `given`, one phrase for each argument."""
    properties = schema.get("properties", {})
    faults = [f"{name} is missing" for name in schema.get("required", ()) if name not in given and name not in expected]
    for name, pattern in expected.items():
        parameter = properties.get(name) if isinstance(properties.get(name), Mapping) else {}
        if name in given:
            if not _fits(pattern, given[name], parameter, bfcl_rules):
                faults.append(f"{name} is {as_json(given[name])}, expected {describe(pattern)}")
        elif name in schema.get("required", ()) or not _may_be_left_out(pattern, parameter, bfcl_rules):
            faults.append(f"{name} is missing, expected {describe(pattern)}")
    if bfcl_rules:
        faults += [f"{name} was not asked for" for name in given if name not in expected or name not in properties]
    return faults


def matches(expected: Any, given: Any, *, bfcl_rules: bool = False) -> bool:
    if is_pattern(expected):
        if "one_of" in expected:
            return any(matches(choice, given, bfcl_rules=bfcl_rules) for choice in expected["one_of"])
        return "any" in expected or all(_contains(given, part) for part in _listed(expected["contains"]))
    if isinstance(expected, Mapping):
        return (
            isinstance(given, Mapping)
            and given.keys() <= expected.keys()
            and all(
                matches(value, given[key], bfcl_rules=bfcl_rules) if key in given else _is_optional(value)
                for key, value in expected.items()
            )
        )
    if isinstance(expected, list):
        return (
            isinstance(given, list)
            and len(given) == len(expected)
            and all(matches(*pair, bfcl_rules=bfcl_rules) for pair in zip(expected, given, strict=True))
        )
    return _same_for_bfcl(expected, given) if bfcl_rules else _same(expected, given)


def _fits(expected: Any, given: Any, parameter: Mapping[str, Any], bfcl_rules: bool) -> bool:
    if bfcl_rules:
        wrong_type = parameter.get("type") == "integer" and isinstance(given, float)
        return not wrong_type and matches(expected, given, bfcl_rules=True)
    if given is None and _is_optional(expected):
        return True
    if isinstance(expected, list) and not isinstance(given, list) and not allows_type(parameter, {}, "array"):
        expected = {"one_of": expected}  # For such a parameter, a list can only mean alternatives.
    return matches(expected, given)


def _may_be_left_out(expected: Any, parameter: Mapping[str, Any], bfcl_rules: bool) -> bool:
    if _is_optional(expected):
        return True
    return not bfcl_rules and "default" in parameter and _fits(expected, parameter["default"], parameter, False)


def _is_optional(expected: Any) -> bool:
    return is_pattern(expected) and bool(expected.get("optional"))


def _same(expected: Any, given: Any) -> bool:
    """Case files lose types (everything in a CSV is text), so 1001 equals "1001". "007" and "7" still differ."""
    if isinstance(expected, str) and isinstance(given, str):
        return _folded(expected) == _folded(given)
    if type(expected) is int and type(given) is int:
        return expected == given
    expected, given = _folded(expected), _folded(given)
    if _NUMBER.fullmatch(expected):  # A spreadsheet saves 1000 as it shows it: 1,000.
        expected = expected.replace(",", "")
    try:
        if expected.lstrip("-").isdecimal() and given.lstrip("-").isdecimal():
            return bool(expected == given)
        return math.isclose(float(expected), float(given))
    except ValueError:
        return bool(expected == given)


def _same_for_bfcl(expected: Any, given: Any) -> bool:
    if isinstance(expected, str) and isinstance(given, str):
        left, right = (_IGNORED_BY_BFCL.sub("", text).lower().replace("'", '"') for text in (expected, given))
        return left == right
    if expected == "" and given == []:
        return True
    return isinstance(expected, bool) == isinstance(given, bool) and bool(expected == given)


def _contains(given: Any, part: Any) -> bool:
    if is_pattern(part) and "one_of" in part:
        return any(_contains(given, choice) for choice in part["one_of"])
    return _folded(_with_whole_numbers(part)) in _folded(_with_whole_numbers(given))


def _with_whole_numbers(value: Any) -> str:
    """Each number in one spelling and between marks, so that 18 is found in 18.0 but not in 180, 18.5 or -18."""

    def marked(number: re.Match[str]) -> str:
        decimals = (number["decimals"] or "").rstrip("0")
        return f"\0{'-' if number['sign'] else ''}{number['whole'].replace(',', '')}.{decimals}\1"

    return _NUMBER.sub(marked, value if isinstance(value, str) else as_json(value))


def _folded(value: Any) -> str:
    """Text without letter case, spaces or the difference between full-width and ordinary characters."""
    text = value if isinstance(value, str) else as_json(value)
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
