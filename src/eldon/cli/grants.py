"""`eldon grants`: what the user has answered "always" to."""

from argparse import ArgumentParser, Namespace

from eldon.cli.invoke import Action, open_database
from eldon.cli.printing import output
from eldon.core.errors import EldonError
from eldon.core.settings import Settings
from eldon.store.grants import Grants


def grants(parser: ArgumentParser) -> Action:
    parser.add_argument("--withdraw", metavar="GRANT", help="ask about this one again")
    return _grants


def _grants(arguments: Namespace, settings: Settings) -> int:
    with open_database(settings) as database:
        stored = Grants(database, settings.workspace)
        keys = sorted(stored.keys())
        if arguments.withdraw is None:
            output("\n".join(keys) or f"Nothing is always allowed in {settings.workspace}.")
        elif arguments.withdraw in keys:
            stored.remove(arguments.withdraw)
            output(f"{arguments.withdraw} will be asked about again.")
        else:
            raise EldonError(f"{arguments.withdraw} is not granted in {settings.workspace}. See `eldon grants`.")
    return 0
