"""Keeping keys out of traces. No header is recorded; this catches keys in URLs, results and tracebacks."""

from __future__ import annotations

import os
import re

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"(?=.*[A-Za-z])(?!/)[\w.+/=~!@#$%^&*-]{12,}", re.ASCII)
# Each starts with a literal, which keeps the search through a long request fast.
_KEY_SHAPES = [
    re.compile(rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix}))[A-Za-z0-9_-]{{20,}}")
    for prefix in ("sk-", "tvly-")
]
_URL_SECRETS = re.compile(r"(?<=://)[^/]*@|\?.*")


class Redactor:
    """Hides the secrets that are in the environment now, and whatever has the shape of a provider's key."""

    def __init__(self) -> None:
        values = (os.environ.get(name, "").strip() for name in os.environ if _SECRET_NAME.search(name))
        self._secrets = sorted(filter(_SECRET_VALUE.fullmatch, values), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        for shape in _KEY_SHAPES:
            text = shape.sub(HIDDEN, text)
        return text


def bare_url(url: object) -> str:
    """Without its credentials and its query."""
    return _URL_SECRETS.sub("", str(url))
