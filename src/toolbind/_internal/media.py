"""Images, audio and files in a message's content, in every spelling that LangChain, MCP and the providers use."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64
from codecs import getincrementaldecoder
from collections.abc import Mapping
from io import BytesIO
from typing import Any, Literal, NamedTuple

MediaKind = Literal["image", "audio", "file"]
MAX_MEDIA_BYTES = 20_000_000
MAX_MEDIA_BLOCKS = 100
UNKNOWN_TYPE = "application/octet-stream"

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
# Too short or too general to overrule a declared type.
_WEAK_SIGNATURES = {
    **dict.fromkeys((b"\xff\xfb", b"\xff\xf3", b"\xff\xf2"), "audio/mpeg"),
    b"OggS": "audio/ogg",
    b"fLaC": "audio/flac",
    b"PK\x03\x04": "application/zip",
}
_TO_STANDARD = str.maketrans("-_", "+/", " \t\r\n")
_BLOCK_FIELDS = frozenset(
    (*_KINDS, *("type", "text", "source", "source_type", "url", "base64", "data", "id", "file_id", "file_data"))
) | {"mime_type", "mimeType", "filename", "detail", "extras", "metadata", "annotations", "cache_control", "index"}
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
        return a2b_base64(self.base64, strict_mode=True)

    def is_damaged(self) -> bool:
        try:
            self.data()
        except ValueError:
            return True
        return False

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


def media_in(block: object) -> Media | None:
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
    data = standard_base64(data)
    mime_type = sniffed_type(data) or mime_type.lower() or (guessed_type(data) if first("base64") else "")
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
        item = _without_bytes(item) if is_block else item
        media = media_in(item) if is_block else _from_bytes(item)
        if media:
            has_media, fits = True, media.size <= room
            room -= media.size if fits else 0
            block = item if is_block else media.block()
            blocks.append(block if fits else {"type": "text", "text": media.in_words("it is too large")})
        elif isinstance(item, str):
            blocks.append({"type": "text", "text": item})
        elif is_block and item["type"] == "text" and isinstance(item.get("text"), str):
            blocks.append(item)
        else:
            return None
    return blocks if has_media else None


def _without_bytes(block: dict[str, Any]) -> dict[str, Any]:
    """People leave out the `.decode()` after `b64encode`, or both steps."""
    for name in ("base64", "data"):
        if isinstance(value := block.get(name), bytes):
            text = value.decode("latin-1")
            return {
                **block,
                name: _encoded(value) if Media("file", base64=standard_base64(text)).is_damaged() else text,
            }
    return block


def _from_bytes(value: object) -> Media | None:
    """None unless it is bytes that start as a known kind of file does."""
    if not isinstance(value, bytes | bytearray | BytesIO):
        return None
    data = value.getvalue() if isinstance(value, BytesIO) else bytes(value)
    mime_type = _type_of(data) or _match(data, _WEAK_SIGNATURES)
    return Media(kind_of(mime_type), mime_type, _encoded(data)) if mime_type else None


def kind_of(mime_type: str) -> MediaKind:
    return _KINDS.get(mime_type.partition("/")[0], "file")


def sniffed_type(base64: str) -> str:
    """Providers refuse data that is not of its declared type, and tools often declare the wrong one."""
    try:
        return _type_of(a2b_base64(base64[:16]))
    except ValueError:
        return ""


def guessed_type(base64: str) -> str:
    """For data that declares no type."""
    try:
        start = a2b_base64(base64[:4_000])
        if mime_type := _match(start, _WEAK_SIGNATURES):
            return mime_type
        text = getincrementaldecoder("utf-8")().decode(start)
    except ValueError:
        return UNKNOWN_TYPE
    return "text/plain" if "".join(text.split()).isprintable() else UNKNOWN_TYPE


def standard_base64(data: str) -> str:
    """Providers take it only on one line, padded, and not in the alphabet for URLs."""
    if any(char in data for char in "\n -_"):
        data = data.translate(_TO_STANDARD)
    return data + "=" * (-len(data) % 4)


def _type_of(data: bytes) -> str:
    if data.startswith(b"RIFF"):
        return _RIFF_FORMS.get(data[8:12], "")
    return _match(data, _SIGNATURES)


def _match(data: bytes, signatures: dict[bytes, str]) -> str:
    return next((mime_type for start, mime_type in signatures.items() if data.startswith(start)), "")


def _encoded(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()
