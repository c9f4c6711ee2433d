"""Stock prices for mainland China, Hong Kong and the US."""

import unicodedata
from typing import Any, Literal

from toolbind.errors import ToolException
from toolbind.toolkit.ready import ReadyTool, check_timeout
from toolbind.toolkit.service import DEFAULT_TIMEOUT, setting
from toolbind.toolkit.web.quotes import Listing, Quote, Quotes, listings_for_code

MAX_CANDIDATES = 8


class StockPriceTool(ReadyTool):
    """`query_stock_price` with settings of your own."""

    name = "query_stock_price"
    description = (
        "Use for the price of a Chinese, Hong Kong or US stock. Returns name, exchange, price, change over the period, "
        "currency and time, or candidates if the name is ambiguous."
    )

    def __init__(self, *, base_url: str | None = None, timeout: float = DEFAULT_TIMEOUT, **options: Any) -> None:
        super().__init__(**options)
        self._base_url = base_url
        self._seconds = check_timeout(timeout)

    def _run(self, symbol: str, period: Literal["1d", "1w", "1m"] = "1d") -> dict[str, Any]:
        """
        Args:
            symbol: Code or company name, e.g. AAPL, 000001.SZ or 贵州茅台
            period: The change's span: a day, week or month, e.g. 1d
        """
        quotes = Quotes(setting(self._base_url, "TENCENT_STOCK_BASE_URL"), self._seconds)
        found = _resolve(quotes, unicodedata.normalize("NFKC", symbol).strip())
        if isinstance(found, Quote):
            return _report(quotes, found, period)
        if not found:
            raise ToolException(f"No stock matches {symbol[:50]!r}. Use a code such as 600519.SH, or the short name.")
        return {
            "message": "Several stocks match. Call again with one symbol, or ask the user which is meant.",
            "candidates": [{"symbol": listing.symbol, "name": listing.name} for listing in found[:MAX_CANDIDATES]],
        }


def _resolve(quotes: Quotes, text: str) -> Quote | list[Listing]:
    """The one stock that the text means, or else all those that it may mean."""
    if not text:
        return []
    codes = listings_for_code(text)
    is_word = text.isalpha() and text.istitle() and len(text) > 1  # Ford is a name; FORD is another firm's ticker.
    found = [] if is_word else _quote_all(quotes, codes)
    if not found:
        hits = quotes.search(text)
        hits = [hit for hit in hits if _plain(hit.name) == _plain(text)] or hits
        # A code that has no quote is a slip: a near match is offered, not taken.
        is_slip = bool(codes) and text == text.upper()
        if len(hits) > 1 or (hits and is_slip and _plain(hits[0].name) != _plain(text)):
            return hits
        found = _quote_all(quotes, hits or (codes if is_word else []))
    return found[0] if len(found) == 1 else [quote.listing for quote in found]


def _quote_all(quotes: Quotes, listings: list[Listing]) -> list[Quote]:
    return [quote for listing in listings if (quote := quotes.quote(listing))]


def _plain(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).lower().split())


def _report(quotes: Quotes, quote: Quote, period: str) -> dict[str, Any]:
    price, before, notes = quote.price, quote.previous_close, []
    if not price:
        price = before
        notes.append("No trade today; the price is the last close.")
    if period != "1d":
        try:
            before = quotes.close_before(quote, period)
        except ToolException:
            notes.append(f"The change over {period} is unavailable; the change shown is for 1d.")
            period = "1d"
    return {
        "name": quote.listing.name,
        "symbol": quote.listing.symbol,
        "exchange": quote.exchange,
        "price": float(price),
        "currency": quote.currency,
        "period": period,
        "change": float(round(price - before, 4)) if before else None,
        "change_percent": float(round((price - before) / before * 100, 2)) if before else None,
        "time": str(quote.time),
    } | ({"note": " ".join(notes)} if notes else {})


query_stock_price = StockPriceTool()
