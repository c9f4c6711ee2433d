"""Web search with Tavily."""

from collections.abc import Sequence
from typing import Any

from toolbind.errors import ConfigurationError, ToolException
from toolbind.toolkit.ready import ReadyTool, check_count, check_timeout, either, refuse_unknown, shorten
from toolbind.toolkit.service import DEFAULT_TIMEOUT, OutsideService, reading_reply, setting
from toolbind.toolkit.web.results import MAX_RESULTS, Results, checked_query, nothing_found, web_result

MAX_PAGE_CHARS = 4000
NO_KEY = "Tavily needs a key: set TAVILY_API_KEY, or pass api_key=."

_TIMEOUT = 2 * DEFAULT_TIMEOUT
_OUT_OF_CREDIT = "The plan's limit is reached; trying again will not help."
_ADVICE = {401: "The key was refused; the user must check TAVILY_API_KEY.", 432: _OUT_OF_CREDIT, 433: _OUT_OF_CREDIT}


class TavilySearchAPIWrapper:
    """The connection to Tavily. It keeps the key out of a tool's own attributes, and so out of its repr."""

    def __init__(
        self,
        *,
        api_key: Any = None,
        tavily_api_key: Any = None,
        base_url: str | None = None,
        timeout: float = _TIMEOUT,
        **unknown: Any,
    ) -> None:
        refuse_unknown(type(self), unknown)
        key = either(api_key=api_key, tavily_api_key=tavily_api_key)
        self._api_key = key.get_secret_value() if hasattr(key, "get_secret_value") else key
        self._base_url = base_url
        self._seconds = check_timeout(timeout)

    def results(self, query: str, max_results: int = 5, **request: Any) -> Results:
        """Titles, URLs and extracts. `request` holds further fields of Tavily's API."""
        return _results(self.raw_results(query, max_results, **request), max_results)

    def raw_results(self, query: str, max_results: int = 5, **request: Any) -> Any:
        """Tavily's whole reply."""
        if not (key := setting(self._api_key, "TAVILY_API_KEY")):
            raise ToolException(NO_KEY)
        url = setting(self._base_url, "TAVILY_BASE_URL", "https://api.tavily.com")
        service = OutsideService("Tavily", url, self._seconds, api_key=key, advice=_ADVICE)
        return service.json("/search", body={"query": checked_query(query), "max_results": max_results} | request)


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
        timeout: float = _TIMEOUT,
        api_wrapper: TavilySearchAPIWrapper | None = None,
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
        if api_wrapper and (api_key or tavily_api_key or base_url or timeout != _TIMEOUT):
            raise ConfigurationError("With api_wrapper, give the key, base_url and timeout to the wrapper.")
        self.api_wrapper = api_wrapper or TavilySearchAPIWrapper(
            api_key=api_key, tavily_api_key=tavily_api_key, base_url=base_url, timeout=timeout
        )

    def _run(self, query: str) -> tuple[Results | str, dict[str, Any]]:
        """
        Args:
            query: Search words, e.g. latest iPhone price
        """
        reply = self.api_wrapper.raw_results(query, self.max_results, **self._request)
        return _results(reply, self.max_results) or nothing_found(query), reply


def _results(reply: Any, max_results: int) -> Results:
    with reading_reply("Tavily"):
        return [
            web_result(hit["title"], hit["url"], hit["content"])
            | {"score": hit.get("score")}
            | ({"raw_content": shorten(hit["raw_content"], MAX_PAGE_CHARS)} if hit.get("raw_content") else {})
            for hit in reply["results"][:max_results]
        ]
