"""Finding a barcode's product: in UPCitemdb, then in Open Food Facts."""

from msgspec import Struct

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.tools.commerce.barcodes import checked
from eldon.tools.commerce.settings import CommerceSettings
from eldon.tools.context import ToolContext
from eldon.tools.web.client import Client
from eldon.tools.web.service import Service

Facts = dict[str, str | None]


async def look_up(ctx: ToolContext, upc: str) -> str:
    code, client = checked(upc), ctx.resources.get(Client)
    settings = ctx.settings.section("commerce", CommerceSettings)
    sources = [
        (Service("UPCitemdb", settings.upcitemdb_url, client), _from_upcitemdb),
        (Service("Open Food Facts", settings.openfoodfacts_url, client), _from_open_food_facts),
    ]
    outcomes, has_failed = [], False
    for service, ask in sources:
        try:
            facts = await ask(service, code)
        except ToolError as error:
            outcomes.append(str(error))
            has_failed = True
            continue
        if lines := [f"{label}: {one_line(value, 300)}" for label, value in facts.items() if value]:
            return "\n".join([*lines, f"Source: {service.name}"])
        outcomes.append(f"{service.name} doesn't have it.")
    if has_failed:
        raise ToolError(" ".join(outcomes))
    return " ".join([*outcomes, "Try web_search."])


class _Item(Struct):
    title: str | None = None
    brand: str | None = None
    model: str | None = None
    category: str | None = None
    description: str | None = None
    currency: str | None = None
    lowest_recorded_price: float | str | None = None
    highest_recorded_price: float | str | None = None


class _Items(Struct):
    items: list[_Item]


async def _from_upcitemdb(service: Service, code: str) -> Facts:
    reply = await service.send("GET", "/prod/trial/lookup", params={"upc": code})
    # It calls a code invalid if it is outside the ranges that it covers.
    if reply.response.status_code in (400, 404) or not (items := service.parse(reply, _Items).items):
        return {}
    item = items[0]
    prices = " to ".join(str(price) for price in (item.lowest_recorded_price, item.highest_recorded_price) if price)
    return {
        "Name": item.title,
        "Brand": item.brand,
        "Model": item.model,
        "Category": item.category,
        "Description": item.description,
        "Recorded shop prices": prices and f"{prices} {item.currency or 'USD'}",
    }


class _Food(Struct):
    product_name: str | None = None
    brands: str | None = None
    quantity: str | None = None


class _Lookup(Struct):
    status: int
    product: _Food | None = None


async def _from_open_food_facts(service: Service, code: str) -> Facts:
    # In the path, since it wants the commas unescaped.
    reply = await service.send("GET", f"/api/v2/product/{code}?fields={','.join(_Food.__struct_fields__)}")
    if reply.response.status_code == 404 or not (food := service.parse(reply, _Lookup).product):
        return {}
    return {"Name": food.product_name, "Brand": food.brands, "Size": food.quantity}
