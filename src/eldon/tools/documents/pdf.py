"""The text of a PDF, read by PDFium. It can crash or spin, and is not safe in threads, so this runs in the worker."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from eldon.core.errors import ToolError
from eldon.tools.documents.blocks import Block

MAX_PAGES = 10_000

_LEADER = re.compile(r" ?(?:\. ?){5,}")
"""The dots in a table of contents, each of which would cost a token."""


def pdf_pages(data: bytes) -> list[str]:
    """The text of each page. Raises ToolError for a scan, and for an encrypted or damaged file."""
    with _opened(data) as document:
        pages = [_text(page) for page in document]
    if not any(pages):
        raise ToolError("The PDF is a scan: its pages hold no text. It needs OCR first, such as ocrmypdf.")
    return pages


def pages_of_download(base64: str) -> list[str]:
    return pdf_pages(b64decode(base64))


def pdf_bookmarks(data: bytes) -> list[Block]:
    with _opened(data) as document:
        targets = ((mark, (target := mark.get_dest()) and target.get_index()) for mark in document.get_toc())
        return [
            Block(mark.get_title(), "" if page is None else f"p. {page + 1}", mark.level + 1) for mark, page in targets
        ]


@contextmanager
def _opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            if len(document) > MAX_PAGES:
                raise ToolError(f"The PDF has {len(document):,} pages; the limit is {MAX_PAGES:,}.")
            yield document
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise ToolError("The PDF is encrypted. Ask the user for a copy without a password.") from None
        raise ToolError("The PDF is damaged, or is not a PDF. Ask the user for another copy.") from None


def _text(page: pdfium.PdfPage) -> str:
    with closing(page), closing(page.get_textpage()) as characters:
        text: str = characters.get_text_range()
    # PDFium puts U+FFFE for the hyphen and line break inside a word.
    return _LEADER.sub(" … ", text.replace("\ufffe", "").replace("\r\n", "\n")).strip()
