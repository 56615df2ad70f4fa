"""A document as the cache keeps it."""

import hashlib
from pathlib import Path

from msgspec import Struct

from eldon.core.errors import ToolError
from eldon.tools.documents.blocks import Block

MAX_FILE = 256 << 20

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FORMATS = {
    ".pdf": "pdf",
    **dict.fromkeys((".docx", ".docm", ".doc"), "word"),
    **dict.fromkeys((".pptx", ".pptm", ".ppt"), "slides"),
    **dict.fromkeys(WORKBOOKS, "workbook"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".md", ".markdown", ".rst"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".csv", ".tsv", ".tex", ".adoc", ".org"), "text"),
    **dict.fromkeys((".odt", ".odp", ".rtf", ".epub", ".pages"), "unsupported"),
}


class Passage(Struct, array_like=True):
    chunk: int
    place: str
    heading: str
    text: str


class Document(Struct):
    digest: str
    passages: list[Passage] = []
    outline: list[Block] = []
    gaps: str = ""
    """A sentence on the parts that have no text."""
    problem: str = ""
    """Why it can't be read at all."""


def format_of(file: Path) -> str:
    return FORMATS.get(file.suffix.lower(), "text")


def suffixes_of(*formats: str) -> tuple[str, ...]:
    return tuple(suffix for suffix, kind in FORMATS.items() if kind in formats)


def contents(file: Path) -> bytes:
    if (size := file.stat().st_size) > MAX_FILE:
        raise ToolError(f"The file has {size >> 20:,} MB; the limit is {MAX_FILE >> 20} MB. Try code_run or grep.")
    return file.read_bytes()


def digest_of(file: Path, data: bytes) -> str:
    """The same bytes read differently under another suffix, so the format is part of it."""
    digest = hashlib.sha256(data)
    digest.update(format_of(file).encode())
    return digest.hexdigest()
