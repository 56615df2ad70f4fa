"""Dropping old records, and the copies that nothing needs any more."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from eldon.core.home import Home
from eldon.core.locks import lock_at
from eldon.safety.undo.contents import Contents, undo_folder
from eldon.safety.undo.steps import open_steps
from eldon.safety.undo.workspace import load_snapshot, workspaces_folder
from eldon.store.changes import Changes, Version

KEPT_DAYS = 30
MAX_HISTORY_BYTES = 5 << 30
"""For the copies that only past runs need. The last day's runs are kept even beyond it."""
_HOUR, _DAY = 3600, 86_400


def prune_if_due(changes: Changes, home: Home) -> None:
    """At most once a day."""
    marker = undo_folder(home) / "pruned"
    if not marker.exists() or _age(marker) > _DAY:
        Contents(home).prepare()
        marker.touch()
        prune(changes, home)


def prune(changes: Changes, home: Home) -> None:
    # Snapshots first: a copy passes from a snapshot to a record, and must be seen in one of them.
    needed: set[str] = set()
    for folder in workspaces_folder(home).glob("*/"):
        _drop_if_unused(folder)
        if snapshot := load_snapshot(folder):
            needed.update(_copies(snapshot.versions.values()))

    history = 0
    for run_id, last_change in changes.runs():
        copies = _copies(side for change in changes.of([run_id]).values() for side in (change.before, change.after))
        history += sum(size for name, size in copies.items() if name not in needed)
        age = time.time() - last_change
        if age > KEPT_DAYS * _DAY or (age > _DAY and history > MAX_HISTORY_BYTES):
            changes.forget(run_id, "its snapshots were old, and have been pruned")
        else:
            needed.update(copies)

    contents = Contents(home).folder
    for name in set(os.listdir(contents)) - needed:
        with suppress(OSError):
            if _age(contents / name) > _HOUR:
                (contents / name).unlink()


def _drop_if_unused(folder: Path) -> None:
    """A snapshot with an open step is all that there is of that step, so it stays."""
    with suppress(OSError):  # Which a lock that is taken raises too.
        if _age(folder) > KEPT_DAYS * _DAY:
            with lock_at(folder):
                if not open_steps(folder):
                    shutil.rmtree(folder)


def _copies(versions: Iterable[Version | None]) -> dict[str, int]:
    return {one.content.hex(): one.size for one in versions if one and one.kind == "file" and one.content}


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
