"""`fs_read`: a page of a text file, in bounded memory whatever the file's size."""

from pathlib import Path
from typing import TextIO

from eldon.core.errors import ToolError
from eldon.core.files import decode
from eldon.core.text import count, head
from eldon.core.tool import Effect, tool
from eldon.tools.context import ToolContext
from eldon.tools.documents.document import suffixes_of
from eldon.tools.files.access import existing_file

MAX_COUNTED_BYTES = 32 << 20
"""A larger file is read only as far as is asked."""

_CHUNK = 1 << 20
_NOTE_TOKENS = 40
_OPENING_TOKENS = 200
READERS = {
    "doc_parse": suffixes_of("pdf", "word", "slides"),
    "table_query": (*suffixes_of("workbook"), ".parquet"),
}


@tool(effect=Effect.READS_FILES, quotes=True)
def fs_read(ctx: ToolContext, path: str, start: int = 1, end: int | None = None) -> str:
    """Read a text file, or its lines from start to end."""
    file = existing_file(ctx, path)
    with file.open(encoding=text_encoding(file, path), errors="replace") as stream:
        is_huge = file.stat().st_size > MAX_COUNTED_BYTES
        if start < 0:
            text, total = _last_lines(stream, -start)
            start = max(total + start + 1, 1)
        else:
            text, total = _lines_from(stream, start := max(start, 1), counts_on=not is_huge)
        has_more = bool(stream.read(1))
    if total == 0:
        return f"{path} is empty."
    if start > total:
        # Small models guess at line numbers, and after a bare error they invent the contents.
        with file.open(encoding=stream.encoding, errors="replace") as stream:
            opening = head(stream.read(_CHUNK).removeprefix("\ufeff"), _OPENING_TOKENS).rstrip()
        raise ToolError(f"{path} has only {count(total, 'line')}. It begins:\n{opening}")
    last = total if end is None or end <= 0 else min(end, total)
    if last < start:
        raise ToolError(f"end ({end}) comes before start ({start}).")

    wanted = "\n".join(text.removeprefix("\ufeff").split("\n")[: last - start + 1])
    page = head(wanted, ctx.budget - _NOTE_TOKENS)
    if page != wanted:
        # Whole lines only. One that is too long by itself is paged by result_read.
        page = page.rpartition("\n")[0] if "\n" in page else wanted.partition("\n")[0]
    shown = start + page.count("\n")
    if start == 1 and shown == total and len(page) < _CHUNK:
        return page
    cut = " The line goes on; use grep or code_run." if len(page) >= _CHUNK else ""
    whole = f"a file of {file.stat().st_size >> 20:,} MB" if has_more else total
    return f"{page}\n[Lines {start}-{shown} of {whole}.{f' Next: start={shown + 1}' * (shown < total)}{cut}]"


def text_encoding(file: Path, shown: str) -> str:
    """The encoding of `file`. Raises ToolError, naming the tool to use, if it isn't text."""
    for reader, suffixes in READERS.items():
        if file.suffix.lower() in suffixes:
            raise ToolError(f"{shown} is not plain text. Read it with {reader}.")
    with file.open("rb") as stream:
        sample = stream.read(_CHUNK)
    if len(sample) == _CHUNK:
        sample = sample[: sample.rfind(b"\n") // 4 * 4] or sample  # Not in the middle of a character.
        sample = sample.rstrip(bytes(range(0x80, 0x100)))
    text, encoding = decode(sample)
    if "\0" in text:
        raise ToolError(f"{shown} is a binary file of {count(file.stat().st_size, 'byte')}. code_run can examine it.")
    return encoding


def _lines_from(stream: TextIO, start: int, *, counts_on: bool) -> tuple[str, int]:
    """About a megabyte from line `start` on, and how many lines there are: in all, or else up to its end."""
    kept, newlines, last_character = "", 0, "\n"
    while (counts_on or len(kept) < _CHUNK) and (chunk := stream.read(_CHUNK)):
        here = chunk.count("\n")
        if len(kept) < _CHUNK and newlines + here >= start - 1:
            kept += chunk.split("\n", max(start - 1 - newlines, 0))[-1]
        newlines, last_character = newlines + here, chunk[-1]
    return kept, newlines + (last_character != "\n")


def _last_lines(stream: TextIO, number: int) -> tuple[str, int]:
    """The text from the start of the last `number` lines on, and how many lines there are in all."""
    before, last, newlines = "", "", 0
    while chunk := stream.read(_CHUNK):
        before, last, newlines = last, chunk, newlines + chunk.count("\n")
    total = newlines + (last[-1:] not in ("\n", ""))
    _, *lines = (before + last).removesuffix("\n").rsplit("\n", number)
    if len(lines) == number:
        return "\n".join(lines), total
    stream.seek(0)  # They begin before what was kept.
    return _lines_from(stream, max(total - number + 1, 1), counts_on=True)
