"""What the rules need to understand of a description, in English or Chinese."""

import re

from toolbind.tools.search.words import IDEOGRAPH, meanings, split_known, stem, synonym, words

# Words that would be true of any tool.
_EMPTY = """tool function func method helper utility util useful helpful handy help simple basic general generic common
very good great nice thing stuff something anything everything data info information detail result output input value
process handle handler perform operation work job request response answer various different many multiple related
relevant certain call used when needed necessary return returns provide todo tbd fixme xxx description desc docstring
here goes placeholder test demo example sample foo bar none n api service action logic parameter argument doing done
all just only one v powerful amazing awesome custom special important appropriate able allow let always
whenever whatever take accept produce see docs solve problem"""
_EMPTY_WORDS = frozenset(map(stem, _EMPTY.split()))
_EMPTY_CHINESE = re.compile(
    "数据(?!库)|这是|这个|那个|一个|一些|某些|某个|各种|很多|有用|好用|实用|通用|简单|基本|非常|相关|工具|函数|方法|功能|接口|助手|辅助|用于|用来"
    "|使用|可以|能够|进行|处理|操作|完成|实现|信息|详情|详细|东西|事情|工作|结果|返回|输入|输出|参数|请求|需要|时候|调用|提供"
    "|帮助|回答|测试|示例|描述|说明|待补充|待定|暂无|强大|厉害|自定义|重要|必要|情况|相应|对应|解决|特定|接收(?!人)"
)
_EMPTY_CHARACTERS = frozenset("做干很该此是并与或及对你我它些个事")
_SENTENCE_END = re.compile(r"[。！？；;!?\n]|(?<!e\.g)(?<!i\.e)\.(?:\s|$)")
# The letter of "A股" or "vitamin A" is no article.
_LETTER_LABEL = re.compile(
    rf"(?<![A-Za-z])[A-Za-z](?={IDEOGRAPH.pattern})|(?:(?<=[a-z] )|(?<={IDEOGRAPH.pattern}))[A-Z](?![A-Za-z])"
)
_EMPTY_VERBS = frozenset({"get", "run"})


def ideas(text: str) -> list[str]:
    """What a text says, in order: a thesaurus group for a word that has one, else the stem or the character."""
    return [idea for part in _telling_words(text) for idea in meanings(part) or [part]]


def topics(text: str) -> list[str]:
    """The ideas without "get" and "run", which tell no tool from another."""
    return [idea for idea in ideas(text) if idea not in _EMPTY_VERBS]


def terms(text: str) -> list[str]:
    """Like `topics`, but only synonyms fall together: "rain" and "snow" stay two things."""
    labelled = _LETTER_LABEL.sub(lambda letter: f" label{letter[0].lower()} ", text)
    return [term for term in map(synonym, _telling_words(labelled)) if term not in _EMPTY_VERBS]


def unknown_chinese(text: str) -> list[str]:
    """The characters that belong to no word of the thesaurus."""
    return [part for part in _telling_words(text) if IDEOGRAPH.match(part) and not meanings(part)]


def before_result(text: str) -> str:
    """A sentence or a description without its closing part on what comes back."""
    return re.split(r"(?<=\w)\W+(?:and |it )?returns?\b|(?<=.)返回", text, maxsplit=1, flags=re.IGNORECASE)[0]


def _telling_words(text: str) -> list[str]:
    runs = words(_EMPTY_CHINESE.sub(" ", text))
    parts = [part for run in runs for part in (split_known(run) if IDEOGRAPH.match(run) else [run])]
    return [part for part in parts if part not in _EMPTY_WORDS and part not in _EMPTY_CHARACTERS]


def sentences(text: str) -> list[str]:
    unwrapped = re.sub(r"(?<![:：\n])\n(?=[ \t]*[a-z])", " ", text)
    return [sentence.strip() for sentence in _SENTENCE_END.split(unwrapped) if sentence.strip()]


def is_chinese(text: str) -> bool:
    return IDEOGRAPH.search(text) is not None
