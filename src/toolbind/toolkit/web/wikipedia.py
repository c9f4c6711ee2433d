"""Wikipedia, through the MediaWiki API."""

import re
from typing import Any

from toolbind.errors import ConfigurationError, ToolException
from toolbind.toolkit.ready import ReadyTool, check_count, check_timeout, is_chinese, refuse_unknown, shorten
from toolbind.toolkit.service import DEFAULT_TIMEOUT, USER_AGENT, OutsideService, reading_reply, setting

_MAX_QUERY_CHARS = 300  # MediaWiki's own limit.
_MIN_CHARS_FOR_SOURCE = 300


class WikipediaAPIWrapper:
    """The settings of `WikipediaQueryRun`. With no `lang`, the query's script picks the edition."""

    def __init__(
        self,
        *,
        top_k_results: int = 3,
        lang: str | None = None,
        doc_content_chars_max: int = 4000,
        load_all_available_meta: bool = False,
        wiki_client: object = None,
        base_url: str | None = None,
        user_agent: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        **unknown: Any,
    ) -> None:
        """`load_all_available_meta` and `wiki_client` are LangChain's; there too they have no effect on `run`."""
        refuse_unknown(type(self), unknown)
        if lang is not None and not re.fullmatch(r"[A-Za-z]+([-_][A-Za-z]+)*", lang):
            raise ConfigurationError(f"lang must be a Wikipedia edition such as 'en', 'zh' or 'zh-tw', not {lang!r}.")
        self.top_k_results = check_count("top_k_results", top_k_results, most=20)
        self.doc_content_chars_max = check_count("doc_content_chars_max", doc_content_chars_max)
        self.lang = lang
        self._base_url = base_url
        self._user_agent = user_agent
        self._seconds = check_timeout(timeout)

    def run(self, query: str) -> str:
        """Return the introductions of the best pages."""
        query = query.strip()[:_MAX_QUERY_CHARS]
        if not query:
            raise ToolException("The query is empty. Give a topic, such as Alan Turing.")
        lang = (self.lang or _language_of(query)).lower().replace("_", "-")
        with reading_reply("Wikipedia"):
            hits = self._ask(lang, list="search", srsearch=query, srlimit=self.top_k_results)["search"]
            titles = [hit["title"] for hit in hits[: self.top_k_results]]
            pages = self._pages(lang, titles) if titles else []
            if not pages:
                return f"No Wikipedia page was found for {query!r}. Try fewer or other words."
            share = max((self.doc_content_chars_max + 2) // len(pages) - 2, 1)
            return "\n\n".join(_summary(page, share) for page in pages)

    def _pages(self, lang: str, titles: list[str]) -> list[dict[str, Any]]:
        reply = self._ask(
            lang, prop="extracts|info", inprop="url", exintro=1, explaintext=1, redirects=1, titles="|".join(titles)
        )
        # Pages come back in no useful order, and perhaps under a new title.
        place = {title: number for number, title in enumerate(titles)}
        for change in (*reply.get("normalized", ()), *reply.get("converted", ()), *reply.get("redirects", ())):
            place.setdefault(change["to"], place.get(change["from"], len(titles)))
        pages = [page for page in reply["pages"] if page.get("extract")]
        return sorted(pages, key=lambda page: place.get(page["title"], len(titles)))

    def _ask(self, lang: str, **params: Any) -> Any:
        if re.fullmatch("zh(-(cn|tw|hk|mo|sg|hans|hant))?", lang):
            lang, params = "zh", params | {"converttitles": 1, "variant": "zh-cn" if lang == "zh" else lang}
        url = setting(self._base_url, "WIKIPEDIA_BASE_URL", "https://{lang}.wikipedia.org").replace("{lang}", lang)
        user_agent = setting(self._user_agent, "WIKIPEDIA_USER_AGENT", USER_AGENT)
        reply = OutsideService("Wikipedia", url, self._seconds, user_agent=user_agent).json(
            "" if url.endswith("api.php") else "/w/api.php",
            {"action": "query", "format": "json", "formatversion": 2} | params,
        )
        if "error" in reply:
            reason = str(reply["error"].get("info") or reply["error"].get("code"))
            raise ToolException(f"Wikipedia refused the query: {reason[:200]}")
        return reply["query"]


def _language_of(query: str) -> str:
    if re.search("[\u3041-\u30fa]", query):
        return "ja"
    if re.search("[\uac00-\ud7a3]", query):
        return "ko"
    return "zh" if is_chinese(query) else "en"


def _summary(page: dict[str, Any], max_chars: int) -> str:
    source = f"\nURL: {page['fullurl']}" if "fullurl" in page else ""
    if max_chars - len(source) < _MIN_CHARS_FOR_SOURCE:
        source = ""
    return shorten(f"Page: {page['title']}\nSummary: {page['extract'].strip()}", max_chars - len(source)) + source


class WikipediaQueryRun(ReadyTool):
    """Looks a topic up on Wikipedia."""

    name = "wikipedia"
    description = (
        "Use for background on a person, company, place or concept, not for news. "
        "Returns the titles and summaries of the best Wikipedia pages."
    )

    def __init__(self, *, api_wrapper: WikipediaAPIWrapper | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.api_wrapper = api_wrapper or WikipediaAPIWrapper()

    def _run(self, query: str) -> str:
        """
        Args:
            query: The topic, e.g. Alan Turing or 贵州茅台
        """
        return self.api_wrapper.run(query)
