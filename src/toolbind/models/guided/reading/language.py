"""The language that an answer should be in, and the words of a name."""

from __future__ import annotations

import re
from collections.abc import Sequence

CHINESE, ENGLISH, UNKNOWN = "中文", "English", "in the language that the user wants"

WANTS_ENGLISH = re.compile(r"english|pinyin|英[文语]|拼音", re.IGNORECASE)
HAN = re.compile(r"[一-鿿]")
_KANA_OR_HANGUL = re.compile(r"[぀-ヿ가-힯]")
_WORD = re.compile(r"\b[A-Za-z][a-z']+\b", re.ASCII)
_ENGLISH = re.compile(
    r"\b(?:the|and|is|are|it|to|of|for|what|which|who|how|my|me|I|you|please|thanks|that|this|with|on|at|hello|hi)\b",
    re.IGNORECASE,
)
_TERSE_ENGLISH = re.compile(
    r"^(?:add|book|cancel|check|close|create|delete|find|get|list|open|order|pay|remove|renew|search|send|set|show|"
    r"track|turn|update) |\b(?:all|can|does|from|today|tomorrow|weather|when|where|why)\b",
    re.IGNORECASE,
)
_NAMES_A_LANGUAGE = re.compile(
    r"(?:用|成|为|以)[英日法德韩俄][文语]|\b(?:in|into|to) (?:English|Chinese|Japanese|French|German|Spanish|Korean)\b"
)


def language_label(questions: Sequence[str]) -> str:
    """From the latest message that shows it: "72" and "OK" do not."""
    for text in reversed(questions):
        if _NAMES_A_LANGUAGE.search(text) or _KANA_OR_HANGUL.search(text):
            return UNKNOWN
        characters, is_english = len(HAN.findall(text)), _ENGLISH.search(text)
        if characters and (not is_english or characters > 2 * len(_WORD.findall(text))):
            return CHINESE
        if is_english:
            return ENGLISH
    # Speakers of any language type "close APP-9", so it counts only where nothing else does.
    return ENGLISH if any(map(_TERSE_ENGLISH.search, questions)) else UNKNOWN


def names_a_language(text: str) -> bool:
    return bool(_NAMES_A_LANGUAGE.search(text))


def words_of(name: str) -> str:
    """`getUser_ID` gives "get user id"."""
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).lower().strip()
