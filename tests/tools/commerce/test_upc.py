import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.errors import ToolError
from eldon.tools.commerce.barcodes import check_digit, checked
from tests.support.loopback import Answer

CODE = "036000291452"
MISS = {"code": "OK", "total": 0, "offset": 0, "items": []}
FOOD = {"status": 1, "product": {"product_name": "Oat biscuits", "brands": "Mill", "quantity": ""}}


@pytest.fixture
def databases(eldon, serve):
    def start(*answers):
        first, second = map(serve, answers)
        eldon.configure("config.toml", f'[commerce]\nupcitemdb_url = "{first.url}"\nopenfoodfacts_url = "{second.url}"')
        return first, second

    return start


@pytest.mark.parametrize(
    ("written", "code"),
    [
        *[(" 0 36000-29145 2\n", CODE), ("4006381333931", "4006381333931"), ("96385074", "96385074")],
        *[("04252614", "042100005264"), ("01234565", "012345000065"), ("0-8044-2957-x", "9780804429573")],
    ],
)
def test_codes_as_people_write_them(written, code):
    assert checked(written) == code


@given(st.text("0123456789", min_size=11, max_size=13), st.integers(0, 11), st.integers(1, 9))
def test_any_one_wrong_digit_is_caught(digits, place, shift):
    code = checked(digits + check_digit(digits))
    with pytest.raises(ToolError, match="check digit"):
        checked(f"{code[:place]}{(int(code[place]) + shift) % 10}{code[place + 1 :]}")


@pytest.mark.parametrize(("code", "words"), [(CODE[1:], "leading zeros"), ("3.6E+10", "digits"), ("٣" * 12, "digits")])
async def test_a_bad_code_is_looked_up_nowhere(eldon, databases, code, words):
    first, _ = databases(MISS, FOOD)
    assert words in await eldon.error("upc_lookup", upc=code)
    assert not first.seen


async def test_upcitemdb_comes_first(eldon, databases):
    item = {"title": "Tissues", "brand": "Soft", "currency": "", "lowest_recorded_price": 1.5, "model": ""}
    first, second = databases(MISS | {"items": [item | {"offers": [{"list_price": ""}]}]}, FOOD)
    text = await eldon.call("upc_lookup", upc=CODE)
    assert text == "Name: Tissues\nBrand: Soft\nRecorded shop prices: 1.5 USD\nSource: UPCitemdb"
    assert (first.seen[0].target, second.seen) == (f"/prod/trial/lookup?upc={CODE}", [])


@pytest.mark.parametrize(
    "answer", [MISS, Answer({"code": "INVALID_UPC"}, 400), Answer({"code": "TOO_FAST"}, 429), Answer("<h1>", 502), b"{"]
)
async def test_open_food_facts_comes_second(eldon, databases, answer):
    _, second = databases(answer, FOOD)
    assert await eldon.call("upc_lookup", upc=CODE) == "Name: Oat biscuits\nBrand: Mill\nSource: Open Food Facts"
    assert second.seen[0].target == f"/api/v2/product/{CODE}?fields=product_name,brands,quantity"
    assert second.seen[0].headers["User-Agent"].startswith("ELDON/")


@pytest.mark.parametrize("unknown", [Answer({"status": 0}, 404), {"status": 0}])
async def test_unknown_is_told_apart_from_not_asked(eldon, databases, unknown):
    databases(MISS, unknown)
    assert "UPCitemdb doesn't have it. Open Food Facts doesn't" in await eldon.call("upc_lookup", upc=CODE)
    databases(Answer({"code": "EXCEED_LIMIT"}, 429, {"Retry-After": "3600"}), unknown)
    assert "Try in 3600 seconds" in await eldon.error("upc_lookup", upc=CODE)
