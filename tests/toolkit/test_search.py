import ddgs
import pytest
from ddgs import exceptions
from pydantic import SecretStr

from tests.support.tool_services import TAVILY_KEY, Reply
from toolbind.errors import ConfigurationError
from toolbind.toolkit import TavilySearchAPIWrapper, TavilySearchResults, WebSearchTool, search_web


@pytest.fixture
def engines(monkeypatch):
    """Stands in for ddgs, which has no base URL. Append what the next search gives or raises."""
    outcomes = []

    class Scripted:
        def __init__(self, timeout):
            pass

        def text(self, query, region, max_results):
            if isinstance(outcome := outcomes.pop(), Exception):
                raise outcome
            return outcome

    monkeypatch.setattr(ddgs, "DDGS", Scripted)
    return outcomes


def test_tavily_gives_short_results_and_the_whole_reply_as_artifact(services, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", TAVILY_KEY)
    tool = TavilySearchResults(max_results=2, include_domains=["example.org"], search_depth="advanced")
    results = tool.invoke("新闻")
    assert [(r["title"], r["url"], len(r["content"])) for r in results] == [
        ("新闻 0", "https://example.org/0", 800),
        ("新闻 1", "https://example.org/1", 800),
    ]
    body = {"query": "新闻", "max_results": 2, "include_domains": ["example.org"], "search_depth": "advanced"}
    assert services.requests[0].body == body
    message = tool.invoke({"name": tool.name, "args": {"query": "q"}, "id": "1", "type": "tool_call"})
    assert len(message.artifact["results"][0]["content"]) == 5000


def test_tavily_takes_the_tutorials_spellings(services):
    tool = TavilySearchResults(k=1, tavily_api_key=SecretStr(TAVILY_KEY), name="search", description="搜索")
    assert (len(tool.invoke("q")), tool.name, tool.description) == (1, "search", "搜索")
    assert TAVILY_KEY not in repr(tool) + repr(vars(tool))


def test_tavily_takes_a_wrapper(services):
    wrapper = TavilySearchAPIWrapper(tavily_api_key=TAVILY_KEY)
    assert TavilySearchResults(api_wrapper=wrapper).invoke("q") == wrapper.results("q", 3)
    assert len(services.requests) == 2
    with pytest.raises(ConfigurationError, match="to the wrapper"):
        TavilySearchResults(api_wrapper=wrapper, base_url=services.url)


def test_tavily_refusals(services, refusal):
    assert "set TAVILY_API_KEY" in refusal(TavilySearchResults(), query="q")
    assert not services.requests
    wrong_key = refusal(TavilySearchResults(api_key="tvly-wrong"), query="q")
    assert "check TAVILY_API_KEY" in wrong_key
    assert "tvly-wrong" not in wrong_key
    services.overrides["/search"] = Reply({"detail": {"error": "Usage limit"}}, 432)
    assert "trying again will not help" in refusal(TavilySearchResults(api_key=TAVILY_KEY), query="q")


def test_the_backend_follows_the_environment(services, engines, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", TAVILY_KEY)
    assert len(search_web("q")) == 5
    assert services.requests.pop().params == {"q": "q", "format": "json"}

    monkeypatch.delenv("SEARXNG_BASE_URL")
    assert len(search_web("q")) == 5
    assert services.requests.pop().body == {"query": "q", "max_results": 5}

    monkeypatch.delenv("TAVILY_API_KEY")
    engines.append([{"title": "T", "href": "https://example.org", "body": "B"}])
    assert search_web("q") == [{"title": "T", "url": "https://example.org", "content": "B"}]


def test_ddgs_cannot_tell_no_results_from_a_block(engines, refusal):
    engines.append(exceptions.DDGSException("No results found."))
    assert "may have blocked the search" in refusal(WebSearchTool(backend="ddgs"), query="nothing")


def test_no_results_is_an_answer(services):
    tools = [TavilySearchResults(api_key=TAVILY_KEY), search_web]
    assert {tool.invoke("nothing") for tool in tools} == {"No results for 'nothing'. Try fewer or other words."}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(b"Forbidden", 403), "search.formats"),
        (Reply({"results": [], "unresponsive_engines": [["bing", "timeout"]]}), "did not answer"),
    ],
)
def test_searxng_refusals(services, refusal, reply, expected):
    services.overrides["/search"] = reply
    assert expected in refusal(search_web, query="q")


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (exceptions.RatelimitException(), "rate limit"),
        (exceptions.TimeoutException(), "timed out"),
        (exceptions.DDGSException("connection reset"), "connection reset"),
    ],
)
def test_ddgs_refusals(engines, refusal, error, expected):
    engines.append(error)
    assert expected in refusal(WebSearchTool(backend="ddgs"), query="q")


@pytest.mark.parametrize("options", [{"backend": "bing"}, {"max_results": 0}, {"backend": "ddgs", "api_key": "k"}])
def test_bad_options(options):
    with pytest.raises(ConfigurationError):
        WebSearchTool(**options)
