"""Tools that find files under one folder, by name and by content."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from toolbind._internal.file_secrets import has_secret_name, holds_private_key, without_secrets
from toolbind._internal.user_files import decode
from toolbind.agent.protocol import AgentMiddleware
from toolbind.errors import ConfigurationError, ToolException
from toolbind.tools import tool

MAX_LINES = 200
MAX_SECONDS = 30
_LINE_CHARS = 500
_NAMES_IN_A_NOTE = 5
_GENERATED = ("node_modules", "__pycache__")
_GLOB_PIECE = re.compile(r"\*\*/|\*\*|\[[^\[\]]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_BRACES = {"{": "(?:", ",": "|", "}": ")"}
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class FilesystemFileSearchMiddleware(AgentMiddleware):
    """Adds the tools `glob_search` and `grep_search`, which see `root_path` as "/" and nothing outside it.

    `use_ripgrep` changes nothing: patterns always run on ripgrep's engine, which comes with Pydantic.
    """

    def __init__(
        self, *, root_path: str | os.PathLike[str], use_ripgrep: bool = True, max_file_size_mb: float = 10
    ) -> None:
        self.root_path = Path(root_path).expanduser().resolve()
        if not isinstance(max_file_size_mb, int | float) or not max_file_size_mb > 0:
            raise ConfigurationError(f"max_file_size_mb must be a number above zero, not {max_file_size_mb!r:.80}.")
        self._max_megabytes = max_file_size_mb
        self.tools = [tool(idempotent=True, shares="files")(each) for each in (self.glob_search, self.grep_search)]

    def glob_search(self, pattern: str, path: str = "/") -> str:
        """Use to find files by name. Returns one path a line, the most recently changed first.

        Args:
            pattern: * matches within a name and ** across folders, e.g. **/*.py
            path: The folder to search in, e.g. /src
        """
        search = _FileSearch(self.root_path, path)
        changed = {}
        for shown, file in search.files(pattern):
            with suppress(OSError):
                changed[shown] = file.stat().st_mtime
        return search.report(sorted(changed, key=lambda shown: -changed[shown]), "No files found")

    def grep_search(
        self,
        pattern: str,
        path: str = "/",
        include: str | None = None,
        output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches",
    ) -> str:
        """Use to find files by their text. Returns their paths, the matching lines, or how many lines match.

        Args:
            pattern: A regular expression for a part of a line, e.g. (?i)def load
            path: The folder or file to search in, e.g. /src
            include: Only files with such a name, e.g. *.{ts,tsx}
            output_mode: What to return; content is path:line number:text
        """
        matches = _matcher(pattern, f"{pattern!r:.200} is not a valid regular expression")
        search = _FileSearch(self.root_path, path)
        names = include or "*"
        found: list[str] = []
        for shown, file in search.files(names if "/" in names else f"**/{names}"):
            lines = search.matching_lines(shown, file, matches, self._max_megabytes)
            if output_mode == "content":
                found += [f"{shown}:{number}:{_shortened(line)}" for number, line in lines[: MAX_LINES + 1]]
            elif lines:
                found.append(f"{shown}:{len(lines)}" if output_mode == "count" else shown)
            if len(found) > MAX_LINES:
                break
        return search.report(found, "No matches found")


