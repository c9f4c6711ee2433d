"""A JSON Schema's `$ref`, followed the same way for tools, recovery and providers."""

from typing import Any


def follow(reference: Any, root: Any) -> dict[str, Any] | None:
    """What a `$ref` names inside `root`. Nothing outside it is ever looked up."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    from urllib.parse import unquote

    target: Any = root
    for step in reference.split("/")[1:]:
        try:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError):
            return None
    return target if isinstance(target, dict) else {} if target is True else None
