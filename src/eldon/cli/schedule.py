"""`eldon schedule`."""

import asyncio
import json
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from contextlib import suppress
from datetime import datetime
from typing import Any

from eldon.app import open_runtime
from eldon.cli.goal_terminal import GoalTerminal
from eldon.cli.invoke import Action, open_database, positive
from eldon.cli.main import add_shared_options
from eldon.cli.outcome import add_run_options, report
from eldon.cli.printing import output, table
from eldon.core.errors import EldonError
from eldon.core.settings import Settings
from eldon.core.text import count, local_time, one_line, printable, well_formed
from eldon.goals import runner
from eldon.schedule.by_hand import run_now
from eldon.schedule.daemon import run_scheduler
from eldon.schedule.entries import Entry
from eldon.schedule.overview import overview
from eldon.schedule.timetable import Timetable

MAX_TIMES = 10_000


def schedule(parser: ArgumentParser) -> Action:
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def verb(name: str, action: Action, summary: str, *, named: bool = False) -> ArgumentParser:
        made = verbs.add_parser(name, help=summary, description=f"{summary}.")
        made.set_defaults(verb=action)
        add_shared_options(made)
        if named:
            made.add_argument("name", metavar="NAME", type=well_formed)
        return made

    add = verb("add", _add, "Add a task, or change the one of that name", named=True)
    add.add_argument("--cron", required=True, metavar="EXPR", help="minute hour day month weekday, or @daily")
    add.add_argument("--prompt", required=True, metavar="TEXT", type=well_formed, help="what to do")
    add.add_argument("--tz", metavar="ZONE", help="such as Europe/Berlin (default: this machine's)")
    add.add_argument("--goal", action=BooleanOptionalAction, help="run it as a goal, split into jobs")
    add.add_argument("--max-turns", type=positive, metavar="N", help="give up after N steps (default: 20)")
    add.add_argument("--allow", action="append", metavar="GRANT", help="allow in advance, such as host:example.com")
    add.add_argument("--output", metavar="FILE", help="append each outcome to FILE")
    add.add_argument("--notify", metavar="CMD", help="run CMD with each answer on its standard input")

    listing = verb("list", _list, "Show each task's next and last run")
    listing.add_argument("--json", action="store_true", help="print them as JSON, with times in UTC")
    listing.add_argument("--from", dest="after", type=_moment, metavar="ISO", help="count from then, not from now")
    listing.add_argument("--next", type=positive, default=1, metavar="N", help="how many coming times (default: 1)")

    verb("remove", _remove, "Remove a task", named=True)
    add_run_options(verb("run", _run, "Run a task now", named=True))
    verb("daemon", _daemon, "Run the schedules, without the server")
    return lambda arguments, settings: arguments.verb(arguments, settings)


def _add(arguments: Namespace, settings: Settings) -> int:
    if fault := Entry(arguments.name, arguments.prompt, arguments.cron, tz=arguments.tz).fault(time.time()):
        raise EldonError(fault[1])
    given = {key: getattr(arguments, key) for key in ("prompt", "cron", "tz", "max_turns", "allow", "output", "notify")}
    fields = {key: value for key, value in given.items() if value} | {"made_by": None}
    if arguments.goal is not None:
        fields["wiggum"] = arguments.goal or None
    with open_database(settings) as database:
        timetable = Timetable(database, settings.home)
        is_new = arguments.name not in timetable.entries
        if is_new or "workspace" in arguments:
            fields["workspace"] = str(settings.workspace)
        entry = timetable.put(arguments.name, fields)
    when = f"next at {local_time(next(entry.due_after(time.time())))} local time" if entry.enabled else "disabled"
    output(f"{'Added' if is_new else 'Changed'} {entry.name}, in {entry.workspace or settings.workspace}: {when}.")
    print("It runs while `eldon serve` or `eldon schedule daemon` does.", file=sys.stderr)
    return 0


def _list(arguments: Namespace, settings: Settings) -> int:
    if arguments.next > MAX_TIMES:
        raise EldonError(f"--next takes at most {MAX_TIMES:,}.")
    with open_database(settings) as database:
        timetable = Timetable(database, settings.home)
        after = time.time() if arguments.after is None else arguments.after
        tasks = overview(timetable, settings.home, after, arguments.next)
    if arguments.json:
        print(json.dumps(tasks, indent=1))
    elif tasks:
        table([("TASK", "CRON", "NEXT (LOCAL TIME)", "LAST", "OUTCOME", "ANSWER"), *map(_row, tasks)])
    elif not timetable.problem:
        print("No task is scheduled.")
    if timetable.problem:
        raise EldonError(f"{timetable.problem} The last good schedule stays in force.")
    return 0


def _remove(arguments: Namespace, settings: Settings) -> int:
    with open_database(settings) as database:
        Timetable(database, settings.home).remove(arguments.name)
    output(f"Removed {arguments.name}.")
    return 0


async def _run(arguments: Namespace, settings: Settings) -> int:
    terminal = GoalTerminal()
    async with open_runtime(settings, terminal.say) as runtime:
        run_id, ended = await run_now(
            runtime, arguments.name, terminal.listen, terminal.follow, terminal.approve, approve_all=arguments.yes
        )
        return report(terminal, run_id, ended, *runner.spent(runtime.journal, run_id), as_json=arguments.json)


async def _daemon(arguments: Namespace, settings: Settings) -> int:
    def say(text: str, /, *, passing: bool = False) -> None:
        if not passing:
            print(f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S} {printable(text)}", file=sys.stderr)

    async with open_runtime(settings, say) as runtime:
        timetable = Timetable(runtime.database, settings.home)
        say(f"Watching {timetable.path}: {count(len(timetable.entries), 'task')}.")
        with suppress(asyncio.CancelledError):  # Service managers take any other exit code for a failure.
            await run_scheduler(runtime, say)
    return 0


def _row(task: dict[str, Any]) -> tuple[str, ...]:
    coming = ", ".join(local_time(datetime.fromisoformat(due)) for due in task["next_runs"]) or "disabled"
    if (last := task["last_run"]) is None:
        return task["name"], task["cron"], coming, "never", "", ""
    started = local_time(datetime.fromisoformat(last["started"]))
    return task["name"], task["cron"], coming, started, last["status"], one_line(last["answer"], 60)


def _moment(text: str) -> float:
    try:
        if 1971 <= (moment := datetime.fromisoformat(text)).year <= 9000:
            return moment.timestamp()
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text} is not a time such as 2027-03-28T01:00:00Z")
