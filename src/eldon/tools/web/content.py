"""What a reply holds: text in some encoding, a PDF, or something that can't be read."""

import re

from w3lib.encoding import html_to_unicode

from eldon.tools.web.client import PDF_START, Reply

_SNIFFED = 1024
_BINARY_TYPES = re.compile(r"(?:image|audio|video|font)/(?!svg)")
_CONTROL_CHARACTERS = re.compile("[\0-\x08\x0e-\x1a]")
_HTML_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body|meta|title)\b", re.IGNORECASE)


def media_type(reply: Reply) -> str:
    return reply.response.headers.get("Content-Type", "").partition(";")[0].strip().lower()[:80]


def is_pdf(reply: Reply) -> bool:
    return reply.body.startswith(PDF_START)


def is_html(reply: Reply, text: str) -> bool:
    kind = media_type(reply)
    return "html" in kind if kind else bool(_HTML_START.match(text))


def text_of(reply: Reply) -> str | None:
    """The body, decoded as a browser would. None if it is not text."""
    if is_pdf(reply) or _BINARY_TYPES.match(media_type(reply)):
        return None
    text = html_to_unicode(reply.response.headers.get("Content-Type"), reply.body)[1]
    return None if _CONTROL_CHARACTERS.search(text, 0, _SNIFFED) else text.replace("\r\n", "\n")


def with_warning(text: str, reply: Reply) -> str:
    """The warning comes first, where no shortening can hide it."""
    return f"[Incomplete: {reply.cut}.]\n{text}" if reply.cut else text
