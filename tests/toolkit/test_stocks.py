import pytest

from tests.support.tool_services import Reply
from toolbind.toolkit import query_stock_price


def test_a_quote_by_chinese_name(services):
    assert query_stock_price.invoke({"symbol": "贵州茅台"}) == {
        "name": "贵州茅台",
        "symbol": "600519.SH",
        "exchange": "Shanghai",
        "price": 1400.0,
        "currency": "CNY",
        "period": "1d",
        "change": 13.86,
        "change_percent": 1.0,
        "time": "2026-12-01 15:00:00",
    }


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["600519", "sh600519", "600519.SS", "600519.sh", " ６００５１９ ", "茅台"], ("600519.SH", "Shanghai", "CNY")),
        (["000001.SZ", "SZ000001"], ("000001.SZ", "Shenzhen", "CNY")),
        (["0700.HK", "hk00700", "00700"], ("00700.HK", "Hong Kong", "HKD")),
        (["AAPL", "aapl", "AAPL.OQ", "usAAPL", "Apple", "apple", "苹果"], ("AAPL", "NASDAQ", "USD")),
        (["BRK.B", "BRK-B"], ("BRK.B", "NYSE", "USD")),
        (["F", "Ford"], ("F", "NYSE", "USD")),
        (["FORD"], ("FORD", "NASDAQ", "USD")),
    ],
)
def test_spellings(services, spellings, expected):
    for spelling in spellings:
        quote = query_stock_price(spelling)
        assert (quote.get("symbol"), quote.get("exchange"), quote.get("currency")) == expected, spelling


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("平安", ["000001.SZ", "601318.SH", "02318.HK"]),
        ("中国平安", ["601318.SH", "02318.HK"]),
        ("000001", ["000001.SZ", "000001.SH"]),
        ("APPL", ["AAPL"]),
    ],
)
def test_an_unclear_name_gives_candidates_that_work(services, text, symbols):
    candidates = query_stock_price(text)["candidates"]
    assert [candidate["symbol"] for candidate in candidates] == symbols
    assert [query_stock_price(symbol)["name"] for symbol in symbols] == [c["name"] for c in candidates]


@pytest.mark.parametrize("symbol", ["不存在公司", "ZZZZ", "", "sh600519,sz000001", "../x?y"])
def test_an_unknown_symbol(services, refusal, symbol):
    assert "No stock matches" in refusal(query_stock_price, symbol=symbol)


@pytest.mark.parametrize(
    ("symbol", "period", "change", "percent"),
    [("600519", "1w", 150, 12), ("600519", "1m", 400, 40), ("AAPL", "1m", -699.5, -69.95)],
)
def test_a_period_starts_at_the_last_close_before_it(services, symbol, period, change, percent):
    quote = query_stock_price(symbol, period)
    assert (quote["period"], quote["change"], quote["change_percent"]) == (period, change, percent)


def test_history_falls_back_to_yahoo_and_then_says_that_it_is_missing(services):
    services.overrides["fqkline"] = Reply(b"<html>firewall</html>", 501)
    assert query_stock_price("600519", "1w")["change_percent"] == 25
    assert services.requests[-1].path.endswith("/600519.SS")

    services.overrides["chart"] = Reply(b"Too Many Requests", 429)
    quote = query_stock_price("600519", "1w")
    assert (quote["period"], quote["change"]) == ("1d", 13.86)
    assert "1w is unavailable" in quote["note"]


def test_a_stock_with_no_trade_has_not_fallen_to_zero(services):
    quote = query_stock_price("五粮液")
    assert (quote["price"], quote["change"]) == (120, 0)
    assert "No trade" in quote["note"]
