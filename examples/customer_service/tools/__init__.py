"""The agent's tools, one module for each category."""

from .environment import get_current_month, get_weather
from .manual import manual_tool
from .report import fill_context_for_report, records_tool
from .user import get_user_id, get_user_location


def all_tools(model, manual, database):
    return [
        manual_tool(manual, model),
        get_weather,
        get_user_location,
        get_user_id,
        get_current_month,
        records_tool(database),
        fill_context_for_report,
    ]
