"""Taking away what surrounds a page's content: menus, banners, footers and what is hidden.

It removes only what the page itself marks as such. Extractors that guess at "the article" give shorter text,
but drop headings, code and whole sections of manuals without a sign.
"""

import re

from lxml.html import HtmlElement

# Not all of <head>: on a page with no <body> tag, lxml leaves <main> and its like in there.
_UNSEEN = {"title", "script", "style", "template", "svg", "iframe", "annotation", "datalist", "dialog"}
_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog"}
_OPENED_BY_A_CLICK = ("tabpanel", "region")
_IDS = {"nav", "navbar", "navigation", "sidebar", "footer"}
_CLASSES = re.compile(
    r"(?<![^\s_-])(?:nav|navbar|navigation|sidebar|breadcrumbs?|footer|cookie|consent|share|social|related"
    r"|ads?|advert|advertisement|newsletter|headerlink|editsection|skip)(?![^\s_-])",
    re.IGNORECASE,
)
_MARKING = {"role", "id", "class", "hidden", "style"}
_CLASSED_TAGS = {"div", "section", "ul", "td", "a", "span"}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_MENU_LINKS = 8
_LITTLE_TEXT = 500

Sizes = dict[HtmlElement, int]


def visible_part(page: HtmlElement) -> HtmlElement:
    for element in list(page.iter(*_UNSEEN)):
        element.clear(keep_tail=True)
    return page


def main_part(page: HtmlElement) -> HtmlElement:
    size, linked = _measured(page)
    mains = [element for element in reversed(size) if element.tag == "main" or element.get("role") == "main"]
    root = max(mains, key=size.__getitem__) if any(size[main] for main in mains) else page

    furniture, menus = [], []
    waiting = [(child, root is not page) for child in root]
    while waiting:
        element, in_content = waiting.pop()
        # A mark on most of the page, such as class="with-sidebar", describes the layout.
        if size[element] * 2 < size[root] and _is_marked(element, in_content):
            furniture.append(element)
        elif element.tag in ("ul", "ol") and len(element) >= _MENU_LINKS and linked[element] > 0.9 * size[element]:
            menus.append(element)
        elif len(element):
            waiting += [(child, in_content or element.tag == "article") for child in element]

    is_an_index = size[root] - sum(size[element] for element in furniture + menus) < _LITTLE_TEXT
    for element in furniture:
        element.clear(keep_tail=True)
    for menu in () if is_an_index else menus:
        note = f"[{len(menu.findall('.//a'))} links left out]"
        menu.clear(keep_tail=True)
        menu.text = note
    return root


def _measured(page: HtmlElement) -> tuple[Sizes, Sizes]:
    """The characters in each element, and how many of them are in links."""
    size = dict.fromkeys(page.iter(), 0)
    linked = size.copy()
    for element in reversed(size):  # Children come before their parent.
        own = size[element] = size[element] + len((element.text or "").strip())
        in_links = linked[element] = own if element.tag == "a" else linked[element]
        if (parent := element.getparent()) is not None:
            size[parent] += own + len((element.tail or "").strip())
            linked[parent] += in_links
    return size, linked


def _is_marked(element: HtmlElement, in_content: bool) -> bool:
    tag = element.tag
    # Inside the content, the last three hold its title, its footnotes and its warnings.
    if tag in ("nav", "noscript") or (tag in ("header", "footer", "aside") and not in_content):
        return True
    if tag == "a" and element.text in ("#", "¶"):
        return True
    return not _MARKING.isdisjoint(element.keys()) and (
        element.get("role") in _ROLES
        or (tag == "div" and element.get("id") in _IDS)
        or (tag in _CLASSED_TAGS and bool(_CLASSES.search(element.get("class", ""))))
        or (_is_hidden(element) and element.get("role") not in _OPENED_BY_A_CLICK)
    )


def _is_hidden(element: HtmlElement) -> bool:
    return element.get("hidden") not in (None, "until-found") or bool(_HIDDEN_STYLE.search(element.get("style", "")))
