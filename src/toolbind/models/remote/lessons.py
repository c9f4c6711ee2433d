"""A gateway hides whose rules apply. Some refusals show a rule that can be met, and it is then followed for good."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from toolbind.errors import ModelError
from toolbind.models.remote.plan import RequestPlan
from toolbind.models.remote.wire.format import Format

_REFUSED: dict[str, dict[str, Any]] = {
    "tool_choice": {"tool_choices": (), "while_thinking": {}},
    "stream_options": {"stream_usage": False},
    "parallel_tool_calls": {"parallel_calls": "unknown"},
    "max_tokens": {"length_field": "max_completion_tokens"},
    "cache_control": {"asks_for_cache": False},
}
_MISSING: dict[str, dict[str, Any]] = {
    "reasoning_content": {"needs_reasoning": True},
    "thought_signature": {"needs_signature": True},
}
_SAMPLING = ("temperature", "top_p", "stop", "frequency_penalty", "presence_penalty")
_UNSUPPORTED = re.compile(r"unsupported|n[o']t support|unknown (variant|field)|extra.(forbidden|inputs)|不支持")
_STREAMS_ONLY = re.compile(r"for non-streaming calls|only supports? stream")
_BAD_SCHEMA = re.compile(
    r"invalid schema for function|input_schema|function_declarations|function\.parameters|schema conversion failed"
)
_PLAINEST_SCHEMAS = {"schemas": "gemini", "plain_parameters": True, "strict": False}
_MEDIA_WORDS = {"image": "image|vision|图", "audio": "audio|音频", "file": r"\bfile|document|pdf"}
_TEXT_ONLY = re.compile(r"not a (multimodal|vlm)|only supported by certain|no endpoints found|content must be a string")


def lesson_of(error: ModelError, format: Format, host: str, *, may_change_wire: bool) -> dict[str, Any]:
    """The changes to the provider's row that would avoid `error`, if there are any."""
    rules, text = format.plan.provider, str(error).lower().replace("tool choice", "tool_choice")
    if type(error) is not ModelError:
        return {}
    lessons: list[dict[str, Any]] = []
    if error.status_code in (400, 404, 422):
        lessons += _about_fields(format, text)
    if error.status_code in (400, 404, 415, 422, 500):
        lessons += _about_content(format.plan, text)
    if may_change_wire and rules.wire == "responses" and error.status_code in (404, 405) and "openai.com" not in host:
        lessons.append({"wire": "chat"})
    if may_change_wire and rules.wire == "chat" and error.status_code in (400, 404) and "v1/responses" in text:
        lessons.append({"wire": "responses"})
    return next((new for new in lessons if any(getattr(rules, field) != new[field] for field in new)), {})


def _about_fields(format: Format, text: str) -> Iterator[dict[str, Any]]:
    rules = format.plan.provider
    sent = {*format.settings, "cache_control"}
    if rules.stream_usage:
        sent.add("stream_options")
    sent -= set(format.plan.extra_body)
    if "max_completion_tokens" not in text:
        sent.discard("max_tokens")
    yield from (lesson for field, lesson in _REFUSED.items() if field in sent and field in text)
    if re.search("missing|passed back", text):
        yield from (lesson for field, lesson in _MISSING.items() if field in text)
    if _STREAMS_ONLY.search(text):
        yield {"streams_only": True}
    if not _UNSUPPORTED.search(text):
        return
    if options := [name for name in _SAMPLING if name in sent and re.search(rf"\b{name}\b", text)]:
        yield {"refused_options": (*rules.refused_options, *options)}
    if not rules.needs_reasoning:
        kept = tuple(field for field in rules.replayed if not re.search(rf"['\"`.]{field}\b", text))
        if len(kept) < len(rules.replayed):
            yield {"replayed": kept}


def _about_content(plan: RequestPlan, text: str) -> Iterator[dict[str, Any]]:
    if plan.tools and _BAD_SCHEMA.search(text):
        yield _PLAINEST_SCHEMAS
    is_text_only = _TEXT_ONLY.search(text)
    # One damaged or odd image says nothing about the next.
    if not is_text_only and (not _UNSUPPORTED.search(text) or re.search("format|uploaded|decode", text)):
        return
    refused = {kind for kind in plan.media_sent if re.search(_MEDIA_WORDS[kind], text)}
    if refused := refused or (plan.media_sent if is_text_only else set()):
        yield {"media": tuple(kind for kind in plan.provider.media if kind not in refused)}
