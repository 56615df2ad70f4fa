"""A workspace's newest snapshot, and the step that is being watched in it.

Two snapshots can't tell whose code made a difference between them, so runs take turns. Whoever has
the turn and finds a step still open knows that its process died, and records the step for it.
"""

import hashlib
import os
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from eldon.core.files import write_atomically
from eldon.core.home import Home
from eldon.core.locks import exclusive
from eldon.safety.roots import Roots
from eldon.safety.undo.contents import Contents, undo_folder
from eldon.safety.undo.listing import list_workspace
from eldon.safety.undo.snapshot import TOO_MANY, Snapshot, Survey, differences
from eldon.safety.undo.versions import same_content
from eldon.store.changes import Change, Changes

SNAPSHOT, STEP = "snapshot", "step"


def workspaces_folder(home: Home) -> Path:
    return undo_folder(home) / "workspaces"


def load_snapshot(folder: Path) -> Snapshot | None:
    try:
        return msgspec.msgpack.decode((folder / SNAPSHOT).read_bytes(), type=Snapshot)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def turn_lock(folder: Path, seconds: float = 0) -> FileLock:
    """The lock that `exclusive(folder)` takes, for code that isn't async."""
    return FileLock(f"{folder}.lock", timeout=seconds, thread_local=False)


class Workspace:
    def __init__(self, changes: Changes, home: Home, roots: Roots) -> None:
        self._changes, self._contents, self._roots = changes, Contents(home), roots
        self._folder = workspaces_folder(home) / hashlib.sha256(os.fsencode(roots.workspace)).hexdigest()[:24]
        self._step, self._name = self._folder / STEP, secrets.token_bytes(8)
        self._snapshot: Snapshot | None = None

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[bool]:
        """Yields whether the last turn was ours as well."""
        async with exclusive(self._folder):
            yield self._claim()

    @contextmanager
    def settled(self, seconds: float) -> Iterator[None]:
        """The turn, with any dead run's step recorded. Raises `Timeout` if it isn't free within `seconds`."""
        with turn_lock(self._folder, seconds):
            self._claim()
            if self.has_open_step:
                survey = self.survey()
                self.advance(survey, survey.take())
            yield

    def settle(self) -> None:
        """Record a dead run's step, before anything else changes."""
        if self.has_open_step:
            with suppress(Timeout), self.settled(0):
                pass

    def survey(self) -> Survey:
        self._snapshot = self._snapshot or load_snapshot(self._folder)
        previous = self._snapshot or Snapshot()
        listing = list_workspace(self._roots, previous.versions if self.has_open_step else ())
        return Survey(listing, previous, self._roots, self._contents)

    @property
    def has_open_step(self) -> bool:
        return self._step.exists()

    def open_step(self, run_id: str, started: int) -> None:
        write_atomically(self._step, f"{run_id} {started}".encode(), durable=False)

    def show_life(self) -> None:
        with suppress(OSError):
            os.utime(self._step)

    def advance(self, survey: Survey, snapshot: Snapshot, *, witnessed: bool = False) -> None:
        """Make `snapshot` the newest. What differs goes to the open step, `witnessed` if by its own process."""
        if self.has_open_step:
            self._close_step(survey, snapshot, witnessed)
        if snapshot != self._snapshot:
            write_atomically(self._folder / SNAPSHOT, msgspec.msgpack.encode(snapshot), durable=False)
        self._snapshot = snapshot

    def _close_step(self, survey: Survey, snapshot: Snapshot, witnessed: bool) -> None:
        run_id, _, started = self._step.read_text("ascii", "replace").partition(" ")
        if self._snapshot is None or not started.isdecimal():  # A power cut took them.
            self._changes.add_gap(run_id, "the snapshot from before one of its steps is damaged")
        else:
            began = int(started) / 1e9
            changes = list(self._without_direct_writes(differences(self._snapshot, snapshot), began))
            if not witnessed:
                last_alive, stamps = self._step.stat().st_mtime_ns, survey.listing.stamps
                later = {path for path, stamp in stamps.items() if stamp.changed >= last_alive}
                changes = [replace(change, sure=False) if change.path in later else change for change in changes]
            if changes:
                self._changes.add(run_id, changes, began)
            if not survey.listing.is_complete:
                self._changes.add_gap(run_id, TOO_MANY)
        self._step.unlink()

    def _without_direct_writes(self, changes: Iterator[Change], since: float) -> Iterator[Change]:
        """`fs_write` and its like don't wait for a turn. They record what they do themselves."""
        written = defaultdict(list)
        for write in self._changes.since(since):
            written[write.path].append(write)
        for change in changes:
            if not (writes := written.get(change.path)):
                yield change
                continue
            began_with_them = any(same_content(change.before, write.before) for write in writes)
            if not (began_with_them and same_content(change.after, writes[-1].after)):
                yield replace(change, sure=False)

    def _claim(self) -> bool:
        self._contents.prepare()
        self._folder.mkdir(exist_ok=True)
        holder = self._folder / "holder"
        was_ours = holder.exists() and holder.read_bytes() == self._name
        if not was_ours:
            self._snapshot = None
            holder.write_bytes(self._name)
        return was_ours
