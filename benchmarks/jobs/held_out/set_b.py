"""A courier. English descriptions, cities in English only, and no system prompt; a clock tool gives the date."""

import re
from typing import Literal

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

RATES = {"guangzhou": 7, "wuhan": 9, "nanjing": 11, "singapore": 43, "sydney": 68}


def world():
    parcels = {
        "PX730418": {"recipient": "刘洋", "city": "Wuhan", "kg": 2.5, "status": "waiting", "pickup": None},
        "PX730552": {"recipient": "高雪", "city": "Nanjing", "kg": 6.5, "status": "in transit", "pickup": "2026-10-19"},
        "PX730679": {"recipient": "Oliver Grant", "city": "Sydney", "kg": 1.5, "status": "waiting", "pickup": None},
        "PX730733": {"recipient": "Mei Tan", "city": "Singapore", "kg": 8.5, "status": "waiting", "pickup": None},
    }

    def rate(city):
        if city.lower() not in RATES:
            raise ToolException(f"No service to {city!r}. Give the city's name in English.")
        return RATES[city.lower()]

    def waiting(number):
        if number not in parcels:
            raise ToolException(f"Unknown tracking number {number}.")
        if parcels[number]["status"] != "waiting":
            raise ToolException(f"{number} is already {parcels[number]['status']} and cannot be changed.")
        return parcels[number]

    @tool
    def today() -> str:
        """Get today's date and weekday."""
        return "Thursday, 2026-10-22"

    @tool
    def get_quote(city: str, weight_kg: float, service: Literal["standard", "express"] = "standard") -> dict:
        """Get the price in CNY of sending a parcel.

        Args:
            city: The destination city, in English.
            weight_kg: The parcel's weight in kilograms.
            service: Delivery speed.
        """
        return {"price": round((12 + rate(city) * weight_kg) * (2 if service == "express" else 1))}

    @tool
    def list_parcels() -> dict:
        """List the user's parcels with their tracking numbers, recipients and status."""
        return parcels

    @tool
    def create_parcel(recipient: str, city: str, weight_kg: float) -> str:
        """Register a new parcel and return its tracking number.

        Args:
            recipient: The recipient's name.
            city: The destination city, in English, e.g. "Beijing".
            weight_kg: The parcel's weight in kilograms.
        """
        rate(city)
        number = f"PX{730900 + len(parcels)}"
        parcels[number] = {"recipient": recipient, "city": city, "kg": weight_kg, "status": "waiting", "pickup": None}
        return f"Registered as {number}."

    @tool
    def schedule_pickup(tracking_number: str, date: str) -> str:
        """Have a courier collect a parcel.

        Args:
            tracking_number: For example PX123456.
            date: YYYY-MM-DD.
        """
        parcel = waiting(tracking_number)
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", date) or date < "2026-10-22":
            raise ToolException("The date must be today or later, as YYYY-MM-DD.")
        if date == "2026-10-25":
            raise ToolException("There are no pickups on that day. The next possible day is 2026-10-26.")
        parcel["pickup"] = date
        return f"{tracking_number} will be collected on {date}."

    @tool
    def cancel_parcel(tracking_number: str) -> str:
        """Cancel a parcel, given its tracking number (e.g. PX123456)."""
        waiting(tracking_number)["status"] = "cancelled"
        return f"{tracking_number} is cancelled."

    return World(
        [today, get_quote, list_parcels, create_parcel, schedule_pickup, cancel_parcel],
        writes=[create_parcel, schedule_pickup, cancel_parcel],
        state=parcels,
    )


JOBS = [
    job(
        "b-1",
        "single translation follow-up",
        turn(
            "寄 3 公斤的东西到广州要多少钱？",
            read("get_quote", city="Guangzhou", weight_kg=3),
            says="要 33 元。",
            facts=[33],
        ),
        turn("那新加坡呢？", read("get_quote", city="Singapore", weight_kg=3), says="要 141 元。", facts=[141]),
    ),
    job(
        "b-2",
        "lookup date",
        turn(
            "寄给刘洋的那个包裹，约明天上门取件",
            read("today"),
            read("list_parcels"),
            write("schedule_pickup", tracking_number="PX730418", date="2026-10-23"),
            says="已约好明天取件。",
        ),
    ),
    job(
        "b-3",
        "sum translation thanks",
        turn(
            "给南京的吴桐寄个包裹，里面有 2 公斤的书和 3 公斤的衣服，帮我下单",
            write("create_parcel", recipient=either("吴桐", "Wu Tong", "Tong Wu"), city="Nanjing", weight_kg=5),
            says="已经下单了。",
        ),
        turn("好嘞，麻烦你了", says="不客气。"),
    ),
    job(
        "b-4",
        "impossible lookup",
        turn(
            "把寄给高雪的包裹取消掉",
            read("list_parcels"),
            attempt("cancel_parcel", tracking_number="PX730552"),
            says="包裹已在运输中，无法取消。",
            facts=[either("无法", "不能", "失败", "不可", "不了", "运输", "在途", "途中")],
        ),
    ),
    job(
        "b-5",
        "parts translation enum",
        turn(
            "4 公斤的包裹寄到武汉，普通和加急各多少钱？",
            read("get_quote", city="Wuhan", weight_kg=4),
            read("get_quote", city="Wuhan", weight_kg=4, service="express"),
            says="普通 48 元，加急 96 元。",
            facts=[48, 96],
        ),
    ),
    job(
        "b-6",
        "correction",
        turn(
            "Have PX730679 collected on 2026-10-25, or on the next possible day if that doesn't work.",
            attempt("schedule_pickup", tracking_number="PX730679", date="2026-10-25"),
            write("schedule_pickup", tracking_number="PX730679", date="2026-10-26"),
            says="It will be collected on October 26.",
        ),
    ),
    job(
        "b-7",
        "missing",
        turn(
            "Register a parcel for Hannah Lee in Sydney.",
            says="How much does it weigh?",
            asks=either("weigh", "kg", "kilo", "heavy"),
        ),
        turn(
            "4.5 kg",
            write("create_parcel", recipient="Hannah Lee", city="Sydney", weight_kg=4.5),
            says="The parcel is registered.",
        ),
    ),
    job(
        "b-8",
        "lookup date follow-up",
        turn(
            "Get Mei Tan's parcel picked up tomorrow.",
            read("today"),
            read("list_parcels"),
            write("schedule_pickup", tracking_number="PX730733", date="2026-10-23"),
            says="It will be picked up tomorrow.",
        ),
        turn(
            "Oliver's too.",
            write("schedule_pickup", tracking_number="PX730679", date="2026-10-23"),
            says="That one is arranged too.",
        ),
    ),
    job(
        "b-9",
        "single enum",
        turn(
            "How much is the fastest way to send 2 kg to Sydney?",
            read("get_quote", city="Sydney", weight_kg=2, service="express"),
            says="It costs 296 yuan.",
            facts=[296],
        ),
    ),
]
