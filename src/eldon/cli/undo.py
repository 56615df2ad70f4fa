"""`eldon undo`."""

from argparse import ArgumentParser, Namespace

from eldon.agent.undoing import account, take_back
from eldon.cli.invoke import Action, add_run_name, open_database
from eldon.cli.printing import output
from eldon.core.settings import Settings
from eldon.store.journal import Journal


def undo(parser: ArgumentParser) -> Action:
    add_run_name(parser)
    parser.add_argument(
        "--force", action="store_true", help="also restore files that were edited since, renaming the edited ones"
    )
    parser.add_argument("--redo", action="store_true", help="take an undo back")
    return _undo


def _undo(arguments: Namespace, settings: Settings) -> int:
    with open_database(settings) as database:
        run = Journal(database).find(arguments.run, settings.workspace)
        outcome = take_back(database, settings.home, run, force=arguments.force, redo=arguments.redo)
    if run.workspace != str(settings.workspace):
        output(f"In {run.workspace}:")
    for line in account(run, outcome, redo=arguments.redo):
        output(line)
    return 0 if outcome.is_whole else 1
