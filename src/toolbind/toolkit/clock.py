"""The current date and time, in any time zone."""

import re
import unicodedata
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_offset
from functools import cache

from toolbind.errors import ToolException
from toolbind.tools import tool

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LOCAL = {"", "local", "localtime", "system", "default", "none", "null", "本地", "当地"}
_OFFSET = r"(?:utc|gmt)?_?([+-])(\d\d?)(?::?([0-5]\d))?"
# Common names that the time zone database does not have.
_OTHER_NAMES = {
    "Asia/Shanghai": "beijing asia/beijing china china_standard guangzhou shenzhen 北京 上海 广州 深圳 中国 东八区",
    "Asia/Hong_Kong": "香港",
    "Asia/Taipei": "台北",
    "Asia/Tokyo": "jst 东京 日本",
    "Asia/Seoul": "kst 首尔 韩国",
    "Asia/Singapore": "新加坡",
    "Asia/Kolkata": "india delhi new_delhi mumbai 印度",
    "Asia/Dubai": "迪拜",
    "Europe/London": "uk 伦敦 英国",
    "Europe/Paris": "france 巴黎 法国",
    "Europe/Berlin": "germany 柏林 德国",
    "Europe/Moscow": "莫斯科",
    "America/New_York": "est edt 纽约 美东",
    "America/Los_Angeles": "pst pdt san_francisco seattle 洛杉矶 旧金山 美西",
    "Australia/Sydney": "悉尼",
}


@tool(handle_tool_error=True, idempotent=True, polling=True)
def get_current_time(timezone: str | None = None) -> str:
    """Use when asked the time or date. Returns the current date, time and weekday.

    Args:
        timezone: e.g. Asia/Shanghai. Omit for local time
    """
    zone = _zone(timezone or "")
    now = datetime.now(zone) if zone else datetime.now().astimezone()
    offset = f"UTC{now.isoformat(timespec='seconds')[19:]}"
    name = getattr(zone, "key", "UTC")
    label = offset if name == "UTC" else f"{name}, {offset}"
    return f"{now:%Y-%m-%d %H:%M:%S} {_WEEKDAYS[now.weekday()]} ({label})"


def _zone(name: str) -> tzinfo | None:
    key = "_".join(unicodedata.normalize("NFKC", name).lower().split()).removesuffix("时间").removesuffix("_time")
    if key in _LOCAL:
        return None
    if (offset := re.fullmatch(_OFFSET, key)) and int(offset[2]) <= 14:
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return fixed_offset(-size if offset[1] == "-" else size)
    if key not in _zones():
        raise ToolException(f"Unknown time zone {name[:50]!r}. Use a name such as Asia/Shanghai, or UTC+8.")

    from zoneinfo import ZoneInfo

    return ZoneInfo(_zones()[key])


@cache
def _zones() -> dict[str, str]:
    """Every zone, by its lower-case name and by its city."""
    from zoneinfo import available_timezones

    zones = sorted(available_timezones(), reverse=True)
    by_city = {zone.rpartition("/")[2].lower(): zone for zone in zones}
    by_other_name = {name: zone for zone, names in _OTHER_NAMES.items() for name in names.split()}
    return by_city | {zone.lower(): zone for zone in zones} | by_other_name
