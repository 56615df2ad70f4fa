"""The `commerce` toolset. The declarations are here; the work is imported when a tool first runs."""

from typing import Literal

from eldon.core.tool import Effect, Toolset, tool
from eldon.tools.commerce.settings import missing_for_browsing, missing_for_selling
from eldon.tools.context import ToolContext

Condition = Literal["new", "open_box", "refurbished", "used", "for_parts"]

_DEADLINE = 300


@tool(effect=Effect.NETWORK, deadline=_DEADLINE, quotes=True)
async def upc_lookup(ctx: ToolContext, upc: str) -> str:
    """Name the product with this UPC, EAN or ISBN."""
    from eldon.tools.commerce.products import look_up

    return await look_up(ctx, upc)


@tool(effect=Effect.NETWORK, deadline=_DEADLINE, quotes=True, missing=missing_for_browsing)
async def price_lookup(ctx: ToolContext, query: str, mode: Literal["active", "sold"] = "active") -> str:
    """Prices on eBay."""
    from eldon.tools.commerce.prices import look_up

    return await look_up(ctx, query, sold=mode == "sold")


@tool(effect=Effect.NETWORK, deadline=_DEADLINE, missing=missing_for_selling)
async def ebay_list(
    ctx: ToolContext,
    title: str,
    price: float,
    description: str = "",
    condition: Condition = "used",
    category: str = "",
    quantity: int = 1,
    draft: bool = True,
    images: list[str] | None = None,
    aspects: dict[str, str] | None = None,
) -> str:
    """Draft an eBay listing, or publish it. The same title replaces its draft.

    Args:
        images: https URLs.
        aspects: Such as Brand.
    """
    from eldon.tools.commerce.listing import Listing
    from eldon.tools.commerce.selling import sell

    listing = Listing(
        title=" ".join(title.split()),
        price=price,
        description=description.strip(),
        condition=condition,
        category=category.strip(),
        quantity=quantity or 1,
        images=[url for url in images or () if url],
        aspects=aspects or {},
    )
    return await sell(ctx, listing, publish=not draft)


TOOLSET = Toolset(
    "commerce",
    "barcodes, eBay prices and listings",
    [upc_lookup, price_lookup, ebay_list],
    cues="ebay|upcs?|ean|gtin|barcodes?",
)
