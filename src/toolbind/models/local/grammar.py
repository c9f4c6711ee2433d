"""Grammars, in llguidance's notation, that hold a call's arguments to the tool's schema."""

from __future__ import annotations

import json
from typing import Any

from toolbind.schema.dialects import in_dialect
from toolbind.schema.nodes import Schema, rewritten

# The spacing that models have seen in training. `lenient` skips the rules that no grammar can express.
_STYLE = {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}
_LENIENCY = {"lenient": True, "coerce_one_of": True}


def arguments_grammar(parameters: Schema) -> str:
    """What follows `"arguments":`, up to the comma before the next call or the end of the list."""
    schema = {**rewritten(in_dialect(parameters, "standard"), _closed), "x-guidance": _STYLE | _LENIENCY}
    return _grammar('" " arguments "}" ("," | "]")', f"arguments: %json {json.dumps(schema)}")


def _closed(node: Schema) -> Any:
    """Allow no invented keys where the schema lists some."""
    if "properties" in node:
        node.setdefault("additionalProperties", False)
    return node


def _grammar(start: str, *rules: str) -> str:
    # Forced tokens would split punctuation where the model never does, and so end lists early.
    return "\n".join(['%llguidance {"no_forcing": true}', f"start: {start}", *rules])


LINE = _grammar(r"/[^\n]+\n/")
