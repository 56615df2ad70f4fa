"""Every outside service that the tools use, on one loopback server."""

from contextlib import contextmanager

from tests.support.loopback import loopback
from tests.tools.commerce.fake_ebay import KEYS, FakeEbay
from tests.tools.web.test_weather import open_meteo

_SETTINGS = {"web": ("searxng", "geocoding", "forecast"), "commerce": ("upcitemdb", "openfoodfacts", "ebay")}


@contextmanager
def services(pages):
    """Gives its URL, and the config.toml that points there. `pages` are by path, and a search finds /article."""
    ebay = FakeEbay()
    ebay.listings = [{"title": "Lamp", "price": {"value": "12.50", "currency": "USD"}, "itemWebUrl": "https://e.test"}]

    def respond(seen):
        if seen.path.startswith("/v1/"):
            return open_meteo(seen)
        answers = pages | {
            "/search": {"results": [{"url": f"{served.url}/article", "title": "Lamps", "content": "On polish."}]},
            "/api": {"method": seen.method},
            "/prod/trial/lookup": {"code": "OK", "total": 1, "items": [{"title": "Tissues"}]},
            "/favicon.ico": b"",
        }
        return answers[seen.path] if seen.path in answers else ebay(seen)

    with loopback(respond) as served:
        web, commerce = ("".join(f'{name}_url = "{served.url}"\n' for name in names) for names in _SETTINGS.values())
        yield served.url, f"[web]\n{web}[commerce]\n{commerce}{KEYS}"
