"""Reading, writing and listing files under one root folder."""

import codecs
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, TextIO

from toolbind._internal.file_secrets import has_secret_name, holds_private_key, without_secrets
from toolbind._internal.redaction import HIDDEN
from toolbind._internal.user_files import detect_encoding
from toolbind.errors import ConfigurationError, ToolException
from toolbind.toolkit.ready import ReadyTool, either
from toolbind.toolkit.service import setting

PAGE_CHARS = 20_000
PAGE_ENTRIES = 200
MAX_WRITE_CHARS = 10_000_000
_SAMPLE_BYTES = 1_000_000
_MOST_RUN_ON = 2_000

FolderPath = str | os.PathLike[str] | None


class _FileTool(ReadyTool):
    shares = "files"  # Whatever their roots, which may lie inside each other.

    def __init__(
        self,
        *,
        base_path: FolderPath = None,
        root_dir: FolderPath = None,
        encoding: str | None = None,
        allow_secrets: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        root = either(base_path=base_path, root_dir=root_dir)
        self.root_dir = Path(root or setting(None, "TOOLBIND_WORKSPACE", "workspace")).expanduser().resolve()
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ConfigurationError(f"Unknown encoding {encoding!r}. Examples: utf-8, gb18030, utf-16.") from None
        self.encoding = encoding and codecs.lookup(encoding).name
        self.allow_secrets = allow_secrets

    @contextmanager
    def _inside_root(self, given: str) -> Iterator[Path]:
        """Yield the real path, with links followed. Failures name the path as given, not the root."""
        shown = repr(given[:200])
        try:
            path = self.root_dir / given
            if path.drive.lower() == self.root_dir.drive.lower():  # Windows would contact a //host/share to resolve it.
                path = path.resolve()
                if path.resolve() != path:  # At a loop of links `resolve` gives up, and leaves later ones unfollowed.
                    raise ValueError(given)
            if not path.is_relative_to(self.root_dir):
                raise ToolException(f"Access denied: {shown} is outside the workspace. Use a path inside it.")
            if not self.allow_secrets and self._is_secret(given, path):
                raise _denied(given, "is a place where keys and passwords are kept")
            if path.exists() and not (path.is_file() or path.is_dir()):  # Opening a pipe would block for ever.
                raise ToolException(f"{shown} is neither a file nor a folder.")
            yield path
        except FileNotFoundError:
            raise ToolException(f"{shown} was not found. List the folder to see what exists.") from None
        except UnicodeEncodeError as error:
            raise ToolException(
                f"{error.object[error.start]!a} cannot be written in this file's encoding. Nothing was changed."
            ) from None
        except UnicodeError:
            raise ToolException(
                f"{shown} is binary, or not text in {self.encoding or 'a known encoding'}. "
                "If it is text, the user must set the tool's encoding, such as euc-kr."
            ) from None
        except OSError as error:
            raise ToolException(f"{shown} cannot be used: {error.strerror}.") from None
        except (ValueError, RuntimeError):  # A NUL in the name, or a loop of links.
            raise ToolException(f"{shown} is not a valid path.") from None

    def _is_secret(self, given: str, real: Path) -> bool:
        """By the name that was asked for, or the one that a link leads to. The root's own name does not count."""
        paths = Path(os.path.normpath(self.root_dir / given)), real
        inside = [path.relative_to(self.root_dir) for path in paths if path.is_relative_to(self.root_dir)]
        return any(map(has_secret_name, inside))

    def _open_text(self, path: Path, errors: str = "strict") -> TextIO:
        encoding = self._encoding_of(path)
        return path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline="", errors=errors)

    def _encoding_of(self, path: Path) -> str:
        if self.encoding:
            return self.encoding
        with path.open("rb") as file:
            head = file.read(_SAMPLE_BYTES)
        return "utf-8" if head.isascii() and b"\0" not in head else codecs.lookup(detect_encoding(head)).name


class ReadFileTool(_FileTool):
    """Reads a text file under the root."""

    name = "read_file"
    description = "Use to read a text file in the workspace. Returns its content; a long file comes in pages."

    def _run(self, file_path: str, page: int = 1) -> str:
        """
        Args:
            file_path: Path inside the workspace, e.g. notes/todo.txt
            page: Page of a long file, e.g. 1
        """
        _check_page(page)
        with self._inside_root(file_path) as path:
            if path.is_dir():
                raise ToolException(f"{file_path!r} is a folder, not a file. List it instead.")
            with self._open_text(path) as file:
                for number in range(1, page + 1):
                    text = _next_page(file)
                    if not text and page > 1:
                        raise ToolException(f"{file_path!r} has only {max(number - 1, 1)} page(s).")
                    if not self.allow_secrets and holds_private_key(text):
                        raise _denied(file_path, "holds a private key")
                has_more = bool(file.read(1))
            if "\0" in text:
                raise UnicodeError
            if not self.allow_secrets:
                text = without_secrets(text)
            if has_more:
                return f"{text}\n[Page {page} of a file of {path.stat().st_size} bytes. For more, use page={page + 1}.]"
        return text if page == 1 else f"{text}\n[Page {page}, the last.]"


