import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.tools.html.page import Page

STORY = "The lamp was lit at dusk and put out at dawn. " * 12
MENU = "<ul>" + "".join(f'<li><a href="/{n}">Chapter {n}</a></li>' for n in range(9)) + "</ul>"


def text(source):
    return Page(source, "").text()


@pytest.mark.parametrize(
    ("source", "markdown"),
    [
        ("<h2> A <i>b</i>c </h2>\n<p>d<br>e<!-- f --></p><p></p><div>g</div>", "## A bc\n\nd\ne\n\ng"),
        ("<ol start=3><li><p>a</p><ul><li>b</ul><li>c</ol>d", "3. a\n  - b\n4. c\nd"),
        ("<ul><li></li></ul><h1></h1>plain", "plain"),
        ("<table><tr><th>a<th>b<th>c<tr><td><p>1</p><td colspan=2>2<br>3</table>", "| a | b | c |\n| 1 | 2 3 | |"),
        ("<table><tr><td>side<td><h1>Title</h1><p>a</p></table>", "side\n\n# Title\n\na"),
        ("<pre>\nif a:<br>    <b>b</b>\n<button>Copy</button></pre>c", "```\nif a:\n    b\n```\n\nc"),
        ("Use <code>a_b</code>: 10<sup>3</sup> at <del>$9</del> $5", "Use `a_b`: 10^3 at ~~$9~~ $5"),
        ("<title>Tab</title><main>No body tag</main>", "No body tag"),
        ('<?xml version="1.0" encoding="koi8-r"?><html><body>é', "é"),
    ],
)
def test_structure_becomes_markdown(source, markdown):
    assert text(source) == markdown


@pytest.mark.parametrize(
    "furniture",
    [
        *(f"<{tag}>noise</{tag}>" for tag in ("nav", "header", "footer", "aside", "noscript", "script", "dialog")),
        *(f"<div {mark}>noise</div>" for mark in ('role="banner"', 'class="x cookie-bar"', 'id="sidebar"', "hidden")),
        '<p style="display: none">noise</p>',
    ],
)
def test_what_the_page_marks_as_furniture_goes(furniture):
    assert text(f"<body>{furniture}<p>{STORY}</p>") == STORY.strip()


@pytest.mark.parametrize(
    "source",
    [
        f'<div class="with-sidebar">kept {STORY}</div><p>more</p>',
        f"<main><header>kept</header>{STORY}</main>",
        f"<article><aside>kept</aside></article>{STORY}",
        f'<section id="cookies" class="shadow">kept</section>{STORY}',
        f'<div role="tabpanel" hidden>kept</div>{STORY}',
        f"<noscript>kept {STORY}</noscript>",
        "<main></main><p>kept</p>",
    ],
)
def test_content_that_looks_like_furniture_stays(source):
    assert "kept" in text(f"<body>{source}")


def test_only_the_main_part_is_read():
    assert text("<p>before</p><main>inside</main>after") == "inside"


def test_a_menu_leaves_a_sign_unless_it_is_all_there_is():
    assert text(f"{MENU}<p>{STORY}</p>").startswith("[9 links left out]\n\nThe lamp")
    assert text(f"<h1>Manual</h1>{MENU}").endswith("- Chapter 8")


TAGS = st.sampled_from(["p", "ul", "ol", "li", "table", "tr", "td", "h2", "pre", "code", "sup", "b", "div", "br"])


@given(st.lists(st.tuples(st.sampled_from(["<{}>", "</{}>"]), TAGS, st.text("ab_*[]<>&\\`#", max_size=5)), max_size=25))
def test_no_tag_soup_loses_or_escapes_a_word(soup):
    words = [f"w{number}{marks}." for number, (_, _, marks) in enumerate(soup)]
    pairs = zip(soup, words, strict=True)
    shown = text("<body>" + "".join(form.format(tag) + html.escape(word) for (form, tag, _), word in pairs))
    assert [word for word in words if word not in shown] == []
