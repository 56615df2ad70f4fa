"""A workspace's newest snapshot, and the steps that are being watched in it.

A snapshot is taken whenever a step begins or ends, and what differs from the one before goes to each step that was
open between the two. They can't tell whose code made a difference, so where there were several, it is marked as shared.
"""

import hashlib
import os
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec
from filelock import Timeout
from msgspec.structs import replace

from eldon.core.files import write_atomically
from eldon.core.home import Home
from eldon.core.locks import exclusive, lock_at
from eldon.safety.roots import Roots
from eldon.safety.undo.contents import Contents, undo_folder
from eldon.safety.undo.listing import list_workspace
from eldon.safety.undo.snapshot import TOO_MANY, Snapshot, Survey, differences
from eldon.safety.undo.steps import Step, open_steps
from eldon.safety.undo.versions import same_content
from eldon.store.changes import Change, Changes

SNAPSHOT, SURVEYED = "snapshot", "surveyed"
POLL_SECONDS = 0.05


def workspaces_folder(home: Home) -> Path:
    return undo_folder(home) / "workspaces"


def load_snapshot(folder: Path) -> Snapshot | None:
    try:
        return msgspec.msgpack.decode((folder / SNAPSHOT).read_bytes(), type=Snapshot)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


class Workspace:
    def __init__(self, changes: Changes, home: Home, roots: Roots) -> None:
        self._changes, self._contents, self._roots = changes, Contents(home), roots
        self._folder = workspaces_folder(home) / hashlib.sha256(os.fsencode(roots.workspace)).hexdigest()[:24]
        self._name = secrets.token_bytes(8)
        self._snapshot: Snapshot | None = None
        self._saved: Snapshot | None = None
        """What is on disk, which may have older stamps."""

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[bool]:
        """For taking a snapshot, and never while code runs. Yields whether the last holder was us as well."""
        async with exclusive(self._folder):
            yield self._claim()

    @contextmanager
    def at_rest(self, seconds: float) -> Iterator[None]:
        """The lock, with no code at work. Raises `Timeout` if that takes over `seconds`."""
        deadline, lock = time.monotonic() + seconds, lock_at(self._folder, seconds)
        while True:
            with lock:
                self._record_dead_steps()
                if not any(step.is_live or step.run_id for step in self.steps()):
                    yield
                    return
            if time.monotonic() >= deadline:
                raise Timeout(lock.lock_file)
            time.sleep(POLL_SECONDS)

    def settle(self) -> None:
        """Record a dead run's step, before anything else changes."""
        if self._folder.exists():
            with suppress(Timeout), lock_at(self._folder):
                self._record_dead_steps()

    def steps(self) -> list[Step]:
        """Ask before a survey: only a step that had ended by then has all its changes in it."""
        return open_steps(self._folder)

    def open_step(self, run_id: str) -> Step:
        return Step.open(self._folder, run_id)

    def survey(self, steps: Sequence[Step] = ()) -> Survey:
        if self._snapshot is None:
            self._snapshot = self._saved = load_snapshot(self._folder)
        previous = self._snapshot or Snapshot()
        known = previous.versions if any(step.run_id for step in steps) else ()
        listing = list_workspace(self._roots, known, previous.folders if previous.is_complete else {}, self._own_disk)
        return Survey(listing, previous, self._roots, self._contents)

    def advance(self, steps: Sequence[Step], survey: Survey, snapshot: Snapshot, witness: Step | None = None) -> None:
        """Make `snapshot` the newest, and close the steps that have ended. All but `witness` were killed."""
        if steps:
            self._record(steps, survey, snapshot, witness)
        saved = self._saved
        # Newer stamps only save time, so they can wait for the end of the step.
        can_wait = saved and not steps and (saved.versions, saved.unlisted) == (snapshot.versions, snapshot.unlisted)
        if not can_wait and snapshot != saved:
            write_atomically(self._folder / SNAPSHOT, msgspec.msgpack.encode(snapshot), durable=False)
            self._saved = snapshot
        write_atomically(self._folder / SURVEYED, b"%d" % survey.listing.started, durable=False)
        self._snapshot = snapshot
        for step in steps:  # Last, or a crash would leave a shared change to the others alone.
            if not step.is_live:
                step.remove()

    def _record_dead_steps(self) -> None:
        steps = self.steps()
        if any(step.run_id for step in steps) and not all(step.is_live for step in steps):
            self._claim()
            survey = self.survey(steps)
            self.advance(steps, survey, survey.take())

    def _record(self, steps: Sequence[Step], survey: Survey, snapshot: Snapshot, witness: Step | None) -> None:
        recorded = [step for step in steps if step.run_id]
        try:
            began = int((self._folder / SURVEYED).read_bytes()) / 1e9
        except (FileNotFoundError, ValueError):
            began = None
        if self._snapshot is None or began is None:  # A power cut took them.
            for step in recorded:
                self._changes.add_gap(step.run_id, "the snapshot from before one of its steps is damaged")
            return
        changes = list(self._without_direct_writes(differences(self._snapshot, snapshot), began))
        if len(steps) > 1:
            changes = [replace(change, sure=False, shared=True) for change in changes]
        elif not (steps[0].is_live or (witness and witness.path == steps[0].path)):
            last_alive = steps[0].last_alive
            later = {path for path, stamp in survey.listing.stamps() if stamp.changed >= last_alive}
            changes = [replace(change, sure=False) if change.path in later else change for change in changes]
        for step in recorded:
            if changes:
                self._changes.add(step.run_id, changes, began)
            if not survey.listing.is_complete:
                self._changes.add_gap(step.run_id, TOO_MANY)

    @cached_property
    def _own_disk(self) -> int | None:
        """One that dates a folder's changes, as cloud mounts and memory cards may not. Windows has no use for it."""
        return self._folder.stat().st_dev if os.stat in os.supports_dir_fd else None

    def _without_direct_writes(self, changes: Iterator[Change], since: float) -> Iterator[Change]:
        """`fs_write` and its like don't wait for code. They record what they do themselves."""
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
            self._snapshot = self._saved = None
            holder.write_bytes(self._name)
        return was_ours
