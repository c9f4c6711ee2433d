"""How guidance treats a value that is near to what the user said."""

from typing import Literal

import pytest

from tests.support.scripted_writer import called, calls_of, guide, thinking
from toolbind import AIMessage, SystemMessage, tool


@tool
def air_quality(city: str) -> str:
    """查询城市的空气质量"""


@tool
def get_tides(port: str) -> str:
    """查询潮汐，port 为英文名"""


@tool
def add_todo(title: str) -> str:
    """Add a to-do."""


@tool
def get_score(team: str) -> str:
    """Get a team's latest score."""


@tool
def get_stock(sku: str) -> str:
    """Get the stock of a sku, such as SKU-100."""


@tool
def review_claim(claim_id: str, approve: bool) -> str:
    """Approve or reject a claim."""


@tool
def book_table(day: str) -> str:
    """Book a table."""


@tool
def book_seat(trip_id: str, count: int = 1, kind: Literal["standard", "sleeper"] = "standard") -> str:
    """Book seats."""


@tool
def set_volume(level: int) -> str:
    """Set the volume."""


@tool
def get_volume() -> str:
    """Get the volume."""


@tool
def ship(address: str) -> str:
    """Ship the parcel."""


@tool
def saved_addresses() -> str:
    """The user's addresses."""


@tool
def log_run(day: str) -> str:
    """Record a run."""


@pytest.mark.parametrize(
    ("question", "name", "parameter", "english", "kept"),
    [
        ("南京空气怎么样", "air_quality", "city", "Nanjing", "南京"),
        ("添加待办：买牛奶", "add_todo", "title", "Buy milk", "买牛奶"),
        ("添加待办：call Mum", "add_todo", "title", "call Mum", "call Mum"),
        ("青岛的潮汐", "get_tides", "port", "Qingdao", "Qingdao"),
    ],
)
def test_chinese_is_translated_only_for_a_tool_that_wants_it(question, name, parameter, english, kept):
    tries = (name, {parameter: english}), (name, {parameter: kept})
    calls = calls_of([air_quality, get_tides, add_todo], [question], *tries, Qingdao="青岛", Nanjing="南京")
    assert calls == [(name, {parameter: kept})]


def test_a_name_that_the_model_lengthened_is_the_users_own():
    calls = calls_of([get_score], ["How did the Lakers do?"], ("get_score", {"team": "Los Angeles Lakers"}))
    assert calls == [("get_score", {"team": "Lakers"})]


def test_an_id_loses_the_words_beside_it():
    history = ["纸还有多少", *called("find", {}, "SKU-204 A4 纸")]
    assert calls_of([get_stock], history, ("get_stock", {"sku": "SKU-204 A4"})) == [("get_stock", {"sku": "SKU-204"})]


@pytest.mark.parametrize(
    ("question", "approves"),
    [("驳回 C12", False), ("Reject C12", False), ("批准 C12", True), ("别驳回 C12，放行", True)],
)
def test_a_rejection_never_approves(question, approves):
    step = thinking("decide C12 [review_claim].", ("review_claim", {"claim_id": "C12", "approve": True}))
    assert calls_of([review_claim], [question], step) == [("review_claim", {"claim_id": "C12", "approve": approves})]


@pytest.mark.parametrize(
    ("question", "name", "runs"),
    [("Book a table", "book_table", False), ("Book a table at 7", "book_table", True), ("Log a run", "log_run", True)],
)
def test_today_goes_without_saying_for_a_record_but_not_for_a_booking(question, name, runs):
    history = [SystemMessage("Today is 2026-03-11."), question]
    assert bool(calls_of([book_table, log_run], history, *[(name, {"day": "2026-03-11"})] * 5)) == runs


TRIPS = "T11 08:00 price 90\nT12 13:30 price 70\nT13 19:00 price 80\nT14 21:00 price 60, seats=0"


@pytest.mark.parametrize(
    ("question", "right"),
    [("订下午的", "T12"), ("Book the cheapest", "T12"), ("订晚上便宜的", "T13"), ("订最早的", "T11")],
)
@pytest.mark.parametrize("is_a_later_turn", [False, True])
def test_an_entry_is_picked_by_its_time_or_price(question, right, is_a_later_turn):
    listed = called("list_trips", {}, TRIPS)
    history = ["有哪些车", *listed, AIMessage("四趟。"), question] if is_a_later_turn else [question, *listed]
    wrong, kept = (("book_seat", {"trip_id": each}) for each in ("T14" if right == "T11" else "T11", right))
    assert calls_of([book_seat], history, wrong, kept) == [kept]


@pytest.mark.parametrize("question", ["音量调高 3 格", "Turn the volume up by three"])
def test_a_difference_is_not_set_as_the_total(question):
    tools, read = [set_volume, get_volume], ("get_volume", {})
    three, eight = (("set_volume", {"level": level}) for level in (3, 8))
    assert calls_of(tools, [question], three, read) == [read]
    history = [question, *called(*read, "level: 5")]
    assert calls_of(tools, history, three, eight) == [eight]
    assert calls_of(tools, history, three, three) == [three]


