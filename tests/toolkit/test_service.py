import gzip
import itertools
import socket
import threading

import pytest

from tests.support.tool_services import TAVILY_KEY, Reply, tool_services
from toolbind.errors import ToolException
from toolbind.toolkit import (
    StockPriceTool,
    TavilySearchResults,
    WeatherTool,
    WebSearchTool,
    WikipediaAPIWrapper,
    WikipediaQueryRun,
)
from toolbind.toolkit.service import OutsideService

NETWORK_TOOLS = {
    "weather": (WeatherTool, {"city": "Paris"}),
    "stocks": (StockPriceTool, {"symbol": "AAPL"}),
    "searxng": (WebSearchTool, {"query": "news"}),
    "tavily": (lambda **options: TavilySearchResults(api_key=TAVILY_KEY, **options), {"query": "news"}),
    "wikipedia": (lambda **options: WikipediaQueryRun(api_wrapper=WikipediaAPIWrapper(**options)), {"query": "Turing"}),
}
every_tool = pytest.mark.parametrize(("make", "args"), NETWORK_TOOLS.values(), ids=NETWORK_TOOLS)


@every_tool
def test_every_failure_is_a_message(services, refusal, make, args):
    failures = {
        "Try again in 60 s": Reply(b"Too Many Requests", 429, {"Retry-After": "60"}),
        "HTTP 502": Reply(b"<html>Bad Gateway</html>", 502),
        "HTTP 400: Bad latitude": Reply({"error": True, "reason": "Bad latitude"}, 400),
        "more than 2 MB": Reply(itertools.repeat(b" " * 65536)),
    }
    for expected, services.overrides["/"] in failures.items():
        assert expected in refusal(make(base_url=services.url), **args)
    for body in (b"", b"<html>Log in</html>", b"null", b"[]", b'{"results": [7], "query": 7}', b"[" * 100_000):
        services.overrides["/"] = Reply(body)
        assert "cannot be read" in refusal(make(base_url=services.url), **args)


@every_tool
def test_a_silent_server_times_out(services, refusal, make, args):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        tool = make(base_url=f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)
        assert "timed out after 0.05 s" in refusal(tool, **args)
    assert not services.requests  # The URL in code won over the one in the environment.


def test_a_trickle_does_not_outlast_the_deadline(services):
    stop = threading.Event()
    services.overrides["/"] = Reply(iter(lambda: b"" if stop.wait(0.01) else b" ", b""))
    with pytest.raises(ToolException, match="timed out"):
        OutsideService("S", services.url, 0.1).read("/")
    stop.set()


def test_the_cap_counts_unpacked_bytes(services):
    services.overrides["/"] = Reply(gzip.compress(b" " * 5_000_000), headers={"Content-Encoding": "gzip"})
    with pytest.raises(ToolException, match="more than 2 MB"):
        OutsideService("S", services.url, 10).read("/")


def test_a_short_retry_after_is_waited_for_once(services):
    throttled = Reply({}, 429, {"Retry-After": "0"})
    services.overrides["/"] = [throttled, Reply(b"fine"), throttled, throttled, Reply(b"too late")]
    service = OutsideService("S", services.url, 10)
    assert service.read("/") == b"fine"
    with pytest.raises(ToolException, match="rate limit"):
        service.read("/")


def test_a_redirect_to_another_server_does_not_get_the_key(services):
    with tool_services() as other:
        services.overrides["/"] = Reply(b"", 302, {"Location": f"{other.url}/moved"})
        other.overrides["/moved"] = Reply(b"here")
        assert OutsideService("S", services.url, 10, api_key="secret").read("/") == b"here"
    assert services.requests[0].headers["Authorization"] == "Bearer secret"
    assert other.requests[0].headers["Authorization"] is None


def test_endless_redirects_end(services):
    services.overrides["/"] = Reply(b"", 302, {"Location": "/again"})
    with pytest.raises(ToolException, match="keeps redirecting"):
        OutsideService("S", services.url, 10).read("/")


def test_a_broken_connection_is_a_message(services):
    services.overrides["/"] = Reply(b"half", headers={"Content-Length": "100"})
    with pytest.raises(ToolException, match="cannot be reached"):
        OutsideService("S", services.url, 10).read("/")


@pytest.mark.parametrize("key", ["sec\nret", "密钥secret"])
def test_a_key_that_fits_no_header_is_not_quoted(services, key):
    with pytest.raises(ToolException, match="Check its base URL and key") as caught:
        OutsideService("S", services.url, 10, api_key=key).read("/")
    assert "sec" not in str(caught.value)


def test_a_proxy_is_used_except_for_this_machine(services, monkeypatch):
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    services.overrides["/"] = Reply(b"direct")
    with tool_services() as proxy:
        proxy.overrides["/"] = Reply(b"proxied")
        monkeypatch.setenv("http_proxy", proxy.url)
        assert OutsideService("S", services.url, 10).read("/") == b"direct"
        assert OutsideService("S", "http://service.invalid", 10).read("/") == b"proxied"
    monkeypatch.setenv("http_proxy", "socks://user:secret@127.0.0.1")
    with pytest.raises(ToolException, match=r"proxy .* cannot be used") as caught:
        OutsideService("S", "http://service.invalid", 10).read("/")
    assert "secret" not in str(caught.value)
