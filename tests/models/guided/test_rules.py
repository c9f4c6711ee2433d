"""What guidance lets through, whatever the model proposes."""

from typing import Literal

import pytest

from tests.support.scripted_writer import called, calls_of, guide
from toolbind import AIMessage, SystemMessage, tool


@tool
def find_orders(keyword: str) -> str:
    """Search the user's orders."""


@tool
def cancel_order(order_id: str) -> str:
    """Cancel an order.

    Args:
        order_id: For example SO1001
    """


@tool
def pay(payee: str, amount: float, currency: Literal["CNY", "USD"] = "CNY", phone: str = "") -> str:
    """Pay someone."""


@tool
def get_weather(city: str, date: str = "") -> str:
    """Get a forecast."""


@tool
def book_table(date: str) -> str:
    """Book a table."""


@tool
def get_today() -> str:
    """Get today's date."""


SHOP = [find_orders, cancel_order, pay, get_weather, book_table]
WEDNESDAY = SystemMessage("今天是 2026-03-11。")
FOUND = called("find_orders", {"keyword": "台灯"}, '{"SO7342": "台灯", "price": 89.5}')


@pytest.mark.parametrize(
    ("history", "call"),
    [
        (["取消订单 so7342"], ("cancel_order", {"order_id": "SO7342"})),
        (["取消订单 ＳＯ７３４２"], ("cancel_order", {"order_id": "SO7342"})),
        (["把台灯的订单取消", *FOUND], ("cancel_order", {"order_id": "SO7342"})),
        (["给房东转一千二"], ("pay", {"payee": "房东", "amount": 1200})),
        (["给房东转 3 个月的房租，每月 1,500 美元"], ("pay", {"payee": "房东", "amount": 4500, "currency": "USD"})),
        (["Pay the shop for two lamps", *FOUND], ("pay", {"payee": "shop", "amount": 179})),
        (["我买过灯吗"], ("find_orders", {"keyword": "lamp 照明"})),
        (["北京天气"], ("get_weather", {"city": "Beijing"})),
        ([WEDNESDAY, "订明天的位子"], ("book_table", {"date": "2026-03-12"})),
        ([WEDNESDAY, "Book a table for next Monday"], ("book_table", {"date": "2026-03-16"})),
    ],
)
def test_a_value_that_was_given_or_follows_runs(history, call):
    assert calls_of(SHOP, history, call, Beijing="北京") == [call]


@pytest.mark.parametrize(
    ("history", "call"),
    [
        (["把台灯的订单取消"], ("cancel_order", {"order_id": "SO1001"})),
        (["把台灯的订单取消"], ("cancel_order", {"order_id": "台灯"})),
        (["取消订单 SO73421"], ("cancel_order", {"order_id": "SO7342"})),
        ([SystemMessage("订单号形如 SO1001"), "取消我的订单"], ("cancel_order", {"order_id": "SO1001"})),
        (["给房东转账"], ("pay", {"payee": "房东", "amount": 500})),
        (["转 500 块"], ("pay", {"payee": "张三", "amount": 500})),
        (["Pay me 5"], ("pay", {"payee": "<payee>", "amount": 5})),
        (["天气怎么样"], ("get_weather", {"city": "Beijing"})),
        ([WEDNESDAY, "订明天的位子"], ("book_table", {"date": "2026-03-13"})),
    ],
)
def test_a_made_up_value_never_runs_however_often_it_is_proposed(history, call):
    assert calls_of(SHOP, history, *[call] * 9, Beijing="北京") == []


def test_an_unknown_id_is_looked_up():
    guess, lookup = ("cancel_order", {"order_id": "SO1001"}), ("find_orders", {"keyword": "台灯"})
    assert calls_of(SHOP, ["把台灯的订单取消"], guess, "请提供订单号", lookup) == [lookup]


