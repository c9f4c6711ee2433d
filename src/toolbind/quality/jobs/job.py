"""A job as a user writes it, and as `load_jobs` gives it."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from toolbind.errors import ConfigurationError
from toolbind.quality.cases.case import ExpectedCall
from toolbind.quality.cases.entries import checked_value, field_of, parse_answer, parse_calls, plain_key
from toolbind.quality.cases.files import file_entries, numbered
from toolbind.quality.jobs.language import LANGUAGES, language_of

_JOB_FIELDS = ("id", "tags", "language", "turns", "note")
_TURN_FIELDS = ("question", "expect", "args", "allow", "forbid", "approve", "state", "answer", "not_answer", "asks")


@dataclass(frozen=True)
class JobTurn:
    """One thing that the user says, and what must hold once the agent has answered."""

    question: str
    expect: list[ExpectedCall] = field(default_factory=list)
    allow: list[ExpectedCall] = field(default_factory=list)
    forbid: list[ExpectedCall] = field(default_factory=list)
    approve: bool = False
    state: Any = None
    answer: list[Any] = field(default_factory=list)
    not_answer: list[Any] = field(default_factory=list)
    asks: bool = False


@dataclass(frozen=True)
class Job:
    """A conversation to be held in a fresh `World`, and judged after each turn."""

    id: str
    turns: list[JobTurn]
    language: str = "any"
    tags: list[str] = field(default_factory=list)

    @property
    def question(self) -> str:
        return " / ".join(turn.question for turn in self.turns)


Jobs = str | PathLike[str] | Job | Mapping[str, Any] | Iterable[Job | Mapping[str, Any]]


def load_jobs(source: Jobs) -> list[Job]:
    """Read jobs from a YAML, JSON, JSON Lines or CSV file, or from dicts that are written as in a file."""
    if isinstance(source, str | PathLike):
        origin, entries = str(source), file_entries(Path(source), "job")
    else:
        origin, entries = "The jobs", numbered("job", [source] if isinstance(source, Job | Mapping) else source)
    jobs: dict[str, Job] = {}
    for number, (place, entry) in enumerate(entries, 1):
        try:
            job = entry if isinstance(entry, Job) else _job(entry, str(number))
        except ConfigurationError as error:
            raise ConfigurationError(f"{place}: {error}") from error
        if job.id in jobs:
            raise ConfigurationError(f"{place}: an earlier job has the id {job.id!r} too.")
        jobs[job.id] = job
    if not jobs:
        raise ConfigurationError(f"{origin}: there are no jobs.")
    return list(jobs.values())


def _job(entry: Any, default_id: str) -> Job:
    fields = _fields(entry, (*_JOB_FIELDS, *_TURN_FIELDS))
    own_turn = {name: fields[name] for name in _TURN_FIELDS if name in fields}
    if "turns" in fields and own_turn:
        raise ConfigurationError(f'"{next(iter(own_turn))}" belongs to one of the "turns".')
    written = fields.get("turns", [own_turn])
    if not isinstance(written, list | tuple) or not written:
        raise ConfigurationError('"turns" is a list, with a "question" in each item.')
    turns = [_turn(turn) for turn in written]
    language = str(fields.get("language") or language_of(turns[0].question) or "any").strip().lower()
    if language not in (*LANGUAGES, "any"):
        raise ConfigurationError(f'"language" is zh, en or any, not {language!r:.40}.')
    return Job(str(fields.get("id", default_id)), turns, language, _tags(fields.get("tags", [])))


def _turn(entry: Any) -> JobTurn:
    fields = _fields({"question": entry} if isinstance(entry, str) else entry, (*_TURN_FIELDS, "note"))
    question = fields.get("question", "")
    if not isinstance(question, str | int | float) or not str(question).strip():
        raise ConfigurationError('each turn needs a "question", as text.')
    if "args" in fields:
        if not isinstance(fields.get("expect"), str):
            raise ConfigurationError('"args" belong to one call: name one tool in "expect", or put them in each call.')
        fields["expect"] = {"name": fields["expect"], "args": fields["args"]}
    return JobTurn(
        str(question).strip(),
        expect=_calls(fields.get("expect")),
        allow=_calls(fields.get("allow")),
        forbid=_calls(fields.get("forbid")),
        approve=_flag(fields, "approve"),
        state=checked_value(fields.get("state")),
        answer=_facts(fields.get("answer")),
        not_answer=_facts(fields.get("not_answer")),
        asks=_flag(fields, "asks"),
    )


def _fields(entry: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """An unknown key is refused, since a check that is skipped lets a wrong job pass."""
    if not isinstance(entry, Mapping):
        raise ConfigurationError(f'{entry!r:.80} is not a job. Write "question: ..." or "turns: [...]" for each.')
    fields: dict[str, Any] = {}
    for key, value in entry.items():
        name = field_of(key) or plain_key(key)
        if value is None or value == "":
            continue
        if name in fields:
            raise ConfigurationError(f'"{key}" repeats the field "{name}". Keep one of them.')
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            hint = f'Did you mean "{near[0]}"?' if near else f"The fields are: {', '.join(known)}."
            raise ConfigurationError(f'"{key}" is not a field here. {hint}')
        fields[name] = value
    return fields


def _calls(written: Any) -> list[ExpectedCall]:
    calls = parse_calls(written)
    if any(call.result is not None for call in calls):
        raise ConfigurationError('the tools of a job really run, so a call takes no "result".')
    return calls


def _facts(written: Any) -> list[Any]:
    pattern = parse_answer(written)
    if pattern is None:
        return []
    facts = pattern["contains"]
    return facts if isinstance(facts, list) else [facts]


def _flag(fields: Mapping[str, Any], name: str) -> bool:
    value = str(fields.get(name, False)).strip().lower()
    if value not in ("true", "yes", "false", "no"):
        raise ConfigurationError(f'"{name}" is true or false, not {fields[name]!r:.40}.')
    return value in ("true", "yes")


def _tags(written: Any) -> list[str]:
    if not isinstance(written, list | tuple):
        written = re.findall(r"[^\s,;，；、]+", str(written))
    return list(dict.fromkeys(map(str, written)))
