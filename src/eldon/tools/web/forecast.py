"""The weather, from Open-Meteo."""

from datetime import date
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import astuple

from eldon.tools.context import ToolContext
from eldon.tools.web.client import Client
from eldon.tools.web.places import locate
from eldon.tools.web.service import Service

# The World Meteorological Organization's codes.
_SKIES = {
    "clear": (0,),
    "mostly clear": (1,),
    "partly cloudy": (2,),
    "overcast": (3,),
    "fog": (45, 48),
    "drizzle": (51, 53, 55),
    "freezing drizzle": (56, 57),
    "light rain": (61,),
    "rain": (63,),
    "heavy rain": (65,),
    "freezing rain": (66, 67),
    "light snow": (71, 77),
    "snow": (73,),
    "heavy snow": (75,),
    "showers": (80, 81),
    "violent showers": (82,),
    "snow showers": (85, 86),
    "thunderstorm": (95,),
    "thunderstorm with hail": (96, 99),
}


class _Now(Struct):
    time: str
    temperature_2m: float | None = None
    weather_code: int | None = None
    wind_speed_10m: float | None = None


class _Days(Struct):
    time: list[date] = []
    weather_code: list[int | None] = []
    temperature_2m_min: list[float | None] = []
    temperature_2m_max: list[float | None] = []
    precipitation_probability_max: list[float | None] = []


class _Forecast(Struct):
    current: _Now
    daily: _Days


async def report(ctx: ToolContext, location: str) -> str:
    client = ctx.resources.get(Client)
    settings = client.settings
    place = await locate(Service("Open-Meteo", settings.geocoding_url, client), location)
    imperial = settings.units == "imperial" or (settings.units == "local" and place.country_code == "US")
    forecast = await Service("Open-Meteo", settings.forecast_url, client).get(
        "/v1/forecast",
        _Forecast,
        latitude=place.latitude,
        longitude=place.longitude,
        timezone="auto",
        current=",".join(_Now.__struct_fields__[1:]),
        daily=",".join(_Days.__struct_fields__[1:]),
        temperature_unit="fahrenheit" if imperial else "celsius",
        wind_speed_unit="mph" if imperial else "kmh",
    )
    degrees, speed = ("°F", "mph") if imperial else ("°C", "km/h")
    now = forecast.current
    lines = [
        f"{place}, at {now.time.partition('T')[2]} local time: {_sky(now.weather_code)}, "
        f"{_whole(now.temperature_2m)}{degrees}, wind {_whole(now.wind_speed_10m)} {speed}",
        f"Day: sky, low to high {degrees}, chance of rain or snow",
    ]
    for day, code, low, high, chance in zip_longest(*astuple(forecast.daily)):
        if day:
            lines.append(f"{day:%a %b} {day.day}: {_sky(code)}, {_whole(low)} to {_whole(high)}, {_whole(chance)}%")
    return "\n".join([*lines, "Source: Open-Meteo"])


def _sky(code: int | None) -> str:
    return next((words for words, codes in _SKIES.items() if code in codes), "?")


def _whole(value: float | None) -> str:
    return "?" if value is None else str(round(value))
