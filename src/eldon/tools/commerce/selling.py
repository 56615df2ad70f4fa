"""Putting a listing on eBay: an inventory item, an offer, which is the draft, and then publishing."""

import hashlib
from urllib.parse import quote

from msgspec import Struct

from eldon.core.errors import ToolError
from eldon.core.events import Question
from eldon.safety.gate import Gate
from eldon.tools.commerce.ebay import SELLING, Category, Ebay
from eldon.tools.commerce.listing import LANGUAGE_AND_CURRENCY, Listing
from eldon.tools.commerce.settings import CommerceSettings
from eldon.tools.context import ToolContext

_INVENTORY = "/sell/inventory/v1"
_FORMAT = "FIXED_PRICE"
_NEEDED_TO_PUBLISH = ("ebay_location", "ebay_fulfillment_policy", "ebay_payment_policy", "ebay_return_policy")


class _Offer(Struct, rename="camel"):
    offer_id: str
    status: str = ""
    marketplace_id: str = ""
    format: str = ""


class _Offers(Struct):
    total: int
    offers: list[_Offer] = []


class _Published(Struct, rename="camel"):
    listing_id: str


async def sell(ctx: ToolContext, listing: Listing, *, publish: bool) -> str:
    ebay = ctx.resources.get(Ebay)
    if publish:
        _clear_to_publish(ctx.gate, listing, ebay.settings)
    for image in listing.images:  # eBay will fetch it, so it could carry as much as a request of ours.
        ctx.gate.request("GET", image)

    earlier = await _own_draft(ebay, listing)
    category = await _category(ebay, listing)
    if publish and not category:
        raise ToolError("eBay suggests no category for this. Give category, as its number or in other words.")
    offer_id = await _save(ebay, listing, category, earlier)
    about = f"{listing.terms(ebay.settings)}, category {(category.name or category.id) if category else 'not set'}"
    if publish:
        return ebay.discreet(f"Published as eBay item {await _publish(ebay, offer_id)}: {about}.")
    saved = "Replaced the draft with this title" if earlier else "Saved a draft"
    return ebay.discreet(f"{saved} (offer {offer_id}): {about}. It is not for sale yet.")


def _clear_to_publish(gate: Gate, listing: Listing, settings: CommerceSettings) -> None:
    if lacking := settings.lacking(*_NEEDED_TO_PUBLISH):
        raise ToolError(f"Nothing was sent. Only a draft is possible until the user does this: {lacking}")
    if not listing.images:
        raise ToolError("Nothing was sent. eBay publishes nothing without images. Ask the user for a photo's URL.")
    shown = listing.in_full(settings)
    key = f"publish:{hashlib.sha256(shown.encode()).hexdigest()[:16]}"
    gate.require(Question(key, f"Publish this on {settings.ebay_marketplace}, where fees may apply", shown))


async def _own_draft(ebay: Ebay, listing: Listing) -> str | None:
    """The offer to update, if there is one. Raises unless it is certain that the SKU is not live anywhere."""
    reply = await ebay.send(SELLING, "GET", f"{_INVENTORY}/offer", params={"sku": listing.sku, "limit": 100})
    if reply.response.status_code == 404:
        return None
    found = ebay.parse(reply, _Offers)
    # Writing the inventory item would change every live listing of its SKU at once.
    if found.total > len(found.offers) or any(offer.status != "UNPUBLISHED" for offer in found.offers):
        raise ToolError(
            "A listing with this title is already published; it was left as it is. Another needs its own title."
        )
    ours = (ebay.settings.ebay_marketplace, _FORMAT)
    return next((offer.offer_id for offer in found.offers if (offer.marketplace_id, offer.format) == ours), None)


async def _category(ebay: Ebay, listing: Listing) -> Category | None:
    if listing.category.isdecimal():
        return Category(listing.category)
    return await ebay.suggest_category(listing.category or listing.title)


async def _save(ebay: Ebay, listing: Listing, category: Category | None, offer_id: str | None) -> str:
    marketplace = ebay.settings.ebay_marketplace
    language = LANGUAGE_AND_CURRENCY[marketplace][0]
    item_path = f"{_INVENTORY}/inventory_item/{listing.sku}"
    ebay.check(await ebay.send(SELLING, "PUT", item_path, language, json=listing.inventory_item()))
    offer = listing.offer(ebay.settings, category.id if category else "")
    if offer_id:
        ebay.check(await ebay.send(SELLING, "PUT", _offer_path(offer_id), language, json=offer))
        return offer_id
    offer |= {"sku": listing.sku, "marketplaceId": marketplace, "format": _FORMAT}
    return ebay.parse(await ebay.send(SELLING, "POST", f"{_INVENTORY}/offer", language, json=offer), _Offer).offer_id


async def _publish(ebay: Ebay, offer_id: str) -> str:
    try:
        return (await ebay.call(SELLING, "POST", f"{_offer_path(offer_id)}/publish", _Published)).listing_id
    except ToolError as error:
        raise ToolError(f"{error} The draft is saved. A call with the same title can't list it twice.") from None


def _offer_path(offer_id: str) -> str:
    return f"{_INVENTORY}/offer/{quote(offer_id, safe='')}"
