"""Keeping keys out of traces and errors. No header is recorded; this catches keys in URLs, results and tracebacks."""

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
# How an HTTP client's error quotes a key that is in no variable.
_QUOTED_SECRETS = [
    re.compile(r"([?&][\w-]*(?:key|token|secret|password|signature|appid)=)[^&\s'\"]{8,}", re.IGNORECASE),
    re.compile(r"(\bBearer )[\w.+/=~-]{16,}"),
    re.compile(r"(://[^/\s:@]*:)[^/\s@]+(?=@)"),
]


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


def redact_error(text: str) -> str:
    """The text of a failure, in which hiding too much costs less than it would in a result."""
    text = Redactor()(text)
    for pattern in _QUOTED_SECRETS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def scrub(error: BaseException) -> None:
    """Hide the keys in an exception and its causes, which go on to middleware and callers who may print them."""
    seen: set[int] = set()
    cause: BaseException | None = error
    while cause is not None and id(cause) not in seen:
        seen.add(id(cause))
        args = tuple(redact_error(arg) if type(arg) is str else arg for arg in cause.args)
        if any(type(old) is str and old != new for old, new in zip(cause.args, args, strict=True)):
            object.__setattr__(cause, "args", args)
        cause = cause.__cause__ or cause.__context__


def bare_url(url: object) -> str:
    """Without its credentials and its query."""
    return _URL_SECRETS.sub("", str(url))


def without_url_password(text: str) -> str:
    """For a message that may quote a URL which was typed in the wrong place. One in capitals is an example."""
    return re.sub(r"(://[^/\s:@]*:)(?!PASSWORD@|\d+/)\S{1,200}(?=@)", rf"\1{HIDDEN}", text)
