"""What the wording of a user's message shows: a command, a question, a condition or a second choice."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import takewhile

from toolbind.models.guided.reading.effects import CHANGING_IN_CHINESE, names_a_change
from toolbind.models.guided.reading.numbers import numbers_in

SEVERAL = re.compile(r"除了|其[他它余]|别的|所有|全部|都|每|\b(?:except|other|others|rest|all|every|each|both)\b", re.I)
"""Words that pick entries without describing them."""
COMPARES = re.compile(r"最(?![近后新])|\b(?:\w{3,}(?<!lat)(?<!requ)(?<!inter)(?<!sugg)est|most|least)\b", re.IGNORECASE)
RELATIVE = re.compile(
    r"[多少再加减增高低升降到至满剩补差延长缩]|一[共起笔]|合"
    r"|\b(?:more|less|fewer|up|down|by|to|extra|another|add|extend|plus|minus|\w+er|\w+crease|raise|reduce|total)\b",
    re.IGNORECASE,
)
"""Words that make a number a difference, or a total to be reached."""

_IF = re.compile(r"如果|要是|若|假如|的话|否则|不然|或|\b(?:if|or|unless|otherwise|in case)\b", re.IGNORECASE)
_OTHERWISE = re.compile(
    r"不[到了行够]|没有?[票货位]|被占|满了|否则|不然|也行|或|\b(?:otherwise|instead|if not|or|failing that)\b", re.I
)
_NOTHING_ELSE = re.compile(
    r"只[要订买]|(?:别的|其他).{0,6}不|不要?换|就算了|\b(?:no other|nothing else|don't|do not|leave it)\b", re.I
)
_ALTERNATIVE = re.compile(r"也可|都行|尽[量可]|最[多少高低大小早晚]|多少.*多少|\b(?:as \w+ as|whatever|any)\b", re.I)
_INQUIRY = re.compile(r"[么哪几谁啥]|多[少久]|如何|怎|\b(?:what|which|who|when|where|why|how)\b", re.IGNORECASE)
_WANTS_TO_KNOW = re.compile(
    r"[?？吗呢查看问]|是否|能不能|有没有|知道|了解|告诉|介绍|列|记录|情况|状态|规则|政策"
    r"|\b(?:whether|check|show|list|tell|find|know|see|look|explain|status)\b",
    re.IGNORECASE,
)
_FOLLOW_UP = re.compile(
    r".{1,14}(?:呢|也是|也一样)\W?|(?:and|what about|how about|same for) .{1,30}|.{1,20} (?:too|as well)\W?", re.I
)
_DIFFERENCE = re.compile(
    r"(?:再[加添来买要]|[增添多]加|减[少掉]|[调提升降][高低大小]|延长|缩短|[多少][住买要订])"
    r" ?([\d一两二三四五六七八九十百]+)"
    r"|\b(\w+) (?:more|fewer|less|extra)\b|\b(?:by|another) (\w+)"
)
_YES = re.compile(r"批准|同意|通过|[打开]开|开[启了]|启用|\b(?:approve|accept|enable|activate|allow|on)\b", re.I)
_NO = re.compile(r"驳回|拒绝|关[闭掉了上]|[禁停]用|\b(?:reject|deny|decline|refuse|disable|deactivate|off)\b", re.I)
_NEGATION = re.compile(r"[不别没]|n't\b|\b(?:not|never)\b", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:[^，。；！？,.;!?]|(?<=\d)[.,](?=\d))+[?？]?")
_OPENING = re.compile(r"[a-z]+|.?")
_BETWEEN_WISHES = re.compile(
    r"[。；？;?]|\. |[，,] ?(?:再|还有|并且?|然后|顺便|另外|以及|and|also|then)", re.IGNORECASE
)
_AFTERTHOUGHT = re.compile(r"(?<=[，。？；,.?; ])(?:另外|顺便|还有|also\b)[^。？?]{2,80}", re.IGNORECASE)
_TOTAL = re.compile(r"[一总]共|合计|加起来|总[价额数计]|平均|差多少|\b(?:total|altogether|average|difference)\b", re.I)
_HOW_MUCH = re.compile(r"多少[钱元]|呢\W?$|\b(?:cost|how much)\b", re.IGNORECASE)
_THANKS_OR_NO = re.compile(
    r"[多感]?谢+|辛苦|算了|不(?:用|需要|了)|\b(?:thanks?|no|not now|never ?mind|forget it)\b", re.IGNORECASE
)
_PADDING = re.compile(
    r"[好的嗯哦行那先太了啦啊吧你您]|非常|收到|暂时|\b(?:you|ok|okay|great|a lot|(?:so|very) much)\b", re.I
)
_COURTESY = re.compile(r"^(?:请|麻烦你?|再|然后|顺便|please |and |then |also )+")
_COMMAND = re.compile(
    r"(?:帮我)?(?:记[住下]|取消|删除|添加|创建|新建|保存|发送|提交|打开|关闭|修改)(?![了好得成的])"
    rf"|(?:[把将]|[帮给替](?!了)).*(?:{CHANGING_IN_CHINESE})(?!的|.*的$)"
    r"|(?:remember|cancel|delete|remove|add|create|save|send|submit|assign|renew|reserve|turn|set|move) "
)


def clauses_of(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE.findall(text) if clause.strip()]


def inquires(text: str) -> bool:
    return bool(_INQUIRY.search(text) or _WANTS_TO_KNOW.search(text))


def has_a_command(text: str) -> bool:
    """Whether a clause tells someone to change something, as 记住我的地址 does and 取消了就好 does not."""
    return any(_COMMAND.match(_COURTESY.sub("", each.lower())) and not inquires(each) for each in clauses_of(text))


def only_inquires(text: str) -> bool:
    """Whether every clause asks who, what or how, and none opens as a command does."""
    clauses = [_COURTESY.sub("", each.lower()) for each in clauses_of(text)]
    commands = (_COMMAND.match(each) or names_a_change(_OPENING.findall(each)[0]) for each in clauses)
    return not is_a_follow_up(text) and all(map(_INQUIRY.search, clauses)) and not any(commands)


def is_only_courtesy(text: str) -> bool:
    """Thanks, or "never mind", and nothing else."""
    return bool(_THANKS_OR_NO.search(text)) and not re.search(r"\w", _PADDING.sub("", _THANKS_OR_NO.sub("", text)))


def wishes_in(text: str) -> int:
    """How many things it seems to ask for."""
    return sum(len(part.strip()) > 1 for part in _BETWEEN_WISHES.split(text))


def afterthought_in(text: str) -> str:
    """A further wish that is marked as one, by 另外 or "also"."""
    return match[0] if (match := _AFTERTHOUGHT.search(text)) else ""


def has_a_condition(text: str) -> bool:
    return "就" in text or bool(_IF.search(text))


def has_a_fallback(text: str, *, after_a_failure: bool) -> bool:
    """Whether it says what to do if its first wish cannot be met. After a failure, any "if" is taken for that."""
    is_explicit = has_a_condition(text) and _OTHERWISE.search(text)
    return bool(is_explicit or (after_a_failure and _IF.search(text))) and not _NOTHING_ELSE.search(text)


def first_choice_in(text: str) -> str:
    """The clauses before the first that has a condition, if they ask for a change."""
    head = " ".join(takewhile(lambda clause: not _IF.search(clause), clauses_of(text)))
    return head if _IF.search(text) and names_a_change(head) else ""


def differences_in(text: str) -> set[float]:
    """The 3 of "three more" and of 调高 3 度."""
    return numbers_in(" ".join(word for found in _DIFFERENCE.findall(text) for word in found))


def is_unconditional(text: str) -> bool:
    """Whether its words can be taken as they stand, with no "if" or "not"."""
    return not (_NEGATION.search(text) or _IF.search(text))


def says_no(text: str) -> bool:
    """Whether it rejects something or turns it off, beyond doubt."""
    return bool(_NO.search(text)) and not _YES.search(text) and is_unconditional(text)


def asks_for_a_sum(text: str, used: Collection[float]) -> bool:
    """Whether it wants a total, or the price of a count that no call has `used`."""
    counts = {number for number in numbers_in(text) if 1 < number < 100}.difference(used)
    return bool(_TOTAL.search(text) or (counts and _HOW_MUCH.search(text)))


def is_a_follow_up(text: str) -> bool:
    return bool(_FOLLOW_UP.fullmatch(text.strip()))


def allows_another_value(text: str) -> bool:
    return any(each.search(text) for each in (_IF, _OTHERWISE, _ALTERNATIVE)) and not _NOTHING_ELSE.search(text)
