"""Stock symbols, quotes and past prices, from Tencent's public endpoints, with Yahoo as a second source of the past."""

import json
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from toolbind.errors import ToolException
from toolbind.toolkit.service import OutsideService, reading_reply

_TENCENT = "Tencent Finance"
_EXCHANGES = {"sh": "Shanghai", "sz": "Shenzhen", "bj": "Beijing", "hk": "Hong Kong", "us": "US"}
_US_EXCHANGES = {"OQ": "NASDAQ", "N": "NYSE", "AM": "NYSE American/Arca", "PS": "OTC"}
# By the start of market + code; the first match counts. B shares and yuan counters differ from their market.
_CURRENCIES = {"sh900": "USD", "sz20": "HKD", "hk8": "CNY", "hk": "HKD", "us": "USD", "": "CNY"}


@dataclass(frozen=True)
class Listing:
    market: str
    code: str
    name: str = ""

    @property
    def symbol(self) -> str:
        return self.code if self.market == "us" else f"{self.code}.{self.market.upper()}"


@dataclass(frozen=True)
class Quote:
    listing: Listing
    exchange: str
    currency: str
    price: Decimal
    previous_close: Decimal
    time: datetime
    history_key: str


def listings_for_code(text: str) -> list[Listing]:
    """What a typed code may stand for. Empty if the text is not shaped like a code."""
    upper = text.upper()
    if match := re.fullmatch(r"(SH|SZ|BJ)?\.?(\d{6})(?:\.(SH|SS|SZ|BJ))?", upper):
        named = (match[1] or match[3] or "").replace("SS", "SH").lower()
        return [Listing(market, match[2]) for market in ([named] if named else _markets_of(match[2]))]
    if match := re.fullmatch(r"(?:HK)?\.?(\d{1,5})(?:\.HK)?", upper):
        return [Listing("hk", match[1].zfill(5))]
    ticker = _ticker(re.sub(r"^(us(?=[A-Z])|\$)", "", text))
    return [Listing("us", ticker)] if re.fullmatch(r"[A-Z]{1,5}(\.[A-Z])?", ticker) else []


def _markets_of(code: str) -> list[str]:
    if code.startswith("000"):  # A Shenzhen share, and often a Shanghai index too.
        return ["sz", "sh"]
    if code.startswith(("4", "8", "92")):
        return ["bj"]
    return ["sh" if code.startswith(("5", "6", "9", "11")) else "sz"]


def _ticker(code: str) -> str:
    return re.sub(r"\.(OQ|O|N|AM|PS|US)$", "", code.upper().replace("-", "."))


class Quotes:
    def __init__(self, base_url: str, timeout: float) -> None:
        self._quotes = OutsideService(_TENCENT, base_url or "https://qt.gtimg.cn", timeout)
        self._names = OutsideService(_TENCENT, base_url or "https://smartbox.gtimg.cn", timeout)
        self._history = OutsideService(_TENCENT, base_url or "https://web.ifzq.gtimg.cn", timeout)
        self._yahoo = OutsideService("Yahoo Finance", base_url or "https://query1.finance.yahoo.com", timeout)

    def search(self, name: str) -> list[Listing]:
        reply = self._names.read("/s3/", {"v": 2, "t": "all", "q": name})
        with reading_reply(_TENCENT):
            hints = json.loads('"' + reply.decode("gb18030", "replace").split('"')[1] + '"')
            rows = [hint.split("~") for hint in hints.split("^") if "~" in hint]
            found = [
                Listing(market, _ticker(code) if market == "us" else code, title)
                for market, code, title, _, kind, *_ in rows
                if market in _EXCHANGES and kind != "QZ" and re.fullmatch(r"[\w.-]+", code)  # QZ: a warrant.
            ]
        return list(dict.fromkeys(found))

    def quote(self, listing: Listing) -> Quote | None:
        market, key = listing.market, listing.market + listing.code
        reply = self._quotes.read(f"/q={key}").decode("gb18030", "replace")
        with reading_reply(_TENCENT):
            values = reply.split('"')[1]
            if "none_match" in reply or not values:
                return None
            fields = values.split("~")
            is_us = market == "us"
            return Quote(
                listing=Listing(market, listing.code, fields[1]),
                exchange=_US_EXCHANGES.get(fields[2].rpartition(".")[2], _EXCHANGES[market]),
                currency=next(currency for start, currency in _CURRENCIES.items() if key.startswith(start)),
                price=Decimal(fields[3]),
                previous_close=Decimal(fields[4]),
                time=datetime.strptime(re.sub(r"\D", "", fields[30]), "%Y%m%d%H%M%S"),
                history_key=market + fields[2] if is_us else key,
            )

    def close_before(self, quote: Quote, period: str) -> Decimal:
        """The last close a week ("1w") or a month ("1m") before the quote."""
        try:
            return self._tencent_close(quote, _start_of(period, quote.time.date()))
        except ToolException:  # Tencent's firewall often refuses history while quotes still work.
            return self._yahoo_close(quote.listing, period)

    def _tencent_close(self, quote: Quote, day: date) -> Decimal:
        market = quote.listing.market
        path = f"/appstock/app/{market if market in ('us', 'hk') else ''}fqkline/get"
        reply = self._history.json(path, {"param": f"{quote.history_key},day,,,40,qfq"})
        with reading_reply(_TENCENT):
            series = reply["data"][quote.history_key]
            days = series.get("qfqday") or series["day"]  # Rows of date, open, close...; qfq is adjusted for splits.
            return Decimal(max((row[0], str(row[2])) for row in days if row[0] <= day.isoformat())[1])

    def _yahoo_close(self, listing: Listing, period: str) -> Decimal:
        if listing.market == "hk":
            symbol = f"{listing.code.lstrip('0').zfill(4)}.HK"
        else:
            symbol = listing.code.replace(".", "-") if listing.market == "us" else listing.symbol.replace(".SH", ".SS")
        span = "5d" if period == "1w" else "1mo"
        reply = self._yahoo.json(f"/v8/finance/chart/{symbol}", {"range": span, "interval": "1d"})
        with reading_reply(self._yahoo.name):
            return Decimal(str(reply["chart"]["result"][0]["meta"]["chartPreviousClose"]))


def _start_of(period: str, today: date) -> date:
    if period == "1w":
        return today - timedelta(weeks=1)
    last_month = today.replace(day=1) - timedelta(days=1)
    return last_month.replace(day=min(today.day, last_month.day))
