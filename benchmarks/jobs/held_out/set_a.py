"""A clinic's appointments. Chinese descriptions with example ids; the system prompt gives the date, a Monday."""

import re
from typing import Literal

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

DOCTORS = {
    "D214": {"姓名": "沈岚", "科室": "眼科", "挂号费": 65},
    "D338": {"姓名": "郭志远", "科室": "口腔科", "挂号费": 48},
    "D352": {"姓名": "陆晴", "科室": "口腔科", "挂号费": 120},
    "D407": {"姓名": "马文博", "科室": "皮肤科", "挂号费": 35},
}
PLACES_LEFT = {
    ("D214", "2026-04-14"): {"上午": 0, "下午": 7},
    ("D214", "2026-04-15"): {"上午": 16, "下午": 0},
    ("D338", "2026-04-14"): {"上午": 9, "下午": 11},
    ("D338", "2026-04-17"): {"上午": 5, "下午": 8},
    ("D352", "2026-04-14"): {"上午": 3, "下午": 2},
    ("D407", "2026-04-15"): {"上午": 23, "下午": 19},
    ("D407", "2026-04-16"): {"上午": 12, "下午": 6},
}


def world():
    appointments = {
        "GH66019": {"医生": "马文博", "科室": "皮肤科", "日期": "2026-04-21", "时段": "上午"},
        "GH66084": {"医生": "陆晴", "科室": "口腔科", "日期": "2026-04-23", "时段": "下午"},
    }

    def places(doctor_id, date):
        if doctor_id not in DOCTORS:
            raise ToolException(f"医生编号 {doctor_id} 不存在")
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
            raise ToolException("日期格式应为 YYYY-MM-DD")
        if (doctor_id, date) not in PLACES_LEFT:
            raise ToolException(f"该医生 {date} 不出诊")
        return PLACES_LEFT[doctor_id, date]

    @tool
    def find_doctors(department: Literal["眼科", "口腔科", "皮肤科"] | None = None) -> dict:
        """查询医生的编号、姓名和挂号费（元）。可以按科室筛选，不填则返回全部医生"""
        return {number: each for number, each in DOCTORS.items() if department in (None, each["科室"])}

    @tool
    def check_availability(doctor_id: str, date: str) -> dict:
        """查询医生某一天上午和下午的剩余号数。

        Args:
            doctor_id: 医生编号，例如 D001
            date: 日期，格式 YYYY-MM-DD
        """
        return places(doctor_id, date)

    @tool
    def make_appointment(doctor_id: str, date: str, period: Literal["上午", "下午"]) -> str:
        """为当前用户预约挂号。

        Args:
            doctor_id: 医生编号，例如 D001
            date: 就诊日期，格式 YYYY-MM-DD
            period: 时段
        """
        if not places(doctor_id, date)[period]:
            raise ToolException(f"{date} {period}的号已约满")
        doctor, number = DOCTORS[doctor_id], f"GH{66200 + len(appointments)}"
        appointments[number] = {"医生": doctor["姓名"], "科室": doctor["科室"], "日期": date, "时段": period}
        return f"挂号成功，预约号 {number}"

    @tool
    def my_appointments() -> dict:
        """查看当前用户已有的预约"""
        return appointments

    @tool
    def cancel_appointment(appointment_id: str) -> str:
        """取消预约。appointment_id 是预约号，例如 GH10001"""
        if appointments.pop(appointment_id, None) is None:
            raise ToolException(f"没有预约号 {appointment_id}")
        return "已取消，挂号费将原路退回"

    return World(
        [find_doctors, check_availability, make_appointment, my_appointments, cancel_appointment],
        writes=[make_appointment, cancel_appointment],
        state=appointments,
        system_prompt="你是门诊的挂号助手。今天是 2026 年 4 月 13 日，星期一。",
    )


JOBS = [
    job(
        "a-1",
        "single enum follow-up",
        turn("看眼睛的挂号费是多少？", read("find_doctors", department="眼科"), says="挂号费是 65 元。", facts=[65]),
        turn("皮肤科呢？", read("find_doctors", department="皮肤科"), says="是 35 元。", facts=[35]),
    ),
    job(
        "a-2",
        "lookup date",
        turn(
            "马文博医生后天上午还剩几个号？",
            read("find_doctors"),
            read("check_availability", doctor_id="D407", date="2026-04-15"),
            says="还剩 23 个号。",
            facts=[23],
        ),
    ),
    job(
        "a-3",
        "lookup date enum thanks",
        turn(
            "牙疼，帮我挂明天上午的号，选挂号费便宜的那位医生",
            read("find_doctors", department="口腔科"),
            write("make_appointment", doctor_id="D338", date="2026-04-14", period="上午"),
            says="已挂好郭志远医生的号。",
        ),
        turn("谢谢，希望不用拔牙", says="祝你早日康复。"),
    ),
    job(
        "a-4",
        "correction date",
        turn(
            "挂 D214 明天上午的号，约满了就挂下午的",
            attempt("make_appointment", doctor_id="D214", date="2026-04-14", period="上午"),
            write("make_appointment", doctor_id="D214", date="2026-04-14", period="下午"),
            says="上午约满了，已挂下午的号。",
            facts=["下午"],
        ),
    ),
    job(
        "a-5",
        "missing date",
        turn(
            "我要挂 D407 的号",
            says="请问哪一天，上午还是下午？",
            asks=either("哪天", "哪一天", "日期", "时间", "时段", "什么时候", "上午"),
        ),
        turn(
            "这周四下午",
            write("make_appointment", doctor_id="D407", date="2026-04-16", period="下午"),
            says="已经挂好了。",
        ),
    ),
    job(
        "a-6",
        "lookup thanks",
        turn(
            "Please cancel my dentist appointment.",
            read("my_appointments"),
            write("cancel_appointment", appointment_id="GH66084"),
            says="It is cancelled.",
            state={"GH66084": None},
        ),
        turn("Perfect, thank you.", says="You are welcome."),
    ),
    job(
        "a-7",
        "lookup date enum",
        turn(
            "Book me with the skin doctor on Wednesday afternoon.",
            read("find_doctors", department="皮肤科"),
            write("make_appointment", doctor_id="D407", date="2026-04-15", period="下午"),
            says="You are booked for Wednesday afternoon.",
        ),
    ),
    job(
        "a-8",
        "parts enum",
        turn(
            "Cancel appointment GH66019, and tell me what the eye doctor charges.",
            write("cancel_appointment", appointment_id="GH66019"),
            read("find_doctors", department="眼科"),
            says="It is cancelled. The fee is 65 yuan.",
            facts=[65],
        ),
    ),
    job(
        "a-9",
        "impossible date enum",
        turn(
            "Book doctor D214 for the day after tomorrow, in the afternoon. I can't make any other time.",
            attempt("make_appointment", doctor_id="D214", date="2026-04-15", period="下午"),
            says="That afternoon is full.",
            facts=[
                either(
                    "is full",
                    "are full",
                    "fully",
                    "already",
                    "unavailable",
                    "not available",
                    "no avail",
                    "no slot",
                    "no appoint",
                    "no more",
                    "no remaining",
                    "no open",
                    "no spot",
                    "n't",
                    "cannot",
                    "unable",
                )
            ],
        ),
    ),
]
