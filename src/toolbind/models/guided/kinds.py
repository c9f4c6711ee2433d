"""What a tool does and what a parameter holds, as far as their names and descriptions show it."""

from __future__ import annotations

import re

from toolbind.models.guided.writer import Spec


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_READING = _set_of(
    "get list search find query read fetch look lookup check show view calculate calc compute convert count describe "
    "return retrieve estimate predict analyze analyse compare translate summarize summarise solve multiply divide "
    "subtract track browse"
)
_CHANGING = _set_of(
    "add append apply approve archive assign book borrow buy cancel change charge checkout clear close confirm copy "
    "create delete deposit disable drop edit enable enroll execute file freeze insert invite issue kill lock log mark "
    "modify move notify order pay place post publish purchase put record redeem refund register reject remove rename "
    "renew reply reschedule reserve reset restart run save schedule sell send set ship start stop submit subscribe "
    "switch toggle transfer turn unlock unsubscribe update upload withdraw write"
)
_READING_IN_CHINESE = re.compile(r"查|搜|检索|获取|得到|列出|读取|计算|返回|显示|换算|翻译|统计")
_ARITHMETIC = re.compile(r"\b(?:numbers|integers|sum)\b|相加|之和|求和", re.IGNORECASE)
_CLOCK = re.compile(r"\b(?:today|now|clock|current (?:date|time|month|day))\b|今天|(?:当前|现在)的?(?:日期|时间|月份)")
_IDENTIFIER = re.compile(r"\b(?:id|ids|uuid|key|no|sku|username|handle)$|编号|单号")
_FREE_TEXT = re.compile(
    r"\b(?:query|queries|q|keywords?|terms?|question|search|title|subject|topic|notes?|remarks?|memo|comment|reason|"
    r"text|content|body|message|description|summary|prompt|task|input|expression|formula|equation|function|sql|"
    r"script|command|pattern|regex|code)$|内容|问题|关键|标题|备注"
)
_EXAMPLE_OF_A_CODE = re.compile(r"(?<![A-Za-z\d])[A-Za-z]+[-_]?\d{2,}")


def words_of(name: str) -> str:
    """`getUser_ID` gives "get user id"."""
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).lower().strip()


def only_reads(tool: Spec) -> bool:
    """The first verb decides. A tool that gives no sign is taken to change something."""
    name, description = words_of(tool["name"].rpartition(".")[2]).split(), tool.get("description", "")
    if name and name[0] in _CHANGING:
        return name[0] == "add" and bool(_ARITHMETIC.search(description))
    if _READING.intersection(name) or _READING_IN_CHINESE.search(tool["name"] + description[:8]):
        return True
    for word in re.findall("[a-z]+", description.lower())[:12]:
        if {word, word.removesuffix("s")} & _CHANGING:
            return False
        if {word, word.removesuffix("s")} & _READING:
            return True
    return False


def tells_the_date(tool: Spec) -> bool:
    name = words_of(tool["name"])
    is_about_time = re.search(r"\b(?:date|datetime|time|today|now|clock|month)\b|日期|时间", name)
    is_about_now = _CLOCK.search(f"{name} {tool.get('description', '')}".lower())
    return bool(is_about_time and is_about_now and not tool["parameters"].get("required"))


def is_an_answer(tool: Spec) -> bool:
    """A class's name: under a forced choice, this is the shape of a structured answer, and nothing runs."""
    return bool(re.fullmatch(r"[A-Z][A-Za-z0-9]*", tool["name"]))


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(words_of(name)))


def is_free_text(name: str) -> bool:
    words = words_of(name)
    return bool(_FREE_TEXT.search(words)) and not re.search(r"\w code$", words.removeprefix("python "))


def shows_a_code(description: str) -> bool:
    """Whether it has an example such as "BK1001"."""
    return bool(_EXAMPLE_OF_A_CODE.search(description))
