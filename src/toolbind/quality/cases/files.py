"""Where cases come from: YAML, JSON, JSON Lines, tables, BFCL's pairs of files, recorded runs, or Python."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from toolbind._internal.tables import WORKBOOKS
from toolbind._internal.user_files import json_values, read_text
from toolbind.errors import ConfigurationError
from toolbind.events import logger
from toolbind.quality.cases.bfcl import bfcl_case, is_bfcl, needs_answer
from toolbind.quality.cases.case import Case
from toolbind.quality.cases.entries import parse_case
from toolbind.quality.cases.table import csv_entries, workbook_entries
from toolbind.quality.cases.traces import PREFIX, is_trace, recorded_runs, trace_case
from toolbind.quality.cases.yaml_file import yaml_values

Cases = str | PathLike[str] | Case | Mapping[str, Any] | Iterable[Case | Mapping[str, Any]]
_Entries = Iterable[tuple[str, Any]]
_LISTS = ("cases", "jobs")


def load_cases(source: Cases) -> list[Case]:
    """Read cases from a file, from `"trace:ID"`, or from dicts that are written as in a file."""
    if not isinstance(source, str | PathLike):
        entries = [source] if isinstance(source, Case | Mapping) else source
        return _cases("The cases", numbered("case", entries))
    if isinstance(source, str) and source.startswith(PREFIX):
        return _cases(source, ((source, run) for run in recorded_runs(source.removeprefix(PREFIX))))
    path = Path(source)
    return _cases(str(path), file_entries(path, "case"), path)


def file_entries(path: Path, noun: str) -> _Entries:
    """Each entry of a file, with the words that name its place."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv", ".txt"):
        return csv_entries(path)
    if suffix in WORKBOOKS:
        return workbook_entries(path)
    if suffix in (".yaml", ".yml"):
        return numbered(f"{path}, {noun}", (entry for value in yaml_values(path) for entry in _unpacked(value)))
    if suffix in (".db", ".sqlite", ".sqlite3"):
        runs = recorded_runs("all", path)  # First, since it waits for this process's own traces to be written.
        if not path.is_file():
            raise ConfigurationError(f"There is no file {path}.")
        return numbered(f"{path}, run", runs)
    if suffix not in (".json", ".jsonl", ".ndjson"):
        raise ConfigurationError(f"{path}: {noun}s come as .yaml, .jsonl, .json, .csv or .xlsx.")
    values = json_values(path, read_text(path))
    if len(values) == 1:
        return numbered(f"{path}, {noun}", _unpacked(values[0][1]))
    return [(f"{path}, line {line}", value) for line, value in values]


def _unpacked(value: Any) -> list[Any]:
    if isinstance(value, Mapping) and (key := next((key for key in value if str(key).lower() in _LISTS), None)):
        if others := [str(other) for other in value if other != key]:
            logger.warning('Not used, since only "%s" is read: %s', key, ", ".join(others))
        value = value[key] or []
    return [entry for entry in value if entry is not None] if isinstance(value, list) else [value]


def numbered(label: str, entries: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"{label} {number}", entry) for number, entry in enumerate(entries, 1))


def _cases(origin: str, entries: _Entries, path: Path | None = None) -> list[Case]:
    cases: dict[str, Case] = {}
    ignored: set[str] = set()
    answers: dict[str, Any] | None = None
    for number, (place, entry) in enumerate(entries, 1):
        try:
            if isinstance(entry, Case):
                case = entry
            elif is_trace(entry):
                case = trace_case(entry)
            elif not is_bfcl(entry):
                case = parse_case(entry, str(number), ignored)
            elif "ground_truth" in entry or not needs_answer(entry):
                case = bfcl_case(entry, entry.get("ground_truth", []))
            else:
                answers = answers or _bfcl_answers(path)
                case = bfcl_case(entry, answers.get(str(entry.get("id"))))
        except ConfigurationError as error:
            raise ConfigurationError(f"{place}: {error}") from error
        if case.id in cases:  # Joined files, each numbered from 1.
            case = replace(case, id=f"{case.id} ({number})")
        cases[case.id] = case
    if not cases:
        raise ConfigurationError(f"{origin}: there are no cases.")
    if ignored:
        logger.warning("%s: not used, since a case has no such field: %s", origin, ", ".join(sorted(ignored)))
    return list(cases.values())


def _bfcl_answers(questions: Path | None) -> dict[str, Any]:
    if questions is None:
        raise ConfigurationError('a BFCL case needs its "ground_truth".')
    path = questions.parent / "possible_answer" / questions.name
    if not path.is_file():
        raise ConfigurationError(f"BFCL cases need their answers in {path}, which does not exist.")
    rows = [row for _, value in json_values(path, read_text(path)) for row in _unpacked(value)]
    return {str(row.get("id")): row.get("ground_truth") for row in rows if isinstance(row, Mapping)}
