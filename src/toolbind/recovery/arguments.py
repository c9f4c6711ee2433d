"""From a call's arguments in any form to the objects that the model meant, or a refusal."""

import re
from typing import Any

from toolbind.recovery.calls import MAX_CALLS, MAX_DEPTH, CallRefused, Incomplete, TooDeep
from toolbind.recovery.loose_json import OPEN_ARRAY, OPEN_OBJECT, Reader, read_whole
from toolbind.recovery.offered import Offered
from toolbind.recovery.shapes import Shape
from toolbind.recovery.strict_json import fingerprint, read_strict

ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "tool_input", "kwargs", "properties")
LABEL_KEYS = frozenset(("id", "type", "index"))

_EMPTY = frozenset(("", "null", "none", "nil", "undefined", "()", '""', "''"))
_TAG = re.compile(r"<[^<>{}\"]{1,60}>|\[/?[A-Z_]{1,20}\]|```\w{0,10}")
_START = re.compile(rf"(?!{_TAG.pattern})[{re.escape(OPEN_OBJECT + OPEN_ARRAY)}]")
# Text around the object is dropped only if it cannot be a piece of the arguments.
_PIECE = re.compile(r"[{}\[\]｛｝\"=]|\A\s*[,，]\s*\S")
_LABEL = re.compile(r"\b(\w++)['”’]?\s?[:：][ \t]*+\S")
_PLAIN_WORDS = re.compile(r"[\w\s/()-]{1,60}")
_MAX_RESENT_TRIES = 16


def repair(raw: Any, name: str, offered: Offered, kinds: list[str], *, cut_off: bool = False) -> list[dict[str, Any]]:
    """One object for each call that `raw` holds. Appends the kinds of repair made to `kinds`."""
    objects = [found for found in _objects(raw, name, offered, kinds, 0) if found]
    shape = offered.shape(name)
    if not objects and cut_off:
        raise Incomplete
    converted = [shape.convert(found) for found in objects]
    if any(new is not old for new, old in zip(converted, objects, strict=True)):
        kinds.append("converted_values")
    if len(converted) > 1:
        converted = list({fingerprint(found): found for found in converted}.values())
    if len(converted) > 1:
        _check_separate_calls(converted, name, offered)
    return converted or [{}]


def _objects(raw: Any, name: str, offered: Offered, kinds: list[str], depth: int) -> list[dict[str, Any]]:
    if depth > MAX_DEPTH:
        raise TooDeep
    if isinstance(raw, dict):
        key = _wrapper_key(raw, name, offered)
        if key is None:
            return [raw]
        kinds.append("wrapped_arguments")
        return _objects(raw[key], name, offered, kinds, depth + 1)
    if raw is None or raw == [] or (isinstance(raw, str) and _is_empty(raw, offered.shape(name))):
        kinds.append("empty_arguments")
        return []
    if isinstance(raw, str):
        values = _read_values(raw, offered.shape(name), kinds)
        if isinstance(values[0], str):
            kinds.append("double_encoded")
    elif isinstance(raw, list) and all(isinstance(item, dict) for item in raw):
        kinds.append("wrapped_arguments")
        values = raw
    else:
        raise CallRefused("its arguments are not a JSON object")
    if len(values) > MAX_CALLS:
        raise CallRefused(f"it holds more than {MAX_CALLS:,} sets of arguments")
    if len(values) > 1:
        kinds.append("glued_objects")
    return [found for value in values for found in _objects(value, name, offered, kinds, depth + 1)]


def _is_empty(text: str, shape: Shape) -> bool:
    """To a tool with no parameters, a few words such as `N/A` are one more way to say nothing."""
    takes_nothing = not (shape.properties or shape.is_open)
    return text.strip().lower() in _EMPTY or (takes_nothing and bool(_PLAIN_WORDS.fullmatch(text)))


