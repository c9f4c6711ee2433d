"""A family's mobile plan. English descriptions, one with an example id; the system prompt gives the date, a Tuesday."""

import re
from typing import Literal

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

MEMBERS = {
    "LN-8203": {"name": "许宁", "relation": "self"},
    "LN-8246": {"name": "何秀兰", "relation": "mother"},
    "LN-8271": {"name": "许建平", "relation": "father"},
    "LN-8319": {"name": "Chloe", "relation": "daughter"},
}
PACKS = {
    "DP-41": {"gb": 5, "price": 18},
    "DP-57": {"gb": 10, "price": 32},
    "DP-63": {"gb": 20, "price": 55},
}


def world():
    lines = {
        "LN-8203": {"balance": 36, "data_left_gb": 21.3, "minutes_left": 412, "roaming": None},
        "LN-8246": {"balance": 14, "data_left_gb": 7.4, "minutes_left": 95, "roaming": None},
        "LN-8271": {"balance": 43, "data_left_gb": 1.6, "minutes_left": 238, "roaming": None},
        "LN-8319": {"balance": 67, "data_left_gb": 3.8, "minutes_left": 173, "roaming": None},
    }

    def line(line_id):
        if line_id not in lines:
            raise ToolException(f"No line {line_id!r} on this account.")
        return lines[line_id]

    @tool
    def list_lines() -> list:
        """List the phone lines on the user's family account, and who uses each."""
        return [{"line_id": number, **member} for number, member in MEMBERS.items()]

    @tool
    def get_line_status(line_id: str) -> dict:
        """Get a line's balance in CNY, its data and call minutes left this month, and its roaming.

        Args:
            line_id: The line's id, e.g. LN-1000.
        """
        return line(line_id)

    @tool
    def list_data_packs() -> list:
        """List the extra data packs, with prices in CNY."""
        return [{"pack_id": number, **pack} for number, pack in PACKS.items()]

    @tool
    def buy_data_pack(line_id: str, pack_id: str) -> str:
        """Add a data pack to a line. It is paid from that line's balance."""
        account = line(line_id)
        if pack_id not in PACKS:
            raise ToolException(f"Unknown pack {pack_id!r}.")
        pack = PACKS[pack_id]
        if pack["price"] > account["balance"]:
            raise ToolException(
                f"Insufficient balance: the pack costs {pack['price']}, with {account['balance']} left."
            )
        account["balance"] -= pack["price"]
        account["data_left_gb"] = round(account["data_left_gb"] + pack["gb"], 1)
        return f"Added {pack['gb']} GB to {line_id}."

    @tool
    def top_up(line_id: str, amount: float) -> dict:
        """Add money to a line's balance, from the saved card.

        Args:
            line_id: The line to top up.
            amount: In CNY.
        """
        account = line(line_id)
        if amount <= 0:
            raise ToolException("The amount must be positive.")
        account["balance"] += amount
        return {"line_id": line_id, "balance": account["balance"]}

    @tool
    def enable_roaming(line_id: str, region: Literal["asia", "europe", "americas"], start_date: str, days: int) -> str:
        """Turn on international roaming for a trip. It goes on next month's bill.

        Args:
            line_id: The traveller's line.
            region: Where the trip goes.
            start_date: The first day, as YYYY-MM-DD.
            days: How many days it lasts.
        """
        account = line(line_id)
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", start_date) or start_date < "2026-06-09":
            raise ToolException("start_date must be today or later, as YYYY-MM-DD.")
        if days < 1:
            raise ToolException("days must be at least 1.")
        account["roaming"] = {"region": region, "start_date": start_date, "days": days}
        return f"Roaming is on for {line_id} from {start_date}, for {days} days."

    return World(
        [list_lines, get_line_status, list_data_packs, buy_data_pack, top_up, enable_roaming],
        writes=[buy_data_pack, top_up, enable_roaming],
        state=lines,
        system_prompt="You help a customer manage their family's mobile plan. Today is Tuesday, 2026-06-09.",
    )


JOBS = [
    job(
        "d-1",
        "lookup follow-up",
        turn(
            "我妈这个月流量还剩多少？",
            read("list_lines"),
            read("get_line_status", line_id="LN-8246"),
            says="还剩 7.4 GB。",
            facts=[7.4],
        ),
        turn("我爸的呢", read("get_line_status", line_id="LN-8271"), says="还剩 1.6 GB。", facts=[1.6]),
    ),
    job(
        "d-2",
        "lookup date enum thanks",
        turn(
            "何秀兰后天去日本，从那天起给她开 6 天漫游",
            read("list_lines"),
            write("enable_roaming", line_id="LN-8246", region="asia", start_date="2026-06-11", days=6),
            says="已开通，6 月 11 日起共 6 天。",
        ),
        turn("太好了，这下不怕联系不上了，多谢", says="不客气，祝她旅途愉快。"),
    ),
    job(
        "d-3",
        "correction lookup",
        turn(
            "给 LN-8271 加个 20G 的流量包，话费不够扣就换 10G 的",
            read("list_data_packs"),
            attempt("buy_data_pack", line_id="LN-8271", pack_id="DP-63"),
            write("buy_data_pack", line_id="LN-8271", pack_id="DP-57"),
            says="余额不够买 20G 的，已经加了 10G 的流量包。",
            facts=[either(10, "十", "DP-57")],
            state={"LN-8271": {"balance": 11}},
        ),
    ),
    job(
        "d-4",
        "missing lookup",
        turn(
            "帮我给许建平充点话费",
            says="请问充多少钱？",
            asks=either("多少", "金额", "数额", "面额", "面值", "额度", "钱数", "几块", "几元"),
        ),
        turn(
            "80 吧",
            read("list_lines"),
            write("top_up", line_id="LN-8271", amount=80),
            says="已充值 80 元。",
        ),
    ),
    job(
        "d-5",
        "parts lookup",
        turn(
            "LN-8246 充 50 块，另外我女儿还能打多少分钟电话？",
            write("top_up", line_id="LN-8246", amount=50),
            read("list_lines"),
            read("get_line_status", line_id="LN-8319"),
            says="已充值 50 元。你女儿还剩 173 分钟。",
            facts=[173],
        ),
    ),
    job(
        "d-6",
        "lookup date enum follow-up",
        turn(
            "Chloe's off to Italy this Saturday. Can you put roaming on her phone for 9 days from then?",
            read("list_lines"),
            write("enable_roaming", line_id="LN-8319", region="europe", start_date="2026-06-13", days=9),
            says="Her roaming starts on June 13 and lasts 9 days.",
        ),
        turn(
            "Same for mine.",
            write("enable_roaming", line_id="LN-8203", region="europe", start_date="2026-06-13", days=9),
            says="Yours is set up for the same days.",
        ),
    ),
    job(
        "d-7",
        "parts lookup",
        turn(
            "How much credit has Chloe got left, and what does an extra 5 GB cost?",
            read("list_lines"),
            read("get_line_status", line_id="LN-8319"),
            read("list_data_packs"),
            says="She has 67 yuan, and the 5 GB pack costs 18 yuan.",
            facts=[67, 18],
        ),
    ),
    job(
        "d-8",
        "lookup sum thanks",
        turn(
            "Top up LN-8203 with just enough to bring the balance to 100 yuan.",
            read("get_line_status", line_id="LN-8203"),
            write("top_up", line_id="LN-8203", amount=64),
            says="I added 64 yuan, so the balance is now 100.",
            state={"LN-8203": {"balance": 100}},
        ),
        turn("Lovely, that should last me a while. Thanks!", says="You are welcome."),
    ),
]
