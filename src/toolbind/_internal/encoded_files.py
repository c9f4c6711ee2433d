"""Files that someone has written into a text as base64. A model cannot read them there, and pays for every letter."""

from __future__ import annotations

import re
import string

from toolbind._internal.media import UNKNOWN_TYPE, Media, guessed_type, kind_of, sniffed_type, standard_base64

SHORTEST_FILE = 256
_SHORTEST_UNKNOWN = 4_096
"""What is shorter, and does not say what it is, may be a token or a cursor that the model must pass on."""
_MOST_KEPT = 4

_LETTER = r"(?:[\w+/-]|\\/)"  # JSON may escape a slash.
_BREAK = r"(?:\r?\n|(?:\\r)?\\n)"
_LAST_LINE = rf"(?:(?:{_LETTER}{{4}})*+(?:{_LETTER}{{2}}==|{_LETTER}{{3}}=)?(?![\w+/= -]))?"
_LINES = "|".join(rf"(?:{_LETTER}{{{width}}}{_BREAK}){{3,}}+" for width in (76, 64, 60))
_ENCODED = re.compile(
    r"(?:data:(?P<type>[\w.+-]{1,40}\\?/[\w.+-]{1,80})(?:;[\w=-]{1,40}){0,3};base64,|(?<![\w+/\\-])|(?<=\\n))"
    rf"(?P<data>(?:{_LINES}){_LAST_LINE}|(?:[\w+/-]++|\\/){{1,}}+(?<=[\w+/\\-]{{60}})={{0,2}})",
    re.ASCII,
)
_AS_ONE_LETTER = bytes(
    ord("a") if chr(code) in f"{string.ascii_letters}{string.digits}+/_-\\" else 0 for code in range(256)
)


def without_base64(text: str, keep: int = _MOST_KEPT) -> tuple[str, list[dict[str, str]]]:
    """The text with a line in place of each encoded file, and the first `keep` of those as blocks."""
    blocks: list[dict[str, str]] = []

    def replace(match: re.Match[str]) -> str:
        if (media := _file_in(match)) is None:
            return match[0]
        if len(blocks) == keep or media.mime_type == UNKNOWN_TYPE:
            return media.in_words("base64 cannot be read as text")
        blocks.append(media.block())
        return media.in_words("it follows this text")

    # Nearly every text is let off by this test, which is far quicker than the pattern.
    if len(text) < SHORTEST_FILE or b"a" * 60 not in text.encode("ascii", "replace").translate(_AS_ONE_LETTER):
        return text, blocks
    return _ENCODED.sub(replace, text), blocks


def _file_in(match: re.Match[str]) -> Media | None:
    written = match["data"]
    if len(written) < SHORTEST_FILE:
        return None
    data = standard_base64(re.sub(r"\\[rn]|\\", "", written))
    mime_type = sniffed_type(data) or (match["type"] or "").replace("\\", "")
    if not mime_type:
        # Hexadecimal digits, a gene and a ruled line lack one of these.
        if len(data) < _SHORTEST_UNKNOWN or not all(re.search(kind, written) for kind in ("[G-Z]", "[g-z]", "[0-9]")):
            return None
        mime_type = guessed_type(data)
    return Media(kind_of(mime_type), mime_type, data)
