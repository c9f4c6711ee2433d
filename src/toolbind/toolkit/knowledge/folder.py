"""The documents in a folder, and which of them differ from those that were indexed."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from toolbind.errors import ConfigurationError
from toolbind.toolkit.knowledge.documents import KINDS, SUFFIXES, Document, read_document

MAX_FILE_BYTES = 200_000_000
_READING = 2  # Part of each stamp: raise it when the same bytes give other passages.
_LITTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")  # Hidden files, and Office's locks.
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")  # They lie beside Markdown, and nobody expects more.

Snapshot = dict[Path, tuple[int, int, int]]


class File(NamedTuple):
    source: str
    stamp: str
    """Changes with the file's content, and with the way that it is read."""
    document: Document


class FolderListing(NamedTuple):
    paths: dict[str, Path]
    """By source."""
    problems: dict[str, str]
    unlisted: list[str]
    """Subfolders that cannot be opened now. What they held is not known to be deleted."""


class Folder:
    def __init__(
        self, path: str | os.PathLike[str], encoding: str | Mapping[str, str] | None, passage_bytes: int
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._encodings: dict[str, str] = {}
        if encoding is not None:
            self._encodings = dict(encoding) if isinstance(encoding, Mapping) else {"*": encoding}
        self._passage_bytes = passage_bytes
        for name in self._encodings.values():
            try:
                "a".encode(name)
            except (LookupError, TypeError):
                raise ConfigurationError(f'There is no encoding {name!r}. Give one such as "gbk".') from None
        if not os.fspath(path) or not self.path.is_dir():
            raise ConfigurationError(f"{os.fspath(path)!r} is not a folder. Give the one that holds the documents.")

    def listing(self, *, without: Path) -> FolderListing:
        listing = FolderListing({}, {}, [])

        def unlisted(error: OSError) -> None:
            if (path := Path(error.filename)) == self.path:
                raise ConfigurationError(f"Cannot open the folder {path}: {error.strerror}.")
            listing.unlisted.append(f"{self._source(path)}/")
            listing.problems[self._source(path)] = f"It cannot be opened: {error.strerror}."

        for path in self._walk(without, unlisted):
            source, suffix = self._source(path), path.suffix.lower()
            if path.is_dir():
                listing.problems[source] = "It is a link to a folder, which is not followed. Copy the files in."
            elif path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(self.path):
                listing.problems[source] = (
                    "It is a link to a file outside the folder, which is not followed. Copy it in."
                )
            elif suffix in SUFFIXES:
                listing.paths[source] = path
            elif suffix not in _PICTURES:
                listing.problems[source] = f"Files of this type are not read. Save it as {KINDS}."
        return listing

    def snapshot(self, *, without: Path) -> Snapshot:
        """Cheap to take, and different after any file was saved, added or deleted."""
        found: Snapshot = {}
        for path in self._walk(without, lambda error: None):
            with suppress(OSError):
                status = path.stat()
                found[path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return found

    def read_if_changed(self, source: str, path: Path, stamp: str | None) -> File | None:
        """Raises OSError. The content decides, since copying and unpacking set times freely."""
        if not path.is_file():
            raise OSError(0, "it is a broken link, or no ordinary file")
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            problem = f"It is larger than {MAX_FILE_BYTES // 10**6} MB. Split it."
            return None if stamp == str(size) else File(source, str(size), Document([], problem))
        encodings = (name for pattern, name in self._encodings.items() if fnmatchcase(source.lower(), pattern.lower()))
        data, encoding = path.read_bytes(), next(encodings, None)
        new_stamp = f"{sha256(data).hexdigest()} {encoding} {self._passage_bytes} {_READING}"
        if new_stamp == stamp:
            return None
        return File(source, new_stamp, read_document(data, path.suffix.lower(), encoding, self._passage_bytes))

    def _walk(self, without: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
        """Files, and links to folders."""
        for parent, folders, files in os.walk(self.path, onerror=on_error):
            folders[:] = sorted(
                name for name in folders if not name.startswith(_LITTER) and Path(parent, name) != without
            )
            yield from (Path(parent, name) for name in sorted(files) if not name.startswith(_LITTER))
            yield from (path for name in folders if (path := Path(parent, name)).is_symlink())

    def _source(self, path: Path) -> str:
        # A GBK name from a zip archive is not valid Unicode on Linux.
        return path.relative_to(self.path).as_posix().encode(errors="backslashreplace").decode()
