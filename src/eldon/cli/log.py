"""`eldon log`: the event viewer."""

import re
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime

from eldon.cli.invoke import Action, open_journal, positive
from eldon.cli.printing import output, table
from eldon.core.settings import Settings
from eldon.core.text import one_line
from eldon.store.journal import Entry, event_kinds

_DEFAULT_TAIL = 50
_POLL_SECONDS = 0.3
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def log(parser: ArgumentParser) -> Action:
    parser.add_argument("--tail", type=positive, metavar="N", help="the newest N events (default: 50, or all since T)")
    parser.add_argument("--kind", choices=sorted(event_kinds()), metavar="K", help="only one kind: %(choices)s")
    parser.add_argument(
        "--since", type=_moment, metavar="T", help="an age such as 30m, 2h or 7d, or an ISO date and time"
    )
    parser.add_argument("--follow", action="store_true", help="keep printing new events")
    parser.add_argument("--summary", action="store_true", help="count the events of each kind")
    parser.add_argument("--json", action="store_true", help="print each event whole, as a line of JSON")
    return _log


def _log(arguments: Namespace, settings: Settings) -> int:
    with open_journal(settings) as journal:
        if arguments.summary:
            counts = journal.counts(kind=arguments.kind, since=arguments.since)
            table([("KIND", "EVENTS"), *((kind, f"{number:,}") for kind, number in counts.items())])
            return 0
        last, seen = arguments.tail or (None if arguments.since else _DEFAULT_TAIL), 0
        while True:
            for entry in journal.entries(kind=arguments.kind, since=arguments.since, after=seen, last=last):
                output(entry.json() if arguments.json else _line(entry))
                seen = entry.number
            if not arguments.follow:
                return 0
            sys.stdout.flush()
            last = None
            time.sleep(_POLL_SECONDS)


def _line(entry: Entry) -> str:
    fields = entry.body.removeprefix(f'{{"kind":"{entry.kind}"').removeprefix(",").removesuffix("}")
    when = datetime.fromtimestamp(entry.time).astimezone()
    return f"{when:%Y-%m-%d %H:%M:%S}  {entry.run_id}  {entry.kind:<17} {one_line(fields, 110)}"


def _moment(text: str) -> float:
    if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
        return time.time() - float(age[1]) * _UNITS[age[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text} is neither an age such as 2h nor a time such as 2027-01-31T09:00") from None
