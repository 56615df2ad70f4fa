"""The text of HTML, Markdown and plain files."""

import re
from collections.abc import Iterator

from eldon.core.errors import ToolError
from eldon.core.files import as_text
from eldon.tools.documents.blocks import Block

_SAMPLE = 1 << 16
_STRAY_NULS = 2
_MARKDOWN = re.compile(
    r"^(?P<fence>```|~~~)(?s:.*?)(?:^(?P=fence)|\Z)|\A---\n(?s:.*?)\n---$"
    r"|^(?P<hashes>#{1,6}) +(?P<title>.+)"
    r"|^(?P<underlined>\w.*)\n(?P<rule>={3,}|-{3,})$",
    re.MULTILINE,
)


def plain_text(data: bytes) -> str:
    text = as_text(data)
    if text.count("\0", 0, _SAMPLE) > _STRAY_NULS + min(len(text), _SAMPLE) // 500:
        raise ToolError("It is a binary file, of a kind that can't be read here. code_run can examine it.")
    return text.replace("\0", "")


def text_blocks(data: bytes) -> Iterator[Block]:
    yield Block(plain_text(data))


def markdown_blocks(data: bytes) -> Iterator[Block]:
    return _by_heading(plain_text(data))


def html_blocks(data: bytes) -> Iterator[Block]:
    from w3lib.encoding import html_to_unicode

    from eldon.tools.html.page import Page

    page = Page(html_to_unicode(None, data)[1])
    return _by_heading(page.titled(page.text(whole=True)))


def _by_heading(text: str) -> Iterator[Block]:
    start = 0
    for found in _MARKDOWN.finditer(text):
        if title := found["title"] or found["underlined"]:
            yield Block(text[start : found.start()])
            yield Block(title, level=len(found["hashes"]) if found["hashes"] else 1 + ("-" in found["rule"]))
            start = found.end()
    yield Block(text[start:])
