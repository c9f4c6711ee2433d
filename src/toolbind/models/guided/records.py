"""Whether an id from a list belongs to the entry that the user described. A small model often takes the first."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from toolbind.models.guided.evidence import Evidence, plain, stands_in
from toolbind.models.guided.reading.dates import dates_in
from toolbind.models.guided.reading.kinds import is_identifier
from toolbind.models.guided.reading.language import HAN
from toolbind.models.guided.reading.preferences import preferred, states_a_preference
from toolbind.models.guided.reading.requests import SEVERAL
from toolbind.models.guided.reading.results import Listed, entries_in
from toolbind.tools.search.words import tokens, words

_PICKS_ONE = re.compile(
    r"\d|[最第早晚午刚上下前后今明昨新旧这那它他她周月]|随便|任意|[^\W\da-z]{2}的|est\b"
    r"|\b(?:it|that|this|same|any|first|second|last|next|new|old|morning|afternoon|evening|\w*day|tomorrow|tonight)\b"
)
_ANY_ONE = re.compile(r"\bone of (?:my|the|our) \w+\W*(?:please\W*)?$|某一?个|其中一")


class Pick:
    """The entry that the model took from a list, beside those that it passed over."""

    def __init__(self, evidence: Evidence, identifier: str, translate: Callable[[str], str]) -> None:
        self._evidence, self._translate = evidence, translate
        self._chosen, self._others = _choice(evidence, identifier)

    def better_match(self) -> Listed | None:
        """An entry that has the request's words that the chosen one has, and more of them or what it prefers."""
        if not (self._chosen and self._others):
            return None
        has = _shared_terms(self._request, self._chosen)
        shared = [(entry, _shared_terms(self._request, entry)) for entry in self._others]
        richer = [(entry, len(terms)) for entry, terms in shared if terms > has]
        if richer:
            most = max(count for _, count in richer)
            return self._preferred([entry for entry, count in richer if count == most])[0]
        equals = [entry for entry, terms in shared if terms == has]
        best = self._preferred([self._chosen, *equals])
        return None if self._chosen in best else best[0]

    def _preferred(self, entries: list[Listed]) -> list[Listed]:
        evidence = self._evidence
        is_plain = len(evidence.plan) < 3 and not (evidence.has_a_condition or evidence.has_failed)
        return preferred(plain(" ".join(evidence.request)), entries) if is_plain else entries

    def is_a_guess(self) -> bool:
        """Whether nothing in the request tells the entries apart: "cancel my order", with three orders."""
        said = plain(" ".join(self._evidence.questions))
        if not (self._chosen and self._others):
            return False
        if _ANY_ONE.search(plain(self._evidence.question)) or self._evidence.is_vague:
            return True
        if _PICKS_ONE.search(said) or states_a_preference(said):
            return False
        if HAN.search(self._chosen.text) and not HAN.search(said):
            return False  # A translation seldom hits the very characters.
        shared = [_pieces(self._request) & _pieces(entry.text) for entry in (self._chosen, *self._others)]
        return not shared[0] - set.intersection(*shared)

    @cached_property
    def _request(self) -> str:
        """In the user's words, in the plan's, and in English if the entries are."""
        said = " ".join(self._evidence.request)
        texts = [said, *(part.text for part in self._evidence.parts_left[:1])]
        texts += map(str, self._evidence.days_named.values())
        if HAN.search(said) and not any(HAN.search(entry.text) for entry in self._others):
            texts.append(self._translate(said))
        return plain(" ".join(texts))


def id_named(evidence: Evidence, name: str) -> str | None:
    """The id of the one entry that has `name`, for a model that wrote the name in its place."""
    wanted = "".join(tokens(name))
    for done in reversed(evidence.done):
        ids = [entry.id for entry in entries_in(done.result.text) if wanted in "".join(tokens(entry.text))]
        if len(wanted) > 1 and len(ids) == 1 and ids[0] and not done.failed:
            return ids[0]
    return None


def entry_described(evidence: Evidence) -> Listed | None:
    """The one entry of the latest result that has most of the request's words."""
    entries = evidence.latest_entries
    request = plain(" ".join([*evidence.request, *map(str, evidence.days_named.values())]))
    scores = [len(_shared_terms(request, entry)) for entry in entries]
    best = max(scores, default=0)
    return entries[scores.index(best)] if best and scores.count(best) == 1 else None


def is_related(evidence: Evidence, query: str) -> bool:
    """Whether a query has some of the conversation's words. One in the other language may be a translation."""
    if words(query) and (evidence.tool_words.issuperset(words(query)) or evidence.is_only_described(query)):
        return False  # "order id" finds no order.
    known = f"{evidence.said} {evidence.found}"
    is_translated = bool(HAN.search(query)) != bool(HAN.search(evidence.said))
    return is_translated or not words(query) or plain(query) in known or bool(_pieces(query) & _pieces(known))


def _choice(evidence: Evidence, identifier: str) -> tuple[Listed | None, list[Listed]]:
    """The entry that the model picked from a list, and those that it passed over."""
    if stands_in(identifier, evidence.said) or SEVERAL.search(" ".join(evidence.request)):
        return None, []
    changes = [done.call for done in evidence.done if done.call.name in evidence.writes]
    handled = {str(value) for call in changes for name, value in call.args.items() if is_identifier(name)}
    # In a later turn, "give it to Ann" names a new value, and not the entry that is Ann's.
    picks_anew = states_a_preference(plain(evidence.question))
    for done in reversed([*evidence.earlier, *evidence.done] if picks_anew else evidence.done):
        entries = entries_in(done.result.text)
        chosen = [entry for entry in entries if entry.id == identifier]
        if len(chosen) == 1:
            return chosen[0], [entry for entry in entries if entry.id and entry.id not in {identifier, *handled}]
    return None, []


def _shared_terms(request: str, entry: Listed) -> set[str]:
    """Two Chinese characters agree by chance too often, unless they are a whole value."""
    values = {token for token in tokens(entry.text) if len(token) == 2 and HAN.match(token)}
    values.update(map(str, dates_in(entry.text)))
    return (_pieces(request, 3) & _pieces(entry.text, 3)) | {value for value in values if value in request}


def _pieces(text: str, length: int = 2) -> set[str]:
    """English words, and each stretch of `length` Chinese characters."""
    pieces = set()
    for word in words(text):
        if HAN.match(word):
            pieces |= {word[start : start + length] for start in range(len(word) - length + 1)}
        elif len(word) > 2 and not word.isdecimal():
            pieces.add(word)
    return pieces
