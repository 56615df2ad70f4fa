"""`eldon undo`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from eldon.agent.recorder import Recorder
from eldon.cli.invoke import Action, open_database
from eldon.cli.printing import output
from eldon.core.home import Home
from eldon.core.settings import Settings
from eldon.safety.undo.diff import shown
from eldon.safety.undo.plan import EDITED, EDITED_MIDWAY, UNSURE
from eldon.safety.undo.restore import Outcome, restore
from eldon.store.database import Database
from eldon.store.journal import Journal, RunRow

_MOST_LISTED = 40


def undo(parser: ArgumentParser) -> Action:
    parser.add_argument("run", metavar="RUN", help="a run's id, or `last`")
    parser.add_argument(
        "--force", action="store_true", help="also restore files that were edited since, renaming the edited ones"
    )
    parser.add_argument("--redo", action="store_true", help="take an undo back")
    return _undo


def _undo(arguments: Namespace, settings: Settings) -> int:
    with open_database(settings) as database:
        run = Journal(database).find(arguments.run)
        outcome = take_back(database, settings.home, run, force=arguments.force, redo=arguments.redo)
    for line in account(run, outcome, redo=arguments.redo):
        output(line)
    return 0 if outcome.is_whole else 1


def take_back(database: Database, home: Home, run: RunRow, *, force: bool = False, redo: bool = False) -> Outcome:
    """Undo `run` together with its jobs, if it is a goal. None of them can be resumed meanwhile."""
    journal, run_ids = Journal(database), [run.id]
    with ExitStack() as holds:
        for run_id in run_ids:
            holds.enter_context(Recorder(journal, home, run_id).holding())
            run_ids += [job.id for job in journal.runs(parent=run_id)]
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
