"""Narrow questions that are put to the model apart from the conversation, where it judges better."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from toolbind.models.guided.evidence import Evidence, stands_in
from toolbind.models.guided.grounding import is_a_name
from toolbind.models.guided.reading.effects import names_a_change
from toolbind.models.guided.reading.language import HAN, WANTS_ENGLISH
from toolbind.models.guided.reading.requests import (
    has_a_command,
    inquires,
    is_a_follow_up,
    is_only_courtesy,
    only_inquires,
)
from toolbind.models.guided.writer import Writer
from toolbind.models.prompted import neutralise
from toolbind.models.transcript import PlainTurn

_LONGEST = 600  # Characters of the user's words.
_LONGEST_TRANSLATED = 200
_WORD = re.compile("[A-Z][a-z]+")
_FULL_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}")

_SOURCE = "Translate the value into the language of the message, in its author's words if they name it."
_SOURCE_EXAMPLES = (
    ("Message: 广州到西安有多远\nValue: Xi'an", "西安"),
    ("Message: 今天有什么好吃的\nValue: Shenzhen", "深圳"),
    ("Message: Change 20 pounds into yen\nValue: JPY", "yen"),
    ("Message: Send the parcel to my sister\nValue: Jane Smith", "Jane Smith"),
    ("Message: 给马小川报个名\nValue: Ma Xiaochuan", "马小川"),
    ("Message: Hotels in Hangzhou?\nValue: 杭州", "Hangzhou"),
    ("Message: How is Microsoft doing?\nValue: MSFT", "Microsoft"),
)

_TRANSLATION = "Translate each message into English, with every detail."
_TRANSLATION_EXAMPLES = (("把楼下那盆绿萝的浇水量减半", "Halve the watering of the pothos downstairs"),)

_WANTS = (
    "Does the user's last message ask for something to be changed or done (action), only for information (question), "
    "or for nothing (chat)? If it asks for an action and a question, say action."
)
_WANTS_EXAMPLES = (
    ("Before: 把这张照片删了\nLast: 好的，麻烦你啦", "chat"),
    ("Before: 把这张照片删了\nLast: 旁边那张也是", "action"),
    ("Last: 我的快递到哪了？能退吗", "question"),
    ("Before: Order two pizzas.\nLast: Perfect, I am starving.", "chat"),
    ("Last: 刚交了 30 块停车费，记上", "action"),
    ("Last: 把会员停了，还能用几天？", "action"),
    ("Last: Is there a table free tonight?", "question"),
    ("Before: Is there a table free tonight?\nLast: Thanks! I'll take the one by the window.", "action"),
    ("Last: 查一下还有几个，不够五个就补货", "action"),
    ("Before: 给我约个理发\nLast: 不错，正好那天休息", "chat"),
    ("Last: Can you move my lesson?", "action"),
    ("Last: My son needs a new bus pass.", "action"),
)


class Asides:
    def __init__(self, writer: Writer, evidence: Evidence) -> None:
        self._writer, self._evidence = writer, evidence
        self._sources: dict[str, str] = {}
        self._translations: dict[str, str] = {}

    @cached_property
    def wish(self) -> str:
        """What the last message wants: "action", "question" or "chat"."""
        return "action" if self._evidence.was_asked_back else self._wish_in(self._evidence.questions or [""])

    def wants_an_action(self) -> bool:
        return self.wish == "action"

    def is_meant(self, value: str) -> bool:
        """A word of the user's accounts for one value: after 北京 gave Beijing, it does not give Shanghai."""
        evidence, source = self._evidence, self._source_of(value)
        if not (is_a_name(source) and stands_in(source, evidence.said)):
            return False
        used = (each for done in evidence.done if not done.failed for each in done.call.args.values())
        rivals = (each for each in used if isinstance(each, str) and _WORD.fullmatch(each) and each != value)
        return not (_WORD.fullmatch(value) and any(self._source_of(each) == source for each in rivals))

    def as_the_user_wrote(self, value: object, schema: object) -> object:
        """A payment to 李四 is not one to "Li Si", unless the parameter asks for English."""
        if isinstance(value, str) and _FULL_NAME.fullmatch(value) and not WANTS_ENGLISH.search(str(schema)):
            return self._sources.get(value, value)
        return value

    def in_english(self, text: str) -> str:
        if not HAN.search(text):
            return text
        if text not in self._translations:
            ending = text[-_LONGEST_TRANSLATED:]
            self._translations[text] = self._ask(_TRANSLATION, _TRANSLATION_EXAMPLES, ending, "[ -.0-;=?-~]{1,400}")
        return self._translations[text]

    def _source_of(self, value: str) -> str:
        """`value` as the user would write it, such as 北京 for Beijing. Asked whether they did, a model says no."""
        if value not in self._sources:
            said = " ".join(self._evidence.questions)
            is_only_chinese = HAN.search(said) and not re.search("[A-Za-z]{3}", said)
            pattern = f"{HAN.pattern}{{1,20}}" if is_only_chinese else '[^"<]{1,60}'
            question = f"Message: {said[-_LONGEST:]}\nValue: {value}"
            self._sources[value] = self._ask(_SOURCE, _SOURCE_EXAMPLES, question, pattern)
        return self._sources[value]

    def _wish_in(self, questions: Sequence[str]) -> str:
        """The model is asked unless the wording shows it."""
        last = questions[-1]
        if is_only_courtesy(last):
            return "chat"
        if has_a_command(last):
            return "action"
        if only_inquires(last):
            return "question"
        if len(questions) > 1 and is_a_follow_up(last) and not inquires(last):
            return self._wish_in(questions[:-1])
        before = f"Before: {questions[-2][-_LONGEST:]}\n" if len(questions) > 1 else ""
        wish = self._ask(_WANTS, _WANTS_EXAMPLES, f"{before}Last: {last[-_LONGEST:]}", "(action|question|chat)")
        if wish == "question" and names_a_change(last) and not inquires(last):
            return "action"  # 我想借这本书 asks nothing.
        return wish

    def _ask(self, task: str, examples: Sequence[tuple[str, str]], question: str, pattern: str) -> str:
        passages = [PlainTurn("system", task)]
        for asked, answer in examples:
            passages += [PlainTurn("user", asked), PlainTurn("assistant", answer)]
        return self._writer.aside([*passages, PlainTurn("user", neutralise(question))], pattern)
