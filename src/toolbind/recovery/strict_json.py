"""The quick path: valid JSON, read at C speed, minus the things that `json.loads` lets through."""

import json
import math
from typing import Any

from toolbind.recovery.calls import MAX_DEPTH, TooDeep
from toolbind.schema.digits import WrittenFloat


def read_strict(text: str) -> Any:
    """Raise ValueError unless the text is one JSON value with finite numbers and no repeated key."""
    try:
        value, end = _decode(text)
    except RecursionError:
        raise TooDeep from None
    if end < len(text) and not text[end:].isspace():
        raise ValueError("more follows the value")
    if end > 2 * MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH:
        check_depth(value)
    return value


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, (dict, list))]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise TooDeep


def finite(digits: str) -> float:
    number = WrittenFloat(digits)
    if not math.isfinite(number):
        raise ValueError("not a finite number")
    return number


def same(first: Any, second: Any) -> bool:
    """Equal as JSON, in which `1` is not `true`."""
    return bool(first == second) and fingerprint(first) == fingerprint(second)


def fingerprint(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is repeated")
    return members


_decode = json.JSONDecoder(object_pairs_hook=_object, parse_float=finite, parse_constant=finite).raw_decode
