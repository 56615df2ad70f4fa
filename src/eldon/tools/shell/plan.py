"""Turning a parsed command into an argument list that the gate has passed."""

import glob
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from eldon.core.errors import ToolError
from eldon.safety.commands import program_name
from eldon.tools.context import ToolContext
from eldon.tools.shell import portable
from eldon.tools.shell.parse import Command, Word

MAX_ARGUMENTS = 10_000

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
# Others, such as PATH, LD_PRELOAD and GIT_*, would choose what runs.
_HARMLESS_VARIABLES = ("CI", "DEBUG", "LANG", "LC_ALL", "NODE_ENV", "NO_COLOR", "PYTHONHASHSEED", "PYTHONPATH", "TZ")
_STAND_INS = {"python": [], "python3": [], "py": [], "pytest": ["-m", "pytest"]}
_NULL_DEVICES = ("/dev/null", "nul")
_STREAMS = {"/dev/stdout": "stdout", "/dev/stderr": "stderr"}
_NO_SOURCE = "Scripts can't be sourced here, and the workspace's .venv or venv is always active. Leave that part out."
_SHELL_ONLY = {
    "source": _NO_SOURCE,
    ".": _NO_SOURCE,
    "export": f"There is no export. Write NAME=value COMMAND, with any of: {', '.join(_HARMLESS_VARIABLES)}.",
}


@dataclass(frozen=True)
class Planned:
    words: list[str]
    """The command as the gate sees it."""
    environment: dict[str, str]
    redirects: list[tuple[str, Path | str]]
    """Each operator, and its file or the name of a stream."""

    @classmethod
    def of(cls, ctx: ToolContext, command: Command, folder: Path) -> "Planned":
        """Expand `command` in `folder`, and refuse what can never be allowed."""
        words, environment = list(command.words), {}
        while len(words) > 1 and (assignment := _ASSIGNMENT.fullmatch(words[0].text)):
            if assignment[1] not in _HARMLESS_VARIABLES:
                raise ToolError(f"{assignment[1]} can't be set here. These can: {', '.join(_HARMLESS_VARIABLES)}.")
            environment[assignment[1]] = assignment[2]
            del words[0]
        if advice := _SHELL_ONLY.get(words[0].text):
            raise ToolError(advice)
        expanded = [words[0].text, *(text for word in words[1:] for text in _expanded(ctx, word, folder))]
        if len(expanded) > MAX_ARGUMENTS:
            raise ToolError(f"That is over {MAX_ARGUMENTS:,} arguments. Use a narrower glob, or code_run.")
        ctx.gate.vet_command(expanded, folder)
        return cls(expanded, environment, [(how, _target(ctx, how, word, folder)) for how, word in command.redirects])

    def is_installed(self, ctx: ToolContext, folder: Path) -> bool:
        """Whether the first word is the program that its name finds, and not a file named like it."""
        if not os.path.dirname(first := self.words[0]):
            return True
        found = ctx.sandbox.which(os.path.basename(first))
        return found is not None and os.path.normcase(found) == os.path.normcase(os.path.normpath(folder / first))

    def argv(self, ctx: ToolContext, folder: Path) -> list[str] | None:
        """What to start; None if there is no such program."""
        first, *arguments = self.words
        if os.path.dirname(first):
            return [str(folder / first), *arguments] if (folder / first).is_file() else None
        if (found := ctx.sandbox.which(first)) is not None:
            # Windows hands a batch file's arguments to cmd.exe, which no quoting makes safe.
            if found.lower().endswith((".cmd", ".bat")) and re.search(r'[%!^&|<>"\n]', "".join(arguments)):
                raise ToolError(f"Arguments of {first} can't hold any of % ! ^ & | < > \".")
            return [found, *arguments]
        if (name := program_name(first)) in _STAND_INS:
            return [sys.executable, *_STAND_INS[name], *arguments]
        return (
            [sys.executable, "-I", "-X", "utf8", portable.__file__, name, *arguments]
            if name in portable.COMMANDS
            else None
        )


def _expanded(ctx: ToolContext, word: Word, folder: Path) -> list[str]:
    text, pattern = word.text, word.pattern
    if word.from_home:
        text, pattern = os.path.expanduser(text), pattern and os.path.expanduser(pattern)
    if pattern is None:
        return [text]
    # ELDON expands globs outside the sandbox, so it must not reveal names that the sandbox hides.
    roots = ctx.gate.roots
    if roots.unreadable(roots.resolve(os.path.dirname(re.split(r"[*?[]", text)[0]), folder)):
        return [text]
    found = islice(_globbed(pattern, folder), MAX_ARGUMENTS + 1)
    # A link's name is where the link is, wherever it leads.
    places = {name: roots.resolve(os.path.dirname(name), folder) / os.path.basename(name) for name in found}
    names = sorted(name for name, place in places.items() if not roots.unreadable(place))
    # A file called --exec=x must not turn into an option.
    return [f".{os.sep}{name}" if name.startswith("-") else name for name in names] or [text]


def _globbed(pattern: str, folder: Path) -> Iterator[str]:
    """Like a recursive `glob`, except that `**` follows no links, which could lead in a circle."""
    before, stars, after = pattern.partition("**/")
    if not stars or before[-1:] not in ("", "/"):
        yield from glob.iglob(pattern, root_dir=folder)
        return
    for base in glob.iglob(before, root_dir=folder) if before else [""]:
        for place, inner, _ in os.walk(top := folder / base):
            inner[:] = [name for name in inner if not name.startswith(".")]
            lead = os.path.join(base, *Path(place).relative_to(top).parts)
            yield from (os.path.join(lead, name) for name in glob.iglob(after, root_dir=place))


def _target(ctx: ToolContext, how: str, word: Word, folder: Path) -> Path | str:
    if how != "<" and word.text in _STREAMS:
        return _STREAMS[word.text]
    if word.text.lower() in _NULL_DEVICES:
        return Path(os.devnull)
    path = ctx.gate.readable(word.text, folder) if how == "<" else ctx.gate.writable(word.text, folder)
    if path.exists() and not path.is_file():
        raise ToolError(f"{word.text} is not a regular file.")
    return path
