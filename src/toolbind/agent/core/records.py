"""Records as JSON text: the stored format of a thread, described in docs/architecture.md."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping
from typing import Any, cast

from toolbind.agent.core.state import Record
from toolbind.agent.core.stored_context import dump_changes, escaped, load_changes
from toolbind.errors import StoreError
from toolbind.messages import BaseMessage, as_message

VERSION = 2
_MESSAGE_LISTS = ("replace", "add", "messages")


def encode(record: Mapping[str, Any]) -> str:
    """A record, or a step's outcome, whose parts are of the same kinds."""
    data: dict[str, Any] = {"v": VERSION, **record}
    for part in _MESSAGE_LISTS:
        if part in data:
            data[part] = [dump_message(message) for message in data[part]]
    if "result" in record:
        data["result"] = dump_message(record["result"])
    for part in ("values", "extend"):
        if part in data:
            data[part] = {key: _storable_value(value, key) for key, value in data[part].items()}
    if "context" in record:
        data["context"] = dump_changes(record["context"])
    return json_text(data)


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
    for part in _MESSAGE_LISTS:
        if part in data:
            data[part] = [as_message(message) for message in data[part]]
    if "result" in data:
        data["result"] = as_message(data["result"])
    if "context" in data:
        data["context"] = load_changes(data["context"])
    return cast("Record", data)


def _upgrade_from_1(data: dict[str, Any]) -> None:
    """A run had at most one pause, with no id of its own, and the context's changes were plain JSON."""
    if "requests" in data.get("run", ()):
        run = data["run"] = dict(data["run"])
        requests = run.pop("requests")
        run["pauses"] = [{"requests": requests}] if requests else []
    if "context" in data:
        data["context"] = escaped(data["context"])


def dump_message(message: BaseMessage) -> dict[str, Any]:
    data = {key: value for key, value in message.model_dump().items() if value is not None and key != "artifact"}
    if (artifact := getattr(message, "artifact", None)) is not None:
        data["artifact"] = _storable(artifact, f"The artifact of {message.name}")
    return {key: value for key, value in data.items() if key in ("content", "artifact") or value}


def _storable(value: Any, what: str) -> Any:
    if is_json(value):
        return value
    kind = type(value).__qualname__
    warnings.warn(f"{what} ({kind}) is not JSON, so only a marker is stored in its place.", stacklevel=2)
    return {"not_stored": kind}


def _storable_value(value: Any, key: str) -> Any:
    """A list stays one, since a later record may add to it."""
    if type(value) is list and not is_json(value):
        return [_storable(item, f"An item of the state's {key!r}") for item in value]
    return _storable(value, f"The state's {key!r}")


def is_json(value: Any) -> bool:
    try:
        json.dumps(value)
    except Exception:  # A subclass's own `items` or `__iter__` may raise anything.
        return False
    return True
