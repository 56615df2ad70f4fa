"""`eldon run` and `eldon resume`."""

import asyncio
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from eldon.agent.loop import Run
from eldon.app import open_runtime
from eldon.cli.goal_terminal import GoalTerminal
from eldon.cli.invoke import Action, positive
from eldon.cli.main import INTERRUPTED
from eldon.cli.terminal import Terminal
from eldon.core.errors import EldonError, ToolError
from eldon.core.events import RunEnded
from eldon.core.messages import Usage
from eldon.core.settings import Settings
from eldon.core.task import Check, Rights, Task
from eldon.goals import runner
from eldon.store.journal import Journal
from eldon.tools.shell.run import parse_line


def run(parser: ArgumentParser) -> Action:
    parser.add_argument("task", metavar="TASK", help="what to do; - reads it from standard input")
    parser.add_argument("--max-turns", type=positive, metavar="N", help="give up after N steps (default: 20)")
    parser.add_argument("--check", metavar="CMD", help="the task is done only once CMD exits 0")
    parser.add_argument("--think", action="store_true", help="let the model think before each step")
    add_run_options(parser)
    return _run


def resume(parser: ArgumentParser) -> Action:
    parser.add_argument("run", metavar="RUN", help="a run's id, or `last`")
    add_run_options(parser)
    return _resume


def add_run_options(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="grant what would be asked; never what is refused")
    parser.add_argument("--json", action="store_true", help="print the outcome as one JSON object")
    parser.set_defaults(failure_json=lambda why: outcome_json(None, RunEnded("error", why), 0, Usage()))


async def _run(arguments: Namespace, settings: Settings) -> int:
    if arguments.check is not None:
        try:
            parse_line(arguments.check)
        except ToolError as error:
            raise EldonError(f"--check: {error}") from None
    task = Task(
        sys.stdin.read() if arguments.task == "-" else arguments.task,
        max_turns=arguments.max_turns or settings.max_turns,
        think=arguments.think,
        checks=(Check("shell", {"cmd": arguments.check}, trusted=True),) if arguments.check else (),
        rights=Rights(approve_all=arguments.yes),
    )
    terminal = Terminal()
    async with open_runtime(settings, terminal.say) as runtime:
        return await drive(await runtime.start(task), runtime.journal, terminal, as_json=arguments.json)


async def _resume(arguments: Namespace, settings: Settings) -> int:
    from eldon.schedule import by_hand

    terminal = GoalTerminal()
    async with open_runtime(settings, terminal.say) as runtime:
        ways = (terminal.listen, terminal.follow, terminal.approve)
        run_id, ended = await by_hand.resume(runtime, arguments.run, *ways, approve_all=arguments.yes)
        return report(terminal, run_id, ended, *runner.spent(runtime.journal, run_id), as_json=arguments.json)


async def drive(run: Run | runner.Goal, journal: Journal, terminal: Terminal, *, as_json: bool) -> int:
    with suppress(asyncio.CancelledError):  # The run has recorded it, and it is reported below.
        await run.drive(terminal.listen, terminal.approve)
    assert run.state.ended is not None
    return report(terminal, run.id, run.state.ended, *runner.spent(journal, run.id), as_json=as_json)


def report(terminal: Terminal, run_id: str, ended: RunEnded, turns: int, usage: Usage, *, as_json: bool) -> int:
    """Show how a run ended, and return the exit code for it."""
    if as_json:
        print(json.dumps(outcome_json(run_id, ended, turns, usage)))
    elif ended.status == "done":
        terminal.answer(ended.answer)
    if ended.status != "done":
        terminal.line(ended.answer, "bold red")
    terminal.summary(run_id, ended.status, turns, usage)
    if ended.status == "needs_approval":
        terminal.line(f"To allow it and go on: eldon resume {run_id} --yes")
    return {"done": 0, "cancelled": INTERRUPTED}.get(ended.status, 1)


def outcome_json(run_id: str | None, ended: RunEnded, turns: int, usage: Usage) -> dict[str, Any]:
    tokens = {"prefilled": usage.prefilled, "cached": usage.cached, "decoded": usage.decoded}
    return {"run_id": run_id, "status": ended.status, "answer": ended.answer, "turns": turns, "tokens": tokens}
