"""Searching one document, or all those in a folder."""

import os
import time
from contextlib import suppress
from pathlib import Path

from eldon.core.errors import ToolError, explain
from eldon.core.text import count, estimate_tokens, head, one_line
from eldon.core.threads import in_thread
from eldon.safety.gate import Refused
from eldon.tools.context import ToolContext
from eldon.tools.documents.document import FORMATS, Passage
from eldon.tools.documents.library import Entry, Library
from eldon.tools.documents.reading import RESULT_TOKENS, cached, read, readable
from eldon.tools.files.walk import leads_to_folder, walk

MAX_FILES = 5000
READING_SECONDS = 90
_MOST_SHOWN = 5
_COPIES_NAMED = 2
_NOTE_TOKENS = 40
_UNREAD_TOKENS = 130


async def search(ctx: ToolContext, top: Path, query: str) -> str:
    if not any(character.isalnum() for character in query):
        raise ToolError("query has no words. To see what a document holds, use doc_parse.")
    if top.is_dir():
        files, note = await _read_folder(ctx, top)
    elif top.is_file():
        entry = await read(ctx, top)
        files, note = {entry: ""}, f"doc_id {entry.id}. {entry.gaps}".strip()
    else:
        raise ToolError(f"{ctx.shown(top)} is not a regular file.")
    best, total = await in_thread(ctx.resources.get(Library).search, list(files), query, _MOST_SHOWN)
    if not best:
        return f"No passage has those words. Try others that the text might use.\n[{note}]"

    room = min(ctx.budget, RESULT_TOKENS) - estimate_tokens(note) - _NOTE_TOKENS
    shown: list[str] = []
    for entry, passage in best:
        text = f"[{_source(files[entry], entry, passage)}]\n{passage.text}\n"
        if (size := estimate_tokens(text)) <= room or not shown:
            shown.append(text)
            room -= size
    return f"{''.join(shown)}[Best {len(shown)} of {total:,}; doc_chunk reads around one. {note}]"


def _source(name: str, entry: Entry, passage: Passage) -> str:
    document = name and f"{name}, doc_id {entry.id}"
    return ", ".join(filter(None, [document, passage.place or passage.heading, f"chunk {passage.chunk}"]))


async def _read_folder(ctx: ToolContext, top: Path) -> tuple[dict[Entry, str], str]:
    """Each readable document's name, and a note on what wasn't searched."""
    paths, others = await in_thread(_documents_in, ctx, top)
    library, allowed = ctx.resources.get(Library), await in_thread(_allowed, ctx, paths)
    unchanged = await in_thread(library.unchanged, allowed.values())
    copies: dict[Entry, list[str]] = {}
    unread: dict[str, list[str]] = {}
    deadline = time.monotonic() + READING_SECONDS
    for path in paths:
        try:
            if not (file := allowed.get(path)):
                raise ToolError("a link that leads out, or no permission")
            if file not in unchanged and time.monotonic() > deadline:
                raise ToolError("Not reached yet, so search again")
            entry = readable(unchanged.get(file) or await cached(ctx, file))
            copies.setdefault(entry, []).append(ctx.shown(path))
        except (ToolError, OSError) as error:
            why = error.strerror if isinstance(error, OSError) and error.strerror else explain(error)
            unread.setdefault(why.partition(". ")[0].rstrip("."), []).append(ctx.shown(path))
    await in_thread(library.trim)
    files = {entry: _with_copies(*names) for entry, names in copies.items()}
    failed = sum(map(len, unread.values()))
    notes = [f"Searched {count(len(paths) - failed, 'document')}."]
    if others:
        notes.append(f"grep searches the {count(others, 'other file')}.")
    if scanned := [name for entry, name in files.items() if entry.gaps]:
        notes.append(f"Some pages have no text in {one_line(', '.join(scanned), 60)}.")
    if unread:
        reasons = "; ".join(f"{one_line(', '.join(names), 80)} ({why})" for why, names in unread.items())
        listed = head(reasons, _UNREAD_TOKENS)
        notes.append(f"Couldn't read {failed}: {listed}{'.' if listed == reasons else '…'}")
    if not files:
        raise ToolError(f"{ctx.shown(top)} has no readable document. {' '.join(notes[1:])}".strip())
    return files, " ".join(notes)


def _with_copies(name: str, *copies: str) -> str:
    if not copies:
        return name
    more = f" and {len(copies) - _COPIES_NAMED} more" if copies[_COPIES_NAMED:] else ""
    return f"{name} (same as {', '.join(copies[:_COPIES_NAMED])}{more})"


def _allowed(ctx: ToolContext, paths: list[Path]) -> dict[Path, Path]:
    """The file that each path leads to, if the gate passes it."""
    files = {}
    for path in paths:
        with suppress(Refused):
            if not os.path.isdir(path):
                files[path] = ctx.gate.readable(str(path))
    return files


def _documents_in(ctx: ToolContext, top: Path) -> tuple[list[Path], int]:
    """The documents and the folders that can't be entered, and how many other files there are."""
    paths, others = [], 0
    for found in walk(ctx.gate.roots, top):
        path = Path(found.path)
        if leads_to_folder(found):
            is_outside = found.is_symlink() and not path.resolve().is_relative_to(top)
            paths += [path] if is_outside or not os.access(path, os.R_OK) else []
        elif not os.path.isfile(found) or found.name.startswith(("~$", "._")):  # Office's and macOS's bookkeeping.
            continue
        elif path.suffix.lower() in FORMATS:
            paths.append(path)
        else:
            others += 1
        if len(paths) > MAX_FILES:
            raise ToolError(f"{ctx.shown(top)} has over {MAX_FILES:,} documents. Search a folder within it.")
    return paths, others
