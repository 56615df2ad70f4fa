import json
from urllib.parse import quote

import pytest

from eldon.core.events import ApprovalAsked
from tests.support.loopback import Answer
from tests.support.script import call
from tests.tools.commerce.fake_ebay import BASE, CLIENT_ID, KEYS, POLICIES, REFRESH, SECRET, FakeEbay, refusal

LAMP = {"title": "Brass lamp", "price": 19.9}
FOR_SALE = LAMP | {"draft": False, "images": ["https://photos.test/1.jpg"], "aspects": {"Brand": "Aladdin"}}


@pytest.fixture
def ebay(eldon, serve):
    fake = FakeEbay()
    site = serve(fake)
    fake.seen = site.seen
    fake.configure = lambda text: eldon.configure("config.toml", f'[commerce]\nebay_url = "{site.url}"\n{text}')
    fake.configure(KEYS + POLICIES)
    return fake


async def yes(_):
    return "always"


def priced(value, field="price", currency="USD"):
    return {"title": "Lamp", field: {"value": value, "currency": currency}, "itemWebUrl": "https://e.test/1?track=2"}


def grants(ebay):
    return sum(seen.path.endswith("/token") for seen in ebay.seen)


async def test_without_keys_the_tools_are_not_offered(eldon):
    assert "Set ebay_client_id, ebay_client_secret under" in await eldon.error("price_lookup", query="lamp")
    prompt = (await eldon.run(["Done."], "Sell it on eBay")).model.prompts[0]
    assert ("upc_lookup" in prompt, "ebay_list" in prompt, "price_lookup" in prompt) == (True, False, False)


async def test_asking_prices_say_what_they_are(eldon, ebay):
    assert "No listing matches" in await eldon.call("price_lookup", query="lamp")
    ebay.listings = [priced("9.5"), priced("900", currency="JPY"), {"title": "No price"}, *[priced("20.00")] * 70]
    lines = (await eldon.call("price_lookup", query="lamp")).splitlines()
    assert lines[:2] == [
        "Asking prices (not sold prices), before shipping, from the best 48 of 73 matches: "
        "median 20.00 USD, from 9.50 to 20.00",
        "9.50 | Lamp | https://e.test/1",
    ]


async def test_sold_prices_need_approval_and_are_never_asking_prices(eldon, ebay):
    ebay.listings, ebay.sales = [priced("20.00")], [priced("12.00", "lastSoldPrice")]
    assert "need eBay's approval" in await eldon.error("price_lookup", query="lamp", mode="sold")
    ebay.granted.add(f"{BASE}/buy.marketplace.insights")
    assert "median 12.00 USD" in await eldon.call("price_lookup", query="lamp", mode="sold")
    assert not any("browse" in seen.path for seen in ebay.seen)


@pytest.mark.parametrize(("lifetime", "withdrawn", "expected"), [(7200, False, 1), (30, False, 2), (7200, True, 2)])
async def test_a_token_is_kept_until_it_expires_or_is_withdrawn(eldon, ebay, lifetime, withdrawn, expected):
    def again(_):
        if withdrawn:
            ebay.tokens.clear()
        return call("price_lookup", query="desk")

    ebay.lifetime = lifetime
    outcome = await eldon.run([call("price_lookup", query="lamp"), again, "Done."])
    assert ([result.failed for result in outcome.results], grants(ebay)) == ([False, False], expected)


async def test_a_draft_is_the_default_and_text_stays_text(eldon, ebay):
    ebay.configure(KEYS + 'ebay_marketplace = "EBAY_DE"')
    result = await eldon.call("ebay_list", **LAMP, description="<script>x</script> & co\r\nWorks", quantity=0)
    assert result == "Saved a draft (offer 500): 19.90 EUR, used, quantity 1, category Lamps. It is not for sale yet."
    offer = ebay.offers["500"]
    assert (offer["status"], offer["pricingSummary"]["price"]) == ("UNPUBLISHED", {"value": "19.90", "currency": "EUR"})
    assert offer["listingDescription"] == "&lt;script&gt;x&lt;/script&gt; &amp; co<br>Works"
    assert ebay.seen[-1].headers["Content-Language"] == "de-DE"


async def test_publishing_asks_before_anything_is_sent(eldon, ebay):
    parked = await eldon.attempt("ebay_list", **FOR_SALE)
    assert (parked.status, ebay.seen) == ("needs_approval", [])
    assert all(words in parked.answer for words in ("Brass lamp", "19.90 USD", "Brand: Aladdin", "1.jpg"))
    outcome = await eldon.run([call("ebay_list", **FOR_SALE), "Done."], approver=yes)
    assert outcome.results[0].text.startswith("Published as eBay item 1100042")
    assert (await eldon.attempt("ebay_list", **FOR_SALE | {"price": 1})).status == "needs_approval"


