"""A listing: its limits, how it reads to the user, and the two records that eBay makes of it."""

import hashlib
import html
from dataclasses import dataclass
from typing import Any

from eldon.core.errors import ToolError
from eldon.tools.commerce.settings import CommerceSettings

MAX_TITLE = 80
MAX_DESCRIPTION = 4000
MAX_IMAGES = 24

LANGUAGE_AND_CURRENCY = {
    "EBAY_US": ("en-US", "USD"),
    "EBAY_GB": ("en-GB", "GBP"),
    "EBAY_CA": ("en-CA", "CAD"),
    "EBAY_AU": ("en-AU", "AUD"),
    "EBAY_DE": ("de-DE", "EUR"),
    "EBAY_FR": ("fr-FR", "EUR"),
    "EBAY_IT": ("it-IT", "EUR"),
    "EBAY_ES": ("es-ES", "EUR"),
}
# eBay has no plain USED: USED_EXCELLENT is what its pages call "Used".
_CONDITIONS = {
    "new": "NEW",
    "open_box": "NEW_OTHER",
    "refurbished": "SELLER_REFURBISHED",
    "used": "USED_EXCELLENT",
    "for_parts": "FOR_PARTS_OR_NOT_WORKING",
}


@dataclass(frozen=True)
class Listing:
    title: str
    price: float
    description: str
    condition: str
    category: str
    """eBay's number for it, or words to find it by."""
    quantity: int
    images: list[str]
    aspects: dict[str, str]

    def __post_init__(self) -> None:
        if not 0 < len(self.title) <= MAX_TITLE:
            raise ToolError(f"The title has {len(self.title)} characters. Give 1 to {MAX_TITLE}.")
        if self.price <= 0 or round(self.price, 2) != self.price:
            raise ToolError("Give a price above 0, with at most two decimals.")
        if self.quantity < 1:
            raise ToolError("Give a quantity of 1 or more.")
        if (excess := len(self._description_html) - MAX_DESCRIPTION) > 0:
            raise ToolError(f"Shorten the description by {excess:,} characters; eBay takes {MAX_DESCRIPTION:,}.")
        if len(self.images) > MAX_IMAGES or not all(url.startswith("https://") for url in self.images):
            raise ToolError(f"eBay takes up to {MAX_IMAGES} images, each an https URL. It can't take a file.")

    @property
    def sku(self) -> str:
        """Made from the title, so that a call which is repeated finds its own draft and lists nothing twice."""
        return f"ELDON{hashlib.sha256(self.title.casefold().encode()).hexdigest()[:20].upper()}"

    def terms(self, settings: CommerceSettings) -> str:
        currency = LANGUAGE_AND_CURRENCY[settings.ebay_marketplace][1]
        return f"{self.price:.2f} {currency}, {self.condition}, quantity {self.quantity}"

    def in_full(self, settings: CommerceSettings) -> str:
        category = self.category if self.category.isdecimal() else f"eBay's choice for {self.category or 'the title'}"
        aspects = (f"{name}: {value}" for name, value in self.aspects.items())
        lines = [self.title, self.terms(settings), f"Category: {category}", *aspects, *self.images, self.description]
        return "\n".join(lines).rstrip()

    def inventory_item(self) -> dict[str, Any]:
        product = {
            "title": self.title,
            "description": self._description_html,
            "imageUrls": self.images,
            "aspects": {name: [value] for name, value in self.aspects.items()},
        }
        return {
            "product": _filled(product),
            "condition": _CONDITIONS[self.condition],
            "availability": {"shipToLocationAvailability": {"quantity": self.quantity}},
        }

    def offer(self, settings: CommerceSettings, category_id: str) -> dict[str, Any]:
        """The part of an offer that can be changed after it is made."""
        policies = {
            "fulfillmentPolicyId": str(settings.ebay_fulfillment_policy),
            "paymentPolicyId": str(settings.ebay_payment_policy),
            "returnPolicyId": str(settings.ebay_return_policy),
        }
        price = {"value": f"{self.price:.2f}", "currency": LANGUAGE_AND_CURRENCY[settings.ebay_marketplace][1]}
        return _filled(
            {
                "availableQuantity": self.quantity,
                "categoryId": category_id,
                "listingDescription": self._description_html,
                "listingDuration": "GTC",
                "listingPolicies": _filled(policies),
                "merchantLocationKey": settings.ebay_location,
                "pricingSummary": {"price": price},
            }
        )

    @property
    def _description_html(self) -> str:
        """eBay shows a description as HTML, and won't publish without one."""
        return "<br>".join(html.escape(self.description or self.title, quote=False).splitlines())


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
