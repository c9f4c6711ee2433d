"""Finding the few tools that a question needs among many."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import pairwise
from operator import mul
from typing import Any, Generic, Protocol, TypeVar

from toolbind.errors import ConfigurationError
from toolbind.tools import tool_spec
from toolbind.tools.search.thesaurus import EVERYDAY, FIELDS
from toolbind.tools.search.words import IDEOGRAPH, meanings, words

T = TypeVar("T")

# BM25F. The fields are: name, description, parameter names and choices, parameter texts.
_SATURATION, _LENGTH_EFFECT = 0.9, 0.75
_FIELD_WEIGHTS = (2.5, 1.5, 1.0, 0.5)
# What a match counts for, beside 1 for a whole word.
_MEANING, _PREFIX, _PHRASE, _CHARACTER, _NUMBER = 0.6, 0.25, 0.3, 0.3, 0.2
_EMBEDDING_SHARE = 0.6
_THESAURUS = f"{EVERYDAY},{FIELDS}"
# A tool gains this much if the question has every word of its name, so that a general tool beats a special one.
_NAME_GAIN = 0.5
_MOST_RESCORED = 50
_BETWEEN_REQUESTS = re.compile(
    r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])[.?!;]\s+|[。？！；\n]|\b(?:and also|and then|as well as)\b"
    r"|[,，]\s*(?:and |then |also |再|并且|还有|同时)|另外|然后|顺便"
)
_MOST_REQUESTS = 12
_REQUEST_GAIN = 2.0


class Embeddings(Protocol):
    def embed_documents(self, texts: list[str], /) -> Sequence[Sequence[float]]: ...

    def embed_query(self, text: str, /) -> Sequence[float]: ...


class ToolIndex(Generic[T]):
    """Ranks tools, functions or schemas by their relevance to a question, in English or Chinese.

    Keywords need no model. `embeddings`, an object with `embed_documents` and `embed_query`, adds matches by meaning.
    """

    def __init__(self, tools: Iterable[T], *, embeddings: Embeddings | None = None) -> None:
        if embeddings is not None and not all(hasattr(embeddings, name) for name in ("embed_documents", "embed_query")):
            raise ConfigurationError(
                f"embeddings needs embed_documents and embed_query; {embeddings!r:.60} lacks them."
            )
        if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
            raise ConfigurationError(f"ToolIndex takes a list of tools, not {tools!r:.80}. Put it in brackets.")
        self._tools = list(tools)
        fields = [_fields(tool_spec(tool)) for tool in self._tools]
        self._names = [name for name, *_ in fields]
        self._postings = _postings(fields)
        self._name_words = list(map(self._words_of, self._names))
        self._embeddings = embeddings if fields else None
        if self._embeddings is not None:
            documents = [f"{name.replace('_', ' ')}: {description}" for name, description, *_ in fields]
            self._vectors = [_unit(vector) for vector in self._embeddings.embed_documents(documents)]

    def __len__(self) -> int:
        return len(self._tools)

    def search(self, query: str, k: int = 5) -> list[T]:
        """Up to `k` of the objects that were indexed, best first. By keywords alone, an unrelated query finds none."""
        if not isinstance(query, str) or not isinstance(k, int) or k < 0:
            raise ConfigurationError(f"search takes a text and a count of 0 or more, not {query!r:.60} and {k!r}.")
        scores = self._keyword_scores(query)
        if 1 < len(requests := _BETWEEN_REQUESTS.split(query.strip(" .?!。？！"))) <= _MOST_REQUESTS:
            scores = _with_each_request(scores, map(self._keyword_scores, requests))
        if self._embeddings is not None and query.strip():
            asked = _unit(self._embeddings.embed_query(query))
            scores = _blend(scores, [sum(map(mul, asked, vector)) for vector in self._vectors])
        if query.strip() in self._names:
            scores[self._names.index(query.strip())] = math.inf
        best: dict[str, T] = {}  # One for each name: a model cannot be offered two.
        for position in sorted(sorted(scores), key=scores.__getitem__, reverse=True):
            if len(best) == k:
                break
            best.setdefault(self._names[position], self._tools[position])
        return list(best.values())

    def _keyword_scores(self, text: str) -> dict[int, float]:
        terms = _asked_terms(text)
        scores: dict[int, float] = defaultdict(float)
        for term, weight in terms.items():
            for position, score in self._postings.get(term, ()):
                scores[position] += weight * score
        for position in nlargest(_MOST_RESCORED, scores, key=scores.__getitem__):
            asked = sum(share for share, forms in self._name_words[position] if not forms.isdisjoint(terms))
            scores[position] *= 1 + _NAME_GAIN * asked
        return scores

    def _words_of(self, name: str) -> list[tuple[float, set[str]]]:
        """Each word's share of the name, by its rarity, and the terms that match it."""
        rarities = {word: _rarity(len(self._postings.get(word, ())), len(self._tools)) for word in words(name)}
        return [(rarity / sum(rarities.values()), set(dict(_word_terms(word)))) for word, rarity in rarities.items()]


