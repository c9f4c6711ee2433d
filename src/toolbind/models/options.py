"""The options of a model behind HTTP, under every name that LangChain gives them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    from httpx2 import Timeout
    from pydantic import SecretStr


class RequestOptions(TypedDict, total=False):
    """What a model behind HTTP sends with each request. docs/models.md explains each."""

    temperature: float | None
    top_p: float | None
    top_k: int | None
    max_tokens: int | None
    stop: str | Sequence[str] | None
    seed: int | None
    frequency_penalty: float | None
    presence_penalty: float | None
    reasoning_effort: str | None
    reasoning: Mapping[str, Any] | None
    thinking: Mapping[str, Any] | None
    enable_thinking: bool | None
    response_format: Mapping[str, Any] | None
    logprobs: bool | None
    top_logprobs: int | None
    strict: bool | None
    parallel_tool_calls: bool | None
    timeout: float | tuple[float, float] | Timeout | None
    model_kwargs: Mapping[str, Any] | None
    extra_body: Mapping[str, Any] | None
    extra_headers: Mapping[str, str] | None


class ModelOptions(RequestOptions, total=False):
    """The further keywords of such a model's constructor, most of them LangChain's other names for an option."""

    recovery: bool
    rate_limiter: Any
    prices: Mapping[str, float] | None
    profile: Mapping[str, Any] | None
    model_name: str | None
    openai_api_key: str | SecretStr | None
    dashscope_api_key: str | SecretStr | None
    anthropic_api_key: str | SecretStr | None
    deepseek_api_key: str | SecretStr | None
    openai_api_base: str | None
    api_base: str | None
    anthropic_api_url: str | None
    azure_endpoint: str | None
    max_completion_tokens: int | None
    max_output_tokens: int | None
    max_tokens_to_sample: int | None
    stop_sequences: Sequence[str] | None
    request_timeout: float | tuple[float, float] | Timeout | None
    default_request_timeout: float | None


REQUEST_OPTIONS = tuple(RequestOptions.__annotations__)
_OTHER_NAMES = {
    "model": "model_name",
    "api_key": "openai_api_key dashscope_api_key anthropic_api_key deepseek_api_key",
    "base_url": "openai_api_base api_base anthropic_api_url azure_endpoint",
    "max_tokens": "max_completion_tokens max_output_tokens max_tokens_to_sample",
    "stop": "stop_sequences",
    "timeout": "request_timeout default_request_timeout",
    "extra_headers": "default_headers",
}
USUAL_NAME = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("temperature", "top_p", "frequency_penalty", "presence_penalty", "timeout"), float),
    **dict.fromkeys(("top_k", "max_tokens", "seed", "max_retries"), int),
}
_MAPPINGS = ("reasoning", "thinking", "response_format", "model_kwargs", "extra_body", "extra_headers")


def usual_names(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options under their usual names. One that is None, as from `os.getenv`, never hides one that is set."""
    renamed: dict[str, Any] = {}
    for given, value in options.items():
        name = USUAL_NAME.get(given, given)
        if renamed.get(name) is None:
            renamed[name] = value
        elif value is not None and value != renamed[name]:
            raise ConfigurationError(f"{name} is given twice, also as {given}, with different values. Keep one.")
    return renamed


def checked(options: dict[str, Any]) -> dict[str, Any]:
    """Check the types. `model_kwargs` is spread out: what is not an option goes into the body as it is."""
    for name in _MAPPINGS:
        if not isinstance(options.get(name, {}), Mapping):
            raise ConfigurationError(f"{name} takes a dict, not a {type(options[name]).__name__}.")
    for name, value in options.pop("model_kwargs", {}).items():
        if name not in REQUEST_OPTIONS:
            options["extra_body"] = {name: value, **options.get("extra_body", {})}
        elif value is not None:
            options.setdefault(name, value)
    for name in options.keys() & {"logprobs", "top_logprobs"}:  # No provider's rules are known for these.
        options["extra_body"] = {name: options.pop(name), **options.get("extra_body", {})}
    if taken := options.get("extra_body", {}).keys() & {"messages", "input", "stream"}:
        raise ConfigurationError(f"{taken.pop()!r} is set by toolbind. To stream every request, pass streaming=True.")
    if options.get("timeout") is not None:
        options["timeout"] = _seconds_to_read(options["timeout"])
    for name, value in options.get("extra_headers", {}).items():
        if not (isinstance(value, str) and re.fullmatch(r"[!-9;-~]+\n[ -~]*", f"{name}\n{value}")):
            raise ConfigurationError(f"The header {name!r} must be one line of ASCII text.")
        if name.lower() in ("host", "content-length", "transfer-encoding"):
            raise ConfigurationError(f"The header {name!r} is set by toolbind, from base_url and the request.")
    return {name: number(name, value) if name in _TYPES else value for name, value in options.items()}


def _seconds_to_read(timeout: object) -> Any:
    """From a number, an httpx Timeout or a (connect, read) pair."""
    if isinstance(timeout, tuple):
        timeout = timeout[-1]
    seconds = getattr(timeout, "read", timeout)
    return math.inf if seconds is None else seconds


def number(name: str, value: Any) -> Any:
    """Numbers often come from the environment, as text."""
    try:
        result = _TYPES[name](value) if isinstance(value, str) else value
        valid = result == _TYPES[name](result) and not isinstance(result, bool)
    except (TypeError, ValueError, OverflowError):
        valid = False
    if not valid or (name == "timeout" and result <= 0) or (name == "max_retries" and result < 0):
        kind = "whole number" if _TYPES[name] is int else "number"
        if name == "timeout":
            kind = "positive number"
        raise ConfigurationError(f"{name} takes a {kind}, not {value!r:.40}.")
    return int(result) if _TYPES[name] is int else result
