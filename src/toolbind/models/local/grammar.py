"""Grammars, in llguidance's notation, that hold each piece of a reply to its form."""

from __future__ import annotations

import json

from toolbind.models.guided.prompt import ANSWER
from toolbind.models.guided.writer import LONGEST_THOUGHT, MOST_CALLS, Choices
from toolbind.schema.nodes import Schema
from toolbind.schema.strict import grammar_schema

# The spacing that models have seen in training. `lenient` skips the rules that no grammar can express.
_STYLE = {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}
_LENIENCY = {"lenient": True, "coerce_one_of": True}
# Written as a call, `some_tool with id=1`, a plan loses what the user said and gains what they did not.
_IN_WORDS = r" (?:[A-Za-z]+[^A-Za-z_\n<{]|[^A-Za-z\n<{])"


def decision_grammar(choices: Choices) -> str:
    """The rest of a thought, and the line that says what comes next."""
    name = " | ".join(json.dumps(tool) for tool in choices.tools)
    more = f' (", " ({name})){{0,{MOST_CALLS - 1}}}' if choices.several else ""
    options = [f"({name}){more}"] if choices.tools else []
    if choices.may_answer:
        options.append(json.dumps(ANSWER))
    listed = " | ".join(options)
    names = rf'NAMES: " " ({listed}) "\n"'
    if choices.is_thought_out:
        return _grammar("NAMES", names)
    thought = rf"{_IN_WORDS}[^\n<{{=]" if choices.opens_a_plan else r"[^\n<{]"
    return _grammar("thought NAMES", rf"thought[lazy]: /{thought}{{0,{LONGEST_THOUGHT}}}[\n ]Next:/", names)


def aside_grammar(pattern: str) -> str:
    return _grammar(f"/{pattern}/")


def arguments_grammar(parameters: Schema) -> str:
    """What follows `"arguments":`, with the call's closing brace, since one token often holds both braces."""
    return _grammar('" " arguments "}" /[,\\]\\n]/', f"arguments: {_json(parameters)}")


def json_grammar(schema: Schema) -> str:
    return _grammar(_json(schema))


def _json(schema: Schema) -> str:
    return f"%json {json.dumps({**grammar_schema(schema), 'x-guidance': _STYLE | _LENIENCY})}"


def _grammar(start: str, *rules: str) -> str:
    # Forced tokens would split punctuation where the model never does, and so end lists early.
    return "\n".join(['%llguidance {"no_forcing": true}', f"start: {start}", *rules])
