"""Ready tools. Each is imported on first use, so a program pays only for those that it names."""

from typing import TYPE_CHECKING

from toolbind._internal.lazy import lazy_exports

if TYPE_CHECKING:
    from toolbind.toolkit.calculator.tool import calculate
    from toolbind.toolkit.clock import get_current_time
    from toolbind.toolkit.code.python import PythonREPLTool
    from toolbind.toolkit.data.database import DatabaseTool, search_database
    from toolbind.toolkit.files.tools import ListDirectoryTool, ReadFileTool, WriteFileTool
    from toolbind.toolkit.knowledge import KnowledgeBase
    from toolbind.toolkit.knowledge.base import Passage
    from toolbind.toolkit.knowledge.indexing import IndexReport
    from toolbind.toolkit.translation import TranslateTool, translate_text
    from toolbind.toolkit.web.search import WebSearchTool, search_web
    from toolbind.toolkit.web.stocks import StockPriceTool, query_stock_price
    from toolbind.toolkit.web.tavily import TavilySearchAPIWrapper, TavilySearchResults
    from toolbind.toolkit.web.weather import WeatherTool, get_weather
    from toolbind.toolkit.web.wikipedia import WikipediaAPIWrapper, WikipediaQueryRun

__all__ = [
    "DatabaseTool",
    "IndexReport",
    "KnowledgeBase",
    "ListDirectoryTool",
    "Passage",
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
    "calculator.tool": "calculate",
    "clock": "get_current_time",
    "code.python": "PythonREPLTool",
    "data.database": "DatabaseTool search_database",
    "files.tools": "ListDirectoryTool ReadFileTool WriteFileTool",
    "knowledge": "KnowledgeBase",
    "knowledge.base": "Passage",
    "knowledge.indexing": "IndexReport",
    "translation": "TranslateTool translate_text",
    "web.search": "WebSearchTool search_web",
    "web.stocks": "StockPriceTool query_stock_price",
    "web.tavily": "TavilySearchAPIWrapper TavilySearchResults",
    "web.weather": "WeatherTool get_weather",
    "web.wikipedia": "WikipediaAPIWrapper WikipediaQueryRun",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
