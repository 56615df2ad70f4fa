import pytest

from tests.support.loopback import Answer

PLACES = [
    {"name": name, "admin1": region, "country": country, "country_code": code, "latitude": n, "longitude": -n}
    for n, (name, region, country, code) in enumerate(
        [
            ("Austin", "Texas", "United States", "US"),
            ("Austin", "Minnesota", "United States", "US"),
            ("London", "England", "United Kingdom", "GB"),
            ("London", "Ontario", "Canada", "CA"),
            ("Paris", "Île-de-France", "France", "FR"),
            ("Paris", "Texas", "United States", "US"),
            ("Las Cruces", "New Mexico", "United States", "US"),
            ("Washington", "District of Columbia", "United States", "US"),
        ]
    )
]
SERIES = {
    "weather_code": [61, 0],
    "temperature_2m_min": [-0.2, 4.0],
    "temperature_2m_max": [9.6, None],
    "precipitation_probability_max": [80, 0],
}
NOW = {"temperature_2m": 7.4, "weather_code": 3, "wind_speed_10m": 11.2}


def open_meteo(seen):
    query = seen.query
    if seen.path == "/v1/search":
        found = [place for place in PLACES if place["name"].lower() == query["name"].lower()]
        return {"results": found} if found else {"generationtime_ms": 0.1}
    assert {"latitude", "longitude"} <= query.keys()
    return {
        "current": {"time": "2027-03-05T14:15"} | {name: NOW[name] for name in query["current"].split(",")},
        "daily": {"time": ["2027-03-05", "2027-03-06"]} | {name: SERIES[name] for name in query["daily"].split(",")},
    }


@pytest.fixture
def service(eldon, serve):
    def start(respond=open_meteo, more=""):
        site = serve(respond)
        eldon.configure("config.toml", f'[web]\ngeocoding_url = "{site.url}"\nforecast_url = "{site.url}"\n{more}')
        return site

    return start


async def test_the_report(eldon, service):
    site = service()
    assert (await eldon.call("weather", location="Austin, TX")).splitlines() == [
        "Austin, Texas, United States, at 14:15 local time: overcast, 7°F, wind 11 mph",
        "Day: sky, low to high °F, chance of rain or snow",
        "Fri Mar 5: light rain, 0 to 10, 80%",
        "Sat Mar 6: clear, 4 to ?, 0%",
        "Source: Open-Meteo",
    ]
    assert site.seen[1].query.items() >= {"temperature_unit": "fahrenheit", "timezone": "auto"}.items()


@pytest.mark.parametrize(
    ("location", "latitude"),
    [
        *[("austin mn", 1), ("Austin, MN 55912, USA", 1), ("London, UK", 2), ("London, ON", 3), ("London, Canada", 3)],
        *[("Paris", 4), ("Paris, ile-de-france", 4), ("Paris Texas", 5), ("Las Cruces New Mexico", 6)],
        *[("Washington, D.C.", 7), ("-33.5, 151.2", -33.5)],
    ],
)
async def test_a_place_as_people_write_it(eldon, service, location, latitude):
    site = service()
    await eldon.call("weather", location=location)
    assert float(site.seen[-1].query["latitude"]) == latitude


@pytest.mark.parametrize(("location", "setting"), [("Paris", ""), ("Austin", 'units = "metric"')])
async def test_metric_units(eldon, service, location, setting):
    site = service(more=setting)
    assert "7°C, wind 11 km/h" in await eldon.call("weather", location=location)
    assert site.seen[-1].query["temperature_unit"] == "celsius"


async def test_another_place_is_never_given_instead(eldon, service):
    service()
    assert "Austin, Minnesota, United States?" in await eldon.error("weather", location="Austin, Germany")
    for location in ("Nowhere", " , "):
        assert "No such place" in await eldon.error("weather", location=location)


@pytest.mark.parametrize(
    ("answer", "words"),
    [(Answer({"error": True}, 400), "400"), (Answer({}, 429), "too many"), (b'{"results": [', "can't be read")],
)
async def test_a_failure_is_not_an_unknown_place(eldon, service, answer, words):
    service(answer)
    assert words in await eldon.error("weather", location="Austin")
