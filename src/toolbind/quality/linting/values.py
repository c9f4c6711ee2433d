"""Rules about text parameters that take only some texts."""

import re
from collections.abc import Iterator

from toolbind.quality.linting.definition import Flaw, LintedTool
from toolbind.quality.linting.parameters import is_mentioned
from toolbind.quality.linting.reading import before_result, sentences
from toolbind.tools.search.words import tokens

_FORMATS = {
    **dict.fromkeys(("date", "birthday", "birthdate", "deadline", "dob"), "YYYY-MM-DD, e.g. 2026-03-01"),
    **dict.fromkeys(("time", "datetime", "timestamp"), "ISO 8601, e.g. 2026-03-01T09:30"),
    "cron": "five cron fields, e.g. 0 9 * * 1",
}
_CHOICES = "unit units mode status level priority action operation op method format fmt sort direction period interval"
_CHOICE_WORDS = frozenset(_CHOICES.split())
# A food_type can be anything; these types are nearly always a short list.
_CLOSED_TYPES = re.compile(
    r"((report|search|file|chart|order|account|payment|message|data|output|query|room|seat|ticket|event) )?(type|kind)"
)
_DESCRIBED_AS = {
    noun: re.compile(
        rf"^(the |an? )?((?!of |for |on )[\w-]+ ){{0,2}}{noun}( (of|for|when|to|that|at|on)\b|[.,]|$)"
        rf"|^[^，,。]*{chinese}([，,。]|$)",
        re.IGNORECASE,
    )
    for noun, chinese in (("date", "日期"), ("time", "时间"))
}
_MENTIONS_A_FORMAT = re.compile(
    r"\b(specific|correct|right|proper|required|valid|standard|special) format"
    r"|(规定|正确|特定|指定|标准|一定|固定|要求|合法|有效|符合|注意|相应)的?格式|格式(必须|[须要需应])",
    re.IGNORECASE,
)
_SETTLES_THE_FORMAT = re.compile(
    r"\b(any|free)[ -](form|format)\b|\bformat( is| of)?(:| [\w<>{}]+[/,:|_-][\w<{])"
    r"|(任意|任何|各种|不限|自由)的?格式|格式(不限|随意|任意|(必须|[须要需应])?[为是：:同])",
    re.IGNORECASE,
)
_MENTIONS_CHOICES = re.compile(
    r"\bone of the (supported|valid|allowed|available)|(支持|允许|可选|合法)的.{0,6}之一", re.I
)
_SHOWS_A_FORMAT = re.compile(
    r"yy|\b(hh|xx):|mm[-/]|\biso(?![a-z])|\brfc|\bunix\b|\d[-/:年月]\d|\d ?[ap]m\b|年.?月|(month|day|year)[-/]\w"
    r"|%[YH]|\* \*|natural language|自然语言|\b(today|tomorrow)\b|[今明]天",
    re.IGNORECASE,
)
_SHOWS_A_VALUE = re.compile(
    r"\be\.?g\b|\bi\.e\b|example|such as|\blike\b|\bdefaults? (is|to)|\bjson\b|markdown"
    r"|\d|(?<!\w)['\"`].+['\"`]|[“‘「]|如(?!果)|示例|默认",
    re.IGNORECASE,
)
_LISTS_VALUES = re.compile(r"\bor\b|\w ?[/|] ?\w|[或、]|[,，].+[,，]|[:：(（].+[,，]")


def check_values(tool: LintedTool) -> Iterator[Flaw]:
    for name in tool.parameters:
        is_text = tool.declares(name, "type") in ("string", ["string", "null"])
        if is_text and not tool.declares(name, "enum", "const", "format", "pattern", "examples", "default"):
            yield from _check_text(tool, name)


def _check_text(tool: LintedTool, name: str) -> Iterator[Flaw]:
    own = str(tool.declares(name, "description") or "")
    if _SHOWS_A_VALUE.search(own) or _SHOWS_A_FORMAT.search(own):
        return
    parts = [part for part in tokens(name) if part not in ("by", "str")]
    noun = "sort" if parts[:1] == ["sort"] or re.search(r"\bsort|排序", own) else "".join(parts[-1:])
    is_choice = noun in _CHOICE_WORDS or _CLOSED_TYPES.fullmatch(" ".join(parts)) or _MENTIONS_CHOICES.search(own)
    described = (kind for kind, pattern in _DESCRIBED_AS.items() if pattern.search(own))
    form = None if is_choice else _FORMATS.get(next(described, noun))
    # In the tool's own description, an example may just as well be about another parameter.
    about = [part for part in sentences(tool.description) if is_mentioned(name, part) or len(tool.parameters) == 1]
    elsewhere = " ".join(map(before_result, about)) if own else tool.description
    if not is_choice and _SETTLES_THE_FORMAT.search(own):
        return
    if form or (_MENTIONS_A_FORMAT.search(own) and not is_choice):
        if not _SHOWS_A_FORMAT.search(tool.description) and (form or not _SHOWS_A_VALUE.search(elsewhere)):
            yield Flaw(
                "missing-format",
                f"{name} has to be written in some format, and nothing shows which.",
                "State the format in its description" + (f': "{form}".' if form else ", with one example value."),
            )
    elif is_choice and not _SHOWS_A_VALUE.search(elsewhere) and not any(map(_LISTS_VALUES.search, (own, elsewhere))):
        fix = f'Annotate it as `{name}: Literal["...", "..."]`' if tool.signature else 'Give it an "enum"'
        yield Flaw(
            "missing-choices",
            f"{name} looks like a choice among a few values, and nothing lists them.",
            f"{fix}, or give examples in its description.",
        )