def _with_each_request(whole: Mapping[int, float], requests: Iterable[Mapping[int, float]]) -> dict[int, float]:
    """In a question that asks several things, the best tool for each rises above the runners-up for the longest."""
    best = max(whole.values(), default=1.0)
    gains: dict[int, float] = defaultdict(float)
    for scores in filter(None, requests):
        top = max(scores.values())
        weight = min(1.0, 3 * top / best)  # A remark such as "Thanks" matches weakly, and lifts little.
        for position, score in scores.items():
            gains[position] = max(gains[position], weight * (score / top) ** 2)
    return {position: score / best + _REQUEST_GAIN * gains[position] for position, score in whole.items()}


def _fields(spec: Mapping[str, Any]) -> tuple[str, str, str, str]:
    labels: list[str] = []
    texts: list[str] = []
    pending = [spec.get("parameters")]
    while pending:
        if isinstance(schema := pending.pop(), Mapping):
            properties = schema["properties"] if isinstance(schema.get("properties"), Mapping) else {}
            labels += [*properties, *map(str, schema.get("enum") or ())]
            texts.append(str(schema.get("description", "")))
            pending += [*properties.values(), schema.get("items"), *(schema.get("anyOf") or ())]
    return spec["name"], spec.get("description") or "", " ".join(labels), " ".join(texts)


def _asked_terms(question: str) -> dict[str, float]:
    """Two words of one field, such as "euro" and "USD", say more than one."""
    counts = Counter(_terms(question))
    return {
        term: weight * math.sqrt(min(count, 3)) if term.startswith("=") else weight
        for (term, weight), count in counts.items()
    }


def _terms(text: str) -> Iterator[tuple[str, float]]:
    """Everything that a text can be matched by, with its weight."""
    found = words(text)
    for word in found:
        yield from _word_terms(word)
    yield from ((f"{first} {second}", _PHRASE) for first, second in pairwise(found))


def _word_terms(word: str) -> Iterator[tuple[str, float]]:
    """Chinese has no spaces, so it goes by pairs."""
    if IDEOGRAPH.match(word):
        yield from ((first + second, 1.0) for first, second in pairwise(word))
        yield from ((character, _CHARACTER) for character in word)
    elif word.isdigit():
        yield word, _NUMBER
    else:
        yield word, 1.0
        yield f"{word[:4]}*", _PREFIX
    yield from ((f"={meaning}", _MEANING) for meaning in meanings(word, _THESAURUS))


def _postings(tools: Sequence[Sequence[str]]) -> dict[str, list[tuple[int, float]]]:
    """Each term's finished score in each tool that has it, so that a search only adds."""
    frequencies: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for field, weight in enumerate(_FIELD_WEIGHTS):
        column = [[term for term, _ in _terms(texts[field])] for texts in tools]
        average = sum(map(len, column)) / (sum(map(bool, column)) or 1)
        for position, terms in enumerate(column):
            for term in terms:
                frequencies[term][position] += weight / (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(terms) / average)
    postings = {}
    for term, holders in frequencies.items():
        rarity = _rarity(len(holders), len(tools))
        postings[term] = [(position, rarity * count / (count + _SATURATION)) for position, count in holders.items()]
    return postings


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _unit(vector: Sequence[float]) -> list[float]:
    length = math.hypot(*vector) or 1.0
    return [float(part) / length for part in vector]


def _blend(keywords: Mapping[int, float], similarities: Sequence[float]) -> dict[int, float]:
    """Scale both scores to 0..1 and mix them."""
    best, low = max(keywords.values(), default=1.0), min(similarities)
    spread = max(similarities) - low or 1.0
    return {
        position: _EMBEDDING_SHARE * (similarity - low) / spread
        + (1 - _EMBEDDING_SHARE) * keywords.get(position, 0.0) / best
        for position, similarity in enumerate(similarities)
    }
