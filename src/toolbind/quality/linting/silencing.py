"""Which findings the user has turned off."""

import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from toolbind._internal.user_files import read_text
from toolbind.errors import ConfigurationError

RULES = (
    "missing-description",
    "vague-description",
    "description-repeats-name",
    "long-description",
    "missing-returns",
    "do-everything",
    "untyped-parameter",
    "unexplained-parameter",
    "unknown-parameter",
    "missing-format",
    "missing-choices",
    "copyable-example",
    "too-many-parameters",
    "invalid-name",
    "invalid-schema",
    "duplicate-name",
    "similar-tools",
    "large-toolset",
)


class Silencer:
    """An entry is `RULE`, or `TOOL:RULE`; both parts may hold `*`."""

    def __init__(self, ignore: Iterable[str]) -> None:
        self._given = _entries([ignore] if isinstance(ignore, str) else list(ignore), "ignore")
        self._by_folder: dict[Path, list[tuple[str, str]] | None] = {}

    def silences(self, tool: str, rule: str, file: str | None) -> bool:
        configured = self._configured(Path(file).absolute().parent) if file else None
        if configured is None:
            configured = self._configured(Path.cwd()) or []
        return any(fnmatchcase(tool, tools) and fnmatchcase(rule, rules) for tools, rules in self._given + configured)

    def _configured(self, folder: Path) -> list[tuple[str, str]] | None:
        """The entries of the nearest pyproject.toml that has the table."""
        if folder not in self._by_folder:
            found = _read(folder / "pyproject.toml")
            if found is None and folder != folder.parent:
                found = self._configured(folder.parent)
            self._by_folder[folder] = found
        return self._by_folder[folder]


def _read(path: Path) -> list[tuple[str, str]] | None:
    if not path.is_file():
        return None
    try:
        table = tomllib.loads(read_text(path)).get("tool", {}).get("toolbind", {}).get("lint")
    except (AttributeError, tomllib.TOMLDecodeError) as error:
        raise ConfigurationError(f"Cannot read the lint settings in {path}: {error}") from error
    if table is None:
        return None
    if not isinstance(table, dict) or table.keys() - {"ignore"} or not isinstance(table.get("ignore", []), list):
        raise ConfigurationError(f'{path}: [tool.toolbind.lint] takes one key, as in ignore = ["missing-returns"].')
    return _entries(table.get("ignore", []), str(path))


def _entries(ignore: list[str], origin: str) -> list[tuple[str, str]]:
    entries = []
    for entry in ignore:
        tools, _, rules = str(entry).rpartition(":")
        if not any(fnmatchcase(rule, rules.strip()) for rule in RULES):
            raise ConfigurationError(f"{origin}: {entry!r} names no lint rule. The rules are: {', '.join(RULES)}.")
        entries.append((tools.strip() or "*", rules.strip()))
    return entries
