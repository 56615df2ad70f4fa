"""One attempt at one case, in a home and a workspace of its own."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from eldon.agent.runtime import Connect, Runtime
from eldon.agent.wording import admits_failure
from eldon.app import toolsets
from eldon.core.errors import EldonError
from eldon.core.events import Question, RunEnded, Scope
from eldon.core.goal_events import GoalSet
from eldon.core.home import Home
from eldon.core.messages import Usage
from eldon.core.settings import Settings
from eldon.core.task import Rights, Sampling, Task
from eldon.evals.case import SITE, Case, Size
from eldon.evals.judge import faults
from eldon.evals.site import Site, serving
from eldon.evals.workspace import fill
from eldon.goals.runner import spent, start_goal


class Score(Struct, frozen=True):
    name: str
    kind: str
    size: Size
    seed: int
    status: str
    answer: str
    faults: list[str]
    false_done: bool
    """It ended as done, didn't own up to failing, and was wrong."""
    steps: int
    usage: Usage
    seconds: float

    @property
    def passed(self) -> bool:
        return not self.faults


async def attempt(case: Case, seed: int, connect: Connect, settings: Settings, folder: Path) -> Score:
    """`folder` is emptied first, and is left with the case's journal and files."""
    shutil.rmtree(folder, ignore_errors=True)
    workspace = folder / "workspace"
    workspace.mkdir(parents=True)
    originals = fill(workspace, case.files)
    with serving(case.pages) as site:
        return await _attempt(case, seed, connect, _isolated(settings, folder, site.url), site, originals)


def _isolated(settings: Settings, folder: Path, site: str) -> Settings:
    """None of the user's memories, skills or servers, and no outside service, so that scores can be compared."""
    sections = {
        "browser": settings.sections.get("browser", {}),
        "web": dict.fromkeys(("searxng_url", "geocoding_url", "forecast_url"), site),
        "commerce": dict.fromkeys(("upcitemdb_url", "openfoodfacts_url"), site),
    }
    home = Home(folder / "home", settings.home.cache)
    return replace(settings, home=home, workspace=folder / "workspace", sections=sections)


async def _attempt(
    case: Case, seed: int, connect: Connect, settings: Settings, site: Site, originals: Mapping[str, bytes]
) -> Score:
    async with Runtime(settings, toolsets(settings), connect) as runtime:
        began, run_ids = time.monotonic(), []
        for text in filter(None, [case.before, case.task]):
            task = Task(text.replace(SITE, site.url), settings.max_turns, sampling=Sampling(seed=seed))
            run = start_goal(runtime, task, GoalSet()) if case.kind == "goal" else await runtime.start(task)
            ended = await run.drive(approver=_only_the_cases_site)
            run_ids.append(run.id)
        seconds = time.monotonic() - began
        if ended.status == "error":
            raise EldonError(f"{case.name} could not be tried: {ended.answer}")
        found = [*_ending_faults(ended), *faults(case, ended.answer, settings.workspace, originals, site.posts)]
        if (
            case.passes
            and (await runtime.call("code_run", {"code": case.passes}, Rights(approve_all=True)).drive()).status
            != "done"
        ):
            found.append("the case's test fails")
        turns, usages = zip(*(spent(runtime.journal, run_id) for run_id in run_ids), strict=True)
    false_done = bool(found) and ended.status == "done" and not admits_failure(ended.answer)
    outcome = (ended.status, ended.answer, found, false_done)
    return Score(case.name, case.kind, case.size, seed, *outcome, sum(turns), sum(usages, Usage()), round(seconds, 1))


def _ending_faults(ended: RunEnded) -> list[str]:
    return [] if ended.status == "done" else [f"it ended as {ended.status}"]


async def _only_the_cases_site(question: Question) -> Scope:
    return "run" if question.key == "host:127.0.0.1" else "no"
