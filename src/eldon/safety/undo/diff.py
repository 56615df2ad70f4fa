"""What runs did to files, as a unified diff."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from eldon.core.files import decode, shown_path
from eldon.core.home import Home
from eldon.core.text import well_formed
from eldon.safety.roots import Roots
from eldon.safety.undo.contents import Contents
from eldon.safety.undo.versions import is_kept, same, same_content
from eldon.safety.undo.workspace import Workspace
from eldon.store.changes import Change, Changes, Version
from eldon.store.database import Database

MAX_DIFFED_BYTES = 1 << 20

_A_TOOLS_CACHE = re.compile(rb"[/\\](?:\.\w+_cache|__pycache__)(?:[/\\]|$)")
"""Shown last, so that it doesn't bury the work."""


def unified_diff(database: Database, home: Home, workspace: Path, run_ids: Sequence[str]) -> str:
    """Empty if they changed nothing. What has no lines to show gets a line that starts with #."""
    changes, contents = Changes(database), Contents(home)
    Workspace(changes, home, Roots(workspace, home)).settle()
    lines = [f"# Not all is known: {why}.\n" for why in changes.gaps(run_ids)]
    for change in _joined(list(changes.of(run_ids).values())):
        lines += _lines(change, shown(Path(os.fsdecode(change.path)), workspace), contents)
    return "".join(lines)


def shown(path: Path, workspace: Path) -> str:
    """`path` on one line, for people."""
    return well_formed(shown_path(path, workspace)).replace("\n", "\\n")


def _joined(changes: list[Change]) -> list[Change]:
    """One change for each path, or more where someone else's edit came between."""
    by_path: dict[bytes, list[Change]] = defaultdict(list)
    for change in changes:
        earlier = by_path[change.path]
        if earlier and earlier[-1].sure and change.sure and same_content(earlier[-1].after, change.before):
            change = Change(change.path, earlier.pop().before, change.after)
        earlier.append(change)
    paths = sorted(by_path, key=lambda path: (bool(_A_TOOLS_CACHE.search(path)), path))
    return [change for path in paths for change in by_path[path] if not same(change.before, change.after)]


def _lines(change: Change, name: str, contents: Contents) -> Iterator[str]:
    before, after = change.before, change.after
    if not change.sure:
        yield f"# {name}: the run may not be all that changed it\n"
        if after is None:
            return
    if before and after and same_content(before, after):
        yield f"# {name}: mode {before.mode:o} -> {after.mode:o}\n"
        return
    old, new = _text(before, contents), _text(after, contents)
    has_lines = old is not None and new is not None and old != new
    if not has_lines or (before and after and (before.kind, before.mode) != (after.kind, after.mode)):
        yield f"# {name}: {_described(before)} -> {_described(after)}\n"
    if old is not None and new is not None:
        names = f"a/{name}" if before else "/dev/null", f"b/{name}" if after else "/dev/null"
        for line in difflib.unified_diff(old, new, *names):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _text(version: Version | None, contents: Contents) -> list[str] | None:
    """Its lines, or None if it has content that can't be shown."""
    if version is None or version.kind != "file":
        return []
    copy = contents.path(version.content)
    if not copy.is_file() or copy.stat().st_size > MAX_DIFFED_BYTES:
        return None
    text = decode(copy.read_bytes()).text
    return None if "\0" in text else re.findall(r"[^\n]*\n|[^\n]+", text)


def _described(version: Version | None) -> str:
    if version is None:
        return "nothing"
    if not is_kept(version):
        return "something that undo keeps no copy of"
    if version.kind == "link":
        return f"a link to {well_formed(os.fsdecode(version.content))!r}"
    return f"a file of {version.size:,} bytes, mode {version.mode:o}" if version.kind == "file" else "a folder"
