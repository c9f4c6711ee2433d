"""A loopback server with the shapes and rules of the toolkit's outside services. All its data is made up."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TAVILY_KEY = "tvly-test-key"
URL_VARIABLES = [f"{name}_BASE_URL" for name in ("OPEN_METEO", "TENCENT_STOCK", "WIKIPEDIA", "TAVILY", "SEARXNG")]

PLACES = [  # language, name, region, country, its code, population, latitude
    ("zh", "北京", "重庆市", "中国", "CN", None, 30.7),
    ("zh", "北京市", "北京市", "中国", "CN", 20_000_000, 39.9),
    ("zh", "杭州", "浙江", "中国", "CN", 9_000_000, 30.3),
    ("en", "Paris", "Texas", "United States", "US", 25_000, 33.7),
    ("en", "Paris", "Île-de-France", "France", "FR", 2_100_000, 48.9),
    ("en", "Bathinda", "Punjab", "India", "IN", 285_000, 30.2),
    ("en", "Bath", "England", "United Kingdom", "GB", 94_000, 51.4),
]
STOCKS = {  # key: name, code, price, previous close, time, further names that find it
    "sh600519": ("贵州茅台", "600519", "1400.00", "1386.14", "20261201150000", ""),
    "sh600410": ("华胜天成", "600410", "21.50", "20.00", "20261201150000", ""),
    "sz000001": ("平安银行", "000001", "11.20", "11.50", "20261201150000", ""),
    "sh000001": ("上证指数", "000001", "3900.10", "3880.00", "20261201150000", ""),
    "sz000858": ("五 粮 液", "000858", "0.00", "120.00", "20261201091000", "五粮液"),
    "sh601318": ("中国平安", "601318", "60.00", "59.00", "20261201150000", ""),
    "hk02318": ("中国平安", "02318", "58.00", "57.00", "2026/12/01 16:00:00", ""),
    "hk00700": ("腾讯控股", "00700", "600.00", "610.00", "2026/12/01 16:00:00", ""),
    "usAAPL": ("苹果", "AAPL.OQ", "300.50", "298.00", "2026-12-01 16:00:00", "apple"),
    "usAAPB": ("2倍做多苹果", "AAPB.OQ", "30.00", "29.00", "2026-12-01 16:00:00", ""),
    "usBRK.B": ("伯克希尔B", "BRK.B.N", "500.00", "499.00", "2026-12-01 16:00:00", ""),
    "usF": ("福特汽车", "F.N", "12.00", "11.00", "2026-12-01 16:00:00", "ford"),
    "usFORD": ("Other Company", "FORD.OQ", "5.00", "4.00", "2026-12-01 16:00:00", ""),
}
CLOSES = {"2026-10-30": "1000.00", "2026-11-02": "1100.00", "2026-11-24": "1250.00", "2026-11-25": "1300.00"}
PAGES = {
    "en": {"Alan Turing": "Alan Turing was a mathematician. " * 200, "Turing machine": "A model of computation."},
    "zh": {"华胜天成": "华胜天成是一家信息技术服务公司。"},
}


@dataclass
class Request:
    path: str
    params: dict
    headers: object
    body: object


@dataclass
class Reply:
    """`body` is JSON data, bytes, or an iterator of bytes that is sent piece by piece."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class ToolServices:
    url: str = ""
    requests: list = field(default_factory=list)
    overrides: dict = field(default_factory=dict)
    """By a part of the path: a Reply, or a list of them to use up before the service answers as usual."""

    def answer(self, request):
        self.requests.append(request)
        for part, reply in self.overrides.items():
            if part in request.path and reply:
                return reply.pop(0) if isinstance(reply, list) else reply
        route = next((route for part, route in ROUTES.items() if part in request.path), None)
        reply = route(request) if route else Reply({"error": "no such path"}, 404)
        return reply if isinstance(reply, Reply) else Reply(reply)


def geocoding(request):
    name = request.params["name"].lower()
    keys = ("name", "admin1", "country", "country_code", "population", "latitude")
    results = [
        {key: value for key, value in zip(keys, place, strict=True) if value} | {"longitude": 116.4}
        for language, *place in PLACES
        if language == request.params["language"]
        and (place[0].lower() == name or (len(name) > 2 and place[0].lower().startswith(name)))
    ]
    return {"generationtime_ms": 0.4} | ({"results": results} if results else {})


