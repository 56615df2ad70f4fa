"""`eldon runs`, `eldon show` and `eldon replay`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from eldon.agent import replay as replaying
from eldon.agent.recorder import status_of
from eldon.agent.views import Story
from eldon.cli.invoke import Action, add_run_name, open_database, open_journal, positive
from eldon.cli.printing import output, table
from eldon.core.errors import EldonError
from eldon.core.events import RunEnded
from eldon.core.goal_events import JobStarted
from eldon.core.settings import Settings
from eldon.core.text import count, local_time, one_line
from eldon.goals.checklist import checklist
from eldon.goals.replay import replay_goal
from eldon.goals.state import GoalState
from eldon.safety.undo.diff import unified_diff
from eldon.store.journal import Journal


def runs(parser: ArgumentParser) -> Action:
    parser.add_argument("--limit", type=positive, default=20, metavar="N", help="how many of the newest (default: 20)")
    parser.add_argument("--json", action="store_true", help="print them as JSON")
    return _runs


def show(parser: ArgumentParser) -> Action:
    add_run_name(parser)
    parser.add_argument("--json", action="store_true", help="print every event, as JSON")
    parser.add_argument("--prompt", type=positive, metavar="N", help="print the exact prompt of turn N")
    return _show


def replay(parser: ArgumentParser) -> Action:
    add_run_name(parser)
    return _replay


def _runs(arguments: Namespace, settings: Settings) -> int:
    with open_journal(settings) as journal:
        rows = [row._replace(status=status_of(row, settings.home)) for row in journal.runs(last=arguments.limit)]
    if arguments.json:
        print(json.dumps([row._asdict() for row in rows], indent=1))
    elif rows:
        listed = [(row.id, local_time(row.started), row.status, row.origin, one_line(row.title, 60)) for row in rows]
        table([("RUN", "STARTED", "STATUS", "FROM", "TASK"), *listed])
    else:
        print("There are no runs yet.")
    return 0


def _show(arguments: Namespace, settings: Settings) -> int:
    with open_database(settings) as database:
        journal = Journal(database)
        row = journal.find(arguments.run, settings.workspace)
        if arguments.prompt:
            prompts = [prompt for run in journal.with_jobs(row.id) for prompt in replaying.prompts_of(journal, run)]
            if arguments.prompt > len(prompts):
                raise EldonError(f"Run {row.id} has {count(len(prompts), 'prompt')}.")
            output(json.dumps(prompts[arguments.prompt - 1], ensure_ascii=False))
        elif arguments.json:
            entries = sorted(entry for run in journal.with_jobs(row.id) for entry in journal.entries(run_id=run))
            output("[" + ",\n".join(entry.json() for entry in entries) + "]")
        else:
            output(
                f"Run {row.id}: {status_of(row, settings.home)}, started {local_time(row.started)} in {row.workspace}\n"
            )
            (_tell_goal if row.origin == "goal" else _tell_run)(journal, row.id)
            if diff := unified_diff(database, settings.home, Path(row.workspace), journal.with_jobs(row.id)):
                output(diff.removesuffix("\n"))
    return 0


def _tell_run(journal: Journal, run_id: str) -> None:
    story = Story()
    for event in journal.events(run_id):
        if line := f"\n{event.answer}\n" if isinstance(event, RunEnded) else story.line(event):
            output(line)


def _tell_goal(journal: Journal, goal_id: str) -> None:
    state = GoalState.of(events := journal.events(goal_id))
    output(checklist(state))
    for event in events:
        if isinstance(event, JobStarted):
            output(f"## {event.job_id}, run {event.run_id}\n")
            _tell_run(journal, event.run_id)
    if state.ended:
        output(f"## Outcome\n\n{state.ended.answer}\n")


def _replay(arguments: Namespace, settings: Settings) -> int:
    with open_journal(settings) as journal:
        row = journal.find(arguments.run, settings.workspace)
        outcome = (replay_goal if row.origin == "goal" else replaying.replay)(journal, row.id)
    output(
        outcome.difference or f"Run {row.id} replays the same: {count(outcome.prompts, 'prompt')}, and every decision."
    )
    return 1 if outcome.difference else 0
