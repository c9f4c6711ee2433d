"""JSON on the wire. pydantic_core is several times quicker than `json`, which takes over for what it refuses."""

from __future__ import annotations

import json
from typing import Any

from pydantic_core import from_json, to_json


def encode(value: Any) -> bytes:
    try:
        return to_json(value, inf_nan_mode="strings", fallback=str)
    except ValueError:  # Half of a surrogate pair, as in a file name that is not UTF-8. Providers refuse it too.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str).encode(errors="replace")


def decode(data: bytes | str) -> Any:
    """Raises ValueError."""
    try:
        return from_json(data)
    except (ValueError, TypeError):
        try:
            return json.loads(data if isinstance(data, str) else data.decode(errors="replace"), strict=False)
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
