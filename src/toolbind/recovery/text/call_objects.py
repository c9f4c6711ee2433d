"""A call found in text, and how one is read from `{"name": ..., "arguments": ...}`."""

from typing import Any, NamedTuple

from toolbind.recovery.arguments import ARGUMENT_KEYS, LABEL_KEYS
from toolbind.recovery.calls import CallRefused
from toolbind.recovery.offered import Offered

_USUAL_KEYS = ("arguments", "parameters")


class TextCall(NamedTuple):
    name: str
    arguments: Any
    source: str
    id: str | None = None
    refusal: CallRefused | None = None
    is_exact: bool = True  # It has a name, arguments under a usual key, and nothing else.


def call_from_object(value: Any, source: str, offered: Offered) -> TextCall:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = {**value["function"], **{key: item for key, item in value.items() if key != "function"}}
    if isinstance(value, dict) and "name" not in value:
        return _with_another_name(value, source, offered)
    if not isinstance(value, dict) or not isinstance(name := value.get("name"), str):
        return TextCall("", None, source, refusal=CallRefused("it names no tool"), is_exact=False)
    rest = {key: item for key, item in value.items() if key != "name"}
    parameters = offered.shape(offered.match(name)).properties
    key = next((key for key in ARGUMENT_KEYS if key in rest and (key in _USUAL_KEYS or key not in parameters)), None)
    if key is None:  # The arguments stand beside the name.
        args = {key: item for key, item in rest.items() if key in parameters or key not in LABEL_KEYS}
        return TextCall(name, args, source, is_exact=False)
    others = rest.keys() - {key}
    is_split = (others - LABEL_KEYS) & {*parameters, *ARGUMENT_KEYS}
    return TextCall(
        name,
        rest[key],
        source,
        id=rest["id"] if isinstance(rest.get("id"), str) else None,
        refusal=CallRefused(f"some of its arguments stand outside {key!r}") if is_split else None,
        is_exact=key in _USUAL_KEYS and others <= LABEL_KEYS and rest.get("type", "function") == "function",
    )


def _with_another_name(value: dict[str, Any], source: str, offered: Offered) -> TextCall:
    """Cohere says `tool_name`, and Apertus makes the name the only key."""
    named: dict[str, Any] = {"name": None}
    if "tool_name" in value:
        rest = {key: item for key, item in value.items() if key not in ("tool_name", "tool_call_id")}
        named = {"name": value["tool_name"], **rest}
    elif len(value) == 1:
        ((name, args),) = value.items()
        if offered.match(name) or (isinstance(args, dict) and name not in ARGUMENT_KEYS):
            named = {"name": name, "arguments": args}
    return call_from_object(named, source, offered)._replace(is_exact=False)
