"""The same three tools under the same names, with descriptions that give the purpose, the argument and the result."""

from toolbind import tool, toolkit


@tool
def tool_a(text: str) -> str:
    """查询城市的天气。text 是城市名，如 北京。返回气温、风力和是否下雨。"""
    return toolkit.get_weather.invoke(text)


@tool
def tool_b(text: str) -> str:
    """计算数学算式。text 是算式，如 3 * (4 + 5)。返回计算结果。"""
    return toolkit.calculate.invoke(text)


@tool
def tool_c(text: str) -> str:
    """查询股票的价格。text 是公司名或股票代码，如 AAPL。返回最新股价和涨跌幅。"""
    return toolkit.query_stock_price.invoke(text)
