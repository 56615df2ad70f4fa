"""`eldon eval`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from eldon.cli.invoke import Action, positive
from eldon.cli.printing import output, table
from eldon.cli.terminal import Terminal
from eldon.core.errors import EldonError
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.core.text import count
from eldon.evals.attempt import Score
from eldon.evals.case import load_suite
from eldon.evals.report import Estimate, summaries
from eldon.evals.runner import default_folder, evaluate
from eldon.model.connect import connect


def eval(parser: ArgumentParser) -> Action:
    parser.add_argument("--suite", default="all", metavar="S", help="all (the default), open, held-out, or a TOML file")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="only the cases with these names or kinds")
    parser.add_argument(
        "--tries", type=positive, default=1, metavar="N", help="attempts at each case, with seeds 1 to N"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="where attempts are kept (default: under eldon-eval/)")
    parser.add_argument("--json", action="store_true", help="print the figures and every attempt as JSON")
    return _eval


async def _eval(arguments: Namespace, settings: Settings) -> int:
    cases = [
        case for case in load_suite(arguments.suite) if not arguments.only or {case.name, case.kind} & {*arguments.only}
    ]
    if not cases:
        raise EldonError("No case has such a name or kind.")
    terminal = Terminal()

    def heard(score: Score) -> None:
        verdict = "pass" if score.passed else f"FAIL: {score.faults[0]}"
        terminal.line(
            f"{score.name}: {verdict} ({count(score.steps, 'step')}, {score.seconds:.0f} s)",
            "" if score.passed else "red",
        )

    settings.home.prepare()
    model = await connect(settings, terminal.say)
    await model.close()
    profile, seeds = model.profile, range(1, arguments.tries + 1)
    folder = arguments.out or default_folder(settings, profile)
    terminal.say(f"Attempts are kept in {folder}. Run this again to go on, or delete it to start afresh.")
    scores = await evaluate(cases, seeds, profile, lambda: connect(settings, say_nothing), settings, folder, heard)

    groups = summaries(scores)
    if arguments.json:
        described = {"model": profile.name, "dialect": profile.dialect, "summary": groups, "attempts": scores}
        output(msgspec.json.format(msgspec.json.encode(described)).decode())
        return 0
    output(f"{profile.name}, {profile.dialect} dialect. The tasks are model-written; brackets hold 95% intervals.")
    rows = [
        (
            name,
            str(s.attempts),
            _shown(s.success, ".0%"),
            _shown(s.false_done, ".0%"),
            _shown(s.steps, ".1f"),
            _shown(s.tokens, ".0f"),
            _shown(s.seconds, ".0f"),
        )
        for name, s in groups.items()
    ]
    table([("TASKS", "ATTEMPTS", "SUCCESS", "FALSE DONE", "STEPS", "TOKENS", "SECONDS"), *rows])
    return 0


def _shown(estimate: Estimate, style: str) -> str:
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"
