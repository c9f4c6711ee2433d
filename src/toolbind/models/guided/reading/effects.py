"""Whether a tool changes something, as far as the verbs of its name and description show it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import Enum, auto

from toolbind.models.guided.reading.language import HAN, words_of
from toolbind.models.guided.writer import Spec


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SURELY_READING = _set_of(
    "get search find query read fetch look lookup show view calculate calc compute count describe retrieve estimate "
    "predict analyze analyse compare translate summarize summarise solve multiply divide subtract browse determine "
    "identify evaluate recommend"
)
_READING = _SURELY_READING | _set_of("check convert list provide return track")
_CHANGING = _set_of(
    "add append apply approve archive assign book borrow buy cancel change charge checkout clear close confirm copy "
    "create delete deposit disable drop edit enable enroll execute file freeze insert invite issue kill lock log mark "
    "modify move notify order pay place post publish purchase put record redeem refund register reject remove rename "
    "remember renew replace reply reschedule reserve reset restart run save schedule sell send set ship start stop "
    "submit subscribe switch toggle transfer turn unlock unsubscribe update upload withdraw write "
    "activate adjust deactivate extend give leave make pause recharge request restock resume revoke sign suspend top"
)
_ALSO_NOUNS = _set_of(
    "archive book charge deposit file issue leave log mark order post purchase record refund request run schedule "
    "ship stop top transfer"
)
_SURELY_CHANGING = _CHANGING - _ALSO_NOUNS
_VERBS = _READING | _CHANGING
_READING_IN_CHINESE = re.compile(r"查|搜|检索|获取|得到|列出|读取|计算|返回|显示|换算|翻译|统计")
CHANGING_IN_CHINESE = (
    "预[订定约]|订(?!单)|取消|删|添加|加入|创建|新建|记[录账入下住]|保存|发送|提交|支付|付款|转账|退|关闭|关[掉了]|打开|开启|"
    "设[置定为]|调|修改|更[新改]|改|分配|借|续|下单|购买|安排|办理|"
    "充值|撤[销回]|点餐|留言|报[名修]|挂[号失]|登记|申请|延长|归还|[冻解]结|暂停|恢复|[入出]库|移除|清空"
)
REMOVES = re.compile(
    r"\b(?:cancel|delete|remove|withdraw|refund|revoke|drop)|取消|删|撤[销回]|退|不要了", re.IGNORECASE
)
_CREATES = re.compile(r"^(?:add|book|borrow|buy|create|order|place|reserve)\b|添加|[创新]建|预[订定约]|下单|点餐", re.I)
_RUNS_CODE = re.compile(r"(?:run|execute|python)\b.* (?:code|python|sql|repl)\b")
_ARITHMETIC = re.compile(r"\b(?:numbers|integers|sum)\b|相加|之和|求和", re.IGNORECASE)
_HANDS_OVER = re.compile(r"^return |(?:^| )check (?:in|out)\b")
_OBJECT = re.compile(r"an?|the|one|all|new|my|your|this|some")
_NAMES_DATA = re.compile(r"^(?:my|current) |\b(?:balance|status|info|details|price|rate|menu|history|weather|of)$")
_DATA_IN_CHINESE = re.compile(r"(?:列表|清单|记录|状态|进度|政策|规则|情况|信息|详情|明细|余额|率)$")
_A_THING = re.compile(r"The |An? |All |Current |[^A-Za-z]|\w+ of ")


class Effect(Enum):
    READS = auto()
    CHANGES = auto()
    UNKNOWN = auto()


def only_reads(tool: Spec) -> bool:
    """A tool that gives no sign may change something."""
    return effect_of(tool) is Effect.READS


def effect_of(tool: Spec) -> Effect:
    """The verb that opens the name decides if it has one meaning. Next comes the description's, and then any other."""
    name, description = words_of(tool["name"].rpartition(".")[2]), tool.get("description", "")
    if _RUNS_CODE.match(name):
        return Effect.UNKNOWN  # Code answers questions too.
    if name.partition(" ")[0] == "add" and _ARITHMETIC.search(description):
        return Effect.READS
    return _by_the_name(name, description) or _by_the_opening(description) or _by_any_word(tool, name, description)


