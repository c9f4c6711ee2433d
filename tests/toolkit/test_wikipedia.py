import pytest

from tests.support.tool_services import Reply
from toolbind.errors import ConfigurationError
from toolbind.toolkit import WikipediaAPIWrapper, WikipediaQueryRun


def wikipedia(**options):
    return WikipediaQueryRun(api_wrapper=WikipediaAPIWrapper(**options))


def test_pages_come_in_search_order_and_a_long_one_leaves_room_for_the_rest(services):
    first, second = wikipedia().run("Turing").split("\n\n")
    assert first.startswith("Page: Alan Turing\nSummary: Alan Turing was a mathematician.")
    assert len(first) <= 2000
    assert second == "Page: Turing machine\nSummary: A model of computation.\nURL: https://example.org/Turing_machine"


def test_the_tutorials_options(services):
    result = wikipedia(top_k_results=1, doc_content_chars_max=100).invoke({"query": "Turing"})
    assert result.startswith("Page: Alan Turing\nSummary: Alan")
    assert len(result) == 100


@pytest.mark.parametrize(
    ("query", "lang", "edition", "variant"),
    [
        ("Turing", None, "en", None),
        ("华胜天成", None, "zh", "zh-cn"),
        ("iPhone 手机", None, "zh", "zh-cn"),
        ("東京タワー", None, "ja", None),
        ("Turing", "zh-TW", "zh", "zh-tw"),
        ("华胜天成", "en", "en", None),
    ],
)
def test_the_edition(services, query, lang, edition, variant):
    wikipedia(lang=lang, base_url=services.url + "/{lang}").invoke(query)
    assert {(r.path, r.params.get("variant")) for r in services.requests} == {(f"/{edition}/w/api.php", variant)}


def test_a_chinese_page(services):
    assert "信息技术服务公司" in WikipediaQueryRun().invoke("华胜天成")


def test_nothing_found(services):
    assert "No Wikipedia page was found" in wikipedia().invoke("Zzz")
    services.overrides["api.php"] = [
        Reply({"query": {"search": [{"title": "Gone"}]}}),
        Reply({"query": {"pages": [{"title": "Gone", "missing": True}]}}),
    ]
    assert "No Wikipedia page was found" in wikipedia().invoke("Gone")


def test_an_error_sent_with_status_200(services, refusal):
    services.overrides["api.php"] = Reply({"error": {"code": "busy", "info": "Search is too busy."}})
    assert "Search is too busy" in refusal(wikipedia(), query="Turing")


@pytest.mark.parametrize("options", [{"lang": "example.org/"}, {"top_k_results": 0}, {"top_k": 1}])
def test_bad_options(options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        WikipediaAPIWrapper(**options)
