"""Putting right what no tier can prevent: protected paths that were made, swapped or changed during a call."""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from eldon.core.errors import explain
from eldon.safety.sandbox import git
from eldon.safety.sandbox.paths import inside, trail
from eldon.safety.sandbox.survey import ProtectedPaths, Surveyor

BLOCKED = ".blocked"
MAX_KEPT_BYTES = 1 << 20


class _State(NamedTuple):
    mode: int
    content: bytes | str | int | None
    """A file's bytes, a link's target, or the ctime of a file too large to keep. None where it doesn't matter."""


class _Member(NamedTuple):
    state: _State
    folder: int
    """The inode of the folder that holds it, by which it is known again when that folder has moved."""
    is_opaque: bool


class Guard:
    """Watches the workspace for one call. `opaque` paths, such as keys, are never read: only their presence counts."""

    def __init__(
        self, workspace: str, surveyor: Surveyor, survey: ProtectedPaths, named: Sequence[str], opaque: Sequence[str]
    ):
        self._workspace, self._surveyor, self._named, self._opaque = workspace, surveyor, named, opaque
        self.survey, self._began = survey, time.time_ns()
        self._established = {_inode(repository) for repository in survey.repositories}
        self._members: dict[str, _Member] = {}

    def repositories(self) -> list[str]:
        """Those that were there before the call. One that it makes stays open to it, and is vetted."""
        return [repository for repository in self.survey.repositories if _inode(repository) in self._established]

    def record(self) -> list[str]:
        """Note how things are before a pipeline runs. Returns the real files and folders that are protected."""
        self._members = {}
        for path, is_opaque in self._walk(self.repositories()):
            if member := _member(path, is_opaque):
                self._members[path] = member
        return [path for path, member in self._members.items() if not stat.S_ISLNK(member.state.mode)]

    def sweep(self, sealed: Sequence[str]) -> list[str]:
        """Put things back, and say what was done. Whatever changed below `sealed` paths, the user changed."""

        def is_exposed(path: str) -> bool:
            return not any(inside(path, folder) for folder in sealed)

        # First, because it unlocks any folder that the program locked.
        self.survey = self._surveyor.after(self._workspace, self.survey, self._began)
        notes: list[str] = []
        for path, member in self._members.items():
            if is_exposed(path) and _state(path, member.is_opaque) != member.state:
                notes += self._attempt(path, self._restore(path, member))

        recorded = {(os.path.basename(path), member) for path, member in self._members.items()}
        while True:
            if notes:  # Setting a folder aside moves what is in it, so look again until all is quiet.
                self.survey = self._surveyor.after(self._workspace, self.survey, self._began)
            found = []
            for path, is_opaque in self._walk(self.survey.repositories):
                is_new = path not in self._members and is_exposed(path)
                if is_new and (now := _member(path, is_opaque)) and (os.path.basename(path), now) not in recorded:
                    found += self._attempt(path, self._vet(path, now))
            if set(found) <= set(notes):
                return list(dict.fromkeys(notes))
            notes += found

    def _walk(self, repositories: Sequence[str]) -> Iterator[tuple[str, bool]]:
        """Each protected path in the workspace, with the links on the way to it and what they lead to."""
        seen: set[str] = set()

        def members(top: str, is_opaque: bool) -> Iterator[tuple[str, bool]]:
            waiting = [top]
            while waiting:
                for step in trail(waiting.pop(), self._workspace):
                    if step not in seen and step != self._workspace and inside(step, self._workspace):
                        seen.add(step)
                        yield step, is_opaque
                        if not is_opaque and not os.path.islink(step):
                            waiting += [f"{step}/{name}" for name in _active_names(step)]

        for path in (*self._opaque, *self.survey.keys):
            yield from members(path, True)
        for path in (*self._named, *self.survey.self_running):
            if os.path.basename(path).lower() != ".git":
                yield from members(path, False)
            elif inside(path, self._workspace) and (os.path.islink(path) or not os.path.isdir(path)):
                yield path, False
        for repository in repositories:
            for path in git.triggers(repository):
                yield from members(path, False)

    def _restore(self, path: str, member: _Member) -> Iterator[str]:
        folder, (mode, content) = os.path.dirname(path), member.state
        # Where its folder has gone, it went along. Writing through a link put there could land anywhere.
        if os.path.realpath(folder) != folder or not os.path.isdir(folder):
            return
        aside = f" What was put there is now {self._shown(_set_aside(path))}." if os.path.lexists(path) else ""
        if isinstance(content, bytes):
            _create(path, content, mode)
        elif isinstance(content, str):
            os.symlink(content, _unlocked(path))
        elif stat.S_ISDIR(mode) and not member.is_opaque:
            os.mkdir(_unlocked(path))
        else:
            yield f"{self._shown(path)} is protected. It was changed, and can't be put back.{aside}"
            return
        yield f"{self._shown(path)} is protected, so it was put back.{aside}"

    def _vet(self, path: str, member: _Member) -> Iterator[str]:
        (folder, name), (mode, content) = os.path.split(path), member.state
        if stat.S_ISDIR(mode) and not member.is_opaque:
            return  # What it holds is vetted in turn.
        is_pointer = name.lower() in git.POINTERS and _inode(folder) not in self._established
        if is_pointer and git.pointed_at(path) in self.survey.repositories:
            return
        if name in git.CONFIGS and folder in self.survey.repositories and isinstance(content, bytes):
            if (harmless := os.fsencode(git.harmless_part(os.fsdecode(content), folder, self._workspace))) != content:
                whole = self._shown(_set_aside(path))
                _create(path, harmless, mode)
                yield f"Settings that could make git run code were taken out of {self._shown(path)}. See {whole}."
            return
        yield f"Only the user may make {self._shown(path)}, so it was renamed {self._shown(_set_aside(path))}."

    def _attempt(self, path: str, action: Iterator[str]) -> list[str]:
        try:
            return list(action)
        except OSError as error:
            return [f"{self._shown(path)} is protected, but was changed. Tell the user to check it. {explain(error)}"]

    def _shown(self, path: str) -> str:
        return os.path.relpath(path, self._workspace)


