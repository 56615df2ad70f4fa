"""What an item is offered for on eBay or, with eBay's approval, what it sold for."""

from decimal import Decimal
from statistics import median, mode

from msgspec import Struct

from eldon.core.errors import ToolError
from eldon.core.text import count, one_line
from eldon.tools.commerce.ebay import BROWSING, SALES_HISTORY, Denied, Ebay
from eldon.tools.context import ToolContext

SAMPLE = 50
_EXAMPLES = 4


class _Amount(Struct):
    value: Decimal
    currency: str


class _Item(Struct, rename="camel"):
    title: str = ""
    condition: str = ""
    item_web_url: str = ""
    price: _Amount | None = None
    last_sold_price: _Amount | None = None


class _Page(Struct, rename="camel"):
    total: int
    item_summaries: list[_Item] = []
    item_sales: list[_Item] = []


async def look_up(ctx: ToolContext, query: str, *, sold: bool) -> str:
    if not (query := query.strip()):
        raise ToolError("Say what to look for.")
    ebay = ctx.resources.get(Ebay)
    if sold:
        page = await _sales(ebay, query)
        priced = [(item.last_sold_price, item) for item in page.item_sales if item.last_sold_price]
    else:
        params = {"q": query, "limit": SAMPLE}
        page = await ebay.call(BROWSING, "GET", "/buy/browse/v1/item_summary/search", _Page, params=params)
        priced = [(item.price, item) for item in page.item_summaries if item.price]
    if not priced:
        return f"No {'sale' if sold else 'listing'} matches. Try fewer words."
    what = "Sold prices in the last 90 days" if sold else "Asking prices (not sold prices)"
    return ebay.discreet(f"{what}, before shipping, {_summary(priced, page.total)}")


async def _sales(ebay: Ebay, query: str) -> _Page:
    if not (category := await ebay.suggest_category(query)):
        return _Page(0)
    path = "/buy/marketplace_insights/v1_beta/item_sales/search"
    params = {"q": query, "category_ids": category.id, "limit": SAMPLE}
    try:
        return await ebay.call(SALES_HISTORY, "GET", path, _Page, params=params)
    except Denied:
        raise ToolError(
            "Sold prices need eBay's approval for its Marketplace Insights API, which these keys don't have. "
            "Mode active gives asking prices; tell the user that they are not sold prices."
        ) from None


def _summary(priced: list[tuple[_Amount, _Item]], total: int) -> str:
    currency = mode(amount.currency for amount, _ in priced)
    alike = [(amount.value, item) for amount, item in priced if amount.currency == currency]
    values = [value for value, _ in alike]
    lines = [
        f"from the best {len(values)} of {count(max(total, len(values)), 'match', 'matches')}: "
        f"median {median(values):.2f} {currency}, from {min(values):.2f} to {max(values):.2f}"
    ]
    for value, item in alike[:_EXAMPLES]:
        about = [f"{value:.2f}", item.condition, one_line(item.title, 80), item.item_web_url.partition("?")[0]]
        lines.append(" | ".join(filter(None, about)))
    return "\n".join(lines)
