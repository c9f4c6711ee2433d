"""Holding an answer back, a sentence at a time, until it is seen to claim nothing that did not happen."""

from __future__ import annotations

import re
from collections.abc import Callable

from toolbind.models.guided.evidence import Evidence
from toolbind.models.guided.prompt import EXAMPLE_WORDS
from toolbind.models.guided.reading.effects import CHANGING_IN_CHINESE

_SENTENCE = re.compile(r"\s*\S.*?(?:[。！？\n]|[.!?](?=\s))", re.DOTALL)
_DEED = f"{CHANGING_IN_CHINESE}|生成|完成"
_DEEDS = (
    "booked|reserved|cancell?ed|deleted|removed|added|created|recorded|logged|saved|sent|submitted|paid|transferred|"
    "refunded|closed|turned|switched|set|changed|updated|assigned|renewed|ordered|placed|scheduled|moved|filed|borrowed|"
    "noted|remembered|stored"
)
_CLAIM = re.compile(
    rf"已经?(?:成功)?(?:(?:[为帮给替将把][^，。]{{1,24}}?)|成功)?(?:{_DEED})|(?:{_DEED})(?:成功|好了)|成功(?:{_DEED})"
    r"|(?:^|[，！\s我])已(?!经?(?:[为帮给][您你])?(?:成功)?[查找搜获了收知有是被过达经超])"
    rf"|(?:我|[为帮给替][您你])(?:[为帮给替将把][^，。]{{1,24}}?)?(?:{_DEED})好?了"
    rf"|\b(?:I|I've|I have|has been|have been|successfully|is now|are now) (?:just |now |successfully )?(?:{_DEEDS})\b",
    re.IGNORECASE,
)
_PROMISE = re.compile(
    r"请稍[等候]|稍等|正在(?:为|帮)?[您你]?(?:查|处理|获取|生成)"
    r"|我(?:将|会|来|先|这就|马上)(?:先|为您|为你|帮您|帮你)*(?:查|获取|调用)|\bone moment|\bplease wait"
    r"|\b(?:I will|I'll|let me(?! know)) (?:now |first )?(?:check|look|search|find|call|get)",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"不能|无法|没能|未能|失败|抱歉|n't\b|\b(?:not|cannot|unable|already|sorry)\b", re.IGNORECASE)
_ASKS_OR_EXPLAINS = re.compile(
    r"[?？请没不未无]|只[能剩有]|已被|已满|售[罄完]|\b(?:please|need|no|only|fail\w*|unavailable|taken|full|out)\b",
    re.I,
)


def asks_or_declines(answer: str) -> bool:
    return bool(_DENIAL.search(answer) or _ASKS_OR_EXPLAINS.search(answer))


class FalseClaim(Exception):
    """The answer says that something was done, or is under way, and it is not; or it is the worked example's."""


class Gate:
    """An answer may repeat what the tools have said."""

    def __init__(self, on_text: Callable[[str], None], evidence: Evidence, *, has_acted: bool) -> None:
        self._on_text, self._evidence, self._has_acted = on_text, evidence, has_acted
        self._held = ""

    def take(self, text: str) -> None:
        self._held += text
        while sentence := _SENTENCE.match(self._held):
            self._held = self._held[sentence.end() :]
            self._let_through(sentence[0])

    def close(self) -> None:
        self._let_through(self._held.rstrip())

    def _let_through(self, sentence: str) -> None:
        copies_the_example = any(each in sentence and not self._evidence.has(each) for each in EXAMPLE_WORDS)
        if copies_the_example or _PROMISE.search(sentence):
            raise FalseClaim
        claims = () if self._has_acted or _DENIAL.search(sentence) else _CLAIM.finditer(sentence)
        if not all(map(self._is_quoted, claims)):
            raise FalseClaim
        self._on_text(sentence)

    def _is_quoted(self, claim: re.Match[str]) -> bool:
        """A record's 已续借 reports a state, and no deed of the model's."""
        words = claim[0].casefold()
        if words.endswith("已") and not words.startswith("我"):
            words = "已" + claim.string[claim.end() :].removeprefix("经")[:2]
        return words.replace("已经", "已") in self._evidence.found
