"""Signs that markup is being talked about, or is text inside a value of a call that could not be read."""

import re

from toolbind.recovery.text.formats import BRACE_QUOTES, CALL_FORMATS
from toolbind.recovery.text.tokens import HEADS, OPENERS, any_of, start_of

_SENTENCE_GOES_ON = re.compile(r" ?[\w.,，。、]")
_CLOSING_QUOTE = re.compile(r"[\"'”’」』`](?!``)")
_CHINESE = re.compile(r"[\u4e00-\u9fff][\u4e00-\u9fff，。、]")
_CODE = re.compile(r"```.*?```|`[^`\n]*+`", re.DOTALL)
_VALUE_TAGS = [row.argument for row in CALL_FORMATS if row.argument and row.values != "nested"]
_VALUE_TAG = re.compile(
    rf"(?=<)(?:(?P<opener><!\[CDATA\[|{any_of(opener for opener, _ in _VALUE_TAGS)})"
    rf"|{any_of(closer for _, closer in _VALUE_TAGS)})|\]\]>"
)
# A string as a value: after `{"key":`, `(key=` or `f(`. It is open if the text ends before its quote comes again.
_STRING = re.compile(
    r"""(?:[{(,]\s*+["']?[\w.-]++["']?\s*+[:=]|(?<=\w)\()[\s\[]*+"""
    r"""(?P<quote>"{3}|'{3}|["'])(?:\\.|(?!(?P=quote)).)*+(?P<closed>(?P=quote))?""",
    re.DOTALL,
)
_MARKUP = re.compile(start_of(OPENERS | HEADS))
_VALUE_ENDS = re.compile(r"\s*+[,)}\]]")
_CALL_START = re.compile(r"""["'](?:arguments|parameters|args|input)["']\s*+:|\[\s*+[\w.-]++\(|\[ARGS\]""")
_ELEMENT = re.compile(r"<(?P<slash>/?)(?P<name>[\w:|｜-]{1,60}+)[^<>\n]{0,200}+(?<!/)>")
_CALL_WORD = re.compile(r"call|invoke|action|tool_use", re.IGNORECASE)
_VOID_ELEMENTS = ("br", "hr", "img", "li", "p")


def is_mention(text: str, start: int, end: int) -> bool:
    """A call in quotation marks, or in the middle of a sentence, is being talked about."""
    follows_a_word = text[max(0, start - 2) : start].rstrip(" ")[-1:].isalnum()
    return bool(_CLOSING_QUOTE.match(text, end) or (follows_a_word and _SENTENCE_GOES_ON.match(text, end)))


def is_tag_mention(text: str, start: int, end: int) -> bool:
    """Thinking and answers run right up to their tags, so only spaces, quotes or Chinese around one make a mention."""
    before, after = text[start - 1 : start], text[end : end + 1]
    if before and before in "\"'“‘「『(（" and after:
        return after in "\"'”’」』)）"
    if before == " " and text[max(0, start - 2) : start].strip():
        return bool(after) and after in " .,;:，。、"
    return bool(_CHINESE.fullmatch(before + after))


def ends_inside_a_value(prose: str, *, is_draft: bool = False) -> bool:
    """Whether text that was read as prose leaves a value open, in a known format or any that looks like one.

    In a draft, calls are often dropped half way, so only an open string or a known value tag counts.
    """
    if not prose or prose.isspace():
        return False
    if _has_open_value_tag(prose):
        return True
    outside_code = _CODE.sub("", prose)
    if any(_is_open(string) for string in _STRING.finditer(outside_code)):
        return True
    return not is_draft and (_has_open_brackets(outside_code) or _has_open_element(outside_code))


def _is_open(string: re.Match[str]) -> bool:
    """A quote inside markup that the string holds may be one that nobody escaped."""
    return not string["closed"] or bool(
        _MARKUP.search(string[0]) and not _VALUE_ENDS.match(string.string, string.end())
    )


def _has_open_value_tag(prose: str) -> bool:
    depth = 0
    for tag in _VALUE_TAG.finditer(prose):
        depth = depth + 1 if tag["opener"] else max(0, depth - 1)
    return depth > 0 or any(prose.count(quote) % 2 and f":{quote}" in prose for quote in BRACE_QUOTES)


def _has_open_brackets(prose: str) -> bool:
    if not (call := _CALL_START.search(prose)):
        return False
    rest = prose[call.start() :]
    return rest.count("{") > rest.count("}") or rest.count("(") > rest.count(")")


def _has_open_element(prose: str) -> bool:
    """An element straight after another tag, as in `<write><path>a</path><text>`, is an argument of some kind."""
    opened: dict[str, int] = {}
    previous: re.Match[str] | None = None
    for tag in _ELEMENT.finditer(prose):
        name = tag["name"]
        if tag["slash"]:
            opened[name] = max(0, opened.get(name, 0) - 1)
        elif previous and not prose[previous.end() : tag.start()].strip():
            is_argument = name not in _VOID_ELEMENTS and not _CALL_WORD.search(name)
            opened[name] = opened.get(name, 0) + is_argument
        previous = tag
    return any(opened.values())
