"""HTML as the plainest Markdown, in one pass. Nothing is escaped: a model would copy the backslashes."""

import re

from lxml import etree
from lxml.html import HtmlElement

_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_LISTS = ("ul", "ol")
_GAPS = {
    **dict.fromkeys(("td", "th", "option", "button", "label"), " "),
    **dict.fromkeys(("div", "li", "tr", "br", "dt", "dd", "caption", "figcaption", "summary", "address"), "\n"),
    **dict.fromkeys(("header", "footer", "aside", "nav", "form", "center", "legend", *_LISTS), "\n"),
    **dict.fromkeys(("p", "pre", "table", "blockquote", "section", "article", "hr", *_HEADINGS), "\n\n"),
}
_WIDTHS = {"": 0, " ": 1, "\n": 2, "\n\n": 3}
_MARKS = {"code": "`", "del": "~~", "s": "~~", "strike": "~~"}
_WITH_AN_EFFECT = {*_GAPS, *_MARKS, "sup"}
_EXPONENT = re.compile(r"[-+−]?\d")
_MAX_COLUMN_SPAN = 20


def as_markdown(root: HtmlElement) -> str:
    writer = _Writer()
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        has_effect = (tag := element.tag) in _WITH_AN_EFFECT
        if event == "end":
            if has_effect:
                writer.close(element)
            writer.write(None if element is root else element.tail)
        elif tag == "pre":
            writer.write_code(element)
            walk.skip_subtree()
        else:
            if has_effect:
                writer.open(element)
            writer.write(element.text)
    return "".join(writer.pieces).strip()


class _Writer:
    """White space and a line's marker wait for the next word, so that empty elements leave nothing."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._gap = self._marker = ""
        self._item_numbers: list[int | None] = []
        self._row: HtmlElement | None = None
        """The table row that is being kept on one line."""

    def open(self, element: HtmlElement) -> None:
        tag = str(element.tag)
        self._widen(_GAPS.get(tag, ""))
        if tag in _HEADINGS and self._row is None:
            self._marker = f"{_HEADINGS[tag]} "
        elif tag in _LISTS:
            start = element.get("start", "")[:9]
            self._item_numbers.append(None if tag == "ul" else int(start) if start.isdecimal() else 1)
        elif tag == "li" and self._item_numbers and self._row is None:
            number = self._item_numbers[-1]
            self._item_numbers[-1] = None if number is None else number + 1
            self._marker = "  " * min(len(self._item_numbers) - 1, 8) + ("- " if number is None else f"{number}. ")
        elif tag == "tr" and _holds_data(element):
            self.write("|")
            self._row, self._gap = element, " "
        elif tag == "sup" and _EXPONENT.match(element.text or ""):
            self.write("^")
        elif tag in _MARKS:
            self.write(_MARKS[tag])

    def close(self, element: HtmlElement) -> None:
        tag = str(element.tag)
        if tag in ("td", "th") and self._row is not None:
            span = element.get("colspan", "")[:9]
            self.write(" |" * (min(int(span), _MAX_COLUMN_SPAN) if span.isdecimal() else 1))
        elif element is self._row:
            self._row = None
        elif tag in _LISTS:
            self._item_numbers.pop()
        elif tag == "li" or tag in _HEADINGS:
            self._marker = ""
        elif tag in _MARKS:
            self.pieces.append(_MARKS[tag])
        self._widen(_GAPS.get(tag, ""))

    def write(self, text: str | None) -> None:
        if not text:
            return
        if text[0].isspace():
            self._widen(" ")
        if words := text.split():
            self._emit(" ".join(words))
            self._gap = " " if text[-1].isspace() else ""

    def write_code(self, element: HtmlElement) -> None:
        etree.strip_elements(element, "button", with_tail=False)
        for line_break in element.iter("br"):
            line_break.text = "\n"
        if code := element.text_content().strip("\n").rstrip():
            self._gap, self._marker = "\n\n", ""
            self._emit(f"```\n{code}\n```")

    def _emit(self, text: str) -> None:
        self.pieces.append(self._gap + self._marker + text)
        self._gap = self._marker = ""

    def _widen(self, gap: str) -> None:
        if gap and self._row is not None:
            gap = " "
        elif gap == "\n\n" and self._item_numbers:
            gap = "\n"
        if _WIDTHS[gap] > _WIDTHS[self._gap]:
            self._gap = gap


def _holds_data(row: HtmlElement) -> bool:
    """As opposed to the parts of a page that is laid out by a table."""
    return len(row) > 1 and next(row.iterdescendants("table", "pre", "h1", "h2", "h3"), None) is None