class _FileSearch:
    """One search, which notes what it had to leave out."""

    def __init__(self, root: Path, given: str) -> None:
        self._root = root
        self._start = self._find_start(given)
        self._deadline = time.monotonic() + MAX_SECONDS
        self._left_out: dict[str, list[str]] = {}

    def files(self, pattern: str) -> Iterator[tuple[str, Path]]:
        """Each file's path as the model sees it, and as it is. Links to folders are not followed."""
        pattern = pattern.replace("\\", "/").removeprefix("./").lstrip("/")
        if ".." in pattern.split("/"):
            raise ToolException("A pattern cannot go up with '..'. Give the folder as path.")
        matches = _matcher(_glob_as_regex(pattern), f"{pattern!r:.200} is not a valid pattern of names")
        base = self._start if self._start.is_dir() else self._start.parent
        for file in self._walk(pattern):
            if matches(_text(file.relative_to(base).as_posix())) and self._may_read(file):
                yield self._shown(file), file

    def matching_lines(
        self, shown: str, file: Path, matches: Callable[[str], bool], max_megabytes: float
    ) -> list[tuple[int, str]]:
        try:
            if file.stat().st_size > max_megabytes * 2**20:
                self._note(f"larger than {max_megabytes:g} MB", shown)
                return []
            text = _text_in(file.read_bytes())
        except (OSError, UnicodeError):
            self._note("unreadable", shown)
            return []
        if not text or not any(map(matches, text.split("\n"))) or holds_private_key(text):
            return []
        # Hidden before the search that counts, or a key could be guessed from which patterns match.
        return [(number, line) for number, line in enumerate(without_secrets(text).split("\n"), 1) if matches(line)]

    def report(self, lines: list[str], if_none: str) -> str:
        notes = [f"[Only the first {MAX_LINES} are shown. Narrow the search.]"] if len(lines) > MAX_LINES else []
        for reason, names in self._left_out.items():
            more = f" and {len(names) - _NAMES_IN_A_NOTE} more" if len(names) > _NAMES_IN_A_NOTE else ""
            notes.append(f"[Not searched, {reason}: {', '.join(names[:_NAMES_IN_A_NOTE])}{more}]")
        return "\n".join([*(lines[:MAX_LINES] or [if_none]), *notes])

    def _find_start(self, given: str) -> Path:
        inside = given.replace("\\", "/").removeprefix(f"{self._root.as_posix()}/").strip("/")
        with suppress(OSError, ValueError, RuntimeError):
            start = self._root / ("" if given == str(self._root) else inside)
            if start.drive == self._root.drive and self._is_allowed(start := start.resolve()) and start.exists():
                return start
        raise ToolException(f"{given!r:.200} is not a folder or file that can be searched. Paths start at /, the root.")

    def _walk(self, pattern: str) -> Iterator[Path]:
        if not self._start.is_dir():
            yield self._start
            return
        depth = None if "**" in pattern else len(self._start.parts) + pattern.count("/")
        for top, folders, names in os.walk(self._start, onerror=self._note_unreadable):
            folder = Path(top)
            is_deep_enough = depth is not None and len(folder.parts) >= depth
            folders[:] = (
                [] if is_deep_enough else [name for name in sorted(folders) if self._enters(folder / name, pattern)]
            )
            for name in sorted(names):
                if time.monotonic() > self._deadline:
                    self._note(f"after {MAX_SECONDS} s", f"{self._shown(folder / name)} and all that follows it")
                    return
                yield folder / name

    def _enters(self, folder: Path, pattern: str) -> bool:
        if not self._is_allowed(folder):
            return False
        if (folder.name.startswith(".") or folder.name in _GENERATED) and folder.name not in pattern.split("/"):
            self._note("unless given as path", self._shown(folder))
            return False
        return True

    def _may_read(self, file: Path) -> bool:
        real = Path(os.path.realpath(file))
        return self._is_allowed(file) and self._is_allowed(real) and real.is_file()  # A pipe would block for ever.

    def _is_allowed(self, path: Path) -> bool:
        return path.is_relative_to(self._root) and not has_secret_name(path.relative_to(self._root))

    def _shown(self, path: Path) -> str:
        return _text("/" + "/".join(path.relative_to(self._root).parts))

    def _note(self, reason: str, name: str) -> None:
        self._left_out.setdefault(reason, []).append(name)

    def _note_unreadable(self, error: OSError) -> None:
        self._note("unreadable", self._shown(Path(error.filename)))


def _matcher(pattern: str, if_invalid: str) -> Callable[[str], bool]:
    """Python's own engine can take years over a pattern such as (a+)+b, and cannot be stopped. Rust's is linear."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")).isinstance_python
    except (SchemaError, UnicodeError) as error:
        raise ToolException(f"{if_invalid}: {str(error).rpartition('error: ')[2].strip():.200}") from None


def _glob_as_regex(pattern: str) -> str:
    pieces, open_braces = [], 0
    for piece in _GLOB_PIECE.findall(pattern):
        open_braces += piece == "{"
        if piece in _BRACES and open_braces:
            pieces.append(_BRACES[piece])
            open_braces -= piece == "}"
        elif piece.startswith("[") and len(piece) > 1:
            pieces.append(re.sub(r"^\[!", "[^", piece))
        else:
            pieces.append(_WILDCARDS.get(piece) or rf"\x{{{ord(piece):x}}}")
    return f"(?s)^{''.join(pieces)}$"


def _text_in(data: bytes) -> str:
    """Empty for a binary file."""
    if b"\0" in data and not data.startswith(_UTF16_MARKS):
        return ""
    try:
        text = decode(data, "utf-8")
    except UnicodeError:
        text = decode(data)
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def _shortened(line: str) -> str:
    return (
        line if len(line) <= _LINE_CHARS else f"{line[:_LINE_CHARS]} [and {len(line) - _LINE_CHARS:,} more characters]"
    )


def _text(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return name.encode(errors="replace").decode()
