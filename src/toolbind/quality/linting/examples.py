"""The rule about an example of an id. A model that lacks the real id sends the example, and hits a wrong record."""

import re
from collections.abc import Iterator

from toolbind.quality.linting.definition import Flaw, LintedTool
from toolbind.quality.linting.reading import before_result, sentences
from toolbind.tools.search.words import tokens

_ID_NAME = re.compile(
    r"(^| )(ids?|uuid|guid|account|iban)$"
    r"|(order|account|ticket|invoice|booking|tracking|card|serial|case|policy|passport|id|member|confirmation"
    r"|reservation|employee|customer|student) (number|num|code|ref|reference)$| no$"
)
_ID_WORDS = re.compile(
    r"(?<![a-z])(ids?|identifier|uuid)(?![a-z])"
    r"|\b(order|account|ticket|invoice|booking|tracking|card) (number|reference)"
    r"|编号|单号|[账帐卡户工学]号|证号|流水号",
    re.IGNORECASE,
)
# These name something public, or need their form shown: an example is a help.
_PUBLIC = re.compile(
    r"\b(stock|ticker|fund|flight|train|zip|postal|isbn|doi|arxiv|model|zone|timezone|locale|language|country|region"
    r"|phone|city|station|cve|gene|protein|snp|compound)\b|股票|基金|航班|车次|邮[编政]|模型|时区|城市|地区",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(
    r"(?:\be\.?g\.?|\bfor (?:example|instance)|\bexamples?|\bsuch as|\blike|[例比形]?如|示例|样例)"
    r"[\s,:：，\"'`“‘「\[(（#]*([A-Za-z0-9+][A-Za-z0-9_.+-]*[A-Za-z0-9])",
    re.IGNORECASE,
)
_LOOKS_REAL = re.compile(r".*\d.*\d.*\d.*|[A-Za-z]+[-_]?\d+")
_PLAINLY_NOT = re.compile(r"xx|nnn|yyyy|^\d{4}-\d\d-\d\d|^\d+\.\d+$", re.IGNORECASE)
_WARNS = re.compile(
    r"\b(never|not|n't) (guess|invent|make up|copy|use th(is|e example)|a real)|不[要得能可](编造|猜|照抄|使用示例)|勿",
    re.I,
)


def check_examples(tool: LintedTool) -> Iterator[Flaw]:
    ids = [name for name in tool.parameters if is_id(tool, name)]
    if not ids or _WARNS.search(tool.description):
        return
    found = {name: example for name in ids if (example := _own_example(tool, name))}
    if not found and (example := _example_in_description(tool)):
        found[ids[0]] = example
    for name, example in found.items():
        form = re.sub(r"\d", "N", example)
        yield Flaw(
            "copyable-example",
            f"{name} has the example {example[:60]}, which a model may send when it lacks the real value.",
            f"Show only the form, as in {form[:60]}, and say where the value comes from: the user, or another tool.",
        )


def is_id(tool: LintedTool, name: str) -> bool:
    """Whether the parameter picks one person's record."""
    spelt = " ".join(tokens(name))
    own = _EXAMPLE.split(str(tool.declares(name, "description") or ""))[0]
    if tool.declares(name, "enum", "const") or _PUBLIC.search(f"{spelt} {own}"):
        return False
    return bool(_ID_NAME.search(spelt) or _ID_WORDS.search(re.split(r"[,，.。]| (?:of|for|with|in) ", own)[0]))


def _own_example(tool: LintedTool, name: str) -> str | None:
    own = str(tool.declares(name, "description") or "")
    if _WARNS.search(own):
        return None
    listed = tool.declares(name, "examples")
    return _first_real([*_EXAMPLE.findall(own), *(map(str, listed) if isinstance(listed, list) else ())])


def _example_in_description(tool: LintedTool) -> str | None:
    """One that follows the mention of an id, or any if the id is the only parameter."""
    for sentence in sentences(tool.description):
        if sentence.lower().startswith(("return", "返回")):
            continue
        for example in _EXAMPLE.finditer(before_result(sentence)):
            before = sentence[max(example.start() - 20, 0) : example.start()]
            is_about_id = len(tool.parameters) == 1 or _ID_WORDS.search(before)
            if is_about_id and not _PUBLIC.search(before) and _first_real([example[1]]):
                return example[1]
    return None


def _first_real(examples: list[str]) -> str | None:
    return next((text for text in examples if _LOOKS_REAL.fullmatch(text[:80]) and not _PLAINLY_NOT.search(text)), None)
