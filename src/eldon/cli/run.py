"""`eldon run` and `eldon resume`."""

import sys
from argparse import ArgumentParser, Namespace

from eldon.agent.checks import users_checks
from eldon.app import open_runtime
from eldon.cli.goal_terminal import GoalTerminal
from eldon.cli.invoke import Action, add_run_name, positive
from eldon.cli.outcome import add_run_options, drive, report
from eldon.cli.terminal import Terminal
from eldon.core.settings import Settings
from eldon.core.task import Rights, Task
from eldon.goals import runner


def run(parser: ArgumentParser) -> Action:
    parser.add_argument("task", metavar="TASK", help="what to do; - reads it from standard input")
    parser.add_argument("--max-turns", type=positive, metavar="N", help="give up after N steps (default: 20)")
    parser.add_argument("--check", metavar="CMD", help="the task is done only once CMD exits 0")
    parser.add_argument("--think", action="store_true", help="let the model think before each step")
    add_run_options(parser)
    return _run


def resume(parser: ArgumentParser) -> Action:
    add_run_name(parser)
    add_run_options(parser)
    return _resume


async def _run(arguments: Namespace, settings: Settings) -> int:
    task = Task(
        sys.stdin.read() if arguments.task == "-" else arguments.task,
        max_turns=arguments.max_turns or settings.max_turns,
        think=arguments.think,
        checks=users_checks(arguments.check),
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
