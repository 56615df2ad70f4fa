"""Finding what needs protecting in a folder, quickly enough to do so around every call."""

import os
import stat
import time
from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

from eldon.safety.roots import KEYS_ANYWHERE, SELF_RUNNING_ANYWHERE
from eldon.safety.sandbox import git

MAX_FOLDERS = 100_000
SETTLING_NS = 2_000_000_000
"""Timestamps are coarse: a folder that changed this lately could change again and keep its time."""

_WANTED = {name.partition("/")[0]: name for name in (*KEYS_ANYWHERE, *SELF_RUNNING_ANYWHERE)}


@dataclass
class ProtectedPaths:
    """Each list is nearest first."""

    keys: list[str] = field(default_factory=list)
    self_running: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    """Git's own folders, whatever they are called."""
    depth: int | None = None
    """How many levels were seen, if there were too many folders to see them all."""


class _Listing(NamedTuple):
    stamp: tuple[int, int]
    folders: list[str]
    wanted: list[str]
    is_repository: bool


class Surveyor:
    """Lists a folder again only if its ctime has changed, which no program can prevent."""

    def __init__(self, skipped: Set[str]) -> None:
        self._skipped = skipped
        self._listings: dict[str, _Listing] = {}

    def before(self, top: str) -> ProtectedPaths:
        return self._survey(top, MAX_FOLDERS, None, time.time_ns() * 2)

    def after(self, top: str, before: ProtectedPaths, since_ns: int) -> ProtectedPaths:
        """As deep as `before` went, however many folders have been made, or locked, since."""
        return self._survey(top, None, before.depth, since_ns - SETTLING_NS)

    def _survey(self, top: str, most: int | None, deepest: int | None, unlock_from_ns: int) -> ProtectedPaths:
        survey, level, depth, seen = ProtectedPaths(), [top], 0, 0
        while level:
            if depth == deepest or (most is not None and (seen := seen + len(level)) > most):
                survey.depth = depth
                break
            following = []
            for folder in level:
                try:
                    listing = self._listing(folder, unlock_from_ns)
                except OSError:
                    continue
                following += listing.folders
                if listing.is_repository:
                    survey.repositories.append(folder)
                for name in listing.wanted:
                    (survey.keys if name.lower() in KEYS_ANYWHERE else survey.self_running).append(f"{folder}/{name}")
            level, depth = following, depth + 1
        return survey

    def _listing(self, folder: str, unlock_from_ns: int) -> _Listing:
        status = os.lstat(folder)
        stamp = (status.st_ino, status.st_ctime_ns)
        if (known := self._listings.get(folder)) and known.stamp == stamp:
            return known
        if status.st_ctime_ns >= unlock_from_ns and not os.access(folder, os.R_OK | os.X_OK):
            os.chmod(folder, stat.S_IMODE(status.st_mode) | stat.S_IRUSR | stat.S_IXUSR)
        has_settled = status.st_ctime_ns < time.time_ns() - SETTLING_NS
        with os.scandir(folder) as found:
            entries = list(found)
        names = {entry.name.lower() for entry in entries}
        listing = _Listing(
            stamp,
            [
                entry.path
                for entry in entries
                if entry.is_dir(follow_symlinks=False) and entry.path not in self._skipped
            ],
            [
                entry.name + _WANTED[entry.name.lower()][len(entry.name) :]
                for entry in (() if names.isdisjoint(_WANTED) else entries)
                if entry.name.lower() in _WANTED
            ],
            git.is_repository(folder, names),
        )
        if has_settled:
            self._listings[folder] = listing
        return listing