def _read_values(text: str, shape: Shape, kinds: list[str]) -> list[Any]:
    try:
        return [read_strict(text)]
    except ValueError:
        pass
    try:
        return _read_loosely(text, shape, kinds)
    except Incomplete:
        raise
    except CallRefused:
        if (whole := _after_false_starts(text)) is not None:
            kinds.append("resent_arguments")
            return [whole]
        if re.match(r'\s*\{\s*\\"', text):  # Encoded twice, and then stripped of the outer quotes.
            return [read_whole(f'"{text}"')]
        raise


def _read_loosely(text: str, shape: Shape, kinds: list[str]) -> list[Any]:
    if text.lstrip().startswith(('"', "'")):
        try:
            return [read_whole(text)]
        except CallRefused:
            # Quotes around the object, with nothing inside them escaped.
            if not (quoted := re.fullmatch(r"\s*([\"'])(\{.*\})\1\s*", text, re.DOTALL)):
                raise
            text = quoted[2]
    start = _START.search(text)
    if not start:
        raise CallRefused("its arguments are not a JSON object")
    reader = Reader(text, start.start())
    values = [reader.read()]
    end = reader.position
    while len(values) <= MAX_CALLS:
        if reader.peek() in (",", "，", ";"):
            reader.position += 1
        if not (char := reader.peek()) or char not in OPEN_OBJECT:
            break
        values.append(reader.read())
        end = reader.position
    else:
        return values
    before, after = _TAG.sub("", text[: start.start()]), _TAG.sub("", text[end:])
    labels = _LABEL.findall(f"{before}\n{after}")
    sets_another = any(name not in values[0] for name in shape.properties.keys() & labels)
    if sets_another or _PIECE.search(before) or (after.strip("}], \t\r\n") and _PIECE.search(after)):
        raise CallRefused("text that may belong to its arguments stands outside their braces", end)
    if len(values) == 1:
        kinds.append("surrounding_text" if text[: start.start()].strip() or text[end:].strip() else "malformed_json")
    return values


def _after_false_starts(text: str) -> Any:
    """Some servers send all the arguments so far in each fragment: `{"a":1,` and then `{"a":1,"b":2}`."""
    start = len(text)
    for _ in range(_MAX_RESENT_TRIES):
        start = text.rfind("{", 1, start)
        if start < 0:
            break
        whole = text[start:]
        try:
            value = read_strict(whole)
        except ValueError:
            continue
        matched = 0
        for char in text[:start]:
            matched = matched + 1 if whole[matched : matched + 1] == char else 1
            if matched == 1 and char != "{":
                return None
        return value
    return None


def _wrapper_key(value: dict[str, Any], name: str, offered: Offered) -> str | None:
    """The key under which the real arguments sit, if `value` is only a wrapper."""
    shape = offered.shape(name)
    if shape.has_keys_for(value) or value.get("type") == "object":  # The second is the schema, repeated back.
        return None
    key = next((key for key in (*ARGUMENT_KEYS, "function", name) if key in value), None)
    if key is None or key in shape.properties or not value.keys() - LABEL_KEYS <= {key, "name"}:
        return None
    inner = value[key]
    if not (isinstance(inner, dict | None) or (isinstance(inner, str) and inner.lstrip()[:1] in ("{", ""))):
        return None
    if "name" in value and offered.match(str(value["name"])) != name:
        raise CallRefused(f"its arguments are wrapped in a call to {str(value['name'])[:80]!r}")
    return None if value.keys() & LABEL_KEYS & shape.properties.keys() else key


def _check_separate_calls(objects: list[dict[str, Any]], name: str, offered: Offered) -> None:
    """Glued objects are parallel calls only if each is whole, and could be meant for no other tool."""
    others = [shape for other in offered.schemas if other != name and (shape := offered.shape(other)).properties]
    members = sorted(({fingerprint(member) for member in found.items()} for found in objects), key=len)
    if (
        not all(offered.shape(name).fits(found) for found in objects)
        or any(other.fits(found) for other in others for found in objects)
        or any(earlier < later for index, later in enumerate(members) for earlier in members[:index])
    ):
        raise CallRefused("it holds several sets of arguments, and it is unclear which calls they are meant for")
