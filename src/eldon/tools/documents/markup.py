"""The text of HTML, Markdown and plain files."""

import re
from collections.abc import Iterator

from eldon.core.errors import ToolError
from eldon.core.files import decode
from eldon.tools.documents.blocks import Block

_SAMPLE = 1 << 16
_STRAY_NULS = 2
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_LINES = {"p", "div", "li", "tr", "dt", "dd", "pre", "title", "caption", "blockquote", "section", *_HEADINGS}
_MARKDOWN = re.compile(
    r"^(?P<fence>```|~~~)(?s:.*?)(?:^(?P=fence)|\Z)|\A---\n(?s:.*?)\n---$"
    r"|^(?P<hashes>#{1,6}) +(?P<title>.+)"
    r"|^(?P<underlined>\w.*)\n(?P<rule>={3,}|-{3,})$",
    re.MULTILINE,
)


def plain_text(data: bytes) -> str:
    text = decode(data).text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\0", 0, _SAMPLE) > _STRAY_NULS + min(len(text), _SAMPLE) // 500:
        raise ToolError("It is a binary file, of a kind that can't be read here. code_run can examine it.")
    return text.replace("\0", "")


def text_blocks(data: bytes) -> Iterator[Block]:
    yield Block(plain_text(data))


def markdown_blocks(data: bytes) -> Iterator[Block]:
    text, start = plain_text(data), 0
    for found in _MARKDOWN.finditer(text):
        if title := found["title"] or found["underlined"]:
            yield Block(text[start : found.start()])
            yield Block(title, level=len(found["hashes"]) if found["hashes"] else 1 + ("-" in found["rule"]))
            start = found.end()
    yield Block(text[start:])


def html_blocks(data: bytes) -> Iterator[Block]:
    from bs4 import BeautifulSoup, Tag
    from bs4.dammit import EncodingDetector
    from bs4.element import NavigableString

    is_declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    page = BeautifulSoup(data if is_declared else decode(data).text, "lxml")
    pieces: list[str] = []
    owner: Tag | None = None
    for node in page.descendants:
        if isinstance(node, Tag):
            pieces.append({"td": " | ", "th": " | ", "br": "\n"}.get(node.name, ""))
        elif type(node) is NavigableString and (node.strip() or pieces):  # Comments and scripts are subclasses.
            line = next((parent for parent in node.parents if parent.name in _LINES), None)
            if line is not owner and node.strip():
                yield _html_block(owner.name if owner else "", pieces)
                owner, pieces = line, []
            pieces.append(node)
    yield _html_block(owner.name if owner else "", pieces)


def _html_block(tag: str, pieces: list[str]) -> Block:
    text = "".join(pieces)
    return Block(text if tag == "pre" else " ".join(text.split()).strip("| "), level=_HEADINGS.get(tag, 0))
