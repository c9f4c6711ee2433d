"""Numbers and days, as guidance reads them."""

from datetime import date

import pytest

from toolbind.models.guided.reading.dates import dates_in, relative_days, relative_months
from toolbind.models.guided.reading.language import CHINESE, ENGLISH, UNKNOWN, language_label
from toolbind.models.guided.reading.numbers import numbers_in, sum_asked_for

WEDNESDAY = date(2026, 12, 30)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("一百二", 120),
        ("一百零二", 102),
        ("两万三千", 23000),
        ("十五", 15),
        ("三块五", 3.5),
        ("1.5万", 15000),
        ("$1,250.50", 1250.5),
        ("two hundred and five", 205),
        ("3k", 3000),
    ],
)
def test_numbers(text, number):
    assert number in numbers_in(text)


@pytest.mark.parametrize(
    ("phrase", "day"),
    [
        ("大后天", "2027-01-02"),
        ("the day after tomorrow", "2027-01-01"),
        ("昨晚", "2026-12-29"),
        ("下周一", "2027-01-04"),
        ("周五", "2027-01-01"),
        ("上个星期天", "2026-12-27"),
        ("三天后", "2027-01-02"),
        ("2 weeks ago", "2026-12-16"),
        ("下个月5号", "2027-01-05"),
        ("月底", "2026-12-31"),
        ("December 24th", "2026-12-24"),
    ],
)
def test_days(phrase, day):
    assert [str(each) for each in relative_days(phrase, WEDNESDAY).values()] == [day]


def test_the_day_after_counts_from_the_day_last_named():
    assert relative_days("And the day after?", WEDNESDAY, date(2027, 3, 1)) == {"the day after": date(2027, 3, 2)}


def test_amounts_are_added_only_where_that_is_asked():
    assert sum_asked_for("7月5日午饭 6.1 块，打车 38.2 元，一共记一笔") == "6.1 + 38.2 = 44.3"
    assert sum_asked_for("午饭 6 块，打车 38 块") == sum_asked_for("2 pens at $3 each and a $5 pad, in total") == ""


def test_months_and_whole_dates():
    assert relative_months("上个月和下月", WEDNESDAY) == {"上个月": "2026-11", "下月": "2027-01"}
    assert set(dates_in("2026年3月5日, 2026/3/5, March 5th, 2026, 20260305")) == {date(2026, 3, 5)}
    assert relative_days("2月30号", WEDNESDAY) == {}


@pytest.mark.parametrize(
    ("questions", "language"),
    [
        (["Close APP-9."], ENGLISH),
        (["Weather in Paris?", "OK"], ENGLISH),
        (["有哪些问题", "close APP-9"], CHINESE),
        (["Ferme APP-9."], UNKNOWN),
    ],
)
def test_terse_english_counts_only_where_no_message_shows_a_language(questions, language):
    assert language_label(questions) == language
