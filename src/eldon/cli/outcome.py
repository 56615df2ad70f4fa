"""Driving a run in the terminal, and reporting how it ended."""

import json
from argparse import ArgumentParser
from typing import Any

from eldon.agent.loop import Run
from eldon.cli.main import INTERRUPTED
from eldon.cli.terminal import Terminal
from eldon.core.events import RunEnded
from eldon.core.messages import Usage
from eldon.goals import runner
from eldon.store.journal import Journal


def add_run_options(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="grant what would be asked; never what is refused")
    parser.add_argument("--json", action="store_true", help="print the outcome as one JSON object")
    parser.set_defaults(failure_json=lambda why: outcome_json(None, RunEnded("error", why), 0, Usage()))


async def drive(run: Run | runner.Goal, journal: Journal, terminal: Terminal, *, as_json: bool) -> int:
    ended = await run.drive_until_stopped(terminal.listen, terminal.approve)
    return report(terminal, run.id, ended, *runner.spent(journal, run.id), as_json=as_json)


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
