"""Walking a folder as git would see it."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from eldon.safety.roots import Roots

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]
"""Each .gitignore in force, innermost first, with its folder."""


def walk(
    roots: Roots,
    top: Path,
    depth: int | None = None,
    *,
    ignoring: bool = True,
    hidden: bool = True,
    wanted: Callable[[str], object] = bool,
) -> Iterator[os.DirEntry[str]]:
    """What lies below `top`, nearest first, without ignored files and secrets. Links aren't followed.

    Files whose path isn't `wanted` are dropped first, which spares them the dearer tests.
    """
    rules: _Rules = ()
    for folder in reversed(top.parents):
        rules = _with_rules_of(str(folder), rules) if ignoring and roots.unreadable(folder) is None else ()
    # Someone who names an ignored folder wants to see into it.
    queue = deque([(str(top), () if _ignored(f"{top}{os.sep}", rules) else rules, 1)])
    while queue:
        path, rules, level = queue.popleft()
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            if level == 1:
                raise
            continue
        if ignoring and any(entry.name == ".gitignore" for entry in entries):
            rules = _with_rules_of(path, rules)
        for entry in entries:
            if entry.name == ".git" or (entry.name[0] == "." and not hidden):
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            if not (is_folder or wanted(entry.path)):
                continue
            if roots.secret(entry.path) or _ignored(entry.path + os.sep * is_folder, rules):
                continue
            yield entry
            if is_folder and level != depth:
                queue.append((entry.path, rules, level + 1))


def leads_to_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # On a loop of links, is_dir raises.


def _with_rules_of(folder: str, outer: _Rules) -> _Rules:
    file = Path(folder, ".gitignore")
    if not file.is_file() or file.is_symlink():
        return outer

    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False  # Git skips such a line too.
        return True

    lines = file.read_text("utf-8-sig", errors="replace").splitlines()
    return ((os.path.join(folder, ""), GitIgnoreSpec.from_lines(filter(is_valid, lines))), *outer)


def _ignored(path: str, rules: _Rules) -> bool:
    verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)