def _by_the_name(name: str, description: str) -> Effect | None:
    words = name.split() or [""]
    if words[0] in _READING and _has_a_second_verb(words):
        return Effect.CHANGES
    if words[0] in _SURELY_READING:
        return Effect.READS
    if _HANDS_OVER.search(name):  # A book or a key, unless the description says otherwise.
        is_told = not description.lower().startswith(("return ", "check in", "check out"))
        return (_by_the_opening(description) if is_told else None) or Effect.CHANGES
    may_name_data = words[-1] in _READING or _NAMES_DATA.search(name)  # As `order_status` does.
    is_a_noun = words[0] in _ALSO_NOUNS and may_name_data and description and not _may_command(name, description)
    return Effect.CHANGES if words[0] in _CHANGING and not is_a_noun else None


def _may_command(name: str, description: str) -> bool:
    """A name that could be data's is not trusted if its description could open with a change, as 修改用户信息 does."""
    opening = words_of(description[:60])
    if opening.startswith((f"{name} by ", f"{name} of ")):
        return False
    is_chinese_change = re.search(CHANGING_IN_CHINESE, description[:4]) and not _READING_IN_CHINESE.match(description)
    return _as_a_verb(opening.partition(" ")[0]) in _CHANGING or bool(is_chinese_change)


def _by_the_opening(description: str) -> Effect | None:
    return _by_a_chinese_opening(description) if HAN.match(description) else _by_an_english_opening(description)


def _by_a_chinese_opening(description: str) -> Effect | None:
    clause = re.split(r"[，。：；（(,.\s]", description)[0]
    if _READING_IN_CHINESE.match(clause):
        return Effect.READS
    may_name_data = _DATA_IN_CHINESE.search(clause) or _READING_IN_CHINESE.search(clause)
    opens_with_a_verb = re.match(f"(?:[把将].*)?(?:{CHANGING_IN_CHINESE})", clause)
    has_an_object = re.match(rf"删|(?:{CHANGING_IN_CHINESE})[一某]", clause)
    return Effect.CHANGES if opens_with_a_verb and (has_an_object or not may_name_data) else None


def _by_an_english_opening(description: str) -> Effect | None:
    first, second, *rest = [*words_of(description[:60]).split(), "", ""]
    verb = _as_a_verb(first)
    if verb in _READING:
        return Effect.CHANGES if _has_a_second_verb([verb, second, *rest[:1]]) else Effect.READS
    is_a_verb = verb not in _ALSO_NOUNS or _OBJECT.fullmatch(second)
    return Effect.CHANGES if verb in _CHANGING and is_a_verb else None


def _by_any_word(tool: Spec, name: str, description: str) -> Effect:
    words = name.split() or [""]
    if words[0] not in _READING and words[-1] in _SURELY_CHANGING:
        return Effect.CHANGES  # As in `shopping_list_add`.
    if _READING.intersection(words) or _READING_IN_CHINESE.search(tool["name"] + description[:8]):
        return Effect.READS
    if _NAMES_DATA.search(name) and (_A_THING.match(description + " ") or words[0] in _ALSO_NOUNS):
        return Effect.CHANGES if _may_command(name, description) else Effect.READS
    if description.startswith(("The ", "All ")) and not tool.get("parameters", {}).get("required"):
        return Effect.READS
    if _CHANGING.intersection(words) or re.search(CHANGING_IN_CHINESE, tool["name"] + description[:12]):
        return Effect.CHANGES
    for verb in map(_as_a_verb, re.findall("[a-z]+", description.lower())[:12]):
        if verb in _CHANGING:
            return Effect.CHANGES
        if verb in _READING:
            return Effect.READS
    return Effect.UNKNOWN


def _as_a_verb(word: str) -> str:
    """The "fetch" of "fetches"."""
    forms = (word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return next((form for form in forms if form in _VERBS), word)


def _has_a_second_verb(words: list[str]) -> bool:
    """As "get or create" has."""
    return len(words) > 2 and words[1] in ("and", "or") and _as_a_verb(words[2]) in _CHANGING


def opposite_of(name: str, tools: Mapping[str, Spec]) -> str | None:
    """If the tool `name` creates something, the one tool that removes something."""
    openings = {
        each: f"{words_of(each)} {tool.get('description', '')[:8]}"
        for each, tool in tools.items()
        if effect_of(tool) is Effect.CHANGES
    }
    removers = [each for each, opening in openings.items() if REMOVES.search(opening)]
    creates = name in openings and name not in removers and _CREATES.search(openings[name])
    return removers[0] if creates and len(removers) == 1 else None


def names_a_change(text: str) -> bool:
    return bool(re.search(CHANGING_IN_CHINESE, text) or _CHANGING.intersection(words_of(text).split()))