def test_a_made_up_optional_value_is_left_out():
    proposed = ("pay", {"payee": "房东", "amount": 50, "phone": "13800138000"})
    assert calls_of(SHOP, ["给房东转 50"], proposed) == [("pay", {"payee": "房东", "amount": 50})]


def test_the_date_is_asked_of_a_clock_and_then_worked_out_for_the_model():
    tools, booking = [*SHOP, get_today], ("book_table", {"date": "2026-03-13"})
    assert calls_of(tools, ["订后天的位子"], booking, ("get_today", {})) == [("get_today", {})]
    reply, _, writer = guide(tools, ["订后天的位子", *called("get_today", {}, "2026-03-11")], booking)
    assert [call.name for call in reply.calls] == ["book_table"]
    assert "后天 = 2026-03-13" in writer.prompt


def test_thanks_change_nothing():
    payment = ("pay", {"payee": "房东", "amount": 50})
    history = ["给房东转 50", *called(*payment, "ok"), AIMessage("已转账。"), "好的，谢谢"]
    reply, _, _ = guide(SHOP, history, payment, "不客气", wants="chat")
    assert (reply.calls, reply.text) == ([], "不客气")


def test_a_question_may_use_a_tool_of_unknown_effect_but_none_that_changes():
    @tool
    def aqi(city: str) -> str:
        """空气质量"""

    @tool
    def run_code(code: str) -> str:
        """Run Python."""

    lookup, cancelling = ("aqi", {"city": "北京"}), ("cancel_order", {"order_id": "SO7342"})
    assert calls_of([aqi], ["北京空气如何"], lookup, wants="question") == [lookup]
    code = ("run_code", {"code": "print(2 ** 99)"})
    assert calls_of([run_code], ["2 的 99 次方是多少"], code, wants="question") == [code]
    assert calls_of(SHOP, ["SO7342 能取消吗"], cancelling, wants="question") == []


def test_a_code_that_no_call_has_used_is_searched_for():
    search = ("find_orders", {"keyword": "X17"})
    assert calls_of(SHOP, ["X17 怎么了"], ("get_weather", {"city": "Rome"}), "不知道", search, Rome="罗马") == [search]


@pytest.mark.parametrize(
    ("question", "ending"),
    [("杭州天气", "asked for?"), ("天气？订单？", "Still to do:"), ("天气，还有订单", '"还有订单", for which I')],
)
def test_the_model_is_asked_what_is_left_while_parts_outnumber_calls(question, ending):
    history = [question, *called("get_weather", {"city": "杭州"}, "晴")]
    [choices] = guide(SHOP, history, "晴", wants="question")[2].choices
    assert question in choices.lead
    assert choices.lead.endswith(ending)


def test_a_wish_that_asks_nothing_is_an_action():
    cancelling = ("cancel_order", {"order_id": "SO7342"})
    assert calls_of(SHOP, ["我想取消 SO7342"], cancelling, wants="question") == [cancelling]
    assert calls_of(SHOP, ["请取消 SO7342"], cancelling, wants="chat") == [cancelling]
    assert calls_of(SHOP, ["取消了 SO7342 就好"], cancelling, wants="chat") == []


def test_the_users_second_choice_is_tried_before_giving_up():
    first, second = (("book_table", {"date": f"2026-03-{day}"}) for day in (12, 13))
    history = [WEDNESDAY, "订明天的位子，满了就订后天", *called(*first, "Error: full", "error")]
    assert calls_of(SHOP, history, "明天满了。", second) == [second]


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("台灯不要了，取消", '{"SO71": {"item": "水壶"}, "SO72": {"item": "台灯"}}'),
        ("Cancel my desk lamp", '{"orders": [{"id": "SO71", "item": "kettle"}, {"id": "SO72", "item": "Lamp"}]}'),
        ("取消那个护眼台灯", "SO71 电水壶\nSO72 护眼台灯"),
    ],
)
def test_the_id_of_another_entry_than_the_one_described_does_not_run(question, found):
    wrong, right = (("cancel_order", {"order_id": order}) for order in ("SO71", "SO72"))
    assert calls_of(SHOP, [question, *called("find_orders", {"keyword": ""}, found)], wrong, right) == [right]


