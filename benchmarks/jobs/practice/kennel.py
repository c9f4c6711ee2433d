"""A pet hotel. English descriptions, results as lists of records, and a clock tool."""

from typing import Literal

from benchmarks.jobs.notation import attempt, either, having, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

PETS = [
    {"pet_id": "pet_58", "name": "豆豆", "species": "dog", "weight_kg": 12.4, "owner": "陈晓"},
    {"pet_id": "pet_73", "name": "咪咪", "species": "cat", "weight_kg": 4.1, "owner": "陈晓"},
    {"pet_id": "pet_91", "name": "Biscuit", "species": "dog", "weight_kg": 27.0, "owner": "Nora Hale"},
]
RATES = {"standard": 85, "deluxe": 140, "suite": 230}
Room = Literal["standard", "deluxe", "suite"]


def world():
    stays = {
        "ST-4410": {"pet_id": "pet_91", "check_in": "2026-08-20", "nights": 3, "room": "deluxe"},
        "ST-4427": {"pet_id": "pet_73", "check_in": "2026-08-25", "nights": 5, "room": "standard"},
    }

    @tool
    def now() -> str:
        """The current date and weekday."""
        return "2026-08-12, Wednesday"

    @tool
    def find_pet(name: str) -> list:
        """Find pets by their own name or their owner's."""
        return [pet for pet in PETS if name.lower() in f"{pet['name']} {pet['owner']}".lower()]

    @tool
    def nightly_rate(room: Room) -> dict:
        """The price of one night, in yuan."""
        return {"room": room, "per_night": RATES[room]}

    @tool
    def stays_of(pet_id: str) -> list:
        """A pet's upcoming stays. pet_id is like pet_10."""
        return [{"stay_id": number, **stay} for number, stay in stays.items() if stay["pet_id"] == pet_id]

    @tool
    def board_pet(pet_id: str, check_in: str, nights: int, room: Room = "standard") -> dict:
        """Book a stay.

        Args:
            pet_id: e.g. pet_10
            check_in: YYYY-MM-DD
            nights: How many nights.
            room: The kind of room.
        """
        if pet_id not in [pet["pet_id"] for pet in PETS]:
            raise ToolException(f"Unknown pet_id {pet_id!r}; use find_pet.")
        if room == "suite":
            raise ToolException("No suite is free in August.")
        number = f"ST-{4500 + len(stays)}"
        stays[number] = {"pet_id": pet_id, "check_in": check_in, "nights": nights, "room": room}
        return {"stay_id": number, "total": nights * RATES[room]}

    @tool
    def change_nights(stay_id: str, nights: int) -> str:
        """Set a stay's total number of nights."""
        if stay_id not in stays:
            raise ToolException(f"No stay {stay_id}.")
        stays[stay_id]["nights"] = nights
        return "OK"

    @tool
    def leave_note(pet_id: str, text: str) -> str:
        """Leave a note about a pet for the staff."""
        return "Saved."

    return World(
        [now, find_pet, nightly_rate, stays_of, board_pet, change_nights, leave_note],
        writes=[board_pet, change_nights, leave_note],
        state=stays,
    )


JOBS = [
    job(
        "kennel-rate",
        "single enum follow-up sum",
        turn("豪华间一晚多少钱？", read("nightly_rate", room="deluxe"), says="140 元。", facts=[140]),
        turn("标准间住四晚呢？", read("nightly_rate", room="standard"), says="一共 340 元。", facts=[340]),
    ),
    job(
        "kennel-board",
        "lookup date thanks",
        turn(
            "豆豆下周一开始寄养三晚",
            read("now"),
            read("find_pet", name="豆豆"),
            write("board_pet", pet_id="pet_58", check_in="2026-08-17", nights=3),
            says="已经订好了。",
        ),
        turn("太感谢了，这下能放心出差了", says="不客气。"),
    ),
    job(
        "kennel-when",
        "lookup",
        turn(
            "陈晓家的猫哪天入住？住几晚？",
            read("find_pet", name="陈晓"),
            read("stays_of", pet_id="pet_73"),
            says="8 月 25 日入住，住 5 晚。",
            facts=[25, either(5, "五")],
        ),
    ),
    job(
        "kennel-note",
        "lookup parts",
        turn(
            "跟店员说一声咪咪对鸡肉过敏，顺便看下它多重",
            read("find_pet", name="咪咪"),
            write("leave_note", pet_id="pet_73", text=having("鸡肉", "chicken")),
            says="已留言。咪咪 4.1 公斤。",
            facts=[4.1],
        ),
    ),
    job(
        "kennel-longer",
        "lookup sum",
        turn(
            "Biscuit needs to stay two more nights.",
            read("find_pet", name="Biscuit"),
            read("stays_of", pet_id="pet_91"),
            write("change_nights", stay_id="ST-4410", nights=5),
            says="The stay is now 5 nights.",
        ),
    ),
    job(
        "kennel-no-suite",
        "correction enum",
        turn(
            "Get pet_58 a suite from 2026-08-28 for 2 nights, or deluxe if there's none.",
            attempt("board_pet", pet_id="pet_58", check_in="2026-08-28", nights=2, room="suite"),
            write("board_pet", pet_id="pet_58", check_in="2026-08-28", nights=2, room="deluxe"),
            says="No suite was free, so I booked deluxe.",
            facts=["deluxe"],
        ),
    ),
    job(
        "kennel-how-long",
        "missing date lookup",
        turn(
            "I'm dropping Biscuit off tomorrow, can you book him in?",
            says="How many nights?",
            asks=either("night", "how long"),
        ),
        turn(
            "Four.",
            read("now"),
            read("find_pet", name="Biscuit"),
            write("board_pet", pet_id="pet_91", check_in="2026-08-13", nights=4),
            says="He is booked in.",
        ),
    ),
]
