"""The `[web]` table of config.toml."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

BaseUrl = Annotated[str, Meta(pattern="^https?://")]


class WebSettings(Struct, frozen=True):
    searxng_url: BaseUrl | None = None
    region: Annotated[str, Meta(pattern="^[A-Za-z]{2}-[A-Za-z]{2,3}$")] = "us-en"
    geocoding_url: BaseUrl = "https://geocoding-api.open-meteo.com"
    forecast_url: BaseUrl = "https://api.open-meteo.com"
    units: Literal["local", "metric", "imperial"] = "local"
    timeout: Annotated[float, Meta(gt=0, le=120)] = 30
