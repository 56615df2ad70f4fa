"""An HTML page: its title, its main text and its links."""

import re
from urllib.parse import urldefrag, urljoin

from lxml import etree, html

from eldon.core.errors import ToolError
from eldon.core.text import one_line
from eldon.safety.urls import in_one_piece
from eldon.tools.html.furniture import main_part, visible_part
from eldon.tools.html.markdown import as_markdown

_REFRESH = re.compile(r"""[0-5]\s*;\s*url=["']?([^"']+)["']?""", re.IGNORECASE)


class Page:
    def __init__(self, source: str, url: str = "") -> None:
        parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
        try:
            # As bytes, since lxml refuses a string that declares an encoding.
            self._tree = html.document_fromstring(source.encode(), parser)
        except etree.ParserError:  # It has no elements.
            self._tree = html.Element("html")
        if any("depth" in problem.message for problem in parser.error_log.filter_from_fatals()):
            raise ToolError("The page's tags are nested more than 2,048 deep. Try browser_open.")
        self.title = one_line((self._tree.findtext("head/title") or "").strip(), 200)
        self._url = url
        self._base = next((tag.get("href", "") for tag in self._tree.iterfind("head/base[@href]")), "")
        refreshes = (_REFRESH.fullmatch(tag.get("content", "")) for tag in self._tree.iterfind("head/meta"))
        self.moved_to = next((self._other_page(found[1]) for found in refreshes if found), None)

    def text(self, *, whole: bool = False) -> str:
        """As Markdown. It takes the page apart, so `links` can't follow it.

        Args:
            whole: Keep the menus, footers and hidden parts too.
        """
        visible = visible_part(self._tree)
        return as_markdown(visible if whole else main_part(visible))

    def titled(self, text: str) -> str:
        """`text` under the page's title, unless it opens with that."""
        heading = text.partition("\n")[0].lstrip("# ")
        return text if not self.title or (heading and self.title.startswith(heading)) else f"{self.title}\n\n{text}"

    def has_a_form(self) -> bool:
        return self._tree.find(".//form") is not None

    def links(self) -> list[str]:
        """A line for each other page that this one links to."""
        labels: dict[str, str] = {}
        for anchor in self._tree.iterfind(".//a[@href]"):
            if target := self._other_page(anchor.get("href", "")):
                labels[target] = labels.get(target) or one_line(" ".join(anchor.text_content().split()), 100)
        return [f"{label} {target}".lstrip() for target, label in labels.items()]

    def _other_page(self, href: str) -> str | None:
        try:
            target = urldefrag(urljoin(urljoin(self._url, self._base), href.strip())).url
        except ValueError:
            return None
        return in_one_piece(target) if target.startswith(("http://", "https://")) and target != self._url else None
