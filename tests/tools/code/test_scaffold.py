import pytest
from bs4 import BeautifulSoup


@pytest.mark.parametrize("template", ["basic", "bootstrap", "tailwind"])
async def test_a_site_is_whole_and_its_name_stays_text(eldon, template):
    name = 'Café </title><script>alert("$name")</script> & Co'
    await eldon.call("site_scaffold", name=name, path="sites", template=template)

    [folder] = (eldon.workspace / "sites").iterdir()
    assert folder.name == "café-title-script-alert-name-script-co"
    page = BeautifulSoup((folder / "index.html").read_text("utf-8"), "html.parser")
    assert page.title.text == page.h1.text == name
    for tag in page.select("script, link"):
        address = tag.get("src") or tag["href"]
        assert (folder / address).is_file() or (template in address and tag["integrity"].startswith("sha384-"))


async def test_nothing_is_overwritten_or_half_made(eldon):
    mine = eldon.write("shop/style.css", "mine")
    assert "shop/style.css exists" in await eldon.error("site_scaffold", name="Shop")
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")


async def test_it_keeps_to_the_workspace(eldon):
    assert (await eldon.error("site_scaffold", name="shop", path="..")).startswith("Refused")
    assert "needs a letter" in await eldon.error("site_scaffold", name="../..")
    assert "Created up/index.html" in await eldon.call("site_scaffold", name="../up")
