"""Stand-ins for the two network tools. The companies are real; the prices are made up."""

from typing import NamedTuple

from toolbind import ToolException


class Company(NamedTuple):
    name: str
    symbol: str
    exchange: str
    currency: str
    price: float
    earlier_prices: dict[str, float]
    summary: str


COMPANIES = [
    Company(
        "华胜天成", "600410.SH", "Shanghai", "CNY", 21.5, {"1d": 20, "1w": 22, "1m": 18},
        "华胜天成是一家总部位于北京的信息技术服务公司，业务包括系统集成和云计算，在上海证券交易所上市。",
    ),
    Company(
        "贵州茅台", "600519.SH", "Shanghai", "CNY", 1400, {"1d": 1386, "1w": 1420, "1m": 1350},
        "贵州茅台是一家位于贵州省仁怀市的白酒公司，主要产品是酱香型的茅台酒。",
    ),
    Company(
        "Apple 苹果", "AAPL", "NASDAQ", "USD", 300, {"1d": 298, "1w": 305, "1m": 280},
        "Apple is a technology company in Cupertino, California. It makes the iPhone and the Mac.",
    ),
]  # fmt: skip


def sample_price(symbol, period="1d"):
    company = _find(symbol)
    before = company.earlier_prices[period]
    return {
        "name": company.name,
        "symbol": company.symbol,
        "exchange": company.exchange,
        "price": company.price,
        "currency": company.currency,
        "period": period,
        "change": company.price - before,
        "change_percent": round((company.price - before) / before * 100, 2),
        "note": "Sample data, not a real price.",
    }


def sample_company(company):
    return _find(company).summary


def _find(text):
    wanted = text.strip().lower()
    for company in COMPANIES:
        names = [*company.name.lower().split(), company.symbol.lower().partition(".")[0]]
        if any(name in wanted or (len(wanted) > 1 and wanted in name) for name in names):
            return company
    raise ToolException(f"The sample data has only: {', '.join(company.name for company in COMPANIES)}.")
