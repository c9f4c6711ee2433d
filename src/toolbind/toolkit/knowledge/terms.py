"""Text as terms for full-text search. What `indexed_terms` gives is stored: a change needs a new index format.

Scripts without spaces become single characters and pairs, so any word is found with no dictionary. LanceDB's own n-gram
tokenizer would cut English words up too. LanceDB then stems the terms and folds their accents.
"""

import re
import unicodedata
from operator import add

# Thai, Lao, kana, Chinese and Hangul.
_UNSPACED = "\u0e01-\u0eff\u3007\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_WRAPPED_LINE = re.compile(rf"\n(?<=[{_UNSPACED}]\n)(?=[{_UNSPACED}])")
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
# Rare in documents, so they would outweigh what the question is about.
_QUESTION_WORDS = re.compile(
    r"请问|为什么|怎么[办样]?|怎样|如何|什么|哪[些个里]?|是否|(?<!目)的(?!士)|[了吗呢呀啊]"
    r"|\b(?:a|an|and|are|be|can|do|does|for|how|i|in|is|it|me|my|of|on|or|should|the|to|what|when|where|which|who|why)\b"
)


def indexed_terms(text: str) -> str:
    return " ".join(_terms(_WRAPPED_LINE.sub("", _folded(text))))


def query_terms(query: str) -> str:
    query = _folded(query)
    return " ".join(dict.fromkeys(_terms(_QUESTION_WORDS.sub(" ", query)) or _terms(query)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _terms(text: str) -> list[str]:
    terms: list[str] = []
    for run, word in _TOKEN.findall(text):
        if run:
            terms += run
            terms += map(add, run, run[1:])
        else:
            terms.append(word)
            if not word.isalpha() and not word.isdecimal():  # "X1Pro" is also found by "X1 Pro", and "E03" by "E-03".
                terms += _LETTERS_OR_DIGITS.findall(word)
    return terms
