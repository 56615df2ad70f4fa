"""`eldon goal`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from eldon.app import open_runtime
from eldon.cli.goal_terminal import GoalTerminal
from eldon.cli.invoke import Action, positive
from eldon.cli.outcome import add_run_options, drive, outcome_json, report
from eldon.cli.printing import output
from eldon.core.errors import EldonError
from eldon.core.files import write_atomically
from eldon.core.goal_events import DEFAULT_JOBS, GoalSet
from eldon.core.handwritten import read_small
from eldon.core.settings import Settings
from eldon.core.task import Rights, Task
from eldon.core.text import count, well_formed
from eldon.goals.manifest import Manifest, read_manifest
from eldon.goals.runner import Goal, spent, start_goal
from eldon.store.journal import Journal


def goal(parser: ArgumentParser) -> Action:
    parser.add_argument("goal", metavar="GOAL", nargs="?", default="", help="what to achieve; - reads standard input")
    plan = parser.add_mutually_exclusive_group()
    plan.add_argument("--manifest", type=Path, metavar="F", help="take the jobs from a file that --plan-only wrote")
    plan.add_argument("--roadmap", type=Path, metavar="F", help="make a job of each section of a Markdown file")
    parser.add_argument("--plan-only", action="store_true", help="write the manifest, and run no job")
    parser.add_argument("--max-jobs", type=positive, metavar="N", help=f"at most N jobs (default: {DEFAULT_JOBS})")
    parser.add_argument("--max-turns", type=positive, metavar="N", help="for each try at a job (default: 20)")
    parser.add_argument("--think", action="store_true", help="let the model think before each step")
    add_run_options(parser)
    return _goal


async def _goal(arguments: Namespace, settings: Settings) -> int:
    text = well_formed(sys.stdin.read() if arguments.goal == "-" else arguments.goal)
    destination = arguments.manifest if arguments.plan_only and text else None
    if destination and destination.exists():
        raise EldonError(f"{destination} exists, and may hold your edits. Name a new file for the plan.")
    plan, words = Manifest(jobs=()), text
    if arguments.roadmap:
        from eldon.goals.roadmap import roadmap_plan

        roadmap = read_small(arguments.roadmap)
        plan, words = roadmap_plan(arguments.roadmap.name, roadmap), f"{text}\n{roadmap}"
        text = f"{text}\n{plan.goal}".strip()
    elif arguments.manifest and not destination:
        plan = read_manifest(arguments.manifest)
        text = words = text or plan.goal or f"Carry out {arguments.manifest.name}"
    if arguments.max_jobs and len(plan.jobs) > arguments.max_jobs:
        raise EldonError(f"The plan has {count(len(plan.jobs), 'job')}, and --max-jobs is {arguments.max_jobs}.")

    rights = Rights(approve_all=arguments.yes, user_words=words, exposed=bool(plan.jobs))
    task = Task(text, arguments.max_turns or settings.max_turns, arguments.think, rights=rights)
    options = GoalSet(arguments.max_jobs or DEFAULT_JOBS, plan_only=arguments.plan_only, jobs=plan.jobs)
    terminal = GoalTerminal()
    async with open_runtime(settings, terminal.say) as runtime:
        goal = start_goal(runtime, task, options)
        if not arguments.plan_only:
            terminal.follow(goal)
            return await drive(goal, runtime.journal, terminal, as_json=arguments.json)
        destination = destination or settings.home.run_folder(goal.id) / "manifest.json"
        return await _plan(goal, runtime.journal, terminal, destination, as_json=arguments.json)


async def _plan(goal: Goal, journal: Journal, terminal: GoalTerminal, destination: Path, *, as_json: bool) -> int:
    if (ended := await goal.drive(terminal.listen)).status != "done":
        return report(terminal, goal.id, ended, *spent(journal, goal.id), as_json=as_json)
    manifest = Manifest(goal=goal.state.task.text, jobs=tuple(job.job for job in goal.state.jobs)).text()
    write_atomically(destination, manifest.encode())
    if as_json:
        outcome = outcome_json(goal.id, ended, *spent(journal, goal.id))
        print(json.dumps(outcome | json.loads(manifest) | {"manifest": str(destination)}))
    else:
        output(manifest.rstrip())
    terminal.line(f'{ended.answer} Edit the plan if you like, then: eldon goal --manifest "{destination}"')
    return 0
