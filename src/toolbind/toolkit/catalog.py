"""The names that `--tools` takes, and the tools behind each."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from toolbind import toolkit
from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel
    from toolbind.tools import Tool

    LazyModel = Callable[[], ChatModel] | None


def _tavily(model: LazyModel) -> list[Tool]:
    from toolbind.toolkit.service import setting
    from toolbind.toolkit.web.tavily import NO_KEY

    if not setting(None, "TAVILY_API_KEY"):
        raise ConfigurationError(NO_KEY)
    return [toolkit.TavilySearchResults()]


def _knowledge(model: LazyModel) -> list[Tool]:
    from toolbind.toolkit.knowledge.environment import knowledge_tools

    return knowledge_tools(model)


_MAKERS: dict[str, Callable[[LazyModel], list[Tool]]] = {
    "calculate": lambda model: [toolkit.calculate],
    "get_current_time": lambda model: [toolkit.get_current_time],
    "files": lambda model: [toolkit.ReadFileTool(), toolkit.WriteFileTool(), toolkit.ListDirectoryTool()],
    "python": lambda model: [toolkit.PythonREPLTool()],
    "search_web": lambda model: [toolkit.search_web],
    "tavily": _tavily,
    "wikipedia": lambda model: [toolkit.WikipediaQueryRun()],
    "get_weather": lambda model: [toolkit.get_weather],
    "query_stock_price": lambda model: [toolkit.query_stock_price],
    "search_database": lambda model: [toolkit.DatabaseTool()],
    "translate_text": lambda model: [toolkit.TranslateTool(model)],
    "knowledge": _knowledge,
}
_GROUPS = {"files": ("read_file", "write_file", "list_directory"), "knowledge": ("search_knowledge", "rag_summarize")}
_MAKER_OF = {name: maker for maker in _MAKERS for name in (maker, *_GROUPS.get(maker, ()))}
NAMES = tuple(_MAKER_OF)


class Catalog:
    """Names that overlap give the same tools, over one knowledge base. `model` is called only when a tool needs one."""

    def __init__(self, model: LazyModel = None) -> None:
        self._made = cache(lambda maker: _MAKERS[maker](model))

    def tools(self, name: str) -> list[Tool]:
        maker = _MAKER_OF[name]
        return [tool for tool in self._made(maker) if name in (maker, tool.name)]
