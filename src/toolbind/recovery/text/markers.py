"""The tokens of each model family's call markup. Everything that scans text takes them from here."""

import re
from collections.abc import Iterable

_BARS = ("｜", "|", "｜｜")


def _deepseek(*names: str) -> list[str]:
    return [f"<{bar}{name.replace(' ', space)}{bar}>" for name in names for bar in _BARS[:2] for space in "▁_"]


def _dsml(bracket: str, *tails: str) -> list[str]:
    return [f"{bracket}{bar}DSML{bar}{space}{tail}" for tail in tails for bar in _BARS for space in ("", " ")]


def any_of(tokens: Iterable[str]) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(set(tokens), key=lambda token: (-len(token), token)))) + ")"


# Wrappers hold calls and say nothing themselves. Kimi K2's inner pair is DeepSeek's, spelt in ASCII.
OPENERS = (
    *("<tool_call>", "<tool_calls>", "<function_call>", "[TOOL_CALLS]", "<|python_tag|>", "<|python_start|>"),
    *("<|tool_calls_section_begin|>", "<|open|>tools<|sep|>"),
    *_deepseek("tool calls begin", "tool call begin"),
    *_dsml("<", "tool_calls>", "function_calls>", "calls>"),
)
CLOSERS = (
    *("</tool_call>", "</tool_calls>", "</function_call>", "[/TOOL_CALLS]", "<|python_end|>"),
    *("<|tool_calls_section_end|>", "<|close|>tools<|sep|>"),
    *_deepseek("tool calls end", "tool call end"),
    *_dsml("</", "tool_calls>", "function_calls>", "calls>"),
)
# These open one call, and the tool's name follows.
HEADS = ("<function=", "<|open|>call ", *_dsml("<", "invoke "))
# These follow the tool's name, which is all that is left of a call's start once a server has eaten its opener.
BEFORE_JSON = ("[ARGS]", "<|tool_call_argument_begin|>", *_deepseek("tool sep"))
AFTER_NAME = ("<arg_key>", "[CALL_ID]", "</tool_call>", *BEFORE_JSON)
END_OF_TURN = ("<|eom_id|>", "<|eot_id|>", "<|eot|>", "<|im_end|>", "</s>", *_deepseek("end of sentence"))

THINKING = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",
}
HTML_CODE = {"<code>": "</code>", "<pre>": "</pre>", "<!--": "-->"}
# What a chat template puts before a result. A model that writes one has run on past its turn.
RESULTS = ("<tool_response>", "<|observation|>", "[TOOL_RESULTS]", *_deepseek("tool output begin"))

MARKERS = (*OPENERS, *CLOSERS, *HEADS, *AFTER_NAME)

# How a JSON or Pythonic call starts when it has no marker. Bounded, so that a stream can tell within a few words.
BARE_START = (
    r"""(?:\[\s{0,20})?\{\s{0,20}["'](?:name["'] ?: ?["'](?P<named>[\w.:/-]{1,200})["']"""
    r"""|(?:arguments|parameters|function)["']|type["'] ?: ?["']function)"""
    r"|\[\s{0,20}(?P<called>[\w.-]{1,200})\("
)
UNFINISHED_BARE_START = (
    r"""(?:(?:\[\s{0,20})?\{\s{0,20}(?:["'](?:[napft][\w.:/ "'-]{0,220})?)?|\[\s{0,20}[\w.-]{0,200})\Z"""
)
LONGEST_START = 270
