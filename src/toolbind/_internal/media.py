"""Images, audio and files in a message's content, in every spelling that LangChain, MCP and the providers use."""

from __future__ import annotations

import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

MediaKind = Literal["image", "audio", "file"]
MAX_MEDIA_BYTES = 20_000_000

_KINDS: dict[str, MediaKind] = {
    **dict.fromkeys(("image", "image_url", "input_image"), "image"),
    **dict.fromkeys(("audio", "audio_url", "input_audio"), "audio"),
    **dict.fromkeys(("file", "input_file", "document", "text-plain", "video"), "file"),
}
_SIGNATURES = {
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"%PDF-": "application/pdf",
    b"ID3\x03": "audio/mpeg",
    b"ID3\x04": "audio/mpeg",
}
_BLOCK_FIELDS = frozenset(
    (*_KINDS, *("type", "text", "source", "source_type", "url", "base64", "data", "id", "file_id", "file_data"))
) | {"mime_type", "mimeType", "filename", "detail", "extras", "metadata", "annotations", "cache_control"}
# A data URL, or bare base64 that starts as a PNG, JPEG, GIF, PDF or RIFF file does.
_IN_TEXT = re.compile(
    r"(?:data:(?P<type>[\w.+-]{1,40}/[\w.+-]{1,80})(?:;[\w=-]{1,40}){0,3};base64,|(?=iVBORw0K|/9j/|R0lGOD|JVBERi0|UklGR))"
    r"(?<![A-Za-z0-9+/])(?P<data>[A-Za-z0-9+/]{256,}+={0,2})"
)
_SIGNS = (";base64,", "iVBORw0K", "/9j/", "R0lGOD", "JVBERi0", "UklGR")
_MOST_FROM_TEXT = 4
_RIFF_FORMS = {b"WEBP": "image/webp", b"WAVE": "audio/wav"}


class Media(NamedTuple):
    """It has one of `base64`, `url` and `file_id`."""

    kind: MediaKind
    mime_type: str = ""
    base64: str = ""
    url: str = ""
    file_id: str = ""
    filename: str = ""
    detail: str = ""

    @property
    def size(self) -> int:
        return len(self.base64) * 3 // 4

    @property
    def address(self) -> str:
        return self.url or f"data:{self.mime_type};base64,{self.base64}"

    def data(self) -> bytes:
        """Raises ValueError if the base64 is damaged."""
        return a2b_base64(self.base64)

    def block(self) -> dict[str, str]:
        """As LangChain's standard content block."""
        fields = {name: value for name, value in self._asdict().items() if value and name != "kind"}
        return {"type": self.kind, **fields}

    def in_words(self, reason: str) -> str:
        """The line that stands in for it."""
        facts = [self.filename, self.mime_type, self.url[:300] or self.file_id]
        if self.base64:
            facts.append(f"{max(1, round(self.size / 1000)):,} kB")
        what = {"image": "An image", "audio": "An audio clip", "file": "A file"}[self.kind]
        return f"[{what} ({', '.join(filter(None, facts))}) is left out here: {reason}.]"


def media_in(block: Any) -> Media | None:
    """None if the block is of another kind, or holds no media."""
    if not isinstance(block, Mapping):
        return None
    label = block.get("type") or next(iter(block), None)  # DashScope's own blocks have no type.
    if not isinstance(label, str) or label not in _KINDS:
        return None
    inner = block.get(label) or block.get("image_url") or block.get("source")
    fields = {**block, **(inner if isinstance(inner, Mapping) else {"url": inner or block.get("url")})}

    def first(*names: str) -> str:
        return next((value for name in names if isinstance(value := fields.get(name), str) and value), "")

    mime_type, data = first("mime_type", "media_type", "mimeType"), first("base64", "data", "file_data")
    url, file_id = first("url", "file_url"), first("file_id")
    if first("source_type") == "id":
        file_id = first("id")
    if "text" in (first("source_type"), first("type")) or (label == "text-plain" and not data):
        data, mime_type = _encoded(first("text", "data").encode(errors="replace")), mime_type or "text/plain"
    if (address := url or data).startswith("data:"):
        header, _, data = address.removeprefix("data:").partition(",")
        url, mime_type = "", header.partition(";")[0] or mime_type
    if label == "input_audio" and first("format"):
        mime_type = f"audio/{first('format')}"
    mime_type = _sniffed(data) or mime_type.lower()
    if not (url or file_id or (data and mime_type)):
        return None
    kind = kind_of(mime_type) if data and mime_type.startswith(("image/", "audio/")) else _KINDS[label]
    extras = fields.get("extras") or fields.get("metadata")
    fields.update(extras if isinstance(extras, Mapping) else ())
    return Media(kind, mime_type, data, "" if data else url, file_id, first("filename"), first("detail"))


def result_blocks(value: Any) -> list[dict[str, Any]] | None:
    """A function's result as content blocks, if it is media or a list of blocks with media. Other data gives None."""
    blocks: list[dict[str, Any]] = []
    has_media = False
    room = MAX_MEDIA_BYTES
    for item in value if isinstance(value, list | tuple) else [value]:
        is_block = isinstance(item, dict) and "type" in item and item.keys() <= _BLOCK_FIELDS
        media = media_in(item) if is_block else None
        if isinstance(item, bytes | bytearray):
            media = _from_bytes(bytes(item))
        if media:
            has_media, fits = True, media.size <= room
            room -= media.size if fits else 0
            blocks.append(media.block() if fits else {"type": "text", "text": media.in_words("it is too large")})
        elif isinstance(item, str):
            blocks.append({"type": "text", "text": item})
        elif is_block and item["type"] == "text" and isinstance(item.get("text"), str):
            blocks.append(item)
        else:
            return None
    return blocks if has_media else None


def without_base64(text: str, keep: int = _MOST_FROM_TEXT) -> tuple[str, list[dict[str, str]]]:
    """The text with a line in place of each encoded file, and the first `keep` of those as blocks."""
    blocks: list[dict[str, str]] = []

    def replace(match: re.Match[str]) -> str:
        mime_type = _sniffed(match["data"]) or match["type"] or "application/octet-stream"
        media = Media(kind_of(mime_type), mime_type, match["data"])
        if len(blocks) == keep or len(media.base64) % 4:
            return media.in_words("base64 cannot be read as text")
        blocks.append(media.block())
        return media.in_words("it follows this text")

    return _IN_TEXT.sub(replace, text) if any(sign in text for sign in _SIGNS) else text, blocks


def _from_bytes(data: bytes) -> Media | None:
    """None unless the bytes start as an image, a sound or a PDF does."""
    mime_type = _type_of(data)
    return Media(kind_of(mime_type), mime_type, _encoded(data)) if mime_type else None


def kind_of(mime_type: str) -> MediaKind:
    return _KINDS.get(mime_type.partition("/")[0], "file")


def _sniffed(base64: str) -> str:
    """Providers refuse data that is not of its declared type, and tools often declare the wrong one."""
    try:
        return _type_of(a2b_base64(base64[:16]))
    except ValueError:
        return ""


def _type_of(data: bytes) -> str:
    if data.startswith(b"RIFF"):
        return _RIFF_FORMS.get(data[8:12], "")
    return next((mime_type for start, mime_type in _SIGNATURES.items() if data.startswith(start)), "")


def _encoded(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()
