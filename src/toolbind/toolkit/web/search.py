"""Web search over Tavily, SearXNG or ddgs."""

import math
from typing import Any

from toolbind.errors import ConfigurationError, ToolException, needs_extra
from toolbind.toolkit.ready import ReadyTool, check_count, check_timeout, is_chinese, shorten
from toolbind.toolkit.service import DEFAULT_TIMEOUT, OutsideService, reading_reply, setting
from toolbind.toolkit.web.results import MAX_RESULTS, Results, checked_query, nothing_found, web_result
from toolbind.toolkit.web.tavily import TavilySearchAPIWrapper

_BACKENDS = ("tavily", "searxng", "ddgs")
_SEARXNG_ADVICE = {403: "The instance must list json under search.formats in its settings.yml."}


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
        self._backend = backend
        if not backend and (api_key or base_url):
            self._backend = "tavily" if api_key else "searxng"
        self._base_url = base_url
        self._seconds = check_timeout(timeout)
        self._tavily = TavilySearchAPIWrapper(api_key=api_key, base_url=base_url, timeout=timeout)
        if self._backend and self._chosen_backend() == "ddgs" and (base_url or api_key):
            raise ConfigurationError("The ddgs backend takes no base_url or api_key.")

    def _chosen_backend(self) -> str:
        default = "ddgs"
        if setting(None, "SEARXNG_BASE_URL"):
            default = "searxng"
        elif setting(None, "TAVILY_API_KEY"):
            default = "tavily"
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
        query = checked_query(query)
        with reading_reply(backend):
            if backend == "tavily":
                hits = self._tavily.raw_results(query, self.max_results)["results"]
            else:
                hits = self._searxng(query) if backend == "searxng" else self._ddgs(query)
            results = [web_result(hit.get("title"), hit["url"], hit.get("content")) for hit in hits[: self.max_results]]
        return results or nothing_found(query)

    def _searxng(self, query: str) -> Any:
        if not (url := setting(self._base_url, "SEARXNG_BASE_URL")):
            raise ToolException("SearXNG needs an instance: set SEARXNG_BASE_URL, or pass base_url=.")
        service = OutsideService(
            "SearXNG", url.rstrip("/").removesuffix("/search"), self._seconds, advice=_SEARXNG_ADVICE
        )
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
            if "no results" in str(error).lower():  # ddgs says the same when every engine refuses.
                raise ToolException(
                    "The search engines gave no results: they may have blocked the search. Try other words, or later."
                ) from None
            raise ToolException(f"The search failed ({shorten(str(error), 200)}). Try again later.") from None
        return [{"title": hit.get("title"), "url": hit["href"], "content": hit.get("body")} for hit in hits]


search_web = WebSearchTool()
