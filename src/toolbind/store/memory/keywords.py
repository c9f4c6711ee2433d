"""How well texts fit a query by their words, in Chinese or English, with no model."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from operator import add

from toolbind.tools.search.words import IDEOGRAPH, meanings, words

_SATURATION, _LENGTH_EFFECT = 1.2, 0.75  # BM25's usual constants.
# What a match counts for, beside 1 for a word or a pair of characters.
_MEANING, _CHARACTER = 0.5, 0.3


def keyword_scores(query: str, texts: Sequence[str]) -> list[float]:
    """BM25 as a share of the most that a text could score: 0 with no word in common, and always below 1."""
    asked = set(_terms(query))
    lengths, matches = [], []
    for text in texts:
        terms = _terms(text)
        lengths.append(len(terms))
        matches.append(Counter(filter(asked.__contains__, terms)))
    holders = Counter(term for found in matches for term in found)
    if not holders:
        return [0.0] * len(texts)
    worth = {
        term: _weight(term) * math.log(1 + (len(texts) - holders[term] + 0.5) / (holders[term] + 0.5))
        for term in sorted(asked)
    }
    most, average = sum(worth.values()), sum(lengths) / len(texts)
    scores = []
    for found, length in zip(matches, lengths, strict=True):
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / average)
        scores.append(math.fsum(worth[term] * count / (count + damping) for term, count in found.items()) / most)
    return scores


def _terms(text: str) -> list[str]:
    """Chinese has no spaces, so it goes by characters and their pairs. A meaning joins "city" to 城市."""
    terms: list[str] = []
    for word in words(text):
        if IDEOGRAPH.match(word):
            terms += word
            terms += map(add, word, word[1:])
        else:
            terms.append(word)
        terms += (f"={meaning}" for meaning in meanings(word))
    return terms


def _weight(term: str) -> float:
    if term.startswith("="):
        return _MEANING
    return _CHARACTER if len(term) == 1 else 1.0
