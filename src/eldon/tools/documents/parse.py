"""From a file to its passages, chunks and outline. This runs in the worker."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from eldon.core.errors import ToolError
from eldon.core.text import count, estimate_tokens, one_line
from eldon.tools.documents.blocks import Block
from eldon.tools.documents.document import Document, Passage, contents, digest_of, format_of
from eldon.tools.documents.markup import html_blocks, markdown_blocks, text_blocks
from eldon.tools.documents.office import sheet_blocks, slide_blocks, word_blocks
from eldon.tools.documents.passages import passages
from eldon.tools.documents.pdf import pdf_bookmarks, pdf_pages

MAX_CHARACTERS = 30_000_000
CHUNK_TOKENS = 540

_READERS = {
    "word": word_blocks,
    "slides": slide_blocks,
    "workbook": sheet_blocks,
    "html": html_blocks,
    "markdown": markdown_blocks,
    "text": text_blocks,
}


def parse(path: str) -> Document:
    file = Path(path)
    data = contents(file)
    digest, kind = digest_of(file, data), format_of(file)
    try:
        if kind == "pdf" or data.startswith(b"%PDF-"):
            return _pdf(digest, data)
        if kind not in _READERS:
            raise ToolError(f"{file.suffix} files can't be read. Ask the user for it as a PDF or DOCX.")
        blocks = [block for block in _READERS[kind](data) if block.text.strip(" |\n\t")]
        if not blocks:
            raise ToolError("The file holds no text.")
        return Document(digest, _passages(blocks), [block for block in blocks if block.level])
    except ToolError as error:
        return Document(digest, problem=str(error))


def _pdf(digest: str, data: bytes) -> Document:
    pages = pdf_pages(data)
    blocks = [Block(text, f"p. {number}") for number, text in enumerate(pages, 1)]
    blank = [block.place for block in blocks if not block.text]
    gaps = (
        f"No text on {len(blank)} of {count(len(pages), 'page')} (blank or scanned): {one_line(', '.join(blank), 40)}."
    )
    return Document(digest, _passages(blocks), pdf_bookmarks(data), gaps if blank else "")


def _passages(blocks: list[Block]) -> list[Passage]:
    if sum(len(block.text) for block in blocks) > MAX_CHARACTERS:
        raise ToolError(f"Its text is over the limit of {MAX_CHARACTERS:,} characters. Try grep or table_query.")
    found: list[Passage] = []
    chunk, room = 0, 0
    for place, heading, lines in _sections(blocks):
        for text in passages("\n".join(lines)):
            size = estimate_tokens(f"[{place}]\n{text}\n")
            if size > room:
                chunk, room = chunk + 1, CHUNK_TOKENS
            room -= size
            found.append(Passage(chunk, place, heading, text))
    return found


def _sections(blocks: Iterable[Block]) -> Iterator[tuple[str, str, list[str]]]:
    """The runs of text that share a place and a heading."""
    place, heading = "", ""
    lines: list[str] = []
    for block in blocks:
        if block.level or block.place != place:
            yield place, heading, lines
            place, lines = block.place, []
        text = block.text.strip()
        if block.level:
            heading, text = one_line(text, 80), f"{'#' * block.level} {text}"
        lines.append(text)
    yield place, heading, lines
