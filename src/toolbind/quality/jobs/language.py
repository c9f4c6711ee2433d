"""Whether a text is Chinese or English, going by its script."""

import re

from toolbind.tools.search.words import IDEOGRAPH

LANGUAGES = {"zh": "Chinese", "en": "English"}
_CHINESE_RUN = re.compile(f"(?:{IDEOGRAPH.pattern})+")
_PLAIN_WORD = re.compile(r"(?<![\w@./-])[a-z]{2,}(?![\w@/-])", re.ASCII)  # Not a name, a code or an address.
_CHARACTERS_PER_WORD = 1.5


def language_of(text: str, quoted: str = "") -> str | None:
    """A key of `LANGUAGES`, or None. Words that are also in `quoted` decide only if there are no others."""
    runs, words = _CHINESE_RUN.findall(text), _PLAIN_WORD.findall(text)
    quoted_words = set(_PLAIN_WORD.findall(quoted.lower()))
    own_runs = [run for run in runs if run not in quoted]
    own_words = [word for word in words if word not in quoted_words]
    if own_runs or own_words:
        runs, words = own_runs, own_words
    if not runs and not words:
        return "en" if re.search(r"\b[A-Z][a-z]+\b", text) else None
    return "zh" if sum(map(len, runs)) >= _CHARACTERS_PER_WORD * len(words) else "en"