def _member(path: str, is_opaque: bool) -> _Member | None:
    state = _state(path, is_opaque)
    return state and _Member(state, _inode(os.path.dirname(path)), is_opaque)


def _state(path: str, is_opaque: bool) -> _State | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return _State(status.st_mode, os.readlink(path))
        if is_opaque or not stat.S_ISREG(status.st_mode):
            return _State(stat.S_IFMT(status.st_mode), None)
        if status.st_size <= MAX_KEPT_BYTES:
            with open(path, "rb") as file:
                return _State(status.st_mode, file.read())
    return _State(status.st_mode, status.st_ctime_ns)


def _active_names(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.endswith((BLOCKED, ".sample"))]
    except OSError:
        return []


def _set_aside(path: str) -> str:
    """Rename rather than delete: it may be wanted, and it may be the user's own edit."""
    folder, name = os.path.split(path)
    # Cut short, so that the longest name still has room for its ending.
    options = (f"{folder}/{name[:50]}{f'.{number}' if number else ''}{BLOCKED}" for number in count())
    aside = next(option for option in options if not os.path.lexists(option))
    os.rename(_unlocked(path), aside)
    return aside


def _create(path: str, content: bytes, mode: int) -> None:
    with Path(_unlocked(path)).open("xb") as file:
        file.write(content)
    os.chmod(path, stat.S_IMODE(mode))


def _unlocked(path: str) -> str:
    """`path`, in a folder that can be written even if the program locked it."""
    if not os.access(folder := os.path.dirname(path), os.W_OK):
        os.chmod(folder, stat.S_IMODE(os.lstat(folder).st_mode) | stat.S_IRWXU)
    return path


def _inode(path: str) -> int:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return -1
