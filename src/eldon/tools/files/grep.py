"""`grep`, on ripgrep: one pass counts every match, and a second fetches only the lines that will be shown."""

import asyncio
import os
import re
from pathlib import Path
from subprocess import DEVNULL, PIPE

from eldon.core.errors import ToolError
from eldon.core.programs import ripgrep
from eldon.core.text import count, head, one_line
from eldon.core.tool import Effect, tool
from eldon.tools.context import ToolContext
from eldon.tools.files.access import existing
from eldon.tools.files.listing import split_glob

_MAX_LINES = 100
_MAX_FILES = 50
_NOTE_TOKENS = 40
_OPTIONS = ("--no-config", "--smart-case", "--crlf", "--with-filename", "--null", "--no-messages", "--color=never")
_WALK = ("--hidden", "--no-require-git", "--glob=!.git")
_LINES = ("--line-number", "--no-heading", "--threads=1", "--max-columns=240", "--max-columns-preview")


@tool(effect=Effect.READS_FILES, quotes=True, deadline=180)
async def grep(ctx: ToolContext, pattern: str, path: str = ".") -> str:
    """Find the lines that match a regular expression, in a file, folder or glob."""
    if not pattern:
        raise ToolError("pattern is empty. To see files, use fs_list.")
    folder, glob = split_glob(ctx, path)
    top = existing(ctx, folder)
    if not top.is_dir() and not top.is_file():
        raise ToolError(f"{path} is not a regular file.")
    program = await ripgrep(ctx.settings.home.cache, ctx.gate.roots.folders)
    search = [str(program), *_OPTIONS, f"--regexp={pattern}"]
    counting = [*search, "--count", *([f"--glob={glob}"] if glob else []), *_WALK]
    place = top if top.is_dir() else top.parent
    counted, is_whole = await _run([*counting, "--", str(top)], place)
    if not counted and top.is_dir() and top != ctx.workspace:  # Whoever names a folder means its ignored files too.
        counted, is_whole = await _run([*counting, "--no-ignore", "--", str(top)], place)
    listed = ((os.fsdecode(name), int(number)) for name, number in re.findall(rb"([^\0]+)\0(\d+)\r?\n", counted))
    counts = {name: number for name, number in sorted(listed) if not ctx.gate.roots.secret(name)}
    if not counts and not is_whole:
        raise ToolError("No line matches in the files that could be read, but some couldn't be.")
    if not counts:
        ignores = top == ctx.workspace and (top / ".gitignore").exists()
        return "No line matches." + " What .gitignore lists was skipped: name such a file to search it." * ignores

    files = list(counts)[:_MAX_FILES]
    # Share the lines out, so that one busy file doesn't hide the rest.
    each = _MAX_LINES if sum(counts.values()) <= _MAX_LINES else _MAX_LINES // len(files)
    found, _ = await _run([*search, *_LINES, f"--max-count={each}", "--", *files], ctx.workspace)
    lines = [
        f"{ctx.shown(Path(os.fsdecode(name)))}:{rest.decode(errors='replace').rstrip()}\n"
        for name, rest in re.findall(rb"([^\0\n]+)\0([^\n]*)\n", found)
    ]
    page = head("".join(lines), ctx.budget - _NOTE_TOKENS).rpartition("\n")[0]
    total, shown = sum(counts.values()), page.count("\n") + bool(page)
    summary = f"{count(total, 'matching line')} in {count(len(counts), 'file')}"
    return (
        f"{page}\n[{summary}]"
        if shown == total
        else f"{page}\n[{shown} shown of {summary}. Narrow the pattern or path.]"
    )


async def _run(argv: list[str], folder: Path) -> tuple[bytes, bool]:
    """What ripgrep printed, and whether it could read every file."""
    process = await asyncio.create_subprocess_exec(*argv, cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    try:
        output, complaint = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    # Unreadable files also give exit code 2, but silently.
    if process.returncode == 2 and (message := complaint.decode(errors="replace")):
        if "No files were searched" in message:
            return b"", True
        reason = one_line(message.rpartition("error: ")[2].removeprefix("rg: ").split("\n\n")[0], 200)
        raise ToolError(f"Bad pattern: {reason}. Put \\ before ( ) [ ] {{ }} * + ? to match them as text.")
    return output, process.returncode != 2
