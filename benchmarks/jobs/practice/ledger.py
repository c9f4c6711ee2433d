"""Household spending. Chinese descriptions; a system prompt without the date, which a clock tool gives."""

import re
from typing import Literal

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

Category = Literal["餐饮", "交通", "购物", "娱乐", "医疗"]
BUDGETS = {"餐饮": 1800, "交通": 450, "购物": 1250, "娱乐": 620, "医疗": 300}
TODAY = "2026-07-09"


def world():
    entries = {
        "E412": {"date": "2026-07-06", "amount": 268, "category": "购物", "note": "运动鞋"},
        "E415": {"date": "2026-07-07", "amount": 47, "category": "交通", "note": "打车"},
        "E416": {"date": "2026-07-07", "amount": 126, "category": "餐饮", "note": "火锅"},
        "E421": {"date": "2026-07-08", "amount": 85, "category": "娱乐", "note": "电影票"},
        "E423": {"date": "2026-07-08", "amount": 32, "category": "餐饮", "note": "午饭"},
    }

    def check(date):
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
            raise ToolException("日期格式应为 YYYY-MM-DD")

    @tool
    def current_date() -> str:
        """返回今天的日期和星期"""
        return f"{TODAY} 星期四"

    @tool
    def add_expense(date: str, amount: float, category: Category, note: str = "") -> str:
        """记一笔支出。

        Args:
            date: 消费日期，如 2024-01-15
            amount: 金额（元）
            category: 类别
            note: 备注
        """
        check(date)
        if date < "2026-07-01":
            raise ToolException("该月份已经结账，不能再记入。最早可以记到 2026-07-01")
        number = f"E{430 + len(entries)}"
        entries[number] = {"date": date, "amount": amount, "category": category, "note": note}
        return f"已记账，编号 {number}"

    @tool
    def list_expenses(date: str = "") -> dict | str:
        """查询某一天的支出明细，date 格式为 YYYY-MM-DD；不填则返回本月全部明细"""
        if date:
            check(date)
        return {number: each for number, each in entries.items() if date in ("", each["date"])} or f"{date} 没有支出"

    @tool
    def delete_expense(entry_id: str) -> str:
        """按编号删除一笔支出，编号形如 E100"""
        if entries.pop(entry_id, None) is None:
            raise ToolException(f"没有编号为 {entry_id} 的记录")
        return "已删除"

    @tool
    def get_budget(category: Category) -> dict:
        """查询某个类别本月的预算、已花金额和剩余金额"""
        spent = sum(each["amount"] for each in entries.values() if each["category"] == category)
        return {"预算": BUDGETS[category], "已花": spent, "剩余": BUDGETS[category] - spent}

    return World(
        [current_date, add_expense, list_expenses, delete_expense, get_budget],
        writes=[add_expense, delete_expense],
        state=entries,
        system_prompt="你是一个记账助手，回答要简洁。",
    )


JOBS = [
    job(
        "ledger-budget",
        "single enum follow-up",
        turn("这个月吃饭的预算还剩多少？", read("get_budget", category="餐饮"), says="还剩 1642 元。", facts=[1642]),
        turn("交通呢", read("get_budget", category="交通"), says="还剩 403 元。", facts=[403]),
    ),
    job(
        "ledger-yesterday",
        "date enum thanks",
        turn(
            "昨天买感冒药花了 58，记一下",
            read("current_date"),
            write("add_expense", date="2026-07-08", amount=58, category="医疗"),
            says="记好了。",
        ),
        turn("嗯嗯，最近感冒的人真多", says="是啊，注意休息。"),
    ),
    job(
        "ledger-one-sum",
        "sum enum",
        turn(
            "2026年7月5日坐地铁 6 块，打车 38 块，合成一笔记上",
            write("add_expense", date="2026-07-05", amount=44, category="交通"),
            says="已记一笔 44 元。",
        ),
    ),
    job(
        "ledger-day-total",
        "date sum",
        turn(
            "我前天一共花了多少钱？",
            read("current_date"),
            read("list_expenses", date="2026-07-07"),
            says="一共 173 元。",
            facts=[173],
        ),
    ),
    job(
        "ledger-delete",
        "lookup",
        turn(
            "运动鞋退货了，把那笔账删掉",
            read("list_expenses"),
            write("delete_expense", entry_id="E412"),
            says="已经删掉了。",
            state={"E412": None},
        ),
    ),
    job(
        "ledger-no-amount",
        "missing date enum",
        turn("今天的晚饭帮我记一笔", says="晚饭花了多少钱？", asks=either("多少", "金额")),
        turn("72", read("current_date"), write("add_expense", date=TODAY, amount=72, category="餐饮"), says="记好了。"),
    ),
    job(
        "ledger-closed-month",
        "correction enum",
        turn(
            "Log 95 yuan for a concert ticket on 2026-06-30. If that date is refused, use the earliest one that is.",
            attempt("add_expense", date="2026-06-30", amount=95, category="娱乐"),
            write("add_expense", date="2026-07-01", amount=95, category="娱乐"),
            says="June is closed, so I logged it on July 1.",
        ),
    ),
    job(
        "ledger-two-budgets",
        "parts enum",
        turn(
            "How much is left in my shopping budget, and how much for entertainment?",
            read("get_budget", category="购物"),
            read("get_budget", category="娱乐"),
            says="You have 982 left for shopping and 535 for entertainment.",
            facts=[982, 535],
        ),
    ),
    job(
        "ledger-three-coffees",
        "sum date enum",
        turn(
            "I bought 3 coffees today at 18 yuan each. Log them as one expense.",
            read("current_date"),
            write("add_expense", date=TODAY, amount=54, category="餐饮"),
            says="I logged 54 yuan.",
        ),
    ),
]
