"""`fs_list`: a folder, or the files that match a glob."""

import os
import re
from pathlib import Path

from eldon.core.text import count, whole_lines
from eldon.core.tool import Effect, tool
from eldon.tools.context import ToolContext
from eldon.tools.files.access import existing
from eldon.tools.files.globs import compiled, split_glob
from eldon.tools.files.walk import leads_to_folder, walk

_MAX_LISTED = 2000
_NOTE_TOKENS = 30


@tool(effect=Effect.READS_FILES)
def fs_list(ctx: ToolContext, path: str = ".") -> str:
    """List a folder, or the files that match a glob such as **/*.py."""
    folder, glob = split_glob(ctx, path)
    top = existing(ctx, folder)
    if not top.is_dir():
        return f"{ctx.shown(top)} is a file of {count(top.stat().st_size, 'byte')}."
    names, total = _matches(ctx, top, glob, ignoring=True)
    heading = ""
    if not names and "**" not in glob:
        (names, total), heading = _matches(ctx, top, glob, ignoring=False), "[Only what .gitignore lists:]\n"
    if not names:
        hint = f" Use **/{glob} to look in subfolders." if "/" not in glob else ""
        hint = ", apart from what .gitignore lists." if "**" in glob else f".{hint}"
        return f"Nothing matches {path}{hint}" if glob else f"{path} is empty."
    page = whole_lines("\n".join(names) + "\n", ctx.budget - _NOTE_TOKENS)
    hidden = total - page.count("\n") - 1
    return heading + (f"{page}\n[{hidden:,} more, of {total:,}. Give a narrower path or glob.]" if hidden else page)


def _matches(ctx: ToolContext, top: Path, glob: str, *, ignoring: bool) -> tuple[list[str], int]:
    """The first names that match, and how many do."""
    pattern, inside = compiled(glob or "*"), len(os.path.join(top, ""))
    prefix = "" if top == ctx.workspace else ctx.shown(top) + "/"
    names, total = [], 0

    def match(path: str) -> re.Match[str] | None:
        return pattern.fullmatch(path[inside:].replace(os.sep, "/"))

    depth = None if "**" in glob else glob.count("/") + 1
    for entry in walk(ctx.gate.roots, top, depth, ignoring=ignoring, wanted=match):
        if name := match(entry.path):
            total += 1
            if total <= _MAX_LISTED:
                names.append(prefix + name[0] + "/" * leads_to_folder(entry))
    return names, total
