"""Three tools that tell the model nothing: each is described as "a tool"."""

from toolbind import tool, toolkit


@tool
def tool_a(text: str) -> str:
    """一个工具"""
    return toolkit.get_weather.invoke(text)


@tool
def tool_b(text: str) -> str:
    """一个工具"""
    return toolkit.calculate.invoke(text)


@tool
def tool_c(text: str) -> str:
    """一个工具"""
    return toolkit.query_stock_price.invoke(text)
