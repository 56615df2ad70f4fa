"""Asking ripgrep which files match, and for their lines."""

import asyncio
import fnmatch
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE

from eldon.core.errors import ToolError
from eldon.core.files import decode
from eldon.core.text import one_line
from eldon.core.threads import in_thread
from eldon.safety.roots import Roots
from eldon.tools.files.read import text_encoding

_OPTIONS = ("--no-config", "--smart-case", "--crlf", "--with-filename", "--null", "--no-messages", "--color=never")
_WALK = ("--hidden", "--no-require-git", "--glob-case-insensitive", "--glob=!.git")
_LINES = ("--text", "--line-number", "--no-heading", "--threads=1", "--max-columns=240", "--max-columns-preview")
# ripgrep skips a file at its first NUL. A crash leaves some in these, and reading on in all would mean every video.
# A compiler's a.out is not one of them.
_RECORDS = ("*.log", "*.log.[0-9]", "??*.out", "*.txt", "*.csv", "*.tsv", "*.jsonl", "*.ndjson")
_RECORD_TYPE = [f"--type-add=records:{glob}" for glob in _RECORDS]
_RECORD_NAME = re.compile("|".join(map(fnmatch.translate, _RECORDS)), re.IGNORECASE)
_LEGACY = "windows-1252"


@dataclass
class Search:
    program: Path
    pattern: str
    roots: Roots
    is_whole: bool = True
    """Every file could be read."""
    _legacy_files: set[str] = field(default_factory=set)

    async def count(self, top: Path, glob: str, *options: str) -> dict[str, int]:
        """How many lines match in each file, by name."""
        counts = await self._count(top, glob, options)
        # Only a pattern with a letter such as é matches differently in that encoding.
        if not self.pattern.encode(_LEGACY, "ignore").isascii():
            other = await self._count(top, glob, [*options, f"--encoding={_LEGACY}"])
            differing = [name for name, number in other.items() if number != counts.get(name)]
            self._legacy_files = await in_thread(lambda: set(filter(_is_legacy, differing)))
            counts |= {name: other[name] for name in self._legacy_files}
        return dict(sorted(counts.items()))

    async def lines(self, files: Sequence[str], most: int) -> list[tuple[str, str]]:
        """Up to `most` matches of each file: its name, and `NUMBER:LINE`."""
        found = b""
        for encoding in ("auto", _LEGACY):
            if group := [name for name in files if (name in self._legacy_files) == (encoding == _LEGACY)]:
                options = [*_LINES, f"--encoding={encoding}", f"--max-count={most}", "--", *group]
                found += await self._run(options, self.roots.workspace)
        lines = [(os.fsdecode(name), _readable(rest)) for name, rest in re.findall(rb"([^\0\n]+)\0([^\n]*)\n", found)]
        return sorted(lines, key=lambda line: line[0])

    async def _count(self, top: Path, glob: str, options: Sequence[str]) -> dict[str, int]:
        async def counted(*more: str) -> dict[str, int]:
            # Of two globs the later wins, so the one against .git comes last.
            arguments = ["--count", *([f"--glob={glob}"] if glob else []), *_WALK, *options, *more, "--", str(top)]
            output = await self._run(arguments, top if top.is_dir() else top.parent)
            listed = ((os.fsdecode(name), number) for name, number in re.findall(rb"([^\0]+)\0(\d+)\r?\n", output))
            return {name: int(number) for name, number in listed if not self.roots.secret(name)}

        if top.is_file() or _is_record(glob):
            return await counted("--text")
        if re.search(r"\.\w+$", glob):
            return await counted()
        others, records = await asyncio.gather(
            counted(*_RECORD_TYPE, "--type-not=records"), counted(*_RECORD_TYPE, "--type=records", "--text")
        )
        return others | {name: number for name, number in records.items() if _is_record(name)}  # A glob beats a type.

    async def _run(self, arguments: Sequence[str], folder: Path) -> bytes:
        argv = [str(self.program), *_OPTIONS, f"--regexp={self.pattern}", *arguments]
        process = await asyncio.create_subprocess_exec(*argv, cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        try:
            output, complaint = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
        # Unreadable files also give exit code 2, but silently.
        if process.returncode == 2 and (message := complaint.decode(errors="replace")):
            if "No files were searched" in message:
                return b""
            reason = one_line(message.rpartition("error: ")[2].removeprefix("rg: ").split("\n\n")[0], 200)
            raise ToolError(f"Bad pattern: {reason}. Put \\ before ( ) [ ] {{ }} * + ? to match them as text.")
        self.is_whole &= process.returncode != 2
        return output


def _is_record(name: str) -> bool:
    return bool(_RECORD_NAME.match(os.path.basename(name)))


def _is_legacy(name: str) -> bool:
    with suppress(ToolError, OSError):
        return text_encoding(Path(name), name) == _LEGACY
    return False


def _readable(line: bytes) -> str:
    line = re.sub(rb"\0+", b" ", line)
    try:
        return line.decode().rstrip()
    except UnicodeDecodeError:
        return decode(line).text.rstrip()
