import re

from eldon.core.text import estimate_tokens
from tests.support.loopback import Answer


def id_of(view, name):
    return re.search(rf"\[(\d+) [\w-]+: {name}", view)[1]


async def test_the_view_has_labels_states_frames_and_shadow_dom(browser):
    view = await browser.show(
        """<title>Shop</title><h1>Basket</h1><p>See <a href=/terms>the <b>terms</b></a>.</p>
        <label>Email <input value=a@b.example></label><input type=password aria-label=PIN value=hunter2>
        <label for=size>Size</label><select id=size><option>S<option selected>M</select>
        <label><input type=checkbox checked style="display:none"> Gift</label><button disabled>Pay</button>
        <table><tr><th>Item<th>Price<tr><td><div>Tea</div><td>4</table><p hidden>Unseen</p>
        <details><summary>More</summary>Folded</details><div onclick="">Help</div><div id=host>Slotted</div>
        <iframe title=Card src=/card></iframe>
        <script>host.attachShadow({mode: "open"}).innerHTML = "<button><slot></slot></button>"</script>""",
        card="<input placeholder=Number required>",
    )
    assert re.sub(r"\[\d+ ", "[", view).partition("/>\n")[2].splitlines() == [
        "# Basket",
        "See [link: the terms].",
        '[textbox: Email = "a@b.example"]',
        "[password: PIN = 7 characters]",
        '[select: Size = "M" of S|M]',
        "[checkbox: Gift, checked]",
        "[button: Pay, disabled]",
        "Item | Price",
        "Tea | 4",
        "[button: More]",
        "[button: Help]",
        "[button: Slotted]",
        "Frame: Card",
        "[textbox: Number, required]",
        "End of frame.",
    ]
    assert await browser.call("browser_dom", selector="table") == "Item | Price\nTea | 4"
    assert "Number" in await browser.call("browser_dom", selector="input[required]")
    assert (await browser.call("browser_dom", selector="price")).startswith("Item | Price")
    assert "Gift]" in await browser.act("click", id_of(view, "Gift"))
    assert "disabled" in await browser.error("click", "Pay")
    assert "S|M" in (await browser.error("select", "Size", "XL")).replace("M|S", "S|M")


async def test_ids_survive_typing_and_never_pass_to_another_page(browser):
    page = """<h1>Find</h1><p>A town</p><p>by name</p><div id=box><input name=town></div><script>
        box.oninput = (e) => box.innerHTML = `<a href=/x>Suggestion</a><input name=town value="${e.target.value}">`
        </script>"""
    town = id_of(await browser.show(page), "town")
    changed = await browser.act("type", town, "Graz")
    assert changed.startswith("Changed:") and f'[{town} textbox: town = "Graz"]' in changed and "Find" not in changed
    assert f"[{town} textbox: town]" in await browser.act("clear", town)
    await browser.show(page)
    assert f"no element {town}" in await browser.error("type", town, "Linz")


async def test_a_long_page_comes_in_parts_with_its_menu_last(browser):
    menu = "".join(f"<li><a href=/{number}>Section {number}</a>" for number in range(30))
    text = "".join(f"<p>Paragraph {number} goes on about the weather and the tides.</p>" for number in range(60))
    more = "onscroll = () => scrollY + innerHeight + 50 > document.body.scrollHeight && (end.innerText = 'Late')"
    parts = [await browser.show(f"<nav><ul>{menu}</ul></nav><main>{text}<p id=end></main><script>{more}</script>")]
    assert "Paragraph 0" in parts[0] and "Section" not in parts[0] and "[Part 1 of 2." in parts[0]
    parts.append(await browser.act("scroll", value="down"))
    assert all(estimate_tokens(part) < 800 for part in parts)
    assert all(f"Paragraph {number} " in "".join(parts) for number in range(60)) and "Section 29" in parts[1]
    assert "Late" in await browser.act("scroll")


async def test_dialogs_are_shown_and_answered(browser):
    await browser.show(
        """<button onclick="out.innerText = confirm('Sure?') + ' ' + prompt('Why?'); alert('Noted')">Delete</button>
        <p id=out>"""
    )
    assert "The page asks: Sure?" in await browser.act("click", "Delete")
    assert "Sure?" in await browser.error("click", "Delete")
    assert "Why?" in await browser.act("click", "cancel")
    answered = await browser.act("type", value="tidying")
    assert "Alert: Noted" in answered and "false tidying" in answered


async def test_a_new_tab_is_followed(browser):
    await browser.show(
        """<button onclick="window.open('/second')">Open</button>""", second="<button onclick='window.close()'>Bye"
    )
    opened = await browser.act("click", "Open")
    assert "Tab 2 of 2" in opened and "Bye" in opened
    assert "Open" in await browser.act("click", "tab 1")
    await browser.act("click", "tab 2")
    closed = await browser.act("click", "Bye")
    assert "Open" in closed and "Tab" not in closed


async def test_hover_keys_and_waiting(browser):
    await browser.show(
        """<style>#tip {display: none} button:hover + #tip {display: block}</style>
        <button>Menu</button><p id=tip>Tip</p>
        <input name=q onkeydown="event.key == 'Enter' && setTimeout(() => out.innerText = 'Found it', 1500)">
        <p id=out>"""
    )
    assert "Tip" in await browser.act("hover", "Menu")
    await browser.act("type", "input[name=q]", "tea")
    await browser.act("key", value="enter")
    assert (await browser.act("wait", value="found it")).startswith("It is there.")
    assert "Found it" in await browser.call("browser_dom")


async def test_what_cant_be_done_says_why_and_changes_nothing(browser):
    await browser.show(
        """<form><input type=date name=matches value=2030-01-01><button>Buy</button></form>
        <div style="position: fixed; inset: 0">We use cookies</div>"""
    )
    assert "such as 2030-12-31" in await browser.error("type", "matches", "tomorrow")
    assert "covers it" in await browser.error("click", "Buy")
    assert "2030-01-01" in await browser.call("browser_dom")
    assert "2030-02-03" in await browser.act("type", "matches", "2030-02-03")


async def test_a_drawn_page_needs_vision_and_screenshots_replace_nothing(browser, eldon):
    assert "vl_needed" in await browser.show("<canvas width=1200 height=600></canvas>")
    mine = eldon.write("screenshot-1.png", "mine")
    assert await browser.call("browser_shot") == "Saved screenshot-2.png."
    assert (eldon.workspace / "screenshot-2.png").read_bytes().startswith(b"\x89PNG") and mine.read_text() == "mine"


async def test_relative_urls_back_and_failures(browser, eldon):
    download = Answer(b"1,2", headers={"Content-Disposition": "attachment"})
    await browser.show("First", data=download)
    assert "HTTP 404" in await browser.call("browser_nav", url="other")
    assert "First" in await browser.call("browser_nav", url="back")
    for url, why in {"/data": "download", "javascript:void(0)": "not an http", "http://[": "not a valid URL"}.items():
        assert why in await eldon.error("browser_nav", session_id=browser.id, url=url)
