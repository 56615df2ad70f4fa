"""A stand-in for eBay that enforces the scopes, headers and fields of its published contract."""

import re
import secrets
from base64 import b64encode
from urllib.parse import parse_qsl

from tests.support.loopback import Answer

CLIENT_ID, SECRET, REFRESH = "Zed-app-PRD-1c9f2ab77-90d1", "PRD-77e1c0ffee12-aa01-4b", "v^1.1#i^1#r^1#t^Ul4xMF8/Qk+Fz=="
KEYS = f'ebay_client_id = "{CLIENT_ID}"\nebay_client_secret = "{SECRET}"\nebay_refresh_token = "{REFRESH}"\n'
POLICIES = (
    'ebay_location = "home"\nebay_fulfillment_policy = 61\nebay_payment_policy = "62"\nebay_return_policy = "63"\n'
)
BASE = "https://api.ebay.com/oauth/api_scope"

_SCOPES = {"/sell/": f"{BASE}/sell.inventory", "/buy/marketplace_insights/": f"{BASE}/buy.marketplace.insights"}
_CONDITIONS = ("NEW", "NEW_OTHER", "SELLER_REFURBISHED", "USED_EXCELLENT", "FOR_PARTS_OR_NOT_WORKING")
_TO_PUBLISH = (
    *("condition", "product.title", "product.description", "product.aspects", "product.imageUrls"),
    *("availability.shipToLocationAvailability.quantity", "categoryId", "listingDuration", "merchantLocationKey"),
    *("pricingSummary.price.value", "pricingSummary.price.currency", "listingPolicies.fulfillmentPolicyId"),
    *("listingPolicies.paymentPolicyId", "listingPolicies.returnPolicyId"),
)


def refusal(status, message):
    return Answer({"errors": [{"errorId": 1, "message": message}]}, status)


class FakeEbay:
    def __init__(self):
        self.granted, self.lifetime = {BASE}, 7200
        self.tokens, self.items, self.offers, self.listings, self.sales = {}, {}, {}, [], []
        self.faults = {}
        """By the end of a path: a function that answers in its place."""

    def __call__(self, seen):
        if fault := next((fault for end, fault in self.faults.items() if seen.path.endswith(end)), None):
            return fault(seen)
        if seen.path == "/identity/v1/oauth2/token":
            return self._token(seen, dict(parse_qsl(seen.body.decode())))
        needed = next((scope for start, scope in _SCOPES.items() if seen.path.startswith(start)), BASE)
        if (scope := self.tokens.get(seen.headers["Authorization"].removeprefix("Bearer "))) != needed:
            return refusal(403, "Access denied") if scope else refusal(401, "Invalid access token")
        if seen.body and not seen.headers["Content-Language"]:
            return refusal(400, "Invalid value for header Content-Language.")
        match [seen.method, *seen.path.split("/")[4:]]:
            case ["GET", "item_summary", "search"]:
                return _page("itemSummaries", self.listings, seen)
            case ["GET", "item_sales", "search"] if "category_ids" in seen.query:
                return _page("itemSales", self.sales, seen)
            case ["GET", "get_default_category_tree_id"]:
                return {"categoryTreeId": "0"}
            case ["GET", "category_tree", "0", "get_category_suggestions"]:
                found = {"categorySuggestions": [{"category": {"categoryId": "112581", "categoryName": "Lamps"}}]}
                return found if "lamp" in seen.query["q"].lower() else Answer(status=204)
            case ["GET", "offer"]:
                offers = [offer for offer in self.offers.values() if offer["sku"] == seen.query["sku"]]
                return {"total": len(offers), "offers": offers} if offers else refusal(404, "No such offer.")
            case ["PUT", "inventory_item", sku]:
                return self._put_item(sku, seen.json())
            case ["POST", "offer"]:
                return self._create(seen.json())
            case ["PUT", "offer", number]:
                kept = ("offerId", "status", "sku", "marketplaceId", "format")
                self.offers[number] = seen.json() | {name: self.offers[number][name] for name in kept}
                return Answer(status=204)
            case ["POST", "offer", number, "publish"]:
                return self._publish(self.offers[number])
        return refusal(400, "No such call.")

    def _token(self, seen, form):
        if seen.headers["Authorization"] != f"Basic {b64encode(f'{CLIENT_ID}:{SECRET}'.encode()).decode()}":
            return Answer({"error": "invalid_client"}, 401)
        if form["grant_type"] == "refresh_token" and form["refresh_token"] != REFRESH:
            return Answer({"error": "invalid_grant", "error_description": form["refresh_token"]}, 400)
        if form["grant_type"] == "client_credentials" and form["scope"] not in self.granted:
            return Answer({"error": "invalid_scope"}, 400)
        self.tokens[token := f"v^1.1#{secrets.token_hex(40)}"] = form["scope"]
        return {"access_token": token, "expires_in": self.lifetime}

    def _put_item(self, sku, item):
        product = item["product"]
        is_too_long = len(product["title"]) > 80 or len(product["description"]) > 4000
        if is_too_long or not re.fullmatch("[A-Za-z0-9]{1,50}", sku) or item["condition"] not in _CONDITIONS:
            return refusal(400, "Invalid inventory item.")
        self.items[sku] = item
        return Answer(status=204)

    def _create(self, offer):
        if offer["sku"] not in self.items or offer["format"] != "FIXED_PRICE":
            return refusal(400, "Invalid offer.")
        if any(all(old[name] == offer[name] for name in ("sku", "marketplaceId")) for old in self.offers.values()):
            return refusal(400, "The offer already exists.")
        number = str(500 + len(self.offers))
        self.offers[number] = offer | {"offerId": number, "status": "UNPUBLISHED"}
        return Answer({"offerId": number}, 201)

    def _publish(self, offer):
        for path in _TO_PUBLISH:
            value = self.items[offer["sku"]] | offer
            for name in path.split("."):
                value = value.get(name, {})
            if not value:
                return refusal(400, f"{path} is missing.")
        offer["status"] = "PUBLISHED"
        return {"listingId": "1100042"}


def _page(name, items, seen):
    return {"total": len(items)} | ({name: items[: int(seen.query["limit"])]} if items else {})
