"""Undoing a run, and telling the user and the model of it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from eldon.agent.recorder import Recorder
from eldon.core.home import Home
from eldon.core.text import one_line
from eldon.safety.undo.diff import shown
from eldon.safety.undo.plan import EDITED, EDITED_MIDWAY, UNSURE
from eldon.safety.undo.restore import Outcome, restore
from eldon.store.changes import Changes
from eldon.store.database import Database
from eldon.store.journal import Journal, RunRow

_MOST_LISTED = 40
_MOST_NAMED = 10


def take_back(database: Database, home: Home, run: RunRow, *, force: bool = False, redo: bool = False) -> Outcome:
    """Undo `run` together with its jobs, if it is a goal. None of them can be resumed meanwhile."""
    journal = Journal(database)
    with ExitStack() as holds:
        holds.enter_context(Recorder(journal, home, run.id).holding())  # From here on, it gains no job.
        run_ids = journal.with_jobs(run.id)
        for job in run_ids[1:]:
            holds.enter_context(Recorder(journal, home, job).holding())
        return restore(database, home, Path(run.workspace), run_ids, force=force, redo=redo)


def account(run: RunRow, outcome: Outcome, *, redo: bool = False) -> Iterator[str]:
    """What was done and what was left, a line each."""
    workspace, done = Path(run.workspace), "redone" if redo else "undone"
    for verb, paths in (("Restored", outcome.restored), ("Removed", outcome.removed[::-1])):
        yield from (f"{verb} {shown(path, workspace)}" for path in paths[:_MOST_LISTED])
        if len(paths) > _MOST_LISTED:
            yield f"{verb} {len(paths) - _MOST_LISTED:,} more"
    yield from (f"Kept what was there as {shown(path, workspace)}" for path in outcome.set_aside)
    yield from (f"Left {shown(path, workspace)}: {why}." for path, why in sorted(outcome.left.items()))
    yield from (f"Not every change is known: {why}." for why in outcome.gaps)
    if not outcome.is_whole:
        yield f"Run {run.id} is not fully {done}."
        if {EDITED, EDITED_MIDWAY, UNSURE} & set(outcome.left.values()):
            command = f"eldon undo {run.id} {'--redo ' * redo}--force"
            yield f"To go all the way, and keep the present files under new names: {command}"
    elif outcome.has_changes:
        yield f"Run {run.id} is {done}."
    elif outcome.was_done_before:
        yield f"Run {run.id} {'has not been' if redo else 'is already'} undone."
    else:
        yield f"Run {run.id} has no changes to files that could be {done}."


def news(database: Database, workspace: Path, since: float) -> str:
    """What a model that goes on with earlier work must hear: all that was undone since, from wherever."""
    changes, lines = Changes(database), []
    for undone, what in ((True, "undid"), (False, "put back")):
        found = changes.reversed_since(since, undone=undone)
        paths = dict.fromkeys(Path(os.fsdecode(change.path)) for change in found)
        if names := [one_line(shown(path, workspace), 80) for path in paths if path.is_relative_to(workspace)]:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            lines.append(f"[The user {what} the changes to {', '.join(names[:_MOST_NAMED])}{more}.]")
    return "\n".join(lines)
