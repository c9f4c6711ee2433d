"""A gateway hides whose rules apply. Some refusals show a rule that can be met, and it is then followed for good."""

from __future__ import annotations

import re
from typing import Any

from toolbind.errors import ModelError
from toolbind.models.remote.wire.format import Format

_REFUSED: dict[str, dict[str, Any]] = {
    "tool_choice": {"tool_choices": (), "while_thinking": {}},
    "stream_options": {"stream_usage": False},
    "parallel_tool_calls": {"parallel_calls": "unknown"},
    "max_tokens": {"length_field": "max_completion_tokens"},
}
_MISSING: dict[str, dict[str, Any]] = {
    "reasoning_content": {"needs_reasoning": True},
    "thought_signature": {"needs_signature": True},
}


def lesson_of(error: ModelError, format: Format, host: str, *, may_change_wire: bool) -> dict[str, Any]:
    """The changes to the provider's row that would avoid `error`, if there are any."""
    rules, text = format.plan.provider, str(error).lower().replace("tool choice", "tool_choice")
    if type(error) is not ModelError:
        return {}
    lessons = []
    if error.status_code in (400, 404, 422):
        sent = {*format.settings, *(["stream_options"] if rules.stream_usage else [])} - set(format.plan.extra_body)
        if "max_completion_tokens" not in text:
            sent.discard("max_tokens")
        lessons += [lesson for field, lesson in _REFUSED.items() if field in sent and field in text]
        if re.search("missing|passed back", text):
            lessons += [lesson for field, lesson in _MISSING.items() if field in text]
    if may_change_wire and rules.wire == "responses" and error.status_code in (404, 405) and "openai.com" not in host:
        lessons.append({"wire": "chat"})
    if may_change_wire and rules.wire == "chat" and error.status_code in (400, 404) and "v1/responses" in text:
        lessons.append({"wire": "responses"})
    return next((new for new in lessons if any(getattr(rules, field) != new[field] for field in new)), {})
