"""Records as JSON text: the stored format of a thread, described in docs/architecture.md."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping
from typing import Any, cast

from toolbind.agent.core.state import Record
from toolbind.agent.core.stored_context import dump_changes, dump_value, load_changes, load_value
from toolbind.errors import StoreError
from toolbind.messages import BaseMessage, as_message

VERSION = 2
_MESSAGE_LISTS = ("replace", "add", "messages")
_VALUES = ("values", "extend")
_CHANGE_LISTS = ("changes", "pending")


def encode(record: Mapping[str, Any]) -> str:
    """A record, or a step's outcome, whose parts are of the same kinds."""
    return json_text({"v": VERSION, **_dump_parts(record)})


def _dump_parts(record: Mapping[str, Any]) -> dict[str, Any]:
    data = dict(record)
    for part, value in record.items():
        if part in _MESSAGE_LISTS:
            data[part] = [dump_message(message) for message in value]
        elif part == "result":
            data[part] = dump_message(value)
        elif part in _VALUES:
            data[part] = {key: storable(item, f"The state's {key!r}") for key, item in value.items()}
        elif part in _CHANGE_LISTS:
            data[part] = [_dump_parts(change) for change in value]
        elif part == "context":
            data[part] = dump_changes(value)
    return data


def json_text(data: Any) -> str:
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), default=str)
    return text.encode(errors="backslashreplace").decode()  # A lone surrogate becomes its JSON escape.


def decode(stored: Mapping[str, Any]) -> Record:
    data = dict(stored)
    version = data.pop("v", None)
    if version == 1:
        _upgrade_from_1(data)
    elif version != VERSION:
        raise StoreError(
            f"This thread has records of format {version}, and this toolbind reads format {VERSION}. "
            "Upgrade toolbind to open it; nothing was changed."
        )
    return cast("Record", _load_parts(data))


def _load_parts(data: dict[str, Any]) -> dict[str, Any]:
    for part, value in data.items():
        if part in _MESSAGE_LISTS:
            data[part] = [as_message(message) for message in value]
        elif part == "result":
            data[part] = as_message(value)
        elif part in _VALUES:
            data[part] = {key: load_value(item) for key, item in value.items()}
        elif part in _CHANGE_LISTS:
            data[part] = [_load_parts(dict(change)) for change in value]
        elif part == "context":
            data[part] = load_changes(value)
    return data


def _upgrade_from_1(data: dict[str, Any]) -> None:
    """A run had at most one pause, with no id of its own, values were plain JSON, and no step was named."""
    if "requests" in data.get("run", ()):
        run = data["run"] = dict(data["run"])
        requests = run.pop("requests")
        run["pauses"] = [{"requests": requests}] if requests else []
    if "context" in data:
        data["context"] = dump_value(data["context"])
    if "values" in data:
        data["values"] = {key: dump_value(value) for key, value in data["values"].items()}
    if data.get("close_round"):
        data["node"] = "tools"
    elif "add" in data and "model_calls" in data.get("run", ()):
        data["node"] = "model"


def dump_message(message: BaseMessage) -> dict[str, Any]:
    data = {key: value for key, value in message.model_dump().items() if value is not None and key != "artifact"}
    if (artifact := getattr(message, "artifact", None)) is not None:
        data["artifact"] = artifact if is_json(artifact) else _marker(artifact, f"The artifact of {message.name}")
    return {key: value for key, value in data.items() if key in ("content", "artifact") or value}


def storable(value: Any, what: str) -> Any:
    """Its stored form, or a marker. A list stays one, since a later record may add to it."""
    try:
        return dump_value(value)
    except TypeError:
        if type(value) is list:
            return [_storable_item(item, f"An item of {what[0].lower()}{what[1:]}") for item in value]
        return _marker(value, what)


def _storable_item(item: Any, what: str) -> Any:
    try:
        return dump_value(item)
    except TypeError:
        return _marker(item, what)


def _marker(value: Any, what: str) -> dict[str, str]:
    kind = type(value).__qualname__
    warnings.warn(f"{what} ({kind}) is not JSON, so only a marker is stored in its place.", stacklevel=2)
    return {"not_stored": kind}


def is_json(value: Any) -> bool:
    try:
        json.dumps(value)
    except Exception:  # A subclass's own `items` or `__iter__` may raise anything.
        return False
    return True
