import pytest

from tests.support.tool_services import Reply, tool_services
from toolbind.toolkit import WeatherTool, get_weather


def test_a_chinese_name_finds_the_capital_not_the_village(services):
    assert get_weather("北京") == (
        "北京市, 中国 at 2026-12-01 09:15: 多云, 3.5°C, feels like 0.2°C, humidity 40%, wind 9.4 km/h from NW, "
        "US AQI 62 (moderate). Source: Open-Meteo.com"
    )
    assert services.requests[-1].params["latitude"] == "39.9"


@pytest.mark.parametrize(
    ("city", "place"),
    [
        ("北京市", "北京市"),
        ("北京市朝阳区", "北京市"),
        ("杭州市", "杭州, 浙江"),
        ("浙江省杭州市", "杭州, 浙江"),
        ("杭州，中国", "杭州, 浙江"),
        (" paris ", "Paris, Île-de-France"),
        ("Paris, Texas", "Paris, Texas"),
        ("Paris, USA", "Paris, Texas"),
        ("Paris, TX", "Paris, Texas"),
        ("Paris, tx 75460, U.S.A.", "Paris, Texas"),
        ("Paris Texas", "Paris, Texas"),
        ("Paris, Ile de France", "Paris, Île-de-France"),
        ("浙江杭州", "杭州, 浙江"),
        ("浙江 杭州", "杭州, 浙江"),
        ("杭州, 浙江省, China", "杭州, 浙江"),
        ("Bath", "Bath, England"),
    ],
)
def test_place_names(services, city, place):
    assert get_weather(city).startswith(place)


def test_fahrenheit(services):
    assert "partly cloudy, 38.3°F, feels like 32.4°F" in get_weather.invoke({"city": "Paris", "unit": "fahrenheit"})


@pytest.mark.parametrize(
    ("city", "expected"),
    [
        ("Atlantis", "No place named 'Atlantis'"),
        ("Paris, Ontario", "No Paris was found in 'Ontario'. There are: Paris, Texas"),
        ("Paris, TN", "No Paris"),
        ("江苏杭州", "No 杭州"),
        ("京", "two characters"),
    ],
)
def test_an_unknown_city(services, refusal, city, expected):
    assert expected in refusal(get_weather, city=city)


@pytest.mark.parametrize("reply", [Reply({}, 500), Reply({"current": {"us_aqi": None}})])
def test_the_weather_survives_without_air_quality(services, reply):
    services.overrides["air-quality"] = reply
    assert "3.5°C" in (report := get_weather("Paris"))
    assert "AQI unavailable" in report


def test_geocoding_can_have_a_server_of_its_own(services):
    with tool_services() as names:
        WeatherTool(geocoding_base_url=names.url)("Paris")
    assert [request.path for request in names.requests] == ["/v1/search"]
    assert [request.path for request in services.requests] == ["/v1/forecast", "/v1/air-quality"]
