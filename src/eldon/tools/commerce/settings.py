"""The `[commerce]` table of config.toml."""

from typing import Literal

from msgspec import Struct

from eldon.core.settings import Settings
from eldon.tools.web.settings import BaseUrl

Marketplace = Literal["EBAY_US", "EBAY_GB", "EBAY_CA", "EBAY_AU", "EBAY_DE", "EBAY_FR", "EBAY_IT", "EBAY_ES"]


class CommerceSettings(Struct, frozen=True):
    upcitemdb_url: BaseUrl = "https://api.upcitemdb.com"
    openfoodfacts_url: BaseUrl = "https://world.openfoodfacts.org"
    ebay_url: BaseUrl = "https://api.ebay.com"
    ebay_marketplace: Marketplace = "EBAY_US"

    ebay_client_id: str = ""
    ebay_client_secret: str = ""
    ebay_refresh_token: str = ""

    ebay_location: str = ""
    ebay_fulfillment_policy: str | int = ""
    ebay_payment_policy: str | int = ""
    ebay_return_policy: str | int = ""

    def lacking(self, *names: str) -> str | None:
        """What the user must do, if any of these settings is empty."""
        unset = [name for name in names if not getattr(self, name)]
        return f"Set {', '.join(unset)} under [commerce] in config.toml." if unset else None


def missing_for_browsing(settings: Settings) -> str | None:
    return settings.section("commerce", CommerceSettings).lacking("ebay_client_id", "ebay_client_secret")


def missing_for_selling(settings: Settings) -> str | None:
    commerce = settings.section("commerce", CommerceSettings)
    return commerce.lacking("ebay_client_id", "ebay_client_secret", "ebay_refresh_token")
