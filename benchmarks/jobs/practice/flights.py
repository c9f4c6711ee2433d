"""Flights. English descriptions, cities in English only; the system prompt gives the date, a Tuesday."""

from typing import Literal

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

CITIES = ("beijing", "shanghai", "chengdu", "tokyo", "london", "paris")
FLIGHTS = {
    "MU5138": ("beijing", "shanghai", "2026-09-16", "08:10", 1180),
    "CA1557": ("beijing", "shanghai", "2026-09-16", "19:40", 760),
    "HO1252": ("beijing", "shanghai", "2026-09-17", "11:25", 935),
    "CA4194": ("beijing", "chengdu", "2026-09-16", "13:05", 1420),
    "NH972": ("shanghai", "tokyo", "2026-09-18", "13:45", 2650),
    "AF1281": ("london", "paris", "2026-09-16", "11:30", 890),
    "BA308": ("london", "paris", "2026-09-17", "09:15", 1045),
    "BA322": ("london", "paris", "2026-09-17", "17:50", 685),
}
SOLD_OUT = {("MU5138", "economy")}


def world():
    tickets = {
        "TK-58213": {
            "flight": "CA4194",
            "route": "Beijing to Chengdu",
            "passenger": "赵宁",
            "cabin": "economy",
            "paid": 1420,
        },
        "TK-58467": {
            "flight": "AF1281",
            "route": "London to Paris",
            "passenger": "Emma Clarke",
            "cabin": "economy",
            "paid": 890,
        },
    }

    @tool
    def search_flights(origin: str, destination: str, date: str) -> list | str:
        """Search for flights. Returns flight numbers, departure times and economy prices in CNY.

        Args:
            origin: City name in English, e.g. "Hong Kong".
            destination: City name in English.
            date: YYYY-MM-DD.
        """
        for city in (origin, destination):
            if city.lower() not in CITIES:
                raise ToolException(f"Unknown city {city!r}. Use the city's English name.")
        found = [
            {"flight": number, "departs": departs, "price": price}
            for number, (*route, departs, price) in FLIGHTS.items()
            if route == [origin.lower(), destination.lower(), date]
        ]
        return found or f"No flights on {date}."

    @tool
    def book_flight(flight: str, passenger: str, cabin: Literal["economy", "business"] = "economy") -> dict:
        """Book a seat on a flight.

        Args:
            flight: Flight number, e.g. "CA1234".
            passenger: The passenger's full name.
            cabin: Cabin class.
        """
        if flight not in FLIGHTS:
            raise ToolException(f"There is no flight {flight}.")
        if (flight, cabin) in SOLD_OUT:
            raise ToolException(f"{cabin} is sold out on {flight}.")
        origin, destination, *_, price = FLIGHTS[flight]
        number, route = f"TK-{59100 + len(tickets)}", f"{origin.title()} to {destination.title()}"
        paid = price * 3 if cabin == "business" else price
        tickets[number] = {"flight": flight, "route": route, "passenger": passenger, "cabin": cabin, "paid": paid}
        return {"ticket_id": number, **tickets[number]}

    @tool
    def list_tickets() -> dict:
        """List the tickets booked on this account."""
        return tickets

    @tool
    def refund_ticket(ticket_id: str) -> dict:
        """Cancel a ticket and refund it, less a fee. ticket_id looks like TK-10001."""
        if ticket_id not in tickets:
            raise ToolException(f"There is no ticket {ticket_id}.")
        return {"refunded": tickets.pop(ticket_id)["paid"] - 135}

    return World(
        [search_flights, book_flight, list_tickets, refund_ticket],
        writes=[book_flight, refund_ticket],
        state=tickets,
        system_prompt="You are a travel assistant. Today is Tuesday, 2026-09-15.",
    )


JOBS = [
    job(
        "flights-price",
        "single translation date follow-up",
        turn(
            "明天北京飞成都的机票多少钱？",
            read("search_flights", origin="Beijing", destination="Chengdu", date="2026-09-16"),
            says="票价是 1420 元。",
            facts=[1420],
        ),
        turn(
            "那飞上海呢？",
            read("search_flights", origin="Beijing", destination="Shanghai", date="2026-09-16"),
            says="最便宜的 760 元。",
            facts=[760],
        ),
    ),
    job(
        "flights-friday",
        "single translation date",
        turn(
            "这周五上海到东京有哪个航班？",
            read("search_flights", origin="Shanghai", destination="Tokyo", date="2026-09-18"),
            says="有一班 NH972。",
            facts=["NH972"],
        ),
    ),
    job(
        "flights-cheapest",
        "lookup translation date",
        turn(
            "给孙悦订一张明天北京到上海最便宜的机票",
            read("search_flights", origin="Beijing", destination="Shanghai", date="2026-09-16"),
            write("book_flight", flight="CA1557", passenger=either("孙悦", "Sun Yue", "Yue Sun"), cabin="economy"),
            says="已为孙悦订好 CA1557。",
        ),
    ),
    job(
        "flights-sold-out",
        "correction enum",
        turn(
            "给李航订 MU5138 的经济舱，没票的话就订商务舱",
            attempt("book_flight", flight="MU5138", passenger=either("李航", "Li Hang", "Hang Li"), cabin="economy"),
            write("book_flight", flight="MU5138", passenger=either("李航", "Li Hang", "Hang Li"), cabin="business"),
            says="经济舱没票了，已订商务舱。",
            facts=[either("商务", "公务", "business")],
        ),
    ),
    job(
        "flights-no-name",
        "missing",
        turn("帮我同事订一张 HO1252 的经济舱", says="请问同事的姓名？", asks=either("姓名", "名字", "全名", "叫什么")),
        turn(
            "他叫何俊",
            write("book_flight", flight="HO1252", passenger=either("何俊", "He Jun", "Jun He"), cabin="economy"),
            says="已为何俊订好。",
        ),
    ),
    job(
        "flights-refund",
        "lookup parts thanks",
        turn(
            "把去成都的那张票退了，告诉我退了多少钱",
            read("list_tickets"),
            write("refund_ticket", ticket_id="TK-58213"),
            says="已退票，退回 1285 元。",
            facts=[1285],
        ),
        turn("收到，辛苦了", says="不客气。"),
    ),
    job(
        "flights-day-after",
        "single date follow-up",
        turn(
            "What does a flight from London to Paris cost tomorrow?",
            read("search_flights", origin="London", destination="Paris", date="2026-09-16"),
            says="It costs 890 yuan.",
            facts=[890],
        ),
        turn(
            "And the day after?",
            read("search_flights", origin="London", destination="Paris", date="2026-09-17"),
            says="The cheapest is 685 yuan.",
            facts=[685],
        ),
    ),
    job(
        "flights-morning",
        "lookup date enum",
        turn(
            "Book Daniel Reed in business class on Thursday's morning flight from London to Paris.",
            read("search_flights", origin="London", destination="Paris", date="2026-09-17"),
            write("book_flight", flight="BA308", passenger="Daniel Reed", cabin="business"),
            says="He is booked on BA308.",
        ),
    ),
    job(
        "flights-rebook",
        "parts lookup",
        turn(
            "Refund Emma Clarke's ticket and book her on BA322 instead.",
            read("list_tickets"),
            write("refund_ticket", ticket_id="TK-58467"),
            write("book_flight", flight="BA322", passenger="Emma Clarke", cabin="economy"),
            says="The old ticket is refunded, and she is on BA322.",
        ),
    ),
]
