"""Which runs to list, as a condition on `toolbind_runs r`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from toolbind.errors import ConfigurationError

_REASONS = ("answer", "return_direct", "paused", "stopped", "limit", "error", "cancelled", "unfinished")
OUTCOMES = ("failed", *_REASONS, "tool_calls", "result")
_MAX_WORDS, _MAX_SEARCH_CHARS = 10, 1_000

_SPANS = "SELECT 1 FROM toolbind_spans WHERE run = r.id"
FAILED = f"EXISTS ({_SPANS} AND failed)"
_CONDITIONS = {
    "thread_id": "thread_id = :thread_id",
    # The plus keeps SQLite from fetching and sorting all of a user's runs for the newest few.
    "thread_prefix": "+thread_id >= :thread_prefix AND +thread_id < :thread_prefix || char(0x10FFFF)",
    "since": "started >= :since",
    "until": "started < :until",
    "before": "(started, rowid) < (SELECT started, rowid FROM toolbind_runs WHERE id = :before)",
    "reason": "coalesce(reason, 'unfinished') = :reason",
    "failed": f"{FAILED} = :failed",
    "tool": f"EXISTS ({_SPANS} AND kind = 'tool' AND name = :tool)",
    "failed_tool": f"EXISTS ({_SPANS} AND kind = 'tool' AND name = :failed_tool AND failed)",
}
# A span is JSON, whose own keys must not match. It is parsed only if its text has the word, in JSON's spelling.
_HAS_WORD = f"""(
    question LIKE <word> OR answer LIKE <word> OR r.id LIKE <start>
    OR EXISTS ({_SPANS} AND kind = 'tool' AND (
        name LIKE <word>
        OR (input LIKE <json> AND json_valid(input) AND json_extract(input, '$.args') LIKE <json>)
        OR (output LIKE <json> AND json_valid(output) AND json_extract(output, '$.result') LIKE <word>)
    ))
    OR EXISTS ({_SPANS} AND failed AND json_valid(output) AND json_extract(output, '$.error.message') LIKE <word>)
)"""


def condition_of(filters: Mapping[str, object], outcome: str | None, search: str) -> tuple[str, dict[str, object]]:
    """The SQL, and the values that it names."""
    if outcome not in (None, *OUTCOMES):
        raise ConfigurationError(f"{outcome!r:.40} is no outcome. The outcomes are: {', '.join(OUTCOMES)}.")
    words = search.encode(errors="backslashreplace").decode().split()
    if len(words) > _MAX_WORDS or len(search) > _MAX_SEARCH_CHARS:
        raise ConfigurationError(f"Search for at most {_MAX_WORDS} words and {_MAX_SEARCH_CHARS:,} characters.")
    values = {**filters, **({"failed": True} if outcome == "failed" else {"reason": outcome})}
    if values["failed"]:
        values["failed_tool"] = values["tool"]
    conditions = [sql for name, sql in _CONDITIONS.items() if values.get(name) is not None]
    for number, word in enumerate(words):
        conditions.append(re.sub(r"<(\w+)>", rf":\g<1>{number} ESCAPE '!'", _HAS_WORD))
        values[f"word{number}"] = f"%{_literal(word)}%"
        values[f"json{number}"] = f"%{_literal(json.dumps(word, ensure_ascii=False)[1:-1])}%"
        values[f"start{number}"] = f"{_literal(word)}%" if len(word) >= 8 else None
    return " AND ".join(conditions) or "1", values


def _literal(text: str) -> str:
    return re.sub(r"[!%_]", r"!\g<0>", text)