@pytest.mark.parametrize(
    ("question", "first", "right"),
    [
        ("Book two seats on T11", {"count": 1}, {"count": 2}),
        ("Book a sleeper on T11", {}, {"kind": "sleeper"}),
        ("订 T11 的卧铺", {"kind": "standard"}, {"kind": "sleeper"}),
    ],
)
def test_a_count_or_a_choice_that_the_user_named_is_not_passed_over(question, first, right):
    wrong, kept = (("book_seat", {"trip_id": "T11", **args}) for args in (first, right))
    assert calls_of([book_seat], [question], wrong, kept, **{"订 T11 的卧铺": "Book a sleeper on T11"}) == [kept]


@pytest.mark.parametrize(("question", "place"), [("Ship it to my office", "my office"), ("寄到我家", "我家")])
def test_a_place_that_is_only_referred_to_is_looked_up_or_asked_for(question, place):
    shipping, listing = ("ship", {"address": place}), ("saved_addresses", {})
    assert calls_of([ship, saved_addresses], [question], shipping, listing) == [listing]
    assert calls_of([ship], [question], shipping, shipping) == []


def test_a_new_time_does_not_pick_the_entry():
    history = ["我的车票", *called("list_trips", {}, TRIPS), AIMessage("最早的是八点。"), "把它改到下午"]
    booking = ("book_seat", {"trip_id": "T11"})
    assert calls_of([book_seat], history, booking) == [booking]


def test_a_count_of_another_part_is_not_asked_of_this_one():
    booking = ("book_seat", {"trip_id": "T11", "count": 1})
    step = thinking("a seat on T11 [book_seat]; the stock of shelf 3 [get_stock].", booking)
    reply, _, _ = guide([book_seat, get_stock], ["Book a seat on T11, and tell me the stock of shelf 3"], step)
    assert [call.arguments for call in reply.calls] == [booking[1]]
    assert "objections" not in reply.metadata


def test_a_change_that_the_plan_lacks_is_refused_in_the_first_step_too():
    planned = ("set_volume", {"level": 4})
    step = thinking("volume 4 [set_volume].", ("add_todo", {"title": "volume"}))
    assert calls_of([set_volume, add_todo], ["Set the volume to 4"], step, planned) == [planned]


def test_chinese_stays_chinese_after_another_objection():
    translated, kept = (("add_todo", {"title": title}) for title in ("buy milk", "买牛奶"))
    assert calls_of([add_todo], ["添加待办：买牛奶"], "已添加。", translated, kept) == [kept]


@pytest.mark.parametrize(
    ("question", "start", "runs"),
    [("现在订个 10 人的桌", "10:00", False), ("现在订个 10 人的桌", "18:00", True), ("订 10 点的桌", "10:00", True)],
)
def test_now_is_the_time_that_a_clock_gives(question, start, runs):
    @tool
    def book_slot(start: str) -> str:
        """Book a table."""

    history = [SystemMessage("It is 18:00."), question]
    assert bool(calls_of([book_slot], history, *[("book_slot", {"start": start})] * 5)) == runs


@pytest.mark.parametrize(
    ("question", "name", "runs"),
    [
        ("帮我同事订一张", "同事", False),
        ("Book one for my brother", "brother", False),
        ("帮我同事何俊订一张", "何俊", True),
    ],
)
def test_a_relation_is_no_name(question, name, runs):
    @tool
    def book_ticket(passenger: str) -> str:
        """Book a ticket."""

    assert bool(calls_of([book_ticket], [question], *[("book_ticket", {"passenger": name})] * 5)) == runs


@tool
def book_court(start: str, end: str) -> str:
    """Book a court."""


@pytest.mark.parametrize("question", ["订下午两点到三点", "订下午2-3点", "Book it from 2 to 3pm", "订 14:00-15:00"])
def test_a_span_of_time_ends_when_the_user_said(question):
    wrong, right = (("book_court", {"start": "14:00", "end": end}) for end in ("16:00", "15:00"))
    assert calls_of([book_court], [question], wrong, right) == [right]


@pytest.mark.parametrize("question", ["两点到三点的那场改到三点开始", "把两点到三点的推迟一小时", "订下午三点，一小时"])
def test_a_time_may_be_worked_out_from_a_shift_or_a_duration(question):
    call = ("book_court", {"start": "15:00", "end": "16:00"})
    assert calls_of([book_court], [question], call) == [call]


@pytest.mark.parametrize(("question", "is_shown"), [("音量多少", False), ("老秦在吗", True)])
def test_an_answer_that_is_copied_from_the_worked_example_is_withheld(question, is_shown):
    _, shown, _ = guide([get_volume], [question], "老秦在休假。", "我不知道。")
    assert shown == ("老秦在休假。" if is_shown else "我不知道。")
