"""Getting a document from the cache or the parser, and showing its outline and chunks."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from eldon.core.errors import ToolError
from eldon.core.text import count, estimate_tokens, head, one_line
from eldon.core.threads import in_thread
from eldon.tools.context import ToolContext
from eldon.tools.documents.blocks import Block
from eldon.tools.documents.document import Document, Passage
from eldon.tools.documents.library import Entry, Library
from eldon.tools.documents.sighting import sighted
from eldon.tools.documents.worker import Worker

RESULT_TOKENS = 590
_NOTE_TOKENS = 30


async def read(ctx: ToolContext, file: Path) -> Entry:
    """The document that `file`, which the gate has passed, holds now."""
    entry = await cached(ctx, file)
    await in_thread(ctx.resources.get(Library).trim)
    return readable(entry)


async def cached(ctx: ToolContext, file: Path) -> Entry:
    """The cache's entry for `file`, which is parsed if it has none."""
    library = ctx.resources.get(Library)
    seen, entry = await in_thread(lambda: (seen := sighted(file), library.find(file, seen)))
    if entry:
        return entry
    document = await ctx.resources.get(Worker).call("parse:parse", Document, str(file))
    return await in_thread(library.add, file, document, seen.stamp if document.digest == seen.digest else b"")


def readable(entry: Entry) -> Entry:
    if entry.problem:
        raise ToolError(entry.problem)
    return entry


async def overview(ctx: ToolContext, file: Path) -> str:
    entry, library = await read(ctx, file), ctx.resources.get(Library)
    passages = await in_thread(library.passages, entry)
    last = next((passage.place for passage in reversed(passages) if passage.place[-1:].isdigit()), "")
    facts = f"doc_id {entry.id}: {count(entry.chunks, 'chunk')}{last and f', to {last}'}. {entry.gaps}".strip()
    room = min(ctx.budget, RESULT_TOKENS) - estimate_tokens(facts) - _NOTE_TOKENS
    outline = library.outline(entry)
    if entry.chunks == 1 and estimate_tokens(whole := _with_places(passages)) <= room:
        return f"{facts} All of it:\n{whole}"
    if not outline:
        return f"{facts} No outline. It begins:\n{passages[0].text}"
    return f"{facts}\n{_outline(outline, passages, room)}"


async def chunk(ctx: ToolContext, doc_id: str, number: int) -> str:
    entry = await _by_id(ctx, doc_id)
    if number > entry.chunks:
        raise ToolError(f"The document has only {count(entry.chunks, 'chunk')}.")
    passages = await in_thread(ctx.resources.get(Library).passages, entry, number)
    onward = f" Next: chunk_id={number + 1}" if number < entry.chunks else ""
    return f"{_with_places(passages)}\n[Chunk {number} of {entry.chunks}.{onward}]"


async def _by_id(ctx: ToolContext, doc_id: str) -> Entry:
    """An id is no right to read: the document must still be in a file that this run may open."""
    for seen in ctx.resources.get(Library).files(doc_id):
        if not ctx.gate.roots.unreadable(file := seen.resolve()) and file.is_file():
            entry = await read(ctx, ctx.gate.readable(str(file)))
            if entry.id == doc_id:
                return entry
            raise ToolError(f"{ctx.shown(file)} has changed. Its doc_id is now {entry.id}.")
    raise ToolError(f"No document here has the doc_id {one_line(doc_id, 40)}. doc_parse gives a file's doc_id.")


def _with_places(passages: Sequence[Passage]) -> str:
    return "\n".join(
        (f"[{place}]\n" if place else "") + "\n".join(passage.text for passage in group)
        for place, group in groupby(passages, lambda passage: passage.place)
    )


def _outline(headings: Sequence[Block], passages: Sequence[Passage], room: int) -> str:
    """As many levels as fit, each heading with the chunk where it starts."""
    lines, position = [], 0
    first_at = {passage.place: passage.chunk for passage in reversed(passages)}
    starts = [passage for passage in passages if passage.heading and passage.text.startswith("#")]
    for heading in headings:
        title = one_line(heading.text, 80)
        later = (index for index in range(position, len(starts)) if starts[index].heading == title)
        if (index := next(later, None)) is not None:
            position = index + 1
        start = first_at.get(heading.place) if index is None else starts[index].chunk
        where = ", ".join(filter(None, [heading.place, f"chunk {start}" if start else ""]))
        lines.append((heading.level, f"{' ' * (heading.level - 1)}{title}{where and f' ({where})'}\n"))
    for depth in sorted({level for level, _ in lines}, reverse=True):
        if (shown := head(text := "".join(line for level, line in lines if level <= depth), room)) == text:
            break
    shown = shown[: shown.rfind("\n") + 1]
    left_out = len(lines) - shown.count("\n")
    return f"{shown}[{count(left_out, 'more heading')}. doc_search finds any passage.]" if left_out else shown.rstrip()
