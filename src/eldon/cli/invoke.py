"""Running a command's action, and turning what goes wrong into one clear line."""

import argparse
import asyncio
import inspect
import json
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager

from eldon.cli.main import INTERRUPTED, SHARED_OPTIONS
from eldon.core.errors import EXPECTED, explain
from eldon.core.settings import Settings
from eldon.core.text import printable
from eldon.store.database import Database
from eldon.store.journal import Journal

Action = Callable[[argparse.Namespace, Settings], int | Awaitable[int]]
"""Does a command's work, and returns its exit code."""


def invoke(arguments: argparse.Namespace) -> int:
    try:
        settings = Settings.load(**{name: getattr(arguments, name, None) for name in SHARED_OPTIONS})
        outcome = arguments.action(arguments, settings)
        return asyncio.run(_stoppable(outcome)) if inspect.isawaitable(outcome) else int(outcome)
    except asyncio.CancelledError:
        return INTERRUPTED
    except BrokenPipeError:
        raise
    except EXPECTED as error:
        print(f"eldon: {printable(explain(error))}", file=sys.stderr)
        if failure := getattr(arguments, "json", False) and getattr(arguments, "failure_json", None):
            print(json.dumps(failure(explain(error))))
        return 1


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    settings.home.prepare()
    with closing(Database(settings.home.database)) as database:
        yield database


@contextmanager
def open_journal(settings: Settings) -> Iterator[Journal]:
    with open_database(settings) as database:
        yield Journal(database)


def add_run_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's id, or `last`: the newest here, or else anywhere")


def positive(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or not 0 < int(text) < 1 << 31:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


async def _stoppable(work: Awaitable[int]) -> int:
    """`kill`, and a terminal that closes, stop a command as cleanly as Ctrl-C does."""
    if sys.platform != "win32" and (task := asyncio.current_task()):
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return await work
