"""How guidance keeps a model to the parts of a request, and to the change that was asked for."""

from typing import Literal

import pytest

from tests.support.scripted_writer import called, calls_of, guide, thinking
from toolbind import AIMessage, SystemMessage, tool


@tool
def list_orders() -> str:
    """List the user's orders."""


@tool
def search_goods(keyword: str) -> str:
    """按名称检索商品"""


@tool
def place_order(goods_id: str, count: int = 1) -> str:
    """Order something."""


@tool
def cancel_order(order_id: str) -> str:
    """Cancel an order."""


@tool
def rent_locker(days: int, size: Literal["S", "L"] = "S") -> str:
    """Book a locker."""


@tool
def book_pickup(day: str, time: str, name: str = "") -> str:
    """Book a pickup on a day, as YYYY-MM-DD, and at a time, as 09:00."""


@tool
def get_sales(year: int, period: Literal["first_half", "second_half"] = "first_half") -> str:
    """Get the shop's sales."""


@tool
def get_refund_rate(year: int) -> str:
    """Get the share of orders that were sent back."""


SHOP = [list_orders, search_goods, place_order, cancel_order, rent_locker, book_pickup, get_sales, get_refund_rate]
ORDERS = (
    '[{"order_id": "SO71", "item": "kettle", "due": "2026-03-20"},'
    ' {"order_id": "SO72", "item": "fan", "due": "2026-03-12"}]'
)
LIST, CANCEL_71, CANCEL_72 = ("list_orders", {}), *(("cancel_order", {"order_id": each}) for each in ("SO71", "SO72"))
WEDNESDAY = SystemMessage("今天是 2026-03-11。")


def sales(year, **more):
    return "get_sales", {"year": year, **more}


def listed(plan=""):
    return called(*LIST, ORDERS, thought=f"The user wants: {plan}.")


def test_a_list_reaches_the_model_as_rows_and_the_open_part_leads_the_thought():
    writer = guide(SHOP, ["Cancel the fan", *listed("cancel the fan [cancel_order]")], CANCEL_72)[2]
    assert "SO72: item=fan, due=2026-03-12, order_id=SO72" in writer.prompt
    assert writer.choices[0].lead.endswith("Still to do: cancel the fan [cancel_order]. It needs the entry with")


def test_every_planned_lookup_goes_in_the_first_step():
    step = thinking("sales of 2020 [get_sales]; sales of 2024 [get_sales].", sales(2020), then=[sales(2024)])
    assert calls_of(SHOP, ["Compare 2020 with 2024"], step) == [sales(2020), sales(2024)]


@pytest.mark.parametrize(
    ("question", "first", "further", "is_kept"),
    [
        ("Sales in 2020 and 2024?", sales(2020), sales(2024), True),
        ("Sales in 2020 for our 3 shops?", sales(2020), sales(2017), False),
        ("Sales in 2020 for our 3 shops?", sales(2020), sales(2020, period="second_half"), False),
        ("2020, first and second half?", sales(2020, period="first_half"), sales(2020, period="second_half"), True),
        ("Sales in 2020, and the refund rate?", sales(2020), ("get_refund_rate", {"year": 2020}), True),
        ("Book a locker for 3 days, I have 2 bags", ("rent_locker", {"days": 3}), ("rent_locker", {"days": 2}), False),
    ],
)
def test_a_further_lookup_is_added_only_if_it_takes_up_more_of_the_request(question, first, further, is_kept):
    assert calls_of(SHOP, [question], thinking("it.", first, then=[further])) == [first, further][: 1 + is_kept]


def test_a_made_up_id_is_struck_from_the_plan():
    step = thinking("cancel SO1001 [cancel_order].", ("search_goods", {"keyword": "SO1001"}))
    reply, _, _ = guide(SHOP, ["Cancel the fan"], step, "Which id?", LIST)
    assert [call.name for call in reply.calls] == ["list_orders"]
    assert "SO1001" not in reply.metadata["thought"]


