"""JSON on the wire: compact UTF-8 going out, and lenient about control characters and bad bytes coming in."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from toolbind.schema.digits import WrittenFloat


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=_plain).encode
_decode = json.JSONDecoder(strict=False, parse_float=WrittenFloat).decode


def encode(value: object) -> bytes:
    try:
        text = _encode(value)
    except ValueError:  # JSON has no NaN or Infinity, so they go as strings.
        text = _encode(json.loads(json.dumps(value, default=_plain), parse_constant=str))
    return text.encode(errors="replace")  # Providers refuse half a surrogate pair, as from a file name in GBK.


def decode(data: bytes | str) -> Any:
    """Raises ValueError."""
    try:
        return _decode(data if isinstance(data, str) else data.decode(errors="replace"))
    except RecursionError:
        raise ValueError("The JSON is nested too deeply.") from None


def decoded_object(data: bytes | str) -> dict[str, Any] | None:
    try:
        value = decode(data)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def whole_characters(text: str) -> str:
    """Join the surrogate pairs that a server split between two pieces, and replace any half that is left."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
