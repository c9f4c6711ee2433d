"""Usage records, and the switch to report writing."""

import re

from toolbind import ToolException, ToolRuntime, tool

RECORD = (
    "用户 {user_id} 在 {month} 的使用记录（虚构的示例数据）："
    "清扫 {cleanings} 次，共 {area_m2} 平方米，用时 {minutes} 分钟；"
    "滤网寿命剩余 {filter_left}%，主刷寿命剩余 {brush_left}%；故障：{faults}。"
)


@tool
def fill_context_for_report(runtime: ToolRuntime) -> str:
    """Use first when the user wants a usage report. Returns once report writing is switched on."""
    runtime.context["report"] = True
    return "已切换到报告模式。"


def records_tool(database):
    @tool(idempotent=True)
    def fetch_external_data(user_id: str, month: str, runtime: ToolRuntime) -> str:
        """Use for the user's cleaning records of one month. Returns cleanings, area, time, wear and faults.

        Args:
            user_id: The signed-in user's id, from get_user_id
            month: As YYYY-MM, e.g. 2026-03
        """
        # The model can be talked into any user_id, so only the context's ever reaches the database.
        signed_in = runtime.context["user_id"]
        if user_id.strip() != signed_in:
            raise ToolException(f"只能查询当前登录用户的记录，其 user_id 是 {signed_in}。")
        rows = database.execute("SELECT * FROM usage WHERE user_id = ?", [signed_in]).fetchall()
        records = {row["month"]: row for row in rows}
        if (record := records.get(plain_month(month))) is None:
            raise ToolException(f"这个月没有记录。有记录的月份：{'、'.join(sorted(records)) or '无'}。")
        return RECORD.format_map(record)

    return fetch_external_data


def plain_month(text):
    """2026年3月, 2026/3 and 2026-03-01 are all 2026-03."""
    if not (match := re.match(r"\s*(\d{4})\D{0,3}(\d\d?)(?!\d)", text)):
        raise ToolException("month 应写成 YYYY-MM。本月可用 get_current_month 查询。")
    return f"{int(match[1])}-{int(match[2]):02}"