def test_a_removal_is_never_done_with_the_tool_that_creates():
    wrong = thinking("remove G12 [place_order].", ("place_order", {"goods_id": "G12"}))
    reply, _, _ = guide(SHOP, ["G12 不要了"], wrong, wrong, LIST)
    assert "remove G12 [cancel_order]" in reply.metadata["thought"]
    unplanned = ("place_order", {"goods_id": "SO72"})
    assert calls_of(SHOP, ["风扇不要了", *listed()], unplanned, CANCEL_72, 风扇不要了="No fan") == [CANCEL_72]


def test_a_planned_lookup_is_not_answered_from_memory():
    assert calls_of(SHOP, ["2020 年销量"], thinking("sales [get_sales].", "很多"), sales(2020)) == [sales(2020)]
    invented = thinking("sales [get_sales]. I know it.", "共 4500 件。")
    assert calls_of(SHOP, ["2020 年销量"], invented, sales(2020)) == [sales(2020)]


def test_a_change_that_the_plan_does_not_have_is_refused():
    history = ["Cancel the fan", *listed("cancel the fan [cancel_order]")]
    assert calls_of(SHOP, history, ("place_order", {"goods_id": "SO72"})) == []
    assert calls_of(SHOP, [*history, *called(*CANCEL_72, "ok")], CANCEL_71) == []
    everything = ["Cancel all of them", *history[1:], *called(*CANCEL_72, "ok")]
    assert calls_of(SHOP, everything, CANCEL_71) == [CANCEL_71]


@pytest.mark.parametrize("question", ["取消 SO71，不行就取消 SO72", "Cancel SO71 or SO72"])
def test_a_second_choice_is_not_carried_out_as_well(question):
    assert calls_of(SHOP, [question], [CANCEL_71, CANCEL_72]) == [CANCEL_71]
    assert calls_of(SHOP, [question, *called(*CANCEL_71, "ok")], CANCEL_72) == []


@pytest.mark.parametrize(
    ("question", "days", "runs"),
    [
        ("Book a locker for 9 days", 7, None),
        ("Book a locker for 9 days. No other length or size will do.", 7, None),
        ("租 9 天柜子，不行就尽量久", 7, 7),
        ("Book a locker for 9 days, or as long as I can", 2, 7),
    ],
)
def test_a_refused_value_is_replaced_only_with_leave_and_by_the_nearest(question, days, runs):
    history = [question, *called("rent_locker", {"days": 9}, "Error: from 2 to 7 days", "error")]
    calls = calls_of(SHOP, history, ("rent_locker", {"days": days}), ("rent_locker", {"days": 7}))
    assert calls == ([("rent_locker", {"days": runs})] if runs else [])


def test_a_failed_change_is_reported_as_one():
    history = ["Book a locker for 9 days", *called("rent_locker", {"days": 9}, "Error: too long", "error")]
    assert guide(SHOP, history, "It is yours for 9 days.", "That is not possible.")[1] == "That is not possible."


@pytest.mark.parametrize("question", ["Cancel my order", "Cancel one of my orders", "帮我取消订单"])
def test_an_entry_that_nothing_points_to_is_not_changed(question):
    assert calls_of(SHOP, [question, *listed()], *[CANCEL_71] * 5) == []


@pytest.mark.parametrize("history", [["把风扇退了"], [WEDNESDAY, "取消明天到的那单"]])
def test_an_entry_is_also_known_by_a_translation_or_its_date(history):
    asides = {"把风扇退了": "Return the fan"}
    assert calls_of(SHOP, [*history, *listed()], CANCEL_71, CANCEL_72, **asides) == [CANCEL_72]


def test_a_name_in_place_of_an_id_gets_the_id_but_no_other_words_of_the_result():
    reply, _, _ = guide(SHOP, ["Cancel the fan", *listed()], ("cancel_order", {"order_id": "the 1 fan"}), CANCEL_72)
    assert reply.metadata["objections"][0].endswith("It needs the entry with id=SO72, which has")


@pytest.mark.parametrize("keyword", ["Python", "goods id", "名称", "G1001"])
def test_a_search_that_would_lead_to_a_change_is_not_made_up(keyword):
    search = ("search_goods", {"keyword": keyword})
    assert calls_of(SHOP, ["Order something"], thinking("buy [place_order].", search), *[search] * 4) == []