class WriteFileTool(_FileTool):
    """Replaces a text file under the root atomically, or adds to its end."""

    name = "write_file"
    description = (
        "Use to save text to a file in the workspace, replacing it unless append is true. Returns a confirmation."
    )
    idempotent = False
    other_spellings: ClassVar = {"text": "content"}

    def _run(self, file_path: str, content: str, append: bool = False) -> str:
        """
        Args:
            file_path: Path inside the workspace, e.g. notes/todo.txt
            content: The text to write, e.g. Buy milk
            append: Whether to add to the file's end, e.g. false
        """
        if len(content) > MAX_WRITE_CHARS:
            raise ToolException(f"The content is over {MAX_WRITE_CHARS} characters. Append it in parts.")
        with self._inside_root(file_path) as path:
            if path == self.root_dir or path.is_dir() or file_path.endswith("/"):
                raise ToolException(f"{file_path!r} is a folder. Give a file's name.")
            if path.exists() and not os.access(path, os.W_OK):  # Replacing it would ignore its permissions.
                raise ToolException(f"{file_path!r} is read-only.")
            path.parent.mkdir(parents=True, exist_ok=True)
            if append:
                self._append(path, content)
            elif not self.allow_secrets and self._holds_secrets(path):
                raise _denied(file_path, f"holds a secret, shown as {HIDDEN}, which replacing the file would destroy")
            else:
                self._replace(path, content)
        return f"{'Appended' if append else 'Wrote'} {len(content)} characters to {file_path}."

    def _holds_secrets(self, path: Path) -> bool:
        try:
            with self._open_text(path, errors="replace") as file:
                pages = iter(lambda: _next_page(file), "")
                return any(holds_private_key(text) or without_secrets(text) != text for text in pages)
        except (FileNotFoundError, UnicodeError):
            return False

    def _append(self, path: Path, content: str) -> None:
        """In place and in one write, so that what other programs append meanwhile is kept."""
        encoding = self._encoding_of(path) if path.exists() else self.encoding or "utf-8"
        encoder = codecs.getincrementalencoder(encoding)()
        start = encoder.encode("")  # The byte-order mark, if the encoding has one.
        data = encoder.encode(content, final=True)
        with path.open("a+b", buffering=0) as file:
            file.seek(0)
            if head := file.read(_SAMPLE_BYTES):  # A file in another encoding is refused, not made a mixture.
                codecs.getincrementaldecoder(encoding)().decode(head)
                if head.startswith(codecs.BOM_UTF16_BE) and start == codecs.BOM_UTF16_LE:
                    data = content.encode("utf-16-be")
            else:
                data = start + data
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())

    def _replace(self, path: Path, content: str) -> None:
        draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("x", encoding=self.encoding or "utf-8", newline="") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            with suppress(OSError):
                draft.unlink()


class ListDirectoryTool(_FileTool):
    """Lists a folder under the root."""

    name = "list_directory"
    description = "Use to see what a folder of the workspace holds. Returns one name a line; folders end in /."
    other_spellings: ClassVar = {"dir_path": "path"}

    def _run(self, path: str = ".", page: int = 1) -> str:
        """
        Args:
            path: Folder inside the workspace, e.g. notes
            page: Page of a long list, e.g. 1
        """
        _check_page(page)
        with self._inside_root(path) as folder:
            if folder.is_file():
                raise ToolException(f"{path!r} is a file, not a folder. Read it instead.")
            if folder == self.root_dir and not folder.exists():  # The first write creates it.
                return "The folder is empty."
            with os.scandir(folder) as entries:
                names = sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)
        shown = names[(page - 1) * PAGE_ENTRIES : page * PAGE_ENTRIES]
        if len(names) > page * PAGE_ENTRIES:
            shown.append(f"[Page {page} of a list of {len(names)} names. For more, use page={page + 1}.]")
        listing = "\n".join(shown).encode(errors="replace").decode()  # A name may hold bytes that are not text.
        return listing or ("The folder is empty." if not names else f"The list has only {len(names)} names.")


def _next_page(file: TextIO) -> str:
    """A page runs on to the end of its line, so that no key is cut in two and missed."""
    text = file.read(PAGE_CHARS)
    return text if text.endswith("\n") else text + file.readline(_MOST_RUN_ON)


def _denied(given: str, reason: str) -> ToolException:
    return ToolException(f"Access denied: {given[:200]!r} {reason}. Only the user can allow that, with allow_secrets.")


def _check_page(page: int) -> None:
    if page < 1:
        raise ToolException("Pages count from 1.")