def current(request):
    known = {"temperature_2m": 3.5, "apparent_temperature": 0.2, "relative_humidity_2m": 40, "weather_code": 2}
    known |= {"wind_speed_10m": 9.4, "wind_direction_10m": 310, "us_aqi": 62}
    return {"current": {"time": "2026-12-01T09:15"} | {key: known[key] for key in request.params["current"].split(",")}}


def quote(request):
    key = request.path.removeprefix("/q=")
    if key not in STOCKS:
        return b'v_pv_none_match="1";\n'
    fields = ["0"] * 40
    fields[1], fields[2], fields[3], fields[4], fields[30], _ = STOCKS[key]
    return f'v_{key}="{"~".join(fields)}";\n'.encode("gbk")


def stock_names(request):
    hits = [
        f"{key[:2]}~{code.lower()}~{name}~py~GP"
        for key, (name, code, *_, other) in STOCKS.items()
        if request.params["q"].lower() in f"{name} {other}"
    ]
    return f"v_hint={json.dumps('^'.join(hits) or 'N')}".encode()


def stock_history(request):
    key = request.params["param"].split(",")[0]
    is_us = key.startswith("us")
    if is_us != ("usfqkline" in request.path) or (is_us and "." not in key):
        return {"code": 0, "msg": "param error", "data": []}
    rows = [[day, "1.00", close, "2000.00", "1.00", "500"] for day, close in CLOSES.items()]
    return {"code": 0, "data": {key: {"day" if is_us else "qfqday": rows}}}


def yahoo(request):
    close = {"5d": 1120.0, "1mo": 700.0}[request.params["range"]]
    return {"chart": {"error": None, "result": [{"meta": {"chartPreviousClose": close}}]}}


def wikipedia(request):
    params = request.params
    if params["formatversion"] != "2" or "toolbind" not in request.headers["User-Agent"]:
        return Reply(b"Set a user agent", 403)
    pages = PAGES["zh" if "variant" in params else "en"]
    if "srsearch" in params:
        titles = [title for title in pages if params["srsearch"].lower() in title.lower()]
        return {"query": {"search": [{"title": title} for title in titles[: int(params["srlimit"])]]}}
    found = [
        {"title": title, "extract": pages[title], "fullurl": f"https://example.org/{title.replace(' ', '_')}"}
        for title in reversed(params["titles"].split("|"))
    ]
    return {"query": {"pages": found}}


def web_search(request):
    """Tavily for a POST; SearXNG, which takes no count, for a GET."""
    if request.body and request.headers["Authorization"] != f"Bearer {TAVILY_KEY}":
        return Reply({"detail": {"error": f"Invalid key: {request.headers['Authorization']}"}}, 401)
    if not request.body and request.params.get("format") != "json":
        return Reply(b"Forbidden", 403)
    query, count = (request.body["query"], request.body["max_results"]) if request.body else (request.params["q"], 25)
    results = [
        {"title": f"{query} {n}", "url": f"https://example.org/{n}", "content": "word " * 1000, "score": 0.9}
        for n in range(0 if query == "nothing" else count)
    ]
    return {"query": query, "results": results, "unresponsive_engines": []}


ROUTES = {
    "/v1/search": geocoding,
    "/v1/forecast": current,
    "/v1/air-quality": current,
    "/q=": quote,
    "/s3/": stock_names,
    "fqkline/get": stock_history,
    "/v8/finance/chart/": yahoo,
    "/w/api.php": wikipedia,
    "/search": web_search,
}


@contextmanager
def tool_services():
    """Serve every service under one `url`, which is the base URL for each of `URL_VARIABLES`."""
    services = ToolServices()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parts, content = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(parts.path, dict(parse_qsl(parts.query)), self.headers, json.loads(content or "null"))
            reply = services.answer(request)
            body = json.dumps(reply.body).encode() if isinstance(reply.body, dict | list) else reply.body
            with suppress(ConnectionError):  # The client gave up, as it should on an endless reply.
                self.send_response(reply.status)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(piece)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        services.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield services
        finally:
            server.shutdown()
