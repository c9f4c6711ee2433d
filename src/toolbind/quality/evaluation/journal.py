"""Finished cases on disk, so that an interrupted evaluation pays for none of them twice."""

import hashlib
import json
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Generic

from toolbind.errors import ConfigurationError
from toolbind.quality.reports.report import FORMAT_VERSION
from toolbind.quality.reports.results import Result


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:32]


class Journal(Generic[Result]):
    """JSON Lines of {version, key, result}. A key covers everything that a result depends on."""

    def __init__(self, path: str | PathLike[str] | None, result_type: type[Result]) -> None:
        """With no path, nothing is kept."""
        self._path = Path(path) if path else None
        self._results: dict[str, Result] = {}
        if self._path is None:
            return
        self._append("")  # A path that cannot be written should fail before the first request.
        for line in self._path.read_bytes().splitlines():
            with suppress(KeyError, TypeError, ValueError):  # A kill can leave half a line.
                record = json.loads(line)
                if record["version"] == FORMAT_VERSION:
                    self._results[record["key"]] = result_type.from_dict(record["result"])

    def get(self, key: str) -> Result | None:
        return self._results.get(key)

    def add(self, key: str, result: Result) -> None:
        self._append(
            "\n" + json.dumps({"version": FORMAT_VERSION, "key": key, "result": result.to_dict()}, default=str)
        )

    def _append(self, text: str) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise ConfigurationError(f"Cannot write the journal {self._path}: {error.strerror}.") from error
