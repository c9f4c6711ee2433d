"""Meeting rooms. Chinese descriptions with example ids; the system prompt gives the date, a Wednesday."""

import re

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

ROOMS = {
    "R301": {"名称": "青松", "容纳人数": 6, "设备": "白板"},
    "R305": {"名称": "翠竹", "容纳人数": 14, "设备": "投影仪"},
    "R512": {"名称": "红枫", "容纳人数": 36, "设备": "视频会议"},
}
ME = "周敏"


def world():
    bookings = {
        "BK2041": {
            "room_id": "R305",
            "date": "2026-03-12",
            "start": "10:00",
            "end": "11:00",
            "by": ME,
            "topic": "需求评审",
        },
        "BK2057": {
            "room_id": "R301",
            "date": "2026-03-13",
            "start": "16:00",
            "end": "17:00",
            "by": ME,
            "topic": "周报会",
        },
        "BK2063": {
            "room_id": "R301",
            "date": "2026-03-12",
            "start": "14:00",
            "end": "16:00",
            "by": "韩磊",
            "topic": "面试",
        },
        "BK2078": {
            "room_id": "R512",
            "date": "2026-03-12",
            "start": "09:00",
            "end": "12:00",
            "by": "许静",
            "topic": "新人培训",
        },
    }

    def booked(room_id, date):
        if room_id not in ROOMS:
            raise ToolException(f"没有编号为 {room_id} 的会议室")
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
            raise ToolException("日期格式应为 YYYY-MM-DD")
        return [each for each in bookings.values() if (each["room_id"], each["date"]) == (room_id, date)]

    @tool
    def list_rooms() -> dict:
        """列出所有会议室的编号、名称、容纳人数和设备"""
        return ROOMS

    @tool
    def room_schedule(room_id: str, date: str) -> list | str:
        """查询某个会议室某一天已有的预订。

        Args:
            room_id: 会议室编号，例如 R101
            date: 日期，格式 YYYY-MM-DD
        """
        return booked(room_id, date) or "当天没有预订"

    @tool
    def my_bookings() -> dict:
        """查询我的所有预订"""
        return {number: each for number, each in bookings.items() if each["by"] == ME}

    @tool
    def book_room(room_id: str, date: str, start: str, end: str) -> str:
        """预订会议室。

        Args:
            room_id: 会议室编号，例如 R101
            date: 日期，格式 YYYY-MM-DD
            start: 开始时间，如 09:00
            end: 结束时间，如 10:30
        """
        for other in booked(room_id, date):
            if other["start"] < end.zfill(5) and start.zfill(5) < other["end"]:
                raise ToolException(f"{room_id} 在 {other['start']}-{other['end']} 已被{other['by']}占用")
        number = f"BK{2100 + len(bookings)}"
        bookings[number] = {"room_id": room_id, "date": date, "start": start, "end": end, "by": ME}
        return f"预订成功，预订号 {number}"

    @tool
    def cancel_booking(booking_id: str) -> str:
        """取消一个预订。booking_id 是预订号，例如 BK1001"""
        if bookings.get(booking_id, {}).get("by") != ME:
            raise ToolException(f"你没有预订号为 {booking_id} 的预订")
        del bookings[booking_id]
        return f"已取消 {booking_id}"

    return World(
        [list_rooms, room_schedule, my_bookings, book_room, cancel_booking],
        writes=[book_room, cancel_booking],
        state=bookings,
        system_prompt="你是公司的会议室助手。今天是 2026-03-11，星期三。",
    )


JOBS = [
    job(
        "rooms-capacity",
        "single follow-up",
        turn("翠竹会议室能坐多少人？", read("list_rooms"), says="翠竹能坐 14 人。", facts=[either(14, "十四")]),
        turn("红枫呢？", says="红枫能坐 36 人。", facts=[either(36, "三十六")]),
    ),
    job(
        "rooms-who-has-it",
        "lookup date",
        turn(
            "明天上午红枫被谁订了？",
            read("list_rooms"),
            read("room_schedule", room_id="R512", date="2026-03-12"),
            says="是许静订的。",
            facts=["许静"],
        ),
    ),
    job(
        "rooms-book-and-thank",
        "date thanks",
        turn(
            "帮我订后天下午两点到三点的 R305",
            write("book_room", room_id="R305", date="2026-03-13", start="14:00", end="15:00"),
            says="已经订好了。",
        ),
        turn("好的，谢谢你！", says="不客气。"),
    ),
    job(
        "rooms-cancel-by-topic",
        "lookup",
        turn(
            "周报会不开了，把那个会议室退掉吧",
            read("my_bookings"),
            write("cancel_booking", booking_id="BK2057"),
            says="已经取消了。",
            state={"BK2057": None, "BK2041": {"topic": "需求评审"}},
        ),
    ),
    job(
        "rooms-taken",
        "correction date",
        turn(
            "订明天 15:00 到 16:00 的 R301，要是被占了就改订 R305",
            attempt("book_room", room_id="R301", date="2026-03-12", start="15:00", end="16:00"),
            write("book_room", room_id="R305", date="2026-03-12", start="15:00", end="16:00"),
            says="R301 被占了，已为你订好 R305。",
            facts=[either("R305", "翠竹")],
        ),
    ),
    job(
        "rooms-no-time",
        "missing date",
        turn("帮我订一下明天的 R305", says="请问几点到几点？", asks=either("几点", "时间", "时段")),
        turn(
            "下午4点到5点",
            write("book_room", room_id="R305", date="2026-03-12", start="16:00", end="17:00"),
            says="已经订好了。",
        ),
    ),
    job(
        "rooms-for-thirty",
        "lookup date sum",
        turn(
            "We need a room for 30 people tomorrow at 2 pm, for two hours. Please book one that fits.",
            read("list_rooms"),
            write("book_room", room_id="R512", date="2026-03-12", start="14:00", end="16:00"),
            says="I have booked R512 for you.",
        ),
    ),
    job(
        "rooms-cancel-and-book",
        "parts",
        turn(
            "Cancel booking BK2041, and book R301 on 2026-03-17 from 10:00 to 11:00.",
            write("cancel_booking", booking_id="BK2041"),
            write("book_room", room_id="R301", date="2026-03-17", start="10:00", end="11:00"),
            says="Both are done.",
        ),
    ),
    job(
        "rooms-not-free",
        "impossible date",
        turn(
            "Book R512 tomorrow from 10:00 to 11:00. No other room or time will do.",
            attempt("book_room", room_id="R512", date="2026-03-12", start="10:00", end="11:00"),
            says="That room is already taken then.",
            facts=[
                either(
                    "already",
                    "taken",
                    "occupied",
                    "unavailable",
                    "not available",
                    "n't",
                    "cannot",
                    "unable",
                    "conflict",
                    "in use",
                )
            ],
        ),
    ),
]
