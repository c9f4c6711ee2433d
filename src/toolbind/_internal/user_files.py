"""Users' files (cases, schemas, `mcpServers`, `.env`) as text or JSON, with errors that name the place."""

import json
import re
from pathlib import Path
from typing import Any

from toolbind.errors import ConfigurationError

MAX_FILE_BYTES = 50_000_000
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp932", "cp1252")
_QUOTED_PATH = re.compile(r"""(?<==)[ \t]*(["'])(?:[A-Za-z]:|\.{1,2}|~|%\w+%|\\)\\[^"'\r\n]*\1""")
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")


class UnreadableFileError(Exception):
    """Why a document cannot be read, in words for the user that follow the file's name."""


def detect_encoding(data: bytes) -> str:
    """Raises UnicodeError for what is text in none of `ENCODINGS`."""
    import chardet

    if b"\0" not in data and not data.isascii():  # In much ASCII, a few Chinese words would pass for cp1252.
        data = b" ".join(word[0] for word in re.finditer(rb"\S+", data) if not word[0].isascii())
    found = chardet.detect(data, include_encodings=ENCODINGS, no_match_encoding=None, max_bytes=len(data) + 1)
    if found["encoding"] is None:
        raise UnicodeError("not text in a known encoding")
    return found["encoding"]


def decode(data: bytes, encoding: str | None = None) -> str:
    """The one place where a file's bytes become text. Raises UnicodeError."""
    return data.decode(encoding or detect_encoding(data)).removeprefix("\ufeff")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise ConfigurationError(f"{path} is larger than {MAX_FILE_BYTES // 1_000_000} MB. Split it.")
    return data


def read_text(path: Path) -> str:
    try:
        return decode(read_bytes(path))
    except UnicodeError:
        raise ConfigurationError(f"{path} is not text in a known encoding. Save it as UTF-8.") from None


def read_dotenv(path: Path) -> str:
    return _QUOTED_PATH.sub(_as_typed, read_text(path))


def _as_typed(path: re.Match[str]) -> str:
    r"""A Windows path in quotes has no escapes: C:\new holds no line break. One whose every \ is doubled has."""
    is_escaped = "\\" not in path[0].replace("\\\\", "")
    return path[0] if is_escaped else path[0].replace("\\", "\\\\")


def json_values(path: Path, text: str) -> list[tuple[int, Any]]:
    """The values of a JSON or JSON Lines file, each with the line that it starts on."""
    decoder, values = json.JSONDecoder(object_pairs_hook=_without_repeats), []
    line, start, end = 1, 0, 0
    while (following := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ConfigurationError(
                f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}). JSON has straight double quotes, "
                r"\\ for a backslash, no comments, and no comma after the last item."
            ) from None
        except KeyError as error:
            raise ConfigurationError(
                f"{path}: {error!s:.60} appears twice in one object, at or after line {line}. Keep one of them."
            ) from None
        except (RecursionError, ValueError):
            raise ConfigurationError(f"{path}, line {line}: a value is nested too deeply or is too long.") from None
        values.append((line, value))
    return values


def read_json(path: Path, text: str | None = None) -> Any:
    values = json_values(path, read_text(path) if text is None else text)
    if not values:
        raise ConfigurationError(f"{path} is empty.")
    if len(values) > 1:
        raise ConfigurationError(f"{path}, line {values[1][0]}: a second JSON value starts here. Join the two.")
    return values[0][1]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two equal keys, so a pasted block would silently replace the one above it."""
    value: dict[str, Any] = {}
    for key, item in pairs:
        if key in value:
            raise KeyError(key)
        value[key] = item
    return value