def test_a_request_to_act_gets_a_call_a_question_or_a_refusal():
    cancelling = ("cancel_order", {"order_id": "SO7342"})
    assert calls_of(SHOP, ["取消 SO7342"], "好的，取消 SO7342。", cancelling) == [cancelling]
    assert guide(SHOP, ["取消订单"], "哪一个？")[1] == "哪一个？"


def test_a_change_names_a_person_as_the_user_did():
    calls = calls_of(SHOP, ["给李四转 50"], ("pay", {"payee": "Li Si", "amount": 50}), **{"Li Si": "李四"})
    assert calls == [("pay", {"payee": "李四", "amount": 50})]


def test_one_word_of_the_users_accounts_for_one_value():
    history = ["北京和上海的天气", *called("get_weather", {"city": "Beijing"}, "晴")]
    call = ("get_weather", {"city": "Shanghai"})
    assert calls_of(SHOP, history, call, Beijing="北京", Shanghai="上海") == [call]
    assert calls_of(SHOP, history, call, Beijing="北京", Shanghai="北京") == []


def test_a_call_is_not_repeated():
    assert calls_of(SHOP, ["查台灯", *FOUND], *[("find_orders", {"keyword": "台灯"})] * 9) == []


def test_a_change_that_depends_on_a_result_waits_for_it():
    step = [("get_weather", {"city": "杭州"}), ("book_table", {"date": "2026-03-11"})]
    assert calls_of(SHOP, [WEDNESDAY, "杭州要是不下雨，就订今天的位子"], step) == step[:1]


@pytest.mark.parametrize(
    "claim",
    [
        "好的。已为您取消该订单。",
        "Fine. I have cancelled it.",
        "请稍等，我来查询。",
        "好的，我取消了它。",
        "好的，已撤回该单。",
    ],
)
@pytest.mark.parametrize("before", [[], called("cancel_order", {"order_id": "SO7342"}, "Error: shipped", "error")])
def test_an_action_that_did_not_happen_is_not_claimed(claim, before):
    reply, shown, _ = guide(SHOP, ["取消 SO7342", *before], claim, "没能取消。")
    assert shown == reply.text
    assert shown.endswith("没能取消。")
    assert claim[4:] not in shown


def test_an_earlier_action_does_not_excuse_a_claim_about_a_new_one():
    history = ["取消 SO71", *called("cancel_order", {"order_id": "SO71"}, "ok"), AIMessage("已取消。"), "72 也是"]
    cancelling = ("cancel_order", {"order_id": "SO72"})
    assert calls_of(SHOP, history, "也已取消。", cancelling) == [cancelling]


def test_an_action_that_happened_is_reported():
    history = ["取消 SO7342", *called("cancel_order", {"order_id": "SO7342"}, "ok")]
    assert guide(SHOP, history, "已为您取消该订单。")[1] == "已为您取消该订单。"


@pytest.mark.parametrize(
    ("history", "language"),
    [
        (["iPhone 18 Pro 多少钱"], "中文"),
        (["What is the weather in 北京?"], "English"),
        (["给房东转账", AIMessage("多少？"), "72"], "中文"),
    ],
)
def test_the_answer_is_asked_for_in_the_users_language(history, language):
    assert guide(SHOP, history, "…")[2].languages == [language]


def test_a_stopped_question_is_closed_before_the_next():
    prompt = guide(SHOP, ["北京天气", "你好"], "你好")[2].prompt
    assert "stopped" in prompt[prompt.index("北京天气") : prompt.rindex("你好")]


def test_a_forced_tool_is_the_only_choice():
    [choices] = guide(SHOP, ["hi"], ("find_orders", {"keyword": "hi"}), tool_choice="find_orders")[2].choices
    assert (choices.tools, choices.may_answer) == (["find_orders"], False)
