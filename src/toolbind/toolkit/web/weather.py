"""Current weather and air quality from Open-Meteo."""

from typing import Any, Literal

from toolbind.errors import ToolException
from toolbind.toolkit.ready import ReadyTool, check_timeout, is_chinese
from toolbind.toolkit.service import DEFAULT_TIMEOUT, OutsideService, reading_reply, setting
from toolbind.toolkit.web.places import Place, best_place, full_name, readings

_NAME = "Open-Meteo"
_CURRENT = "temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m,wind_direction_10m"
_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
_AQI_BANDS = {
    50: "good",
    100: "moderate",
    150: "unhealthy for sensitive groups",
    200: "unhealthy",
    300: "very unhealthy",
}
_CONDITIONS = {  # By WMO code.
    0: ("clear", "晴"),
    1: ("mostly clear", "晴间多云"),
    2: ("partly cloudy", "多云"),
    3: ("overcast", "阴"),
    45: ("fog", "雾"),
    48: ("rime fog", "冻雾"),
    51: ("light drizzle", "小毛毛雨"),
    53: ("drizzle", "毛毛雨"),
    55: ("dense drizzle", "大毛毛雨"),
    56: ("light freezing drizzle", "小冻毛毛雨"),
    57: ("freezing drizzle", "冻毛毛雨"),
    61: ("light rain", "小雨"),
    63: ("rain", "中雨"),
    65: ("heavy rain", "大雨"),
    66: ("light freezing rain", "小冻雨"),
    67: ("freezing rain", "冻雨"),
    71: ("light snow", "小雪"),
    73: ("snow", "中雪"),
    75: ("heavy snow", "大雪"),
    77: ("snow grains", "米雪"),
    80: ("light showers", "小阵雨"),
    81: ("showers", "阵雨"),
    82: ("violent showers", "强阵雨"),
    85: ("snow showers", "阵雪"),
    86: ("heavy snow showers", "强阵雪"),
    95: ("thunderstorm", "雷雨"),
    96: ("thunderstorm with hail", "雷雨伴有冰雹"),
    99: ("thunderstorm with heavy hail", "雷雨伴有大冰雹"),
}


class WeatherTool(ReadyTool):
    """`get_weather` with settings of your own."""

    name = "get_weather"
    description = "Use for the weather in a city now. Returns conditions, temperature, humidity, wind and air quality."

    def __init__(
        self,
        *,
        base_url: str | None = None,
        geocoding_base_url: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._base_url = base_url
        self._geocoding_base_url = geocoding_base_url
        self._seconds = check_timeout(timeout)

    def _run(self, city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> str:
        """
        Args:
            city: City name, e.g. 北京 or Paris, France
            unit: Temperature unit, e.g. celsius
        """
        with reading_reply(_NAME):
            place = self._find(city)
            where = {"latitude": place["latitude"], "longitude": place["longitude"], "timezone": "auto"}
            now = self._service("api").json("/v1/forecast", where | {"current": _CURRENT})["current"]
            facts = [*_facts(now, unit, chinese=is_chinese(city)), self._air_quality(where)]
            return f"{full_name(place)} at {now['time'].replace('T', ' ')}: {', '.join(facts)}. Source: Open-Meteo.com"

    def _service(self, host: str, own_url: str = "") -> OutsideService:
        url = own_url or setting(self._base_url, "OPEN_METEO_BASE_URL", f"https://{host}.open-meteo.com")
        return OutsideService(_NAME, url, self._seconds)

    def _find(self, city: str) -> Place:
        for sought in readings(city):
            if len(sought.name) < 2:
                raise ToolException("Give the city's name, in two characters or more, such as 北京 or Paris.")
            places = self._places_named(sought.name)
            if place := best_place(places, sought):
                return place
            if places:
                found = "; ".join(list(dict.fromkeys(map(full_name, places)))[:5])
                region = ", ".join(sought.regions)
                raise ToolException(f"No {sought.name[:50]} was found in {region[:50]!r}. There are: {found}.")
        raise ToolException(f"No place named {city[:50]!r} was found. Give only the city, or its English name.")

    def _places_named(self, name: str) -> list[Place]:
        service = self._service("geocoding-api", setting(self._geocoding_base_url, "OPEN_METEO_GEOCODING_BASE_URL"))
        # A large Chinese city may be listed only with 市, while villages have its short name.
        spellings, language = ([name, f"{name}市"], "zh") if is_chinese(name) else ([name], "en")
        replies = [service.json("/v1/search", {"name": each, "language": language, "count": 100}) for each in spellings]
        return [place for reply in replies for place in reply.get("results", [])]

    def _air_quality(self, where: dict[str, Any]) -> str:
        try:
            reply = self._service("air-quality-api").json("/v1/air-quality", where | {"current": "us_aqi"})
            with reading_reply(_NAME):
                index = reply["current"]["us_aqi"]
                band = next((band for top, band in _AQI_BANDS.items() if index <= top), "hazardous")
        except ToolException:
            return "AQI unavailable"
        return f"US AQI {index} ({band})"


def _facts(now: dict[str, Any], unit: str, *, chinese: bool) -> list[str]:
    def degrees(celsius: float) -> str:
        return f"{round(celsius * 9 / 5 + 32, 1):g}°F" if unit == "fahrenheit" else f"{celsius:g}°C"

    facts = [_CONDITIONS.get(now["weather_code"], ("conditions unknown", "天气现象未知"))[chinese]]
    facts.append(degrees(now["temperature_2m"]))
    if (feels_like := now.get("apparent_temperature")) is not None:
        facts.append(f"feels like {degrees(feels_like)}")
    if (humidity := now.get("relative_humidity_2m")) is not None:
        facts.append(f"humidity {humidity}%")
    if (speed := now.get("wind_speed_10m")) is not None:
        bearing = now.get("wind_direction_10m")
        facts.append(f"wind {speed:g} km/h" + ("" if bearing is None else f" from {_COMPASS[round(bearing / 45) % 8]}"))
    return facts


get_weather = WeatherTool()
