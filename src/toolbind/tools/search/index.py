"""Finding the few tools that a question needs among many."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from operator import mul
from typing import Any, Generic, Protocol, TypeVar

from toolbind.errors import ConfigurationError
from toolbind.tools import tool_spec
from toolbind.tools.search.thesaurus import EVERYDAY, FIELDS
from toolbind.tools.search.words import IDEOGRAPH, meanings, words

T = TypeVar("T")

# BM25F, with the usual constants. The fields are: name, description, parameter names and choices, parameter texts.
_SATURATION, _LENGTH_EFFECT = 1.2, 0.75
_FIELD_WEIGHTS = (3.0, 1.5, 1.0, 0.5)
# What a match counts for, beside 1 for a whole word.
_MEANING, _PREFIX, _PHRASE, _CHARACTER, _NUMBER = 0.5, 0.5, 0.25, 0.3, 0.2
_EMBEDDING_SHARE = 0.6
_THESAURUS = f"{EVERYDAY},{FIELDS}"
# Names and quoted text are mostly a call's arguments, and say less about its tool.
_VALUE = re.compile(r"""(?<!\w)'[^']{1,80}'|"[^"]{1,80}"|[“《][^”》]{1,80}[”》]|(?<=[a-z,] )[A-Z]\w+(?: [A-Z]\w+)*""")
_VALUE_WEIGHT = 0.5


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
        scores: dict[int, float] = defaultdict(float)
        for term, weight in _question_terms(query).items():
            for position, score in self._postings.get(term, ()):
                scores[position] += weight * score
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


def _question_terms(question: str) -> dict[str, float]:
    terms = dict(_terms(question))
    outside_values = dict(_terms(_VALUE.sub(" ", question)))
    return {
        term: weight if term in outside_values or term.startswith("=") else weight * _VALUE_WEIGHT
        for term, weight in terms.items()
    }


def _terms(text: str) -> Iterator[tuple[str, float]]:
    """Everything that a text can be matched by, with its weight. Chinese has no spaces, so it goes by pairs."""
    found = words(text)
    for word in found:
        if IDEOGRAPH.match(word):
            yield from ((first + second, 1.0) for first, second in pairwise(word))
            yield from ((character, _CHARACTER) for character in word)
        elif word.isdigit():
            yield word, _NUMBER
        else:
            yield word, 1.0
            yield f"{word[:4]}*", _PREFIX
        yield from ((f"={meaning}", _MEANING) for meaning in meanings(word, _THESAURUS))
    yield from ((f"{first} {second}", _PHRASE) for first, second in pairwise(found))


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
        rarity = math.log(1 + (len(tools) - len(holders) + 0.5) / (len(holders) + 0.5))
        postings[term] = [(position, rarity * count / (count + _SATURATION)) for position, count in holders.items()]
    return postings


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
