"""The made-up tools and conversation that every contestant gets, and the one right answer to each question."""

import zlib
from collections.abc import Callable, Iterable
from typing import Any, Literal

MODEL = "scripted"
KEY = "unused"
SYSTEM_PROMPT = "Answer with the help of the tools."
MAX_STEPS = 2000
"""Every contestant's limit on steps is raised to this, where it has one."""
CITIES = ("北京", "Paris", "上海", "Lima")

Functions = list[Callable[..., str]]


def functions(count: int) -> Functions:
    return [_function(f"forecast_{number}") for number in range(count)]


def _function(name: str) -> Callable[..., str]:
    def forecast(city: str, days: int = 1, unit: Literal["C", "F"] = "C") -> str:
        """Get the weather forecast for a city.

        Args:
            city: The city's name.
            days: How many days ahead to look.
            unit: The unit of temperature.
        """
        return f"{name}: {city} will be sunny in {days + 1} days, at 21 {unit}."

    forecast.__name__ = forecast.__qualname__ = name
    return forecast


def question(*, steps: int = 1, chunks: int = 0, pause_ms: int = 0, run: int = 0) -> str:
    """Tells the model what to do. A step is one request, and all but the last get a tool call."""
    return f"{steps} {chunks} {pause_ms} {run}"


def call(step: int, run: int, tools: int) -> tuple[int, dict[str, Any]]:
    """Which tool the model calls, and with what."""
    return step % tools, {"city": CITIES[step % len(CITIES)], "days": run + step}


def answer(results: Iterable[str], tools: int) -> str:
    """A result that is lost, changed or from another run changes the answer, and so does a tool not offered."""
    return f"Checksum {zlib.crc32(''.join(results).encode()):08x} with {tools} tools."


def right_answer(offered: Functions, steps: int, run: int = 0) -> str:
    calls = (call(step, run, len(offered)) for step in range(steps - 1))
    return answer((offered[number](**arguments) for number, arguments in calls), len(offered))


def pieces(chunks: int) -> list[str]:
    return [f" word{number}" if number % 2 else "天气" for number in range(chunks)]
