"""`fs_list`: a folder, or the files that match a glob."""

import os
import re
from pathlib import Path, PurePath

from eldon.core.errors import ToolError
from eldon.core.text import count, head
from eldon.core.tool import Effect, tool
from eldon.tools.context import ToolContext
from eldon.tools.files.access import existing
from eldon.tools.files.walk import leads_to_folder, walk

_MAX_LISTED = 2000
_NOTE_TOKENS = 30
_WILDCARD = re.compile(r"[*?[]")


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
    page = head("\n".join(names) + "\n", ctx.budget - _NOTE_TOKENS).rpartition("\n")[0]
    hidden = total - page.count("\n") - 1
    return heading + (f"{page}\n[{hidden:,} more, of {total:,}. Give a narrower path or glob.]" if hidden else page)


def _matches(ctx: ToolContext, top: Path, glob: str, *, ignoring: bool) -> tuple[list[str], int]:
    """The first names that match, and how many do."""
    pattern, inside = _compiled(glob or "*"), len(os.path.join(top, ""))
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


def split_glob(ctx: ToolContext, path: str) -> tuple[str, str]:
    """`src/**/*.py` is the folder `src` and the glob `**/*.py`. A name that exists is never a glob."""
    parts = PurePath(path).parts
    wild = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), None)
    if wild is None or ctx.gate.readable(path).exists():
        return path or ".", ""
    return str(PurePath(*parts[:wild])), "/".join(parts[wild:])


def _compiled(glob: str) -> re.Pattern[str]:
    meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

    def translated(match: re.Match[str]) -> str:
        piece = match[0]
        if len(piece) > 2 and piece[0] == "{":
            return "(?:" + "|".join(map(re.escape, piece[1:-1].split(","))) + ")"
        if len(piece) > 2 and piece[0] == "[":
            return piece.replace("[!", "[^", 1)
        return meanings.get(piece, re.escape(piece))

    try:
        return re.compile(re.sub(r"\*\*/|\*\*|\[[^][]+\]|\{[^{}]+\}|.", translated, glob), re.IGNORECASE | re.DOTALL)
    except re.error as error:
        raise ToolError(f"{glob} is not a valid glob: {error.msg}.") from None
