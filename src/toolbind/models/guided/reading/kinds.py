"""What a tool does and what a parameter holds, as far as their names and descriptions show it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import Enum, auto

from toolbind.models.guided.writer import Spec
from toolbind.schema.nodes import Schema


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
    "submit subscribe switch toggle transfer turn unlock unsubscribe update upload withdraw write "
    "activate adjust deactivate extend give leave make pause recharge request restock resume revoke sign suspend top"
)
_ALSO_NOUNS = _set_of(
    "archive book charge deposit file issue leave log mark order post purchase record refund request run schedule "
    "ship stop top transfer"
)
_READING_IN_CHINESE = re.compile(r"查|搜|检索|获取|得到|列出|读取|计算|返回|显示|换算|翻译|统计")
CHANGING_IN_CHINESE = (
    "预[订定约]|订(?!单)|取消|删|添加|加入|创建|新建|记[录账入下住]|保存|发送|提交|支付|付款|转账|退|关闭|关[掉了]|打开|开启|"
    "设[置定为]|调|修改|更[新改]|改|分配|借|续|下单|购买|安排|办理|"
    "充值|撤[销回]|点餐|留言|报名|挂[号失]|登记|申请|延长|归还|[冻解]结|暂停|恢复|[入出]库"
)
REMOVES = re.compile(
    r"\b(?:cancel|delete|remove|withdraw|refund|revoke|drop)|取消|删|撤[销回]|退|不要了", re.IGNORECASE
)
CREATES = re.compile(r"^(?:add|book|borrow|buy|create|order|place|reserve)\b|添加|[创新]建|预[订定约]|下单|点餐", re.I)
_NAMES_DATA = re.compile(r"^(?:my|current) |\b(?:balance|status|info|details|price|rate|menu|history|weather|of)$")
_A_THING = re.compile(r"The |An? |All |Current |[^A-Za-z]|\w+ of ")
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
_AHEAD = re.compile(
    r"\b(?:book|reserve|(?:re)?schedule|appointment|leave|remind\w*|start|due|deadline|check ?in|depart\w*)\b"
    r"|预[订定约]|订[票房]|挂号|请假|提醒|改期"
)
_SETS = re.compile(r"^(?:set|change|update)\b|\bSet\b|设[置定为]|[修更]改")
_PROGRAM = re.compile(r"\b(?:expression|formula|equation|function|sql|script|command|pattern|regex|code|prompt)$")
_MEASURE = re.compile(
    r"\b(?:amount|price|cost|fee|total|minutes|hours|days|nights|weeks|months|years|duration|guests|people|size|"
    r"weight|kg)\b|金额|价格|[天人]数|时长"
)
_LONGEST_MENTION = 40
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
    if name and name[0] in _CHANGING and not _opens_with_a_noun(name, description):
        return Effect.READS if name[0] == "add" and _ARITHMETIC.search(description) else Effect.CHANGES
    if _READING.intersection(name) or _READING_IN_CHINESE.search(tool["name"] + description[:8]):
        return Effect.READS
    if _NAMES_DATA.search(" ".join(name)) and (_A_THING.match(description + " ") or name[0] in _ALSO_NOUNS):
        return Effect.CHANGES if _opens_with_a_change(description) else Effect.READS
    if description.startswith(("The ", "All ")) and not tool.get("parameters", {}).get("required"):
        return Effect.READS
    if _CHANGING.intersection(name) or re.search(CHANGING_IN_CHINESE, tool["name"] + description[:12]):
        return Effect.CHANGES
    for word in re.findall("[a-z]+", description.lower())[:12]:
        if {word, word.removesuffix("s")} & _CHANGING:
            return Effect.CHANGES
        if {word, word.removesuffix("s")} & _READING:
            return Effect.READS
    return Effect.UNKNOWN


def _opens_with_a_noun(name: list[str], description: str) -> bool:
    """As `order_status` and `book_search` do."""
    tells = name[-1] in _READING or _NAMES_DATA.search(" ".join(name))
    return name[0] in _ALSO_NOUNS and bool(tells and description) and not _opens_with_a_change(description)


def _opens_with_a_change(description: str) -> bool:
    first = words_of(description[:20]).partition(" ")[0]
    is_chinese_change = re.search(CHANGING_IN_CHINESE, description[:4]) and not _READING_IN_CHINESE.match(description)
    return bool({first, first.removesuffix("s")} & _CHANGING or is_chinese_change)


def opposite_of(name: str, tools: Mapping[str, Spec]) -> str | None:
    """If the tool `name` creates something, the one tool that removes something."""
    openings = {
        each: f"{words_of(each)} {tool.get('description', '')[:8]}"
        for each, tool in tools.items()
        if effect_of(tool) is Effect.CHANGES
    }
    removers = [each for each, opening in openings.items() if REMOVES.search(opening)]
    creates = name in openings and name not in removers and CREATES.search(openings[name])
    return removers[0] if creates and len(removers) == 1 else None


def names_a_change(text: str) -> bool:
    return bool(re.search(CHANGING_IN_CHINESE, text) or _CHANGING.intersection(words_of(text).split()))


def tells_the_date(tool: Spec) -> bool:
    name = words_of(tool["name"])
    is_about_time = re.search(r"\b(?:date|datetime|time|today|now|clock|month)\b|日期|时间", name)
    is_about_now = _CLOCK.search(f"{name} {tool.get('description', '')}".lower())
    return bool(is_about_time and is_about_now and not tool["parameters"].get("required"))


def takes_an_identifier(tool: Spec) -> bool:
    required = tool["parameters"].get("required", ())
    return any(wants_a_code(name, parameter_of(tool, name).get("description", "")) for name in required)


def parameter_of(tool: Spec, name: str) -> Schema:
    """Its schema. If that has no description, it gets what the tool's own says after the parameter's name."""
    properties = tool["parameters"].get("properties", {})
    schema = properties[name] if isinstance(properties.get(name), dict) else {}
    after = re.split(rf"(?a:\b){re.escape(name)}(?a:\b)", tool.get("description", ""), maxsplit=1)[1:]
    if schema.get("description") or not after:
        return dict(schema)
    others = [rf"(?a:\b){re.escape(other)}(?a:\b)" for other in properties if other != name]
    return {**schema, "description": re.split("|".join(["[\n。;；]", *others]), after[0][:_LONGEST_MENTION])[0].strip()}


def wants_a_code(name: str, description: str) -> bool:
    return is_identifier(name) or (shows_a_code(description) and not is_free_text(name))


def searches(tool: Spec) -> bool:
    return only_reads(tool) and any(map(is_a_query, tool["parameters"].get("properties", {})))


def is_a_query(name: str) -> bool:
    return bool(_QUERY.search(words_of(name)))


def date_parameters(tool: Spec) -> list[str]:
    return [name for name in tool["parameters"].get("properties", {}) if _DATE.search(words_of(name))]


def plans_ahead(tool: Spec) -> bool:
    """A booking is seldom for today, as an entry in a log is."""
    names = [tool["name"], *tool["parameters"].get("required", ())]
    is_ahead = _AHEAD.search(" ".join([*map(words_of, names), tool.get("description", "")[:12].lower()]))
    return bool(is_ahead) and not only_reads(tool)


def sets_a_value(tool: Spec) -> bool:
    return bool(_SETS.search(f"{words_of(tool['name'])} {tool.get('description', '')[:8]}"))


def required_numbers(tool: Spec) -> list[str]:
    required = tool["parameters"].get("required", ())
    return [name for name in required if parameter_of(tool, name).get("type") in ("integer", "number")]


def is_an_answer(tool: Spec) -> bool:
    """A class's name: under a forced choice, this is the shape of a structured answer, and nothing runs."""
    return bool(re.fullmatch(r"[A-Z][A-Za-z0-9]*", tool["name"]))


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(words_of(name)))


def is_a_measure(name: str) -> bool:
    """Money, time or people. Unlike a count of things, it does not go without saying that it is 1."""
    return bool(_MEASURE.search(words_of(name)))


def is_free_text(name: str) -> bool:
    words = words_of(name)
    return bool(_FREE_TEXT.search(words)) and not re.search(r"\w code$", words.removeprefix("python "))


def is_for_a_machine(name: str) -> bool:
    return bool(_PROGRAM.search(words_of(name))) or is_identifier(name)


def shows_a_code(description: str) -> bool:
    """Whether it has an example such as "BK1001"."""
    return bool(_EXAMPLE_OF_A_CODE.search(description))
