"""Ready tools. Each is imported on first use, so a program pays only for those that it names."""

from typing import TYPE_CHECKING

from toolbind._internal.lazy import lazy_exports

if TYPE_CHECKING:
    from toolbind.toolkit.calculator import calculate
    from toolbind.toolkit.clock import get_current_time
    from toolbind.toolkit.database import DatabaseTool, search_database
    from toolbind.toolkit.files import ListDirectoryTool, ReadFileTool, WriteFileTool
    from toolbind.toolkit.knowledge import KnowledgeBase
    from toolbind.toolkit.python import PythonREPLTool
    from toolbind.toolkit.search import WebSearchTool, search_web
    from toolbind.toolkit.stocks import StockPriceTool, query_stock_price
    from toolbind.toolkit.tavily import TavilySearchAPIWrapper, TavilySearchResults
    from toolbind.toolkit.translation import TranslateTool, translate_text
    from toolbind.toolkit.weather import WeatherTool, get_weather
    from toolbind.toolkit.wikipedia import WikipediaAPIWrapper, WikipediaQueryRun

__all__ = [
    "DatabaseTool",
    "KnowledgeBase",
    "ListDirectoryTool",
    "PythonREPLTool",
    "ReadFileTool",
    "StockPriceTool",
    "TavilySearchAPIWrapper",
    "TavilySearchResults",
    "TranslateTool",
    "WeatherTool",
    "WebSearchTool",
    "WikipediaAPIWrapper",
    "WikipediaQueryRun",
    "WriteFileTool",
    "calculate",
    "get_current_time",
    "get_weather",
    "query_stock_price",
    "search_database",
    "search_web",
    "translate_text",
]

_HOMES = {
    "calculator": "calculate",
    "clock": "get_current_time",
    "database": "DatabaseTool search_database",
    "files": "ListDirectoryTool ReadFileTool WriteFileTool",
    "knowledge": "KnowledgeBase",
    "python": "PythonREPLTool",
    "search": "WebSearchTool search_web",
    "stocks": "StockPriceTool query_stock_price",
    "tavily": "TavilySearchAPIWrapper TavilySearchResults",
    "translation": "TranslateTool translate_text",
    "weather": "WeatherTool get_weather",
    "wikipedia": "WikipediaAPIWrapper WikipediaQueryRun",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
