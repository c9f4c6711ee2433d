"""The one shape of a web search's results, whichever service found them."""

from typing import Any

from toolbind.errors import ToolException
from toolbind.toolkit.ready import shorten

MAX_RESULTS = 20
MAX_SNIPPET_CHARS = 800

Results = list[dict[str, Any]]


def checked_query(query: str) -> str:
    if not query.strip():
        raise ToolException("The query is empty. Give some search words.")
    return query.strip()


def web_result(title: str | None, url: str, content: str | None) -> dict[str, Any]:
    snippet = " ".join((content or "").split())
    return {
        "title": shorten(title or "", 200),
        "url": shorten(url, 2000),
        "content": shorten(snippet, MAX_SNIPPET_CHARS),
    }


def nothing_found(query: str) -> str:
    return f"No results for {query[:100]!r}. Try fewer or other words."
