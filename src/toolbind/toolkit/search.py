"""Web search over Tavily, SearXNG or ddgs."""

import math
from collections.abc import Sequence
from typing import Any

from toolbind.errors import ConfigurationError, ToolException, needs_extra
from toolbind.toolkit.ready import ReadyTool, check_count, check_timeout, either, is_chinese, shorten
from toolbind.toolkit.service import DEFAULT_TIMEOUT, Service, reading_reply, setting

MAX_RESULTS = 20
MAX_SNIPPET_CHARS = 800
MAX_PAGE_CHARS = 4000
NO_TAVILY_KEY = "Tavily needs a key: set TAVILY_API_KEY, or pass api_key=."

_BACKENDS = ("tavily", "searxng", "ddgs")
_OUT_OF_CREDIT = "The plan's limit is reached; trying again will not help."
_TAVILY_ADVICE = {
    401: "The key was refused; the user must check TAVILY_API_KEY.",
    432: _OUT_OF_CREDIT,
    433: _OUT_OF_CREDIT,
}
_SEARXNG_ADVICE = {403: "The instance must list json under search.formats in its settings.yml."}

Results = list[dict[str, Any]]


class TavilySearchResults(ReadyTool):
    """Searches the web with Tavily. The artifact is Tavily's whole reply."""

    name = "tavily_search_results_json"
    description = "Use for current events and fresh facts. Searches with Tavily and returns titles, URLs and extracts."
    response_format = "content_and_artifact"

    def __init__(
        self,
        *,
        max_results: int | None = None,
        k: int | None = None,
        search_depth: str | None = None,
        topic: str | None = None,
        time_range: str | None = None,
        country: str | None = None,
        include_domains: Sequence[str] | None = None,
        exclude_domains: Sequence[str] | None = None,
        include_answer: bool | str = False,
        include_raw_content: bool | str = False,
        include_images: bool = False,
        api_key: str | None = None,
        tavily_api_key: str | None = None,
        base_url: str | None = None,
        timeout: float = 2 * DEFAULT_TIMEOUT,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        count = either(max_results=max_results, k=k)
        self.max_results = check_count("max_results", 3 if count is None else count, most=MAX_RESULTS)
        request = {
            "search_depth": search_depth,
            "topic": topic,
            "time_range": time_range,
            "country": country,
            "include_domains": include_domains,
            "exclude_domains": exclude_domains,
            "include_answer": include_answer,
            "include_raw_content": include_raw_content,
            "include_images": include_images,
        }
        self._request = {option: value for option, value in request.items() if value}
        self._tavily = _Tavily(base_url, either(api_key=api_key, tavily_api_key=tavily_api_key), timeout)

    def _run(self, query: str) -> tuple[Results | str, dict[str, Any]]:
        """
        Args:
            query: Search words, e.g. latest iPhone price
        """
        reply = self._tavily.search(_checked(query), self.max_results, self._request)
        with reading_reply("Tavily"):
            results = [
                _result(hit["title"], hit["url"], hit["content"])
                | {"score": hit.get("score")}
                | ({"raw_content": shorten(hit["raw_content"], MAX_PAGE_CHARS)} if hit.get("raw_content") else {})
                for hit in reply["results"][: self.max_results]
            ]
        return results or _nothing_found(query), reply


class WebSearchTool(ReadyTool):
    """`search_web` with settings of your own."""

    name = "search_web"
    description = (
        "Use for news, prices and anything recent that you do not know. Returns web pages: title, URL, snippet."
    )

    def __init__(
        self,
        *,
        backend: str | None = None,
        max_results: int = 5,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 2 * DEFAULT_TIMEOUT,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.max_results = check_count("max_results", max_results, most=MAX_RESULTS)
        self._backend = backend or ("tavily" if api_key else "searxng" if base_url else None)
        self._base_url = base_url
        self._seconds = check_timeout(timeout)
        self._tavily = _Tavily(base_url, api_key, timeout)
        if self._backend and self._chosen_backend() == "ddgs" and (base_url or api_key):
            raise ConfigurationError("The ddgs backend takes no base_url or api_key.")

    def _chosen_backend(self) -> str:
        default = "searxng" if setting(None, "SEARXNG_BASE_URL") else "tavily" if self._tavily.key() else "ddgs"
        backend = setting(self._backend, "TOOLBIND_SEARCH_BACKEND", default).lower()
        if backend not in _BACKENDS:
            raise ConfigurationError(f"The search backend must be one of {', '.join(_BACKENDS)}, not {backend!r}.")
        return backend

    def _run(self, query: str) -> Results | str:
        """
        Args:
            query: Search words, e.g. latest iPhone price
        """
        try:
            backend = self._chosen_backend()
        except ConfigurationError as error:
            raise ToolException(str(error)) from None
        query = _checked(query)
        with reading_reply(backend):
            if backend == "tavily":
                hits = self._tavily.search(query, self.max_results, {})["results"]
            else:
                hits = self._searxng(query) if backend == "searxng" else self._ddgs(query)
            results = [_result(hit.get("title"), hit["url"], hit.get("content")) for hit in hits[: self.max_results]]
        return results or _nothing_found(query)

    def _searxng(self, query: str) -> Any:
        if not (url := setting(self._base_url, "SEARXNG_BASE_URL")):
            raise ToolException("SearXNG needs an instance: set SEARXNG_BASE_URL, or pass base_url=.")
        service = Service("SearXNG", url.rstrip("/").removesuffix("/search"), self._seconds, advice=_SEARXNG_ADVICE)
        reply = service.json("/search", {"q": query, "format": "json"})
        if not reply["results"] and reply.get("unresponsive_engines"):
            raise ToolException("SearXNG found nothing, and some of its engines did not answer. Try again later.")
        return reply["results"]

    def _ddgs(self, query: str) -> Results:
        try:
            with needs_extra("search"):
                from ddgs import DDGS, exceptions
        except ImportError as error:
            raise ToolException(f"{error}. Or set TAVILY_API_KEY or SEARXNG_BASE_URL.") from None
        try:
            hits = DDGS(timeout=math.ceil(self._seconds)).text(
                query, region="cn-zh" if is_chinese(query) else "us-en", max_results=self.max_results
            )
        except exceptions.RatelimitException:
            raise ToolException("The search engines' rate limit is reached. Try again later.") from None
        except exceptions.TimeoutException:
            raise ToolException("The search engines timed out. Try again later.") from None
        except exceptions.DDGSException as error:
            if "no results" in str(error).lower():
                return []
            raise ToolException(f"The search failed ({shorten(str(error), 200)}). Try again later.") from None
        return [{"title": hit.get("title"), "url": hit["href"], "content": hit.get("body")} for hit in hits]


class _Tavily:
    """Keeps the key out of a tool's own attributes, and so out of its repr."""

    def __init__(self, base_url: str | None, api_key: Any, timeout: float) -> None:
        self._base_url = base_url
        self._api_key = api_key.get_secret_value() if hasattr(api_key, "get_secret_value") else api_key
        self._seconds = check_timeout(timeout)

    def key(self) -> str:
        return setting(self._api_key, "TAVILY_API_KEY")

    def search(self, query: str, max_results: int, request: dict[str, Any]) -> Any:
        if not self.key():
            raise ToolException(NO_TAVILY_KEY)
        url = setting(self._base_url, "TAVILY_BASE_URL", "https://api.tavily.com")
        service = Service("Tavily", url, self._seconds, api_key=self.key(), advice=_TAVILY_ADVICE)
        return service.json("/search", body={"query": query, "max_results": max_results} | request)


def _checked(query: str) -> str:
    if not query.strip():
        raise ToolException("The query is empty. Give some search words.")
    return query.strip()


def _result(title: str | None, url: str, content: str | None) -> dict[str, Any]:
    snippet = " ".join((content or "").split())
    return {
        "title": shorten(title or "", 200),
        "url": shorten(url, 2000),
        "content": shorten(snippet, MAX_SNIPPET_CHARS),
    }


def _nothing_found(query: str) -> str:
    return f"No results for {query[:100]!r}. Try fewer or other words."


search_web = WebSearchTool()
