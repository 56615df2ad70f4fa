"""Finding a place with Open-Meteo's geocoder, which takes a bare name and not "Austin, TX"."""

import re
import unicodedata

from msgspec import Struct

from eldon.core.errors import ToolError
from eldon.tools.web.service import Service

_COORDINATES = re.compile(r"(-?\d{1,2}(?:\.\d+)?)\s*,\s*(-?\d{1,3}(?:\.\d+)?)")
_SHORT_NAMES = """
    AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado, CT Connecticut, DE Delaware,
    DC District of Columbia, FL Florida, GA Georgia, HI Hawaii, ID Idaho, IL Illinois, IN Indiana, IA Iowa, KS Kansas,
    KY Kentucky, LA Louisiana, ME Maine, MD Maryland, MA Massachusetts, MI Michigan, MN Minnesota, MS Mississippi,
    MO Missouri, MT Montana, NE Nebraska, NV Nevada, NH New Hampshire, NJ New Jersey, NM New Mexico, NY New York,
    NC North Carolina, ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, PA Pennsylvania, RI Rhode Island,
    SC South Carolina, SD South Dakota, TN Tennessee, TX Texas, UT Utah, VT Vermont, VA Virginia, WA Washington,
    WV West Virginia, WI Wisconsin, WY Wyoming, AB Alberta, BC British Columbia, MB Manitoba, NB New Brunswick,
    NL Newfoundland and Labrador, NS Nova Scotia, NT Northwest Territories, NU Nunavut, ON Ontario,
    PE Prince Edward Island, QC Quebec, SK Saskatchewan, YT Yukon, ACT Australian Capital Territory,
    NSW New South Wales, NT Northern Territory, QLD Queensland, SA South Australia, TAS Tasmania, VIC Victoria,
    WA Western Australia, UK United Kingdom, USA United States, UAE United Arab Emirates
"""


class Place(Struct):
    name: str
    latitude: float
    longitude: float
    admin1: str = ""
    admin2: str = ""
    country: str = ""
    country_code: str = ""

    def __str__(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, [self.name, self.admin1, self.country])))

    def is_in(self, region: str) -> bool:
        spelled_out = re.findall(rf"\b{re.escape(_plain(region).upper())} ([\w ]+)", _SHORT_NAMES)
        own = (self.admin1, self.admin2, self.country, self.country_code)
        return not {_plain(name) for name in (region, *spelled_out)}.isdisjoint(map(_plain, own))


class _Places(Struct):
    results: list[Place] = []


async def locate(geocoder: Service, location: str) -> Place:
    if (pair := _COORDINATES.fullmatch(location.strip())) and abs(float(pair[1])) <= 90 and abs(float(pair[2])) <= 180:
        return Place(pair[0], float(pair[1]), float(pair[2]))
    namesakes: list[Place] = []
    for name, regions in _readings(location):
        places = (await geocoder.get("/v1/search", _Places, name=name, count=100)).results
        if fitting := [place for place in places if all(map(place.is_in, regions))]:
            return fitting[0]
        namesakes = namesakes or places
    known = "; ".join(list(dict.fromkeys(map(str, namesakes)))[:5])
    raise ToolError(f"No such place was found. {f'Did you mean one of: {known}?' if known else 'Try a nearby city.'}")


def _readings(location: str) -> list[tuple[str, list[str]]]:
    """Each way to split `location` into a name and the regions that it lies in."""
    parts = [part.strip() for part in location.split(",") if part.strip()]
    if len(parts) > 1:  # A postcode after the state adds nothing.
        return [(parts[0], [region for part in parts[1:] if (region := re.sub(r"[\d -]+$", "", part))])]
    words = "".join(parts).split()
    cuts = range(len(words), max(len(words) - 3, 0), -1)
    return [(" ".join(words[:cut]), [" ".join(words[cut:])] if words[cut:] else []) for cut in cuts]


def _plain(name: str) -> str:
    """Without case, accents, dots or a leading "the"."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.sub(r"[.\u0300-\u036f]|^the ", "", letters)
