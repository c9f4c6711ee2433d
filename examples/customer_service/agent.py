"""The agent: two prompts, and the middleware that chooses between them."""

from tools import all_tools

from toolbind import InMemorySaver, create_agent
from toolbind.middleware import dynamic_prompt

SERVICE_PROMPT = (
    "你是智扫通扫地机器人的客服，用中文简短回答。产品问题先用 rag_summarize 查手册，手册没写的就说不知道。"
    "用户要使用报告时，先调用 fill_context_for_report。"
)
REPORT_PROMPT = (
    "你为智扫通用户写月度使用报告。"
    "先用 get_user_id 和 get_current_month 确定用户和月份，再用 fetch_external_data 取记录。"
    "报告用中文 Markdown，分“使用概况”“耗材状态”“保养建议”三节。只用记录里的数字，没有记录就直说。"
)


@dynamic_prompt
def switch_prompt(request):
    return REPORT_PROMPT if request.runtime.context.get("report") else SERVICE_PROMPT


def build_agent(model, manual, database):
    tools = all_tools(model, manual, database)
    return create_agent(model, tools, middleware=[switch_prompt], checkpointer=InMemorySaver(), max_steps=10)
