"""What a conversation has established: the only sources of a call's values."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from toolbind.messages import AIMessage, BaseMessage, ToolMessage
from toolbind.models.guided.dates import dates_in, relative_days, relative_months
from toolbind.models.guided.kinds import only_reads, tells_the_date
from toolbind.models.guided.numbers import numbers_in
from toolbind.models.guided.writer import Spec
from toolbind.models.prompted import system_text
from toolbind.models.transcript import Call

_EXAMPLE = re.compile(
    r"(?:\be\.g\.|\bfor example|\bsuch as|\blooks like|例如|比如|形如)[^\n。;；)）]{0,40}", re.IGNORECASE
)
_STATES_TODAY = re.compile(r"(?:today|current (?:date|time)|\bnow\b|\bdate\b|今天|今日|当前|现在|日期).{0,40}", re.I)
_ASKS = re.compile(r"[?？]|请.{0,3}(?:提供|告|确认)|please (?:provide|tell|specify|confirm)", re.IGNORECASE)
_OFFERS_MORE = re.compile(r"还有|其他|别的|anything else|any other|further", re.IGNORECASE)
_DATE_OR_CODE = re.compile(r"\d{4}-\d\d(?:-\d\d)?|\d\d?:\d\d(?::\d\d)?|[a-z]+[-_]?\d+")


class Done(NamedTuple):
    call: Call
    result: ToolMessage

    @property
    def failed(self) -> bool:
        return self.result.status != "success"


class Evidence:
    def __init__(self, messages: Sequence[BaseMessage], tools: Sequence[Spec]) -> None:
        self.questions = [message.text for message in messages if message.type == "human"]
        self.question = self.questions[-1] if self.questions else ""
        self.instructions = system_text(messages)
        self.clocks = [tool["name"] for tool in tools if tells_the_date(tool)]
        turn = max((index for index, message in enumerate(messages) if message.type == "human"), default=0)
        self.earlier, self.done = _calls_done(messages[:turn]), _calls_done(messages[turn:])
        """The calls of earlier turns, and those of this one."""
        self.today = self._stated_today()
        """None while a tool could tell it, and has not."""
        self.remarks = self._follow_the_calendar(messages)
        """The meaning of each 明天, by the `id()` of the first message after which it is known."""
        self.said = plain("\n".join(self.questions))
        results = [done.result.text for done in (*self.earlier, *self.done) if not _only_echoes(done)]
        self.found = plain("\n".join([_EXAMPLE.sub("", self.instructions), *results]))
        self.has_failed = any(done.failed for done in self.done)
        readers = {tool["name"] for tool in tools if only_reads(tool)} - set(self.clocks)
        self.can_look_up = bool(readers - {done.call.name for done in self.done})
        """Whether some tool that finds things out has not been used in this turn."""
        self.was_asked_back = turn > 0 and _asks_for_a_detail(messages[:turn])
        """Whether the latest message replies to a question of the model's."""

    def has(self, value: str) -> bool:
        return stands_in(value, self.said) or stands_in(value, self.found)

    @cached_property
    def numbers_said(self) -> set[float]:
        return numbers_in(self.said)

    @cached_property
    def numbers_found(self) -> set[float]:
        return numbers_in(_DATE_OR_CODE.sub(" ", self.found))

    def _stated_today(self) -> date | None:
        for statement in _STATES_TODAY.findall(self.instructions):
            if stated := dates_in(statement):
                return stated[0]
        return None if self.clocks else date.today()

    def _follow_the_calendar(self, messages: Sequence[BaseMessage]) -> dict[int, str]:
        remarks, question = {}, ""
        for message in messages:
            if message.type == "human":
                question += message.text
            elif isinstance(message, ToolMessage) and message.name in self.clocks:
                self.today = next(iter(dates_in(message.text)), self.today)
            if self.today and question:
                meanings = {**relative_days(question, self.today), **relative_months(question, self.today)}
                remarks[id(message)] = ", ".join(f"{phrase} = {meaning}" for phrase, meaning in meanings.items())
                question = ""
        return remarks


def plain(text: str) -> str:
    """Without letter case and full-width forms."""
    return unicodedata.normalize("NFKC", text).casefold()


def stands_in(value: str, text: str) -> bool:
    """Whether a plain text holds `value` whole: "r1" is not in "r105"."""
    value = plain(value).strip()
    before = r"(?<![a-z\d])" if re.match(r"[a-z]", value) else r"(?<!\d)" * value[:1].isdecimal()
    after = r"(?!\d)" if value[-1:].isdecimal() else r"(?![a-z\d])" * bool(re.search(r"[a-z]$", value))
    return bool(re.search(before + re.escape(value) + after, text))


def _calls_done(messages: Sequence[BaseMessage]) -> list[Done]:
    results = {message.tool_call_id: message for message in messages if isinstance(message, ToolMessage)}
    calls = [call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls]
    return [Done(Call(call["name"], call["args"]), results[call["id"]]) for call in calls if call["id"] in results]


def _only_echoes(done: Done) -> bool:
    """Our own refusals of a call quote the tool's description, with its examples."""
    return done.failed and bool(_EXAMPLE.search(done.result.text))


def _asks_for_a_detail(messages: Sequence[BaseMessage]) -> bool:
    last = messages[-1]
    return last.type == "ai" and bool(_ASKS.search(last.text)) and not _OFFERS_MORE.search(last.text)
