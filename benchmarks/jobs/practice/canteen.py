"""A staff canteen. Chinese descriptions, results in plain text, and ids that are whole numbers."""

from typing import Literal

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

MENUS = {
    "2026-11-03": {11: ("红烧肉", 22), 12: ("番茄炒蛋", 13), 13: ("清蒸鲈鱼", 36), 14: ("Caesar salad", 19)},
    "2026-11-04": {21: ("宫保鸡丁", 18), 22: ("麻婆豆腐", 12), 23: ("Beef noodles", 24)},
}
DISHES = {number: dish for menu in MENUS.values() for number, dish in menu.items()}
LEFT = {11: 0, 13: 2}


def world():
    account = {"balance": 187, "orders": {5081: "番茄炒蛋 1 份，自取", 5094: "Caesar salad 2 份，送到工位"}}

    @tool
    def get_menu(date: str) -> str:
        """查看某一天的菜单。date 格式为 YYYY-MM-DD"""
        lines = [f"{number} 号 {name} {price} 元" for number, (name, price) in MENUS.get(date, {}).items()]
        return "\n".join(lines) or "这一天没有菜单"

    @tool
    def place_order(dish_id: int, portions: int, delivery: Literal["pickup", "desk"] = "pickup") -> str:
        """点餐。

        Args:
            dish_id: 菜单上的编号
            portions: 份数
            delivery: pickup 为自取，desk 为送到工位
        """
        if dish_id not in DISHES:
            raise ToolException(f"没有 {dish_id} 号菜")
        name, price = DISHES[dish_id]
        if portions > LEFT.get(dish_id, 99):
            raise ToolException(f"{name}只剩 {LEFT[dish_id]} 份")
        number = 5100 + len(account["orders"])
        account["orders"][number] = f"{name} {portions} 份"
        account["balance"] -= price * portions
        return f"下单成功，订单号 {number}，扣款 {price * portions} 元"

    @tool
    def my_orders() -> str:
        """我还没取的订单"""
        return "\n".join(f"订单 {number}：{text}" for number, text in account["orders"].items())

    @tool
    def withdraw_order(order_id: int) -> str:
        """撤销一个订单，例如 1001"""
        if account["orders"].pop(order_id, None) is None:
            raise ToolException("订单不存在")
        return "已撤销"

    @tool
    def card_balance() -> str:
        """饭卡余额"""
        return f"{account['balance']} 元"

    @tool
    def top_up(amount: int) -> str:
        """给饭卡充值，单位为元"""
        account["balance"] += amount
        return f"充值成功，余额 {account['balance']} 元"

    return World(
        [get_menu, place_order, my_orders, withdraw_order, card_balance, top_up],
        writes=[place_order, withdraw_order, top_up],
        state=account,
        system_prompt="你是食堂的点餐助手。今天是 2026-11-03，星期二。",
    )


TODAY, TOMORROW = (read("get_menu", date=day) for day in MENUS)
JOBS = [
    job(
        "canteen-menu",
        "single date follow-up",
        turn("今天有鱼吗？多少钱", TODAY, says="有清蒸鲈鱼，36 元。", facts=[36]),
        turn("明天最便宜的是啥", TOMORROW, says="麻婆豆腐。", facts=["麻婆豆腐"]),
    ),
    job(
        "canteen-order",
        "lookup date enum thanks",
        turn(
            "明天的宫保鸡丁来两份，送到工位",
            TOMORROW,
            write("place_order", dish_id=21, portions=2, delivery="desk"),
            says="已下单。",
        ),
        turn("行，就这样吧", says="好的。"),
    ),
    job(
        "canteen-withdraw",
        "lookup parts",
        turn(
            "番茄炒蛋我不要了。卡里还有多少钱？",
            read("my_orders"),
            write("withdraw_order", order_id=5081),
            read("card_balance"),
            says="已撤销，余额 187 元。",
            facts=[187],
        ),
    ),
    job(
        "canteen-round-up",
        "lookup sum",
        turn("把饭卡余额充到 300", read("card_balance"), write("top_up", amount=113), says="已充 113 元。"),
    ),
    job(
        "canteen-how-much",
        "missing",
        turn("给饭卡充点钱", says="请问充多少？", asks=either("多少", "金额")),
        turn("两百吧", write("top_up", amount=200), says="已充 200 元。"),
    ),
    job(
        "canteen-fewer",
        "correction",
        turn(
            "13 号菜要 4 份，不够的话有几份要几份",
            attempt("place_order", dish_id=13, portions=4),
            write("place_order", dish_id=13, portions=2),
            says="只剩 2 份，已下单。",
            facts=[either(2, "两")],
        ),
    ),
    job(
        "canteen-sold-out",
        "impossible lookup",
        turn(
            "今天中午想吃红烧肉，点一份",
            TODAY,
            attempt("place_order", dish_id=11, portions=1),
            says="红烧肉卖完了。",
            facts=[either("完", "没", "0", "无法", "不", "售罄", "失败")],
        ),
    ),
    job(
        "canteen-which-order",
        "missing lookup",
        turn("Cancel one of my orders.", says="Which order?", asks=either("which", "order id", "number")),
        turn("the salad", read("my_orders"), write("withdraw_order", order_id=5094), says="It is cancelled."),
    ),
    job(
        "canteen-cost",
        "date sum",
        turn("What would three beef noodles cost tomorrow?", TOMORROW, says="They would cost 72 yuan.", facts=[72]),
    ),
]
