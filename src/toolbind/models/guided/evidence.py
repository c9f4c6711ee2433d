"""What a conversation has established: the only sources of a call's values."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from toolbind.messages import AIMessage, BaseMessage, ToolMessage
from toolbind.models.guided.reading.dates import dates_in, relative_days, relative_months
from toolbind.models.guided.reading.effects import Effect, effect_of
from toolbind.models.guided.reading.kinds import takes_an_identifier, tells_the_date
from toolbind.models.guided.reading.numbers import numbers_in, sum_asked_for
from toolbind.models.guided.reading.plan import Part, left_after, plan_in
from toolbind.models.guided.reading.requests import has_a_condition, has_a_fallback, is_a_follow_up, is_only_courtesy
from toolbind.models.guided.reading.results import Listed, entries_in, is_empty
from toolbind.models.guided.writer import Spec
from toolbind.models.prompted import system_text
from toolbind.models.transcript import Call
from toolbind.tools.search.words import words

_EXAMPLE = re.compile(
    r"(?:\be\.g\.|\bfor example|\bsuch as|\blooks like|例如|比如|形如)[^\n。;；)）]{0,40}", re.IGNORECASE
)
_STATES_TODAY = re.compile(r"(?:today|current (?:date|time)|\bnow\b|\bdate\b|今天|今日|当前|现在|日期).{0,40}", re.I)
_ASKS = re.compile(
    r"[?？]|(?:请|需要).{0,3}(?:提供|告|确认|选)|可以选|please (?:provide|tell|specify|confirm|choose)|\bI need\b", re.I
)
_OFFERS_MORE = re.compile(r"还有|其他|别的|anything else|any other|further", re.IGNORECASE)
_CODE = re.compile(r"[a-z][-_]?\d")
_WHOLE_CODE = re.compile(r"(?<![A-Za-z\d])[A-Z]{1,4}-?\d{2,}(?![A-Za-z\d])")
_PREFIX_AND_DIGITS = re.compile(r"([a-z]*[-_#]?)(\d+)")
_DATE_OR_CODE = re.compile(r"\d{4}-\d\d(?:-\d\d)?|\d\d?:\d\d(?::\d\d)?|[a-z]+[-_]?\d+")


class Done(NamedTuple):
    call: Call
    result: ToolMessage

    @property
    def failed(self) -> bool:
        return self.result.status != "success"

    @property
    def found_nothing(self) -> bool:
        return is_empty(self.result.text)


class Evidence:
    def __init__(self, messages: Sequence[BaseMessage], tools: Sequence[Spec]) -> None:
        self.questions = [message.text for message in messages if message.type == "human"]
        self.question = self.questions[-1] if self.questions else ""
        self.instructions = system_text(messages)
        turn = max((index for index, message in enumerate(messages) if message.type == "human"), default=0)
        self.earlier, self.done = _calls_done(messages[:turn]), _calls_done(messages[turn:])
        """The calls of earlier turns, and those of this one."""
        self.was_asked_back = turn > 0 and _replies_to(messages[turn - 1], self.question)
        """Whether the latest message replies to a question of the model's."""
        self.request = self.questions[-2:] if self.was_asked_back else [self.question]
        thoughts = (each.response_metadata.get("thought", "") for each in messages[turn:] if each.type == "ai")
        self.plan: list[Part] = plan_in(str(next(thoughts, "")), [tool["name"] for tool in tools])
        """From the turn's first thought. In the first step, the guide sets it once that is written."""
        self.clocks = [tool["name"] for tool in tools if tells_the_date(tool)]
        effects = [(tool["name"], effect_of(tool)) for tool in tools]
        self.writes = frozenset(name for name, effect in effects if effect is not Effect.READS)
        self.changers = frozenset(name for name, effect in effects if effect is Effect.CHANGES)
        """The `writes` that surely change something."""
        self.today = self._stated_today()
        """None while a tool could tell it, and has not."""
        self.days_named: dict[str, date] = {}
        """By the request, in words such as 明天."""
        self.remarks = self._work_out(messages)
        """The meaning of each 明天 and each sum, by the `id()` of the first message after which it is known."""
        self.said = plain("\n".join(self.questions))
        results = [done.result.text for done in (*self.earlier, *self.done) if not _only_echoes(done)]
        self.found = plain("\n".join([without_examples(self.instructions), *results]))
        self._tools = tools
        used = {done.call.name for done in self.done} | self.writes | set(self.clocks)
        self.unused_readers = [tool for tool in tools if tool["name"] not in used]

    @cached_property
    def tool_words(self) -> set[str]:
        """Those in the names of the tools and their parameters."""
        names = (f"{tool['name']} {list(tool['parameters'].get('properties', ()))}" for tool in self._tools)
        return set(words(" ".join([*names, "current latest id"])))

    def is_only_described(self, text: str) -> bool:
        return not self.has(text) and any(text in tool.get("description", "") for tool in self._tools)

    @property
    def failed_change(self) -> str | None:
        """The tool of a change that was tried in this turn, if none has succeeded."""
        failed = (done.call.name for done in self.done if done.failed and done.call.name in self.writes)
        return None if self.has_acted else next(failed, None)

    @property
    def done_instead(self) -> dict[str, object]:
        """The values in which the latest change differs from a try that failed."""
        if not self.done or self.done[-1].failed:
            return {}
        name, args = self.done[-1].call
        failed = [done.call.args for done in self.done if done.failed and done.call.name == name]
        if not failed or name not in self.changers or any(part.tool != name for part in self.parts_left):
            return {}
        return {key: value for key, value in args.items() if failed[0].get(key) != value}

    @property
    def latest_entries(self) -> list[Listed]:
        """Those with an id, of the latest result that is not a clock's."""
        results = [done.result.text for done in self.done if done.call.name not in self.clocks]
        return [entry for entry in entries_in(results[-1]) if entry.id] if results else []

    @property
    def listers(self) -> list[str]:
        """The unused tools that can look something up without being told what."""
        return [tool["name"] for tool in self.unused_readers if not tool["parameters"].get("required")]

    @property
    def is_a_follow_up(self) -> bool:
        return bool(self.earlier and is_a_follow_up(self.question))

    @property
    def parts_left(self) -> list[Part]:
        return left_after(self.plan, (done.call.name for done in self.done if not done.failed))

    @property
    def has_a_condition(self) -> bool:
        return any(map(has_a_condition, self.request))

    @property
    def has_a_fallback(self) -> bool:
        return has_a_fallback(" ".join(self.request), after_a_failure=bool(self.failed_change))

    @property
    def is_vague(self) -> bool:
        """Whether the user has said no more than a tool's name does, as in "I'd like to borrow a book"."""
        return (self.tool_words | {"d", "help"}).issuperset(words(self.said))

    @property
    def has_failed(self) -> bool:
        return any(done.failed for done in self.done)

    @property
    def has_acted(self) -> bool:
        return self.acts_in(self.done)

    @property
    def may_act(self) -> bool:
        """Whether a tool could change something, and none that surely does has succeeded in this turn."""
        return bool(self.writes) and not any(done.call.name in self.changers and not done.failed for done in self.done)

    @property
    def has_read_a_clock(self) -> bool:
        return any(done.call.name in self.clocks for done in self.done)

    @property
    def needs_a_clock(self) -> bool:
        return not (self.today or self.has_read_a_clock) and bool(relative_days(self.question, date.today()))

    @property
    def has_found_codes(self) -> bool:
        return any(_CODE.search(plain(done.result.text)) for done in self.done if not done.failed)

    @property
    def can_follow_up(self) -> bool:
        """Whether the results so far look like the input of another lookup."""
        if self.has_acted:
            return False
        if all(done.call.name in self.clocks for done in self.done):
            return bool(self.unused_readers)
        was_a_list = self.has_found_codes or not self.done[-1].call.args
        return was_a_list and any(map(takes_an_identifier, self.unused_readers))

    def unused_code(self, proposed: Sequence[Call]) -> str | None:
        """A code in the question, such as E17, that no call has used and no result holds."""
        used = plain(f"{self.found} {[done.call for done in self.done]} {proposed}")
        return next((code for code in codes_in(self.question) if not stands_in(code, used)), None)

    def made_up_codes(self, text: str) -> list[str]:
        return [code for code in codes_in(text) if not self.has_code(code)]

    def has_code(self, code: str) -> bool:
        """After APP-231, "267" means APP-267."""
        parts = _PREFIX_AND_DIGITS.fullmatch(plain(code))
        if self.has(code) or not (parts and stands_in(parts[2], self.said)):
            return self.has(code)
        return bool(re.search(rf"(?<![a-z]){re.escape(parts[1])}\d", f"{self.said} {self.found}"))

    def takes_an_identifier(self, name: str) -> bool:
        return any(tool["name"] == name and takes_an_identifier(tool) for tool in self._tools)

    def acts_in(self, calls: Sequence[Done]) -> bool:
        return any(done.call.name in self.writes and not done.failed for done in calls)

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

    def _work_out(self, messages: Sequence[BaseMessage]) -> dict[int, str]:
        remarks: dict[int, str] = {}
        question, last_day = "", None
        for message in messages:
            if message.type == "human":
                question += message.text
            elif isinstance(message, ToolMessage) and message.name in self.clocks:
                self.today = next(iter(dates_in(message.text)), self.today)
            if self.today and question:
                days = relative_days(question, self.today, last_day)
                self.days_named = days or (self.days_named if self.was_asked_back else {})
                last_day = [last_day, *dates_in(question), *days.values()][-1]
                meanings = {**days, **relative_months(question, self.today)}
                remarks[id(message)] = ", ".join(f"{phrase} = {meaning}" for phrase, meaning in meanings.items())
                question = ""
            if message.type == "human" and (total := sum_asked_for(message.text)):
                remarks[id(message)] = f"{remarks.get(id(message), '')} {total}".strip()
        return remarks


def plain(text: str) -> str:
    """Without letter case and full-width forms."""
    return unicodedata.normalize("NFKC", text).casefold()


def codes_in(text: str) -> list[str]:
    return _WHOLE_CODE.findall(text)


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


def without_examples(text: str) -> str:
    return _EXAMPLE.sub("", text)


def _only_echoes(done: Done) -> bool:
    """Our own refusals of a call quote the tool's description, with its examples."""
    return done.failed and bool(_EXAMPLE.search(done.result.text))


def _replies_to(message: BaseMessage, reply: str) -> bool:
    return message.type == "ai" and asks_for_a_detail(message.text) and not is_only_courtesy(reply)


def asks_for_a_detail(answer: str) -> bool:
    return bool(_ASKS.search(answer)) and not _OFFERS_MORE.search(answer)
