"""Reading a provider's refusal: which error it is, what to do next, and whether to try again."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from toolbind.errors import AuthenticationError, ContextLengthError, ModelError, QuotaError, RateLimitError
from toolbind.models.codec import encode
from toolbind.models.remote.endpoint import Endpoint
from toolbind.models.remote.providers import COMPATIBLE, PROVIDERS

_TOO_LONG = (
    r"context.(length|window|size)|maximum context|(prompt|input) is too long|prompt_too_long|exceed_context"
    r"|range of input length|exceeded model token limit|input token count.*exceeds|prompt exceeds max length"
    r"|no user query found in messages|maximum prompt length|reduce the length of the messages"
)
_NO_MONEY = r"insufficient.balance|balance is insufficient|余额不足"
_BAD_KEY = r"invalid.api.key|api.key.(not.valid|invalid)|incorrect api key|authentication_error"
_THROTTLED = r"rate.?limit|slow_down|throttl|too many requests"
_TRANSIENT = r"overloaded|server_error|api_error|internal|unavailable|timeout"
_NO_MODEL = (
    r"model.{0,200}(not.(exist|found|supported)|invalid|unknown|retired|deprecated)"
    r"|(invalid|unknown|unsupported|no such).model"
)
_HINTS = {
    "enable-auto-tool-choice": "Start vLLM with --enable-auto-tool-choice --tool-call-parser NAME.",
    "--jinja": "Start llama-server with --jinja.",
    "does not support tools": 'Choose a model that has tools, or pass tool_calling="prompted".',
    "/v1/responses": "Pass use_responses_api=True.",
}


class HttpFailure(NamedTuple):
    kind: type[ModelError]
    text: str
    advice: str = ""
    retry: bool = False
    status: int | None = None
    wait: float | None = None
    """Seconds, if the provider named them."""


def read_refusal(status: int, headers: Mapping[str, str], body: object, endpoint: Endpoint, model: str) -> HttpFailure:
    """`body` is JSON data or text. Status 200 stands for an error inside a reply."""
    provider = endpoint.provider
    message, code = _message_and_code(body)
    whole = body if isinstance(body, str) else encode(body).decode()
    wait = _retry_after(headers, whole)

    def has(pattern: str) -> bool:
        return bool(re.search(pattern, whole[:20_000], re.IGNORECASE))

    text = f"reported an error: {message}" if status == 200 else f"answered {status}: {message}"
    if code in provider.error_codes:
        status = provider.error_codes[code]
    elif status == 200:
        status = code if 400 <= code < 600 else _likely_status(has)
    kind, advice, retry = ModelError, "", status in (408, 409) or status >= 500
    if any(map(has, (*provider.empty_account, _NO_MONEY))) or (status == 402 and wait is None):
        return HttpFailure(QuotaError, text, "The account has no balance or quota left: top it up.", status=status)
    if status == 401 or (status < 429 and has(_BAD_KEY)):
        return HttpFailure(AuthenticationError, text, f"Check the key. {endpoint.key_advice()}", status=status)
    if status in (402, 429):
        kind, advice, retry = RateLimitError, "Send fewer requests at once, or raise max_retries.", True
    elif status == 413 or has(_TOO_LONG):
        kind, advice, retry = ContextLengthError, "Shorten the history, or offer fewer tools.", False
    elif hint := next((hint for sign, hint in _HINTS.items() if sign in whole), None):
        advice, retry = hint, False
    elif retry:
        advice = "The fault is the server's; try again later."
    elif status < 400:
        advice = f"Redirects are not followed, so that the key stays put. Is base_url {headers.get('location')}?"
    elif (status in (404, 410) or has("model")) and (successor := _successor(endpoint, model)) and not has("context_"):
        if status in (404, 410) or has(_NO_MODEL) or has(re.escape(model)):
            advice = f"The name {model} is retired, or soon will be: try {successor}."
    elif status == 403:
        kind, advice = AuthenticationError, "Check that the key may use this model from this region."
    elif has(_NO_MODEL):
        advice = f"Run: ollama pull {model}" if provider.name == "ollama" else f"Check the model's name, {model!r}."
    elif status in (404, 405):
        advice = "Check the model's name, and base_url, which often ends in /v1."
    if (told := headers.get("x-should-retry")) in ("true", "false"):
        retry = told == "true"
    return HttpFailure(kind, text, advice, retry, status, wait)


def _likely_status(has: Callable[[str], bool]) -> int:
    if has(_THROTTLED):
        return 429
    return 400 if has("invalid") and not has(_TRANSIENT) else 500


def _successor(endpoint: Endpoint, model: str) -> str | None:
    # Behind a gateway, the name is all that shows whose model it is.
    rows = PROVIDERS.values() if endpoint.provider.name == COMPATIBLE.name else [endpoint.provider]
    for row in rows:
        for retired, successor in row.successors.items():
            if re.fullmatch(retired, model) and successor != model:
                return successor
    return None


def _message_and_code(body: object) -> tuple[str, int]:
    """The provider's own words, and its code if that is a number, or else 0."""
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    error = body
    if isinstance(body, dict):
        error = body.get("error") or body.get("base_resp") or body
    if not isinstance(error, dict):
        text = str(error)
        if text.lstrip().startswith("<"):
            text = re.sub(r"<[^<>]*>", " ", text)
        return text.strip() or "(no message)", 0
    message = next(filter(None, map(error.get, ("message", "detail", "msg", "status_msg", "error_msg"))), error)
    text = message if isinstance(message, str) else encode(message).decode()
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):  # OpenRouter
        text += f" ({metadata['raw']})"
    code = str(error.get("code") or error.get("status_code"))
    return text, int(code) if re.fullmatch(r"[0-9]{1,9}", code) else 0


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    in_body = re.search(r'"retryDelay":"([\d.]+)s"', body)
    after = headers.get("retry-after")
    for value, unit in ((headers.get("retry-after-ms"), 0.001), (after, 1), (in_body and in_body[1], 1)):
        try:
            if value and math.isfinite(seconds := float(value) * unit):
                return max(seconds, 0)
        except ValueError:
            from email.utils import mktime_tz, parsedate_tz

            if date := parsedate_tz(value):
                return max(mktime_tz(date) - time.time(), 0)
    return None
