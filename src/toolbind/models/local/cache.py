"""The cache folder: converted models, and the state of prompts that have been read before."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from toolbind.errors import ConfigurationError

_LAYOUT = "v1"  # Raise it when a stored format or the conversion changes.


def cache_folder(part: str) -> Path:
    from platformdirs import user_cache_dir

    root = os.environ.get("TOOLBIND_CACHE_DIR") or user_cache_dir("toolbind", appauthor=False)
    folder = Path(root).expanduser().absolute() / _LAYOUT / part
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # A saved prompt can be read back as text.
    return folder


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `target` only if the block finishes."""
    partial = target.with_name(f"{target.name}.{os.urandom(4).hex()}.part")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def trim(folder: Path, max_bytes: int) -> None:
    """Delete the files that were used longest ago until the rest fit."""
    files = []
    for path in folder.iterdir():
        with suppress(OSError):  # Another process may be trimming too.
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    kept = 0
    for _, size, path in sorted(files, reverse=True):
        if kept + size <= max_bytes:
            kept += size
        else:
            with suppress(OSError):
                path.unlink()


def number_from_environment(variable: str, *, least: int) -> int | None:
    text = os.environ.get(variable, "").strip()
    if text and not (text.isdecimal() and int(text) >= least):
        raise ConfigurationError(f"{variable} must be a whole number, {least} or more, not {text!r}.")
    return int(text) if text else None
