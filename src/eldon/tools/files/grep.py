"""`grep`, on ripgrep: one pass counts every match, and a second fetches only the lines that will be shown."""

from pathlib import Path

from eldon.core.errors import ToolError
from eldon.core.programs import ripgrep
from eldon.core.text import count, whole_lines
from eldon.core.tool import Effect, tool
from eldon.tools.context import ToolContext
from eldon.tools.files.access import existing
from eldon.tools.files.globs import split_glob
from eldon.tools.files.ripgrep import Search

_MAX_LINES = 100
_MAX_FILES = 50
_NOTE_TOKENS = 40


@tool(effect=Effect.READS_FILES, quotes=True, deadline=180)
async def grep(ctx: ToolContext, pattern: str, path: str = ".") -> str:
    """Find the lines that match a regular expression, in a file, folder or glob."""
    if not pattern:
        raise ToolError("pattern is empty. To see files, use fs_list.")
    folder, glob = split_glob(ctx, path)
    top = existing(ctx, folder)
    if not top.is_dir() and not top.is_file():
        raise ToolError(f"{path} is not a regular file.")
    search = Search(await ripgrep(ctx.settings.home.cache, ctx.gate.roots.folders), pattern, ctx.gate.roots)
    counts = await search.count(top, glob)
    if not counts and top.is_dir() and top != ctx.workspace:  # Whoever names a folder means its ignored files too.
        counts = await search.count(top, glob, "--no-ignore")
    if not counts and not search.is_whole:
        raise ToolError("No line matches in the files that could be read, but some couldn't be.")
    if not counts:
        ignores = top == ctx.workspace and (top / ".gitignore").exists()
        return "No line matches." + " What .gitignore lists was skipped: name such a file to search it." * ignores

    files = list(counts)[:_MAX_FILES]
    # Share the lines out, so that one busy file doesn't hide the rest.
    each = _MAX_LINES if sum(counts.values()) <= _MAX_LINES else _MAX_LINES // len(files)
    lines = [f"{ctx.shown(Path(name))}:{line}\n" for name, line in await search.lines(files, each)]
    page = whole_lines("".join(lines), ctx.budget - _NOTE_TOKENS)
    total, shown = sum(counts.values()), page.count("\n") + bool(page)
    summary = f"{count(total, 'matching line')} in {count(len(counts), 'file')}"
    return (
        f"{page}\n[{summary}]"
        if shown == total
        else f"{page}\n[{shown} shown of {summary}. Narrow the pattern or path.]"
    )
