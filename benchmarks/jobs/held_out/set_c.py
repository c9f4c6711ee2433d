"""An office storeroom. Chinese descriptions, some with example ids; a system prompt without a date."""

from typing import Literal

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World


def world():
    items = {
        "WL-3108": {"名称": "A4 打印纸", "库存": 146, "单位": "包"},
        "WL-3342": {"名称": "黑色签字笔", "库存": 385, "单位": "支"},
        "WL-4517": {"名称": "无线鼠标", "库存": 27, "单位": "个"},
        "WL-4620": {"名称": "订书机", "库存": 13, "单位": "个"},
        "WL-5073": {"名称": "HDMI cable", "库存": 58, "单位": "条"},
        "WL-5291": {"名称": "USB-C charger", "库存": 34, "单位": "个"},
        "WL-5466": {"名称": "Laptop stand", "库存": 19, "单位": "个"},
    }

    def item(sku):
        if sku == "WL-2205":
            raise ToolException("编码 WL-2205 已停用，该物料的新编码是 WL-5291")
        if sku not in items:
            raise ToolException(f"物料编码 {sku} 不存在")
        return items[sku]

    @tool
    def search_items(keyword: str) -> dict | str:
        """按名称关键词或编码搜索物料，返回编码和当前库存"""
        words = [word.removesuffix("s") for word in keyword.lower().split()]
        words += [word[start : start + 2] for word in words if not word.isascii() for start in range(len(word) - 1)]
        found = {
            sku: each for sku, each in items.items() if any(word in f"{sku} {each['名称']}".lower() for word in words)
        }
        return found or "没有匹配的物料，名称可能是中文或英文"

    @tool
    def stock_in(sku: str, quantity: int) -> str:
        """登记入库。

        Args:
            sku: 物料编码，如 WL-0001
            quantity: 入库数量
        """
        item(sku)["库存"] += quantity
        return f"入库成功，现有库存 {items[sku]['库存']}"

    @tool
    def stock_out(sku: str, quantity: int, department: Literal["sales", "finance", "engineering"]) -> str:
        """登记某个部门的领用出库。

        Args:
            sku: 物料编码，如 WL-0001
            quantity: 领用数量
            department: 领用部门
        """
        if quantity > item(sku)["库存"]:
            raise ToolException(f"库存不足，目前只有 {items[sku]['库存']} {items[sku]['单位']}")
        items[sku]["库存"] -= quantity
        return f"出库成功，剩余库存 {items[sku]['库存']}"

    return World(
        [search_items, stock_in, stock_out],
        writes=[stock_in, stock_out],
        state=items,
        system_prompt="你是行政部的库房管理助手。",
    )


JOBS = [
    job(
        "c-1",
        "single query follow-up",
        turn("库房里打印纸还有多少？", read("search_items", keyword="打印纸"), says="还有 146 包。", facts=[146]),
        turn("鼠标呢", read("search_items", keyword="鼠标"), says="还有 27 个。", facts=[27]),
    ),
    job(
        "c-2",
        "lookup query enum thanks",
        turn(
            "财务部领走了 6 个无线鼠标，登记一下",
            read("search_items", keyword="无线鼠标"),
            write("stock_out", sku="WL-4517", quantity=6, department="finance"),
            says="已经登记了。",
        ),
        turn("行，今天就这些，谢了", says="不客气。"),
    ),
    job(
        "c-3",
        "lookup sum query",
        turn(
            "新到了 4 盒黑色签字笔，每盒 12 支，入库",
            read("search_items", keyword="签字笔"),
            write("stock_in", sku="WL-3342", quantity=48),
            says="已入库 48 支。",
            state={"WL-3342": {"库存": 433}},
        ),
    ),
    job(
        "c-4",
        "correction enum",
        turn(
            "销售部要领 20 个 WL-4620，不够的话有多少就领多少",
            attempt("stock_out", sku="WL-4620", quantity=20, department="sales"),
            write("stock_out", sku="WL-4620", quantity=13, department="sales"),
            says="只有 13 个，已全部出库。",
            facts=[either(13, "十三")],
        ),
    ),
    job(
        "c-5",
        "missing lookup query",
        turn("打印纸到货了，帮我入库", says="请问到了多少包？", asks=either("多少", "数量", "几包")),
        turn(
            "30 包",
            read("search_items", keyword="打印纸"),
            write("stock_in", sku="WL-3108", quantity=30),
            says="已入库 30 包。",
        ),
    ),
    job(
        "c-6",
        "parts query",
        turn(
            "WL-4517 入库 15 个，顺便看下签字笔还剩多少",
            write("stock_in", sku="WL-4517", quantity=15),
            read("search_items", keyword="签字笔"),
            says="已入库，签字笔还剩 385 支。",
            facts=[385],
        ),
    ),
    job(
        "c-7",
        "parts query",
        turn(
            "How many HDMI cables and how many laptop stands do we have?",
            read("search_items", keyword="HDMI"),
            read("search_items", keyword="laptop stand"),
            says="There are 58 cables and 19 stands.",
            facts=[58, 19],
        ),
    ),
    job(
        "c-8",
        "correction",
        turn(
            "We received 25 of WL-2205. Add them to the stock, under the new code if it has changed.",
            attempt("stock_in", sku="WL-2205", quantity=25),
            write("stock_in", sku="WL-5291", quantity=25),
            says="I added them under the new code, WL-5291.",
        ),
    ),
    job(
        "c-9",
        "lookup sum query enum thanks",
        turn(
            "Three new engineers each took two HDMI cables. Record that as one withdrawal.",
            read("search_items", keyword="HDMI"),
            write("stock_out", sku="WL-5073", quantity=6, department="engineering"),
            says="I recorded 6 cables.",
        ),
        turn("Cheers. They seem like a nice bunch.", says="Glad to hear it."),
    ),
    job(
        "c-10",
        "single query",
        turn(
            "If we have fewer than 10 USB-C chargers, add 20 to the stock. How many are there?",
            read("search_items", keyword="charger"),
            says="There are 34, so I added none.",
            facts=[34],
        ),
    ),
]
