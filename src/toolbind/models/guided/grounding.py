"""Whether a value comes from the conversation, follows from it, or was made up."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from enum import Enum, auto
from typing import Any

from toolbind.models.guided.evidence import Evidence, plain, stands_in
from toolbind.models.guided.reading.dates import (
    MENTIONS_A_PERIOD,
    dates_in,
    hours_of_spans,
    relative_days,
    relative_months,
)
from toolbind.models.guided.reading.effects import only_reads
from toolbind.models.guided.reading.kinds import (
    date_parameters,
    is_a_measure,
    is_a_query,
    is_for_a_machine,
    is_free_text,
    parameter_of,
    plans_ahead,
    required_numbers,
    shows_a_code,
    wants_a_code,
)
from toolbind.models.guided.reading.language import (
    CHINESE,
    HAN,
    WANTS_ENGLISH,
    language_label,
    names_a_language,
    words_of,
)
from toolbind.models.guided.reading.numbers import follows_from
from toolbind.models.guided.reading.requests import RELATIVE
from toolbind.models.guided.records import is_related
from toolbind.models.guided.writer import Spec
from toolbind.models.transcript import Call, as_json
from toolbind.schema.nodes import Schema, choices_of, options_of

_CLOCK_TIME = re.compile(r"(?<![\d:+])(\d\d?):(\d\d)(?::\d\d)?(?: ?[ap]m)?")
_TIME_OF_DAY = re.compile(r"[点时:午]|\d ?[ap]\.?m|\b(?:at|hours?|noon|clock)\b")
_FROM_NOW = re.compile(r"现在|马上|分钟|\b(?:now|minutes?)\b")
_MONTH = re.compile(r"\d{4}[-/年]\d\d?月?")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_HAS_CODE = re.compile(r"\S*(?:\d{3}|[a-z][-_]?\d|@)\S*")
_PLACEHOLDER = re.compile(
    r"[<\[{].*[>\]}]|unknown|none|null|n/a|tbd|user|me|name|string|\?+|未知|待定|用户|我|.*your .*"
)
_RELATION = re.compile(
    r"my (?:brother|sister|m[ou]m|mother|dad|father|wife|husband|son|daughter|friend|boss|colleague|office|home|place)"
    r"|我们?的?(?:同[学事]|朋友|老[板公婆]|[爸妈哥姐弟妹]{1,2}|家里?|公司)"
)
_CONTACT = re.compile(r"\b(?:phone|mobile|tel|email)(?: number| address)?$|电话|手机|邮箱")
_SHIFTS = re.compile(r"[推延提顺]|第二天|[前后]一?天|晚|\b(?:after|before|later|earlier|postpone|next day|nights?)\b")
_ENGLISH = re.compile(r"(?=.*[a-z]{3})[A-Za-z\d ,.!'-]+")
_ENGLISH_EXAMPLE = re.compile(r"(?:如|e\.g\.)\W{0,3}[A-Za-z]{3}")
_ZERO_OR_ONE = (
    re.compile(
        r"(?<![\d.:-])0(?:\.0+)?(?![\d.:])|[零〇]|免费|清空|静音|去掉|[移删]除|\b(?:zero|free|none|mute|rest|remove)\b"
    ),
    re.compile(
        r"(?<![\d.:-])1(?:\.0+)?(?![\d.:])|一个?(?:[块元天晚夜周月年人位斤]|[美欧]元|小时|公斤)|[今明后昨]天|[周期][一二三四五六日]"
        r"|\b(?:one|an? (?:dollar|euro|pound|yuan|hour|day|night|week|month|year|kilo\w*)|overnight|tonight)\b"
    ),
)


class Lack(Enum):
    """What keeps a value from being used."""

    IDENTIFIER = auto()
    DETAIL = auto()
    QUERY = auto()
    TODAY = auto()
    RIGHT_DATE = auto()
    RIGHT_TIME = auto()


class Grounding:
    """Judges the arguments of one tool. `is_meant` asks the model whether the user said a value in other words."""

    def __init__(
        self, evidence: Evidence, tool: Spec, is_meant: Callable[[str], bool], *, leads_to_a_change: bool = False
    ) -> None:
        self._evidence, self._tool, self._is_meant = evidence, tool, is_meant
        self._reads, self._leads_to_a_change = only_reads(tool), leads_to_a_change

    def lacks(self, name: str, value: object, schema: Schema) -> Iterator[Lack]:
        branches = options_of(schema, self._tool["parameters"])
        if value is None or isinstance(value, bool) or ("default" in schema and value == schema["default"]):
            return
        if any(value in choices_of(each) for each in branches):
            return
        if isinstance(value, Mapping):
            properties = {key: part for each in branches for key, part in each.get("properties", {}).items()}
            for key, part in value.items():
                yield from self.lacks(key, part, _schema(properties.get(key)))
        elif isinstance(value, list):
            items = _schema(next((each["items"] for each in branches if "items" in each), None))
            for part in value:
                yield from self.lacks(name, part, {"description": schema.get("description", ""), **items})
        elif lack := self._lack(name, value, schema.get("description", "")):
            yield lack

    def _lack(self, name: str, value: object, description: str) -> Lack | None:
        text = plain(str(value)).strip()
        if wants_a_code(name, description):
            return None if self._is_known_identifier(text, description) else Lack.IDENTIFIER
        if isinstance(value, int | float):
            return None if self._is_known_number(name, value) else Lack.DETAIL
        if is_free_text(name):
            return Lack.QUERY if is_a_query(name) and self._is_a_made_up_query(str(value)) else None
        if _MONTH.fullmatch(text) or dates_in(text) or _CLOCK_TIME.fullmatch(text):
            return self._date_lack(text) or self._time_lack(text)
        if _NUMBER.fullmatch(text):
            return None if self._evidence.has(text) or self._is_known_number(name, float(text)) else Lack.DETAIL
        if not self._reads and self._only_refers(name, text):
            return Lack.DETAIL
        return None if self._is_known_text(str(value), text) else Lack.DETAIL

    def _only_refers(self, name: str, text: str) -> bool:
        """The user's "my brother" is no name, nor is its "brother", and 小王 is no phone number."""
        if _CONTACT.search(words_of(name)):
            return not re.search(r"[\d@]", text)
        evidence = self._evidence
        as_said = re.findall(rf"(?:my |我们?的?){re.escape(text)}", evidence.said)
        return any(map(_RELATION.fullmatch, [text, *as_said])) and text not in evidence.found

    def _is_a_made_up_query(self, query: str) -> bool:
        """A search may be in the model's own words, unless what it finds would then be changed."""
        evidence = self._evidence
        if evidence.made_up_codes(query) == [query.strip()]:
            return True
        return self._leads_to_a_change and not is_related(evidence, query)

    def _is_known_identifier(self, text: str, description: str) -> bool:
        evidence = self._evidence
        has_digit = bool(re.search(r"\d", text))
        if not text or (not has_digit and shows_a_code(description or self._tool.get("description", ""))):
            return False  # A name, where a code is wanted.
        if has_digit:
            return evidence.has_code(text)
        if not text.isascii() or " " in text:
            return self._reads and evidence.has(text)
        # A bare word from the user may be a name, so a lookup gets the chance to give its id.
        has_looked = self._reads or not evidence.unused_readers
        return stands_in(text, evidence.found) or (has_looked and stands_in(text, evidence.said))

    def _is_known_number(self, name: str, value: float) -> bool:
        evidence = self._evidence
        if value in (0, 1) and not self._reads and (value == 0 or is_a_measure(name)):
            # What a model writes for an amount that it does not know. Arithmetic would give both from any number.
            return bool(_ZERO_OR_ONE[int(value)].search(evidence.said))
        if not (evidence.numbers_said or evidence.numbers_found) and len(required_numbers(self._tool)) > 1:
            return False  # One count may go without saying, but not all the inputs of a formula.
        may_add = self._reads or bool(RELATIVE.search(" ".join(evidence.request)))
        return value in (0, 1) or follows_from(value, evidence.numbers_said, evidence.numbers_found, may_add=may_add)

    def _is_known_text(self, value: str, text: str) -> bool:
        evidence = self._evidence
        if not is_a_name(text):
            return False
        if evidence.has(text):
            return True
        if codes := _HAS_CODE.findall(text):
            return all(
                evidence.has(code) or re.sub(r"\W", "", code) in re.sub(r"\W", "", evidence.said) for code in codes
            )
        words = re.findall(r"[a-z]+|[^\W\da-z_]", text)
        known = [
            word
            for word in words
            if evidence.has(word) or (len(word) > 3 and word[: max(4, len(word) - 3)] in evidence.said)
        ]
        if len(known) == len(words) or (self._reads and 2 * len(known) >= len(words)):
            return True
        return self._is_meant(value)

    def _date_lack(self, text: str) -> Lack | None:
        evidence, days = self._evidence, dates_in(text)
        is_month = bool(_MONTH.fullmatch(text))
        if not (days or is_month) or set(days) & set(dates_in(evidence.said)) or (is_month and evidence.has(text)):
            return None
        if evidence.today is None:
            is_found = set(days) & set(dates_in(evidence.found))
            is_relative = relative_days(evidence.question, date.today())
            is_stated_year = self._reads and text[:4] in evidence.said
            return None if (is_found and not is_relative) or is_stated_year else Lack.TODAY
        if is_month:
            months = relative_months(evidence.said, evidence.today).values()
            is_known = text in months if months else MENTIONS_A_PERIOD.search(evidence.said)
            return None if is_known or text == f"{evidence.today:%Y-%m}" else Lack.DETAIL
        return self._day_lack(days, evidence.today)

    def _day_lack(self, days: list[date], today: date) -> Lack | None:
        evidence = self._evidence
        named_now = set(evidence.days_named.values())
        named = set(relative_days(evidence.said, today).values())
        is_today_implied = not plans_ahead(self._tool) or any(
            wording.search(evidence.said) for wording in (_TIME_OF_DAY, _FROM_NOW)
        )
        known = (set(dates_in(evidence.found)) - {today}) | (named or ({today} if is_today_implied else set()))
        if set(days) & (named_now or known) or (evidence.has_failed and set(days) & known):
            return None
        if self._reads and not named_now and MENTIONS_A_PERIOD.search(evidence.said):
            return None
        if _SHIFTS.search(plain(evidence.question)) or MENTIONS_A_PERIOD.search(evidence.question):
            counts = {1, *evidence.numbers_said}
            starts = known | set(dates_in(evidence.said))
            if any(abs((day - start).days) in counts for day in days for start in starts) and not (
                named_now and self._has_one_date()
            ):
                return None
        if named_now and not self._has_one_date() and set(days) & known:
            return None
        return Lack.RIGHT_DATE if named_now else Lack.DETAIL

    def _has_one_date(self) -> bool:
        return len(date_parameters(self._tool)) < 2

    def _time_lack(self, text: str) -> Lack | None:
        evidence = self._evidence
        time = _CLOCK_TIME.search(text)
        if not time or self._reads or time[0].startswith(("00:00", "23:59")) or evidence.has(f"{time[1]}:{time[2]}"):
            return None
        if (span := hours_of_spans(plain(" ".join(evidence.request)))) and not evidence.has_a_condition:
            return None if int(time[1]) % 12 in span else Lack.RIGHT_TIME
        names_a_time = _TIME_OF_DAY.search(evidence.said) or stands_in("from", evidence.said)
        if not (names_a_time or _FROM_NOW.search(evidence.said)):
            return Lack.DETAIL
        said = evidence.numbers_said if names_a_time else set()  # Otherwise only a clock can give the hour.
        hours = {int(time[1]), int(time[1]) - 12, int(time[1]) - 1, int(time[1]) - 13}
        found = {int(hour) for hour, _ in _CLOCK_TIME.findall(evidence.found)}
        return None if any(follows_from(hour, said, found) for hour in hours) else Lack.DETAIL


def translated_value(evidence: Evidence, tool: Spec, call: Call) -> str | None:
    """The parameter that has the user's Chinese in English, as the plan does, though the tool has no use for that."""
    if language_label(evidence.request) != CHINESE or names_a_language(evidence.question):
        return None
    for name, value in call.args.items():
        if not (isinstance(value, str) and _ENGLISH.fullmatch(value)) or is_for_a_machine(name):
            continue
        described = f"{tool.get('description', '')} {parameter_of(tool, name)}"
        if evidence.has(value) or stands_in(value, plain(as_json(tool))) or WANTS_ENGLISH.search(described):
            continue
        is_kept_as_written = not only_reads(tool) and (" " in value or is_free_text(name))
        takes_chinese = HAN.search(described) and not _ENGLISH_EXAMPLE.search(described)
        if is_kept_as_written or takes_chinese:
            return name
    return None


def is_a_name(text: str) -> bool:
    """Not a blank, a placeholder or a pronoun."""
    return bool(text.strip()) and not _PLACEHOLDER.fullmatch(plain(text).strip())


def _schema(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}
