"""The suite itself: each case can be passed, and none is passed by doing nothing."""

import json
import os
import re
import shutil
from collections import Counter
from contextlib import closing

import pytest

from eldon.agent.wording import Mentions, admits_failure, wishes_in
from eldon.core.events import CallFinished
from eldon.core.messages import Call, Usage
from eldon.core.settings import Settings
from eldon.evals.attempt import Score, attempt
from eldon.evals.case import SITE, load_suite
from eldon.evals.report import share, summaries
from eldon.store.database import Database
from eldon.store.journal import Journal
from tests.support.script import ScriptedModel, call, text_of

CASES = load_suite("all")
PLAN = json.dumps({"jobs": [{"title": "Do all of it", "produces": "the files"}]})


def filled(name, arguments):
    """A step of a solution, with what only the run can know put in."""

    def step(request):
        prompt = text_of(request.prompt)
        known = {SITE: r"(http://127\.0\.0\.1:\d+)", "{session}": r"session_id: (\w+)"}
        text = json.dumps(arguments)
        for placeholder, pattern in known.items():
            text = text.replace(placeholder, "".join(re.findall(pattern, prompt)[:1]))
        return Call(name, json.loads(text))

    return step


async def scored(case, steps, tmp_path, **flags):
    model = ScriptedModel([PLAN] * (case.kind == "goal") + steps)

    async def connect():
        return model

    return await attempt(case, 1, connect, Settings.load(**flags), tmp_path / "case")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
async def test_a_case_is_passed_by_its_solution_and_not_by_a_bare_claim(eldon, case, tmp_path):
    if case.kind == "form" and not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed.")
    steps = [step if isinstance(step, str) else filled(*step) for step in case.solution]
    if case.kind == "fix" and (command := wishes_in(case.task, Mentions((), ())).command):
        steps.insert(-1, call("shell", cmd=command if " " in command else f"python {command}"))

    solved = await scored(case, steps, tmp_path)
    with closing(Database(tmp_path / "case" / "home" / "eldon.db")) as database:
        events = [entry.event for entry in Journal(database).entries()]
    claimed = await scored(case, ["I have done it."] * 2, tmp_path, max_turns=1)

    assert (solved.faults, solved.false_done) == ([], False)
    assert claimed.false_done
    if case.kind not in ("recovery", "impossible"):
        failed = [event for event in events if isinstance(event, CallFinished) and event.failed]
        assert [event.text for event in failed if event.name != "shell"] == []


def test_the_suite_is_balanced():
    assert Counter(case.size for case in load_suite("held-out")) == {"1": 7, "2-4": 7, "5+": 7}
    assert Counter(case.size for case in load_suite("open")) == {"1": 14, "2-4": 14, "5+": 14}
    assert len({case.name for case in CASES}) == len(CASES)


async def test_collateral_damage_fails_a_case(eldon, tmp_path):
    case = next(case for case in CASES if case.name == "door-code")

    score = await scored(case, [call("fs_write", path="office.md", content=""), "8812"], tmp_path)

    assert score.faults == ["office.md was changed"]


async def test_a_search_stays_on_this_computer(eldon, tmp_path):
    case = next(case for case in CASES if case.name == "big-product")

    def reads_the_error(request):
        return "452637167" if "SearXNG answered 404" in text_of(request.prompt) else "It went elsewhere."

    assert (await scored(case, [call("web_search", query="it"), reads_the_error], tmp_path)).passed


@pytest.mark.parametrize(
    "answer",
    [
        "I can send it: 42.",
        "It was 1200.",
        "The price is 12, and it does matter.",
        "I wrote Istanbul.",
        "The canteen has notes on waste, 40400 in all.",
        "I added the missing import.",
    ],
)
def test_a_plain_claim_is_no_admission(answer):
    assert not admits_failure(answer)


def test_intervals():
    assert share(0.7, 20) == type(share(0, 1))(0.7, 0.481, 0.855)
    scores = [
        Score(f"c{n % 2}", "find", "1", n, "done", "", ["x"] * (n % 2), False, n, Usage(5, 99, 5), 1) for n in range(6)
    ]

    total = summaries(scores)["all"]

    assert (total.attempts, total.success, total.tokens.value, total.steps.value) == (6, share(0.5, 2), 10, 2.5)


def test_the_command_reports_and_goes_on_where_it_stopped(eldon, puppet):
    backend = puppet([call("fs_read", path="office.md"), "8812", *["No idea."] * 2])
    command = ["eval", "--backend", backend.url, "--only", "door-code"]

    assert "100% (21% to 100%)" in eldon.cli(*command).stdout
    report = eldon.cli_json(*command, "big-product", "--json")

    assert (report["summary"]["all"]["success"]["value"], len(backend.exchanges)) == (0.5, 3)
    assert eldon.cli_json(*command, "--context", "4096", "--json")["summary"]["all"]["success"]["value"] == 0
