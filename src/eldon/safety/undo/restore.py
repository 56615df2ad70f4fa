"""Putting files back as they were."""

import os
import stat
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from filelock import Timeout

from eldon.core.errors import EldonError
from eldon.core.files import draft_for
from eldon.core.home import Home
from eldon.safety.roots import Roots
from eldon.safety.undo.contents import Contents, digest_of
from eldon.safety.undo.plan import Plan, plan_for
from eldon.safety.undo.versions import look, same_content
from eldon.safety.undo.workspace import Workspace
from eldon.store.changes import Change, Changes, Version
from eldon.store.database import Database

WAIT_SECONDS = 10


@dataclass
class Outcome:
    restored: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    set_aside: list[Path] = field(default_factory=list)
    left: dict[Path, str] = field(default_factory=dict)
    """Why each is not as it was."""
    gaps: list[str] = field(default_factory=list)
    """Why there may be changes of which nothing is known."""
    was_done_before: bool = False

    @property
    def has_changes(self) -> bool:
        return bool(self.restored or self.removed or self.set_aside)

    @property
    def is_whole(self) -> bool:
        return not (self.left or self.gaps)


def restore(
    database: Database, home: Home, workspace: Path, run_ids: Sequence[str], *, force: bool = False, redo: bool = False
) -> Outcome:
    """Take back what the runs, which must have stopped, did to files. With `redo`, take back that undoing."""
    changes = Changes(database)
    try:
        with Workspace(changes, home, Roots(workspace, home)).at_rest(WAIT_SECONDS):
            due = changes.of(run_ids, undone=redo)
            restorer = _Restorer(Contents(home), _reversed(due) if redo else due, force)
            changes.mark(restorer.restore(), time.time(), undone=not redo)
    except Timeout:
        raise EldonError(f"Another run's code is at work in {workspace}. Try again when it has ended.") from None
    outcome = restorer.outcome
    outcome.gaps, outcome.was_done_before = changes.gaps(run_ids), not due and bool(changes.of(run_ids))
    return outcome


def _reversed(changes: dict[int, Change]) -> dict[int, Change]:
    return {number: Change(one.path, one.after, one.before) for number, one in reversed(changes.items()) if one.sure}


class _Restorer:
    def __init__(self, contents: Contents, changes: dict[int, Change], force: bool) -> None:
        self.outcome = Outcome()
        self._contents, self._force = contents, force
        self._changes: dict[Path, dict[int, Change]] = defaultdict(dict)
        for number, change in changes.items():
            self._changes[Path(os.fsdecode(change.path))][number] = change

    def restore(self) -> list[int]:
        """Clear away from the bottom up, then build from the top down. Returns the changes that were taken back."""
        paths, cleared, numbers = sorted(self._changes, key=str), {}, []
        for path in paths:
            with self._attempt(path):
                self._reopen(path)
        for path in reversed(paths):
            with self._attempt(path):
                plan = self._plan(path)
                if plan.now and (plan.sets_aside or plan.target is None or plan.target.kind != plan.now.kind):
                    self._clear(path, plan)
                    cleared[path] = plan._replace(now=None)
        for path in (path for path in paths if path not in self.outcome.left):
            with self._attempt(path):
                # Planned again: where letter case is ignored, clearing `A` away has also cleared `a`.
                plan = cleared.get(path) or self._plan(path)
                if plan.target and self._build(path, plan.now, plan.target):
                    self.outcome.restored.append(path)
                if plan.obstacle:
                    self.outcome.left[path] = plan.obstacle
                numbers += plan.numbers
        return numbers

    def _plan(self, path: Path) -> Plan:
        now = look(os.fsencode(path), digest_of) if _is_reached_directly(path) else None
        return plan_for(now, self._changes[path], force=self._force)

    def _reopen(self, path: Path) -> None:
        """A folder that the run locked gets its mode back first, or nothing in it could be reached."""
        if os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK):
            now, target, *_ = self._plan(path)
            if target and same_content(now, target) and self._build(path, now, target):
                self.outcome.restored.append(path)

    def _clear(self, path: Path, plan: Plan) -> None:
        assert plan.now is not None
        is_full = plan.now.kind == "folder" and any(path.iterdir())
        if is_full and not (self._force and plan.target):
            raise EldonError("it holds files that undo must leave")
        with _writable(path.parent):
            if is_full or (plan.sets_aside and plan.now.kind != "folder"):
                names = (path.with_name(f"{path.name}.before-undo{f'-{n}' if n > 1 else ''}") for n in count(1))
                self.outcome.set_aside.append(path.rename(next(name for name in names if not os.path.lexists(name))))
                return
            if plan.now.kind == "folder":
                path.rmdir()
            else:
                _unlock(path)
                path.unlink()
        if plan.target is None:
            self.outcome.removed.append(path)

    def _build(self, path: Path, now: Version | None, target: Version) -> bool:
        """Whether there was anything to do."""
        if now and same_content(now, target):
            if now.mode != target.mode:
                path.chmod(target.mode)
            return now.mode != target.mode
        if not _is_reached_directly(path):
            raise EldonError("a folder above it has become a link")
        path.parent.mkdir(parents=True, exist_ok=True)
        with _writable(path.parent):
            if target.kind == "folder":
                path.mkdir()
                path.chmod(target.mode)
            else:
                self._write(path, target, is_missing=now is None)
        return True

    def _write(self, path: Path, target: Version, *, is_missing: bool) -> None:
        draft = draft_for(path)
        try:
            if target.kind == "link":
                draft.symlink_to(os.fsdecode(target.content))
            else:
                self._contents.copy_out(target.content, draft)
                if is_missing and target.modified:  # A file that changes back must look new to build tools.
                    os.utime(draft, ns=(target.modified, target.modified))
                draft.chmod(target.mode)
            _unlock(path)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def _attempt(self, path: Path) -> Iterator[None]:
        """One path that can't be restored doesn't hold up the rest."""
        try:
            yield
        except (OSError, EldonError) as error:
            self.outcome.left[path] = getattr(error, "strerror", None) or str(error)


def _is_reached_directly(path: Path) -> bool:
    """Through a link, the path would mean some other file, maybe outside the workspace."""
    return not any(folder.is_symlink() for folder in path.parents)


@contextmanager
def _writable(folder: Path) -> Iterator[None]:
    mode = folder.stat().st_mode
    if mode & stat.S_IWUSR:
        yield
        return
    folder.chmod(mode | stat.S_IWUSR)
    try:
        yield
    finally:
        folder.chmod(mode)


def _unlock(path: Path) -> None:
    """Windows won't remove or replace a read-only file."""
    if sys.platform == "win32" and path.is_file() and not path.is_symlink():
        path.chmod(stat.S_IWRITE)
