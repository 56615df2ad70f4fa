"""The folder of skills as a toolset, with the two tools that make and test them."""

import itertools
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from eldon.core.errors import ToolError, explain
from eldon.core.events import ToolsOpened
from eldon.core.files import read_text, write_atomically
from eldon.core.locks import exclusive
from eldon.core.text import one_line, well_formed
from eldon.core.tool import Effect, Tool, Toolset, tool, unusable
from eldon.tools.code.linters import ruff
from eldon.tools.confined import DEADLINE
from eldon.tools.context import ToolContext
from eldon.tools.skills import running
from eldon.tools.skills.source import DESCRIPTION_MARK, MAX_DESCRIPTION, MAX_SOURCE_BYTES, Skill, parse

NAMED_IN_BRIEFING = 12
DECLARED_UNASKED = 4

# Lower case, because two names that differ only in case are one file on most laptops.
_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z](?:_?[a-z0-9]){0,47}")
_FENCED = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)


class _Loaded(NamedTuple):
    stamp: tuple[int, ...]
    tool: Tool


class Skills(Toolset):
    def __init__(self, folder: Path) -> None:
        make = tool(effect=Effect.WRITES_STORE)(self.skill_make)
        validate = tool(effect=Effect.RUNS_CODE | Effect.NETWORK, deadline=DEADLINE)(self.skill_validate)
        super().__init__("skills", "make your own tools, and use them", [make, validate])
        self._folder = folder
        self._loaded: dict[str, _Loaded] = {}
        self._toolsets: Sequence[Toolset] = ()

    def meet(self, toolsets: Sequence[Toolset]) -> None:
        self._toolsets = toolsets

    def tools(self) -> Sequence[Tool]:
        return [*self._tools, *self._learned()]

    def called_for(self, task: str) -> Sequence[Tool]:
        makes_one = re.search(r"\b(?:skill|skill_\w+|(?:new|reusable) tool)\b", task, re.IGNORECASE)
        words = f" {' '.join(re.findall('[a-z0-9_]+', task.lower()))} "
        named = [each for each in self._learned() if f" {each.name} " in words or f" {_spoken(each.name)} " in words]
        return [*(self._tools if makes_one else ()), *named[:DECLARED_UNASKED]]

    def briefing(self, workspace: Path) -> str:
        names = [skill.name for skill in self._learned() if not skill.missing]
        more = f" and {len(names) - NAMED_IN_BRIEFING} more" if len(names) > NAMED_IN_BRIEFING else ""
        return f"Your skills, through tools_open: {', '.join(names[:NAMED_IN_BRIEFING])}{more}" if names else ""

    async def skill_make(self, ctx: ToolContext, name: str, code: str, description: str = "") -> str:
        """Save Python as a new tool.

        Args:
            code: Defines run(args: dict) -> dict.
        """
        name = _normal(name)
        self._vet(name)
        code = fenced[1] if (fenced := _FENCED.fullmatch(code)) else code
        code = code.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip() + "\n"
        await _check_names(ctx, parse(name, code))
        header = f"{DESCRIPTION_MARK}{one_line(description, MAX_DESCRIPTION)}\n" if description.strip() else ""
        skill, file = parse(name, header + code), self._folder / f"{name}.py"
        async with exclusive(self._folder):
            replaces = file.exists() and file.read_bytes() != skill.source.encode()
            if replaces:
                versions = (self._folder / "versions" / f"{name}.{number}.py" for number in itertools.count(1))
                write_atomically(next(version for version in versions if not version.exists()), file.read_bytes())
            write_atomically(file, skill.source.encode())
        ctx.events.append(ToolsOpened((skill.spec,)))
        return f"{'Replaced it, and kept the old version' if replaces else 'Saved'}. You can now call {name}."

    async def skill_validate(self, ctx: ToolContext, name: str, smoke_args: dict[str, Any] | None = None) -> str:
        """Check a skill's code, and run it once with smoke_args."""
        name = _normal(name)
        self._vet(name)
        if not (file := self._folder / f"{name}.py").is_file():
            raise ToolError(f"There is no skill called {name}. skill_make makes one.")
        skill, arguments = _read(file), smoke_args or {}
        await _check_names(ctx, skill)
        if problems := running.as_tool(skill).problems(arguments):
            raise ToolError(f"The code passes, but a trial needs other smoke_args: {'; '.join(problems[:3])}.")
        return f"{name} works. It returned {await running.run(skill, ctx, arguments)}"

    def _vet(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise ToolError("A skill needs a short name of lower-case words, such as word_count.")
        if self._is_taken(name):
            raise ToolError(f"{name} is the name of a built-in. Choose another.")

    def _is_taken(self, name: str) -> bool:
        return any(toolset.claims(name) or toolset.name == name for toolset in self._toolsets)

    def _learned(self) -> list[Tool]:
        """Newest first. The folder is looked at each time, so a change by anyone counts from the next step."""
        loaded = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.name.endswith(".py") and not entry.name.startswith((".", "_")):
                    with suppress(OSError):  # It has just been removed, or is a link to nothing.
                        loaded[entry.name] = self._load(entry)
        self._loaded = loaded
        return [each.tool for each in sorted(loaded.values(), key=lambda each: (-each.stamp[0], each.tool.name))]

    def _load(self, entry: os.DirEntry[str]) -> _Loaded:
        status = entry.stat()
        stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        if (known := self._loaded.get(entry.name)) and known.stamp == stamp:
            return known
        name = well_formed(entry.name.removesuffix(".py"))
        try:
            self._vet(name)
            return _Loaded(stamp, running.as_tool(_read(Path(entry.path))))
        except (ToolError, OSError) as error:
            # Under its file's name, it would hide the built-in.
            shown = f"{name}.py" if self._is_taken(name) else name
            return _Loaded(stamp, unusable(shown, f"{name}.py: {explain(error)}"))


def _normal(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower().removesuffix(".py"))


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _read(file: Path) -> Skill:
    if not file.is_file() or file.stat().st_size > MAX_SOURCE_BYTES:
        raise ToolError(f"A skill must be a file of at most {MAX_SOURCE_BYTES >> 10} KB.")
    return parse(file.stem, read_text(file))


async def _check_names(ctx: ToolContext, skill: Skill) -> None:
    """A forgotten import would otherwise show only on the path that needs it."""
    if undefined := await ruff(ctx.workspace, code=skill.source, only="F821"):
        raise ToolError(" ".join(f"Line {each.line}: {each.message}." for each in undefined[:3]))
