"""Whether an id from a list belongs to the entry that the user described. A small model often takes the first."""

from __future__ import annotations

import json
import re

from toolbind.models.guided.evidence import Evidence, plain, stands_in
from toolbind.models.guided.kinds import is_identifier

_BY_EXCLUSION = re.compile(r"除了|其[他它余]|别的|所有|全部|都|\b(?:except|other|others|rest|all|every)\b")
_TERM = re.compile(r"(?=([一-鿿]{3}))|\b([a-z]{4,})\b")
_SHORT_VALUE = re.compile(r'"([一-鿿]{2})"')
_COMMON = frozenset(["that", "this", "with", "from", "have", "what", "please", "when", "then", "them", "about"])


def better_match(evidence: Evidence, identifier: str) -> str | None:
    """Words of the request that another entry has, beyond all those that the entry of `identifier` has."""
    request = plain(" ".join(evidence.request))
    if stands_in(identifier, evidence.said) or _BY_EXCLUSION.search(request):
        return None
    changes = [done.call for done in evidence.done if done.call.name in evidence.writes]
    handled = {str(value) for call in changes for name, value in call.args.items() if is_identifier(name)}
    for done in reversed(evidence.done):
        entries = _entries(done.result.text)
        chosen = [entry for entry in entries if stands_in(identifier, entry)]
        if len(chosen) != 1:
            continue
        has = _shared_terms(request, chosen[0])
        left = (entry for entry in entries if not any(stands_in(value, entry) for value in handled))
        richer = [terms for entry in left if (terms := _shared_terms(request, entry)) > has]
        return min(max(richer, key=len) - has, key=request.index) if richer else None
    return None


def _entries(result: str) -> list[str]:
    try:
        data = json.loads(result)
    except (ValueError, RecursionError):
        return plain(result).splitlines()
    if isinstance(data, dict) and len(lists := [part for part in data.values() if isinstance(part, list)]) == 1:
        data = lists[0]
    if isinstance(data, dict):
        data = list(data.items())
    return [plain(json.dumps(entry, ensure_ascii=False)) for entry in data] if isinstance(data, list) else []


def _shared_terms(request: str, entry: str) -> set[str]:
    terms = {han or word for han, word in _TERM.findall(request)} - _COMMON
    return {term for term in terms if term in entry} | {name for name in _SHORT_VALUE.findall(entry) if name in request}
