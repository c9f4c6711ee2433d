"""Whether guidance takes a tool to change something."""

import pytest

from tests.support.scripted_writer import called, calls_of, guide
from toolbind import AIMessage, tool
from toolbind.models.guided.reading.effects import Effect, effect_of


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("getUser", ""),
        ("weather", "查询天气"),
        ("weather", "调用接口查询天气"),
        ("add", "Add two numbers."),
        ("get_weather", "Request the weather."),
        ("leave_balance", "Days of leave that are left."),
        ("order_status", "查询订单状态"),
        ("order_status", "Order status by id."),
        ("book_search", "Search the catalogue."),
        ("list_orders", "Orders of the user."),
        ("list_bookings", "预订列表"),
        ("check_refund", "退款进度查询"),
        ("check_in_stock", "Check whether an item is in stock."),
        ("return_policy", "查询退货政策"),
        ("return_sum", "Returns the sum."),
        ("stock_price_change", "Get the change in a price."),
        ("rating", "Fetches a player's rating."),
        ("track_parcel", "Track a parcel."),
    ],
)
def test_a_tool_that_only_reads(name, description):
    assert effect_of({"name": name, "description": description}) is Effect.READS


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("add_to_list", "Add an item."),
        ("mark_read", ""),
        ("mark_read", "Mark a message as read."),
        ("schedule_check", "Schedule an inspection."),
        ("log_weather", "记录今天的天气"),
        ("log_weather", "Log today's weather."),
        ("log_weather", "记录天气信息"),
        ("post_status", "Post status update."),
        ("record_price", "Record current price."),
        ("user_info", "修改用户信息"),
        ("update_status", "The new status replaces the old."),
        ("book_room", "Find a room, and book it."),
        ("return_book", "Return a borrowed book."),
        ("return_book", "归还图书"),
        ("return_item", "申请退货"),
        ("check_in", "Check in a passenger."),
        ("hotel_check_out", "办理退房"),
        ("track_expense", "Record an expense."),
        ("find_and_replace", "Replace text in a file."),
        ("get_or_create_user", ""),
        ("profile", "Fetches and updates a profile."),
        ("shopping_list_add", ""),
        ("todo_list_item", "删除一条待办记录"),
        ("list_for_sale", "Put an item up for sale."),
        ("provide_feedback", "Submit feedback."),
        ("report_fault", "报修"),
    ],
)
def test_a_tool_that_changes_something(name, description):
    assert effect_of({"name": name, "description": description}) is Effect.CHANGES


@pytest.mark.parametrize("name", ["frobnicate", "run_python_code", "execute_sql", "python_repl", "_"])
def test_a_tool_that_may_do_either(name):
    assert effect_of({"name": name, "description": ""}) is Effect.UNKNOWN


@tool
def return_book(book_id: str) -> str:
    """归还图书"""


def test_a_book_is_not_returned_for_a_thank_you():
    history = ["B204 什么时候到期", AIMessage("下周三。"), "谢谢"]
    assert calls_of([return_book], history, ("return_book", {"book_id": "B204"}), "不客气。") == []


def test_a_book_that_was_returned_is_said_to_be():
    history = ["把 B204 还了", *called("return_book", {"book_id": "B204"}, "ok")]
    assert guide([return_book], history, "已为您归还 B204。")[1] == "已为您归还 B204。"
