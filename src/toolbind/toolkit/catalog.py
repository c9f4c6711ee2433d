"""The names that `--tools` takes, and the tools behind each."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from toolbind import toolkit
from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel
    from toolbind.tools import Tool

    LazyModel = Callable[[], ChatModel] | None


def _tavily(model: LazyModel) -> list[Tool]:
    from toolbind.toolkit.service import setting
    from toolbind.toolkit.tavily import NO_KEY

    if not setting(None, "TAVILY_API_KEY"):
        raise ConfigurationError(NO_KEY)
    return [toolkit.TavilySearchResults()]


def _knowledge(model: LazyModel) -> list[Tool]:
    from toolbind.toolkit.knowledge import knowledge_tools

    return knowledge_tools(model)


_MAKERS: dict[str, Callable[[LazyModel], list[Tool]]] = {
    "calculate": lambda model: [toolkit.calculate],
    "get_current_time": lambda model: [toolkit.get_current_time],
    "files": lambda model: [toolkit.ReadFileTool(), toolkit.WriteFileTool(), toolkit.ListDirectoryTool()],
    "read_file": lambda model: [toolkit.ReadFileTool()],
    "write_file": lambda model: [toolkit.WriteFileTool()],
    "list_directory": lambda model: [toolkit.ListDirectoryTool()],
    "python": lambda model: [toolkit.PythonREPLTool()],
    "search_web": lambda model: [toolkit.search_web],
    "tavily": _tavily,
    "wikipedia": lambda model: [toolkit.WikipediaQueryRun()],
    "get_weather": lambda model: [toolkit.get_weather],
    "query_stock_price": lambda model: [toolkit.query_stock_price],
    "search_database": lambda model: [toolkit.DatabaseTool()],
    "translate_text": lambda model: [toolkit.TranslateTool(model)],
    "knowledge": _knowledge,
    "search_knowledge": lambda model: _knowledge(model)[:1],
    "rag_summarize": lambda model: _knowledge(model)[1:],
}
NAMES = tuple(_MAKERS)


def toolkit_tools(name: str, *, model: LazyModel = None) -> list[Tool]:
    """Return the tools of one name. `model` is called only when a tool needs a model."""
    if name not in NAMES:
        raise ConfigurationError(f"The toolkit has no {name!r}. It has: {', '.join(NAMES)}.")
    return _MAKERS[name](model)