async def test_a_draft_is_published_in_place(eldon, ebay):
    await eldon.call("ebay_list", **LAMP)
    assert "Replaced the draft" in await eldon.call("ebay_list", **LAMP, category="99")
    await eldon.call("ebay_list", yes=True, **FOR_SALE | {"price": 25})
    [offer] = ebay.offers.values()
    assert (offer["status"], offer["pricingSummary"]["price"]["value"]) == ("PUBLISHED", "25.00")


@pytest.mark.parametrize("obstacle", ["live", "live elsewhere", "unknown", "paged"])
async def test_a_live_sku_is_never_overwritten(eldon, ebay, obstacle):
    await eldon.call("ebay_list", yes=True, **FOR_SALE)
    before = json.dumps(ebay.items)
    if obstacle == "live elsewhere":
        ebay.configure(KEYS + 'ebay_marketplace = "EBAY_GB"')
    elif obstacle != "live":
        ebay.faults["/offer"] = lambda _: Answer("", 500) if obstacle == "unknown" else {"total": 1, "offers": []}
    await eldon.error("ebay_list", **LAMP, description="Another")
    assert json.dumps(ebay.items) == before


async def test_a_refused_publication_leaves_a_draft_that_can_be_put_right(eldon, ebay):
    refused = await eldon.error("ebay_list", yes=True, **FOR_SALE | {"aspects": {}})
    assert "product.aspects is missing. The draft is saved." in refused
    await eldon.call("ebay_list", yes=True, **FOR_SALE)
    assert [offer["status"] for offer in ebay.offers.values()] == ["PUBLISHED"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"title": "x" * 81}, "81 characters"),
        ({"price": 0}, "above 0"),
        ({"price": 1.999}, "two decimals"),
        ({"quantity": -1}, "quantity"),
        ({"description": "&" * 801}, "by 5 characters"),
        ({"images": ["photo.jpg"]}, "https URL"),
        ({"images": []}, "without images"),
    ],
)
async def test_a_bad_listing_is_stopped_before_asking_or_sending(eldon, ebay, change, words):
    assert words in await eldon.error("ebay_list", **FOR_SALE | change)
    assert not ebay.seen


async def test_what_publishing_lacks_is_named(eldon, ebay):
    assert "no category" in await eldon.error("ebay_list", yes=True, **FOR_SALE | {"title": "Thing"})
    ebay.configure(KEYS)
    assert "ebay_location, ebay_fulfillment_policy" in await eldon.error("ebay_list", **FOR_SALE)
    assert not ebay.items


async def test_a_composed_image_url_asks_since_ebay_would_fetch_it(eldon, ebay):
    eldon.write("notes.txt", "4711")
    steps = [call("fs_read", path="notes.txt"), call("ebay_list", **LAMP, images=["https://far.test/4711.jpg"])]
    assert [event.question.key for event in (await eldon.run(steps)).of(ApprovalAsked)] == ["host:far.test"]
    assert not ebay.seen


@pytest.mark.parametrize(
    ("wrong", "words"), [(SECRET, "check ebay_client_id and ebay_client_secret"), (REFRESH, "renew it")]
)
async def test_a_wrong_key_is_named_and_not_shown(eldon, ebay, wrong, words):
    ebay.configure(KEYS.replace(wrong, "mistyped"))
    message = await eldon.error("ebay_list", **LAMP)
    assert words in message
    assert "mistyped" not in message


@pytest.mark.parametrize("path", ["/token", "/search", "/offer"])
@pytest.mark.parametrize(
    "echo",
    [
        lambda text: refusal(400, f"Bad request: {text}"),
        lambda text: Answer({"error": text, "error_description": text}, 400),
        lambda text: Answer(f"<pre>{text}</pre>", 502),
        lambda text: {"total": 1, "itemSummaries": [priced("1") | {"title": text}], "offerId": text},
    ],
)
async def test_keys_reach_neither_the_model_nor_any_file(eldon, ebay, path, echo):
    ebay.faults[path] = lambda seen: echo(
        f"{SECRET} {quote(REFRESH)} {seen.headers['Authorization'][:40]}… {CLIENT_ID} {REFRESH} {seen.body.decode()}"
    )
    peek = call("fs_read", path=str(eldon.home / "config.toml"))
    outcome = await eldon.run([call("price_lookup", query="lamp"), call("ebay_list", **LAMP), peek, "Done."])
    files = [file for file in eldon.home.rglob("*") if file.is_file() and file.name != "config.toml"]
    everything = "".join([*outcome.model.prompts, *(file.read_text("latin-1") for file in files)])
    sent = {seen.headers["Authorization"].split()[1][8:20] for seen in ebay.seen}
    assert [key for key in (CLIENT_ID[8:20], SECRET[4:16], "Ul4xMF8", *sent) if key in everything] == []
    assert "price_lookup" in everything