@pytest.mark.parametrize(
    ("history", "days", "runs"),
    [
        (["帮我租一下柜子"], 1, False),
        (["帮我租一下柜子"], 0, False),
        (["柜子租一天"], 1, True),
        (["柜子租五天", *called(*LIST, "3 days")], 2, False),
        (["柜子再多租五天", *called(*LIST, "3 days")], 8, True),
    ],
)
def test_a_measure_is_neither_assumed_nor_worked_out_unasked(history, days, runs):
    assert bool(calls_of(SHOP, history, *[("rent_locker", {"days": days})] * 5)) == runs


def test_slips_in_the_form_of_a_value_are_mended():
    written = {"day": "2026-03-12 16:00", "time": "2026-03-12T16:00:00", "name": "Ann Lee Lee"}
    [(_, args)] = calls_of(SHOP, [WEDNESDAY, "Pickup for Ann Lee tomorrow at 16:00"], ("book_pickup", written))
    assert args == {"day": "2026-03-12", "time": "16:00", "name": "Ann Lee"}


@pytest.mark.parametrize("reply", ["算了", "不用了，谢谢", "No, thanks.", "好的，谢谢你"])
def test_declining_an_offer_changes_nothing(reply):
    assert calls_of(SHOP, ["SO71 到哪了", AIMessage("还没发货。要取消吗？"), reply], CANCEL_71) == []


def test_the_user_is_not_asked_twice():
    history = ["租个柜子", AIMessage("租几天？"), "三天，谢谢"]
    again, renting = thinking("rent [rent_locker]. I need the size.", "要多大的？"), ("rent_locker", {"days": 3})
    assert calls_of(SHOP, history, again, renting) == [renting]


@pytest.mark.parametrize(
    ("question", "call", "result", "lead"),
    [
        ("Cancel the fan", ("search_goods", {"keyword": "the fan"}), "[]", "found nothing, so I try list_orders."),
        ("有护眼台灯吗", ("search_goods", {"keyword": "护眼台灯"}), "没有找到", 'shorter part of "护眼台灯", which is'),
        ("三个水壶多少钱", ("search_goods", {"keyword": "水壶"}), "每个 24 元", "I work it out:"),
    ],
)
def test_the_thought_after_a_result(question, call, result, lead):
    history = [question, *called(*call, result, thought="The user wants: it [cancel_order]." * ("Cancel" in question))]
    assert guide(SHOP, history, "没有", wants="question")[2].choices[0].lead.endswith(lead)


@pytest.mark.parametrize(
    ("answer", "is_shown"), [("SO72 是风扇，已发货。", True), ("已经发货了。", True), ("SO72 是风扇，已退款。", False)]
)
def test_a_state_that_a_result_reports_is_no_claim(answer, is_shown):
    history = ["风扇到哪了", *called(*LIST, "SO72 风扇 已发货")]
    assert (guide(SHOP, history, answer, wants="question")[1] == answer) == is_shown


def test_a_lookup_that_failed_on_its_id_leads_to_the_list():
    @tool
    def get_depot(depot_id: str) -> str:
        """Get a depot's hours."""

    failed = called("get_depot", {"depot_id": "SO71"}, "Error: unknown", "error", "The user wants: hours [get_depot].")
    assert calls_of([get_depot, list_orders], ["When is SO71's depot open?", *failed], "It has none.", LIST) == [LIST]


def test_the_first_choice_is_tried_first_and_the_second_is_reported():
    question = "Book an S locker for 3 days. If there is none, take L."
    small, large = (("rent_locker", {"days": 3, "size": size}) for size in "SL")
    assert calls_of(SHOP, [question], large, small) == [small]
    history = [question, *called(*small, "Error: all taken", "error"), *called(*large, "ok")]
    assert guide(SHOP, history, "Done.", "You have size L.")[1] == "You have size L."


def test_a_figure_is_not_made_up_while_a_planned_lookup_is_open():
    history = ["Sales in 2020?", *listed("sales [get_sales]")]
    assert calls_of(SHOP, history, "We sold 5.", sales(2020), wants="question") == [sales(2020)]
