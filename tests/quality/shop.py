"""Tools for the evaluation tests. `ran` records their calls."""

from typing import Literal

from toolbind import tool

ran = []


@tool
def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> str:
    """查询城市的天气，返回气温。"""
    ran.append(city)
    return f"{city}: 21 degrees"


@tool
def add(a: float, b: float) -> float:
    """Add two numbers and return the sum."""
    ran.append((a, b))
    return a + b


@tool
def find_orders(code: str, tags: list[str] | None = None) -> str:
    """Return the orders that have a product code and these tags."""
    ran.append(code)
    return "none"


@tool
def helper(x: str) -> str:
    """一个工具"""
    return x


TOOLS = [get_weather, add, find_orders, helper]


def call(name, **args):
    return {"name": name, "args": args}
