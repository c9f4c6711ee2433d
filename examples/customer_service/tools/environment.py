"""The world around the customer."""

from datetime import date

from toolbind import tool
from toolbind.toolkit import get_weather

__all__ = ["get_current_month", "get_weather"]


@tool
def get_current_month() -> str:
    """Use to learn today's month. Returns it as YYYY-MM."""
    return f"{date.today():%Y-%m}"
