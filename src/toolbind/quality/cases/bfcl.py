"""The Berkeley Function Calling Leaderboard's format: single-turn cases with Python types."""

from collections.abc import Mapping
from typing import Any

from toolbind.errors import ConfigurationError
from toolbind.messages import as_messages
from toolbind.quality.cases.case import Case, ExpectedCall

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def is_bfcl(row: Any) -> bool:
    return isinstance(row, Mapping) and isinstance(row.get("question"), list) and "function" in row


def needs_answer(row: Mapping[str, Any]) -> bool:
    return "irrelevance" not in str(row.get("id"))


def bfcl_case(row: Mapping[str, Any], ground_truth: Any) -> Case:
    """Join a row of a questions file with its `ground_truth`, which is an empty list for an irrelevance case."""
    if ground_truth is None:
        raise ConfigurationError(f"the file in possible_answer has no answer for {row.get('id')}.")
    try:
        [turn] = row["question"]
        calls = [ExpectedCall(_portable(name), _patterns(args)) for call in ground_truth for name, args in call.items()]
        tools = [bfcl_spec(function) for function in row["function"]]
        return Case(str(row["id"]), as_messages(turn), calls, tools=tools, bfcl_rules=True)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ConfigurationError(
            "this is not a single-turn BFCL case with an id, one question, functions and a list of accepted calls."
        ) from error


def bfcl_spec(function: Mapping[str, Any]) -> dict[str, Any]:
    """A BFCL function as a tool spec that providers accept."""
    return {
        "name": _portable(function["name"]),
        "description": function.get("description", ""),
        "parameters": _json_schema(function["parameters"]),
    }


def _portable(name: str) -> str:
    return name.replace(".", "_")


def _json_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    converted = {key: value for key, value in schema.items() if key != "optional"}
    if schema.get("type") == "any":
        del converted["type"]
    elif "type" in schema:
        converted["type"] = _TYPES.get(schema["type"], schema["type"])
    if "properties" in schema:
        converted["properties"] = {name: _json_schema(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    return converted


def _patterns(args: Mapping[str, Any]) -> dict[str, Any]:
    """Each key lists its accepted values, also inside a nested object; "" among them lets it be left out."""
    patterns = {}
    for name, accepted in args.items():
        values = accepted if isinstance(accepted, list) else [accepted]
        patterns[name] = {"one_of": [_nested(value) for value in values], "optional": "" in values}
    return patterns


def _nested(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _patterns(value)
    return [_nested(item) for item in value] if isinstance(value, list) else value
