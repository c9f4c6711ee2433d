"""Why arguments were refused, briefly enough for a model to correct itself."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from toolbind.schema.dates import EXAMPLES
from toolbind.schema.leniency import Path
from toolbind.schema.nodes import Schema, choices_of, options_of

_MOST_PROBLEMS = 8
_MOST_NAMES = 40
_UNREADABLE = ("int_parsing", "float_parsing", "bool_parsing", "int_from_float", "literal_error", "enum")


class Problem(NamedTuple):
    text: str
    kind: str
    """Pydantic's name for it."""
    value: Any = None


class Refusal:
    """Collects the problems of one call, one for each place in its arguments."""

    def __init__(self, root: Schema) -> None:
        self.root = root
        self.problems: dict[Path, Problem] = {}

    def unknown(self, names: Sequence[Any], within: Path = ()) -> None:
        options = options_of(self._schema_at(within), self.root)
        valid = _listed(dict.fromkeys(key for option in options for key in option.get("properties", ())), _MOST_NAMES)
        what = _listed(map(shown, names), 5) + (f" in {_place(within)}" if within else "")
        text = f"unknown argument {what} (the valid ones are: {valid or 'none'})"
        self._add((*within, names[0]), Problem(text, "extra_forbidden"))

    def missing(self, path: Path) -> None:
        self._add(path, Problem(f"{_place(path)}: missing, expected {self._expected(path)}", "missing"))

    def wrong_type(self, path: Path, value: object, kind: str = "value_error") -> None:
        self.wrong(path, f"expected {self._expected(path)}", value, kind)

    def wrong(self, path: Path, reason: str, value: object, kind: str = "value_error") -> None:
        reason = _cut(reason, 300)
        self._add(path, Problem(f"{_place(path)}: {reason}, got {shown(value)}" if path else reason, kind, value))

    def add_pydantic(self, error: Any, value: Any, within: Path = ()) -> None:
        """Add the problems in a Pydantic ValidationError about the part of `value` at `within`."""
        for problem in error.errors(include_url=False)[:100]:
            kind, given = problem["type"], problem["input"]
            path = _real_path((*within, *problem["loc"]), value)
            if kind == "missing":
                self.missing((*path, problem["loc"][-1]))
            elif kind in ("extra_forbidden", "unexpected_keyword_argument") and path:
                self.unknown(path[-1:], path[:-1])
            elif (kind.endswith("_type") or kind in _UNREADABLE) and path and self._schema_at(path):
                self.wrong_type(path, given, kind)
            elif kind.startswith(("date", "time_p")) and kind.endswith(("_parsing", "_inexact")) and path:
                self.wrong(path, f"expected {self._expected(path)} ({problem['msg'].rpartition(', ')[2]})", given, kind)
            else:
                reason = problem["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
                self.wrong(path, reason.replace("Input should be", "expected", 1), given, kind)

    def add_json_schema(self, errors: Iterable[Any]) -> None:
        """Add jsonschema-rs's errors."""
        for error, _ in zip(errors, range(100), strict=False):
            path, kind = tuple(error.instance_path), type(error.kind).__name__.rpartition("_")[2]
            if kind == "Required":
                self.missing((*path, error.kind.property))
            elif kind in ("Type", "Enum", "Constant", "AnyOf") and path:
                self.wrong_type(path, error.instance)
            else:
                self.wrong(path, error.message, error.instance)

    def __str__(self) -> str:
        return _listed((problem.text for problem in self.problems.values()), _MOST_PROBLEMS, "; ")

    def _add(self, path: Path, problem: Problem) -> None:
        if len(self.problems) < 100:
            self.problems.setdefault(path, problem)

    def _expected(self, path: Path) -> str:
        return describe(self._schema_at(path), self.root)

    def _schema_at(self, path: Path) -> Any:
        schema: Any = self.root
        for step in path:
            found = (_part_of(option, step) for option in options_of(schema, self.root))
            schema = next((inner for inner in found if isinstance(inner, dict)), None)
        return schema


def _part_of(option: Schema, step: str | int) -> object:
    if isinstance(step, int):
        return option.get("items")
    return option.get("properties", {}).get(step, option.get("additionalProperties"))


def describe(schema: object, root: Schema, *, nested: bool = False) -> str:
    """A schema in a few words: `array of string or null`."""
    words = []
    for option in options_of(schema, root):
        kind = option.get("type", "a value")
        if choices := choices_of(option):
            words.append(f"one of {_listed(map(shown, choices), _MOST_NAMES)}")
        elif kind == "array" and option.get("items") and not nested:
            words.append(f"array of {describe(option['items'], root, nested=True)}")
        elif option.get("properties"):
            words.append(f"object with {_listed(option['properties'], 10)}")
        elif example := EXAMPLES.get(str(option.get("format"))):
            words.append(f'{option["format"]} such as "{example}"')
        elif "format" in option:
            words.append(f"{kind} ({option['format']})")
        else:
            words += [kind] if isinstance(kind, str) else kind
    return _listed(dict.fromkeys(words), 6, " or ")


def shown(value: object) -> str:
    """A value as the model wrote it, cut short."""
    try:
        return _cut(json.dumps(value[:80] if isinstance(value, str) else value, ensure_ascii=False, default=repr), 60)
    except (TypeError, ValueError, RecursionError):
        return f"a {type(value).__name__}"


def _real_path(location: Sequence[str | int], value: Any) -> Path:
    """Pydantic's locations also name the branches of a union. Keep only the steps that exist in the value."""
    path = []
    for step in location:
        in_list = isinstance(value, list | tuple) and isinstance(step, int) and step < len(value)
        if in_list or (isinstance(value, dict) and step in value):
            path.append(step)
            value = value[step]
    return tuple(path)


def _place(path: Path) -> str:
    return _cut("".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip("."), 120)


def _listed(items: Iterable[str], most: int, separator: str = ", ") -> str:
    texts = list(items)
    if len(texts) > most:
        texts = [*texts[:most], f"and {len(texts) - most} more"]
    return separator.join(texts)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
