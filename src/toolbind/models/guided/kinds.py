"""What a tool does and what a parameter holds, as far as their names and descriptions show it."""

from __future__ import annotations

import re
from enum import Enum, auto

from toolbind.models.guided.writer import Spec


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_READING = _set_of(
    "get list search find query read fetch look lookup check show view calculate calc compute convert count describe "
    "return retrieve estimate predict analyze analyse compare translate summarize summarise solve multiply divide "
    "subtract track browse determine identify provide evaluate recommend"
)
_CHANGING = _set_of(
    "add append apply approve archive assign book borrow buy cancel change charge checkout clear close confirm copy "
    "create delete deposit disable drop edit enable enroll execute file freeze insert invite issue kill lock log mark "
    "modify move notify order pay place post publish purchase put record redeem refund register reject remove rename "
    "remember renew reply reschedule reserve reset restart run save schedule sell send set ship start stop "
    "submit subscribe switch toggle transfer turn unlock unsubscribe update upload withdraw write"
)
_READING_IN_CHINESE = re.compile(r"查|搜|检索|获取|得到|列出|读取|计算|返回|显示|换算|翻译|统计")
CHANGING_IN_CHINESE = (
    "预[订定约]|订|取消|删|添加|加入|创建|新建|记[录账入下住]|保存|发送|提交|支付|付款|转账|退|关闭|关[掉了]|打开|开启|"
    "设[置定为]|调|修改|更[新改]|改|分配|借|续|下单|购买|安排|办理"
)
_OPENS_WITH_A_CHANGE = re.compile(
    r"(?:记[住下]|取消|删除|添加|创建|新建|保存|发送|提交|打开|关闭|修改)(?![了好得成])"
    r"|(?:remember|cancel|delete|remove|add|create|save|send|submit) "
)
_ARITHMETIC = re.compile(r"\b(?:numbers|integers|sum)\b|相加|之和|求和", re.IGNORECASE)
_CLOCK = re.compile(r"\b(?:today|now|clock|current (?:date|time|month|day))\b|今天|(?:当前|现在)的?(?:日期|时间|月份)")
_DATE = re.compile(r"\b(?:date|day|check ?in|check ?out|since|until)\b|日期")
_IDENTIFIER = re.compile(r"\b(?:id|ids|uuid|\w+ key|no|sku|username|handle)$|编号|单号")
_QUERY = re.compile(r"\b(?:query|q|keywords?|question|search|find)$|问题|关键")
_FREE_TEXT = re.compile(
    r"\b(?:query|queries|q|keywords?|terms?|question|search|find|title|subject|topic|notes?|remarks?|memo|comment|reason|"
    r"text|content|body|message|description|summary|prompt|task|input|expression|formula|equation|function|sql|"
    r"facts?|memory|info|information|details|request|instructions?|feedback|todo|answer|reply|"
    r"script|command|pattern|regex|code)$|内容|问题|关键|标题|备注"
)
_EXAMPLE_OF_A_CODE = re.compile(r"(?<![A-Za-z\d])[A-Za-z]+[-_]?\d{2,}")


class Effect(Enum):
    READS = auto()
    CHANGES = auto()
    UNKNOWN = auto()


def words_of(name: str) -> str:
    """`getUser_ID` gives "get user id"."""
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).lower().strip()


def only_reads(tool: Spec) -> bool:
    """A tool that gives no sign may change something."""
    return effect_of(tool) is Effect.READS


def effect_of(tool: Spec) -> Effect:
    """The first verb decides."""
    name, description = words_of(tool["name"].rpartition(".")[2]).split(), tool.get("description", "")
    if {"code", "python", "sql", "repl"}.intersection(name[1:]) and name[0] in ("run", "execute", "python"):
        return Effect.UNKNOWN  # Code answers questions too.
    if name and name[0] in _CHANGING:
        return Effect.READS if name[0] == "add" and _ARITHMETIC.search(description) else Effect.CHANGES
    if _READING.intersection(name) or _READING_IN_CHINESE.search(tool["name"] + description[:8]):
        return Effect.READS
    if _CHANGING.intersection(name) or re.search(CHANGING_IN_CHINESE, tool["name"] + description[:12]):
        return Effect.CHANGES
    for word in re.findall("[a-z]+", description.lower())[:12]:
        if {word, word.removesuffix("s")} & _CHANGING:
            return Effect.CHANGES
        if {word, word.removesuffix("s")} & _READING:
            return Effect.READS
    return Effect.UNKNOWN


def names_a_change(text: str) -> bool:
    return bool(re.search(CHANGING_IN_CHINESE, text) or _CHANGING.intersection(words_of(text).split()))


def is_a_command(text: str) -> bool:
    """Whether it opens with a verb of change, as 记住我的地址 does and 取消了就好 does not."""
    text = re.sub(r"^(?:请|帮我|麻烦|please )+", "", text.strip().lower())
    return bool(_OPENS_WITH_A_CHANGE.match(text))


def tells_the_date(tool: Spec) -> bool:
    name = words_of(tool["name"])
    is_about_time = re.search(r"\b(?:date|datetime|time|today|now|clock|month)\b|日期|时间", name)
    is_about_now = _CLOCK.search(f"{name} {tool.get('description', '')}".lower())
    return bool(is_about_time and is_about_now and not tool["parameters"].get("required"))


def takes_an_identifier(tool: Spec) -> bool:
    return any(map(is_identifier, tool["parameters"].get("required", ())))


def searches(tool: Spec) -> bool:
    return only_reads(tool) and any(_QUERY.search(words_of(name)) for name in tool["parameters"].get("properties", {}))


def date_parameters(tool: Spec) -> list[str]:
    return [name for name in tool["parameters"].get("properties", {}) if _DATE.search(words_of(name))]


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
