"""Every tool and command on large inputs, by each way in: python -m benchmarks.wide [SCALE ...]

The default scales are 0.1 and 1; inputs.py has the sizes. The model answers at once, and each call's result is checked.
A tool's time runs from the model's reply to its next request. Figures are in milliseconds, and all but the first
column are the better of two tries.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import httpx2

from benchmarks.stand_in import eldon_serve, stand_in
from benchmarks.wide.inputs import fill_home, fill_workspace, pages
from benchmarks.wide.scripts import Script, scripts, use
from eldon import Agent
from eldon.cli.main import COMMANDS
from eldon.cli.printing import table
from eldon.core.messages import Call
from eldon.store.database import Database
from eldon.store.journal import Journal
from tests.goals.scripts import plan
from tests.support.script import Use
from tests.support.services import services

Way = Callable[[str], str]
"""Runs a task, and gives its run's id."""

ROUTES = (
    *("pulse", "conversations", "runs", "runs?status=needs_approval", "feed?run=last", "diff?run=last"),
    *("schedules", "memories", "memories?query=boiler", "tools", "state"),
)
CASE = '[[case]]\nname = "say"\nkind = "answers"\ntask = "Say done."\nsolution = ["Done."]\nanswer = ["done"]\n'


class Model:
    """Says what it is given, and notes how long ELDON takes to come back after each call."""

    def __init__(self) -> None:
        self.steps: Script = []
        self.taken: dict[str, float] = {}
        self._label, self._replied = "", 0.0

    def __call__(self, body: bytes) -> Call | str:
        if self._label:
            self.taken[self._label] = self.taken.get(self._label, 0) + time.perf_counter() - self._replied
        label, step = self.steps.pop(0) if self.steps else ("", "Done.")
        self._label = label or (self._label if step != "Done." else "")
        reply = step if isinstance(step, str) else step(SimpleNamespace(prompt=json.loads(body)["prompt"]))
        self._replied = time.perf_counter()
        return reply


def eldon(*words: str, given: str = "") -> str:
    done = subprocess.run([sys.executable, "-m", "eldon", *words], input=given, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 or "needs_approval" in done.stdout, (words, done.stdout, done.stderr)
    return done.stdout


def by_terminal(task: str) -> str:
    return str(json.loads(eldon("run", "--yes", "--json", task))["run_id"])


def by_api(http: httpx2.Client, task: str) -> str:
    messages = [{"role": "user", "content": task}]
    while (reply := http.post("/v1/chat/completions", json={"messages": messages}).json())["eldon"]["status"] != "done":
        assert reply["eldon"]["status"] == "needs_approval", reply
        messages += [reply["choices"][0]["message"], {"role": "user", "content": "yes"}]
    return str(reply["eldon"]["run_id"])


def by_library(task: str) -> str:
    return Agent(approve=lambda _: True).run(task).run_id


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def shown(*tries: float) -> str:
    return f"{1000 * min(tries):,.0f}"


def time_tools(model: Model, journal: Journal, url: str, ways: Iterable[Way]) -> None:
    turns = count(1)

    def lap(way: Way) -> dict[str, float]:
        model.taken = {"A whole task with no call": seconds(lambda: way("Go."))}
        for script in scripts(url, next(turns)):
            model.steps = list(script)
            results = [entry.event for entry in journal.entries(run_id=way(f"Go, at {url}."), kind="call_finished")]
            for step, result in zip((step for _, step in script if isinstance(step, Use)), results, strict=True):
                assert not result.failed and step.expected in result.text, result
        return model.taken

    columns = [[lap(by_terminal)], *([lap(way), lap(way)] for way in ways)]
    rows = [(label, *(shown(*(lap[label] for lap in laps)) for laps in columns)) for label in columns[0][0]]
    table([("TOOL", "FIRST USE", "TERMINAL", "API", "LIBRARY"), *rows])

    used = {step.tool for script in scripts(url, 0) for _, step in script if isinstance(step, Use)}
    tools = {tool["name"] for tool in json.loads(eldon("tools", "--json"))}
    assert not (left := {name for name in tools - used - {"done"} if not name[-1].isdigit()}), left


def time_commands(model: Model, http: httpx2.Client, top: Path) -> None:
    def park() -> None:
        model.steps = [use("shell", "", "", cmd="id")]
        eldon("run", "--json", "Go.")

    def script(*steps: tuple[str, Use | str]) -> Callable[[], None]:
        return lambda: model.steps.extend(steps)

    def write() -> None:
        model.steps = [use("fs_write", "", "", path="out.txt", content=str(time.time()))]
        eldon("run", "Go.")

    (suite := top / "suite.toml").write_text(CASE)
    add, ids = "schedule add extra --cron @yearly --prompt Look", count(50)
    prepared: dict[str, Callable[[], object]] = {
        "resume last --yes": park,
        "goal Tidy": script(("", plan(*([f"Job {n}"] for n in range(4))))),
        "doctor": script(use("read_file", "", "", path="notes.txt")),
        "undo last": write,
        "schedule remove extra": lambda: eldon(*add.split()),
    }
    lines = [
        *("run Go", "chat --continue", "goal Tidy", "resume last --yes", "runs", "undo last", "show last"),
        *("replay last", "log", "log --summary", "log --kind run_ended --since 1m"),
        *("schedule list", add, "schedule run extra", "schedule remove extra", "tools", "call task_list"),
        *("memory list", "memory search boiler", "memory export", "memory forget ID", "grants"),
        *("eval --suite SUITE --out OUT", "doctor", "template", "stop"),
    ]
    assert {line.split()[0] for line in lines} | {"serve"} == COMMANDS.keys()

    def once(line: str) -> float:
        prepared.get(line, int)()
        filled = {"ID": str(next(ids)), "SUITE": str(suite), "OUT": tempfile.mkdtemp(dir=top)}
        return seconds(lambda: eldon(*(filled.get(word, word) for word in line.split()), given="Hello\n"))

    def get(route: str) -> float:
        return seconds(lambda: http.get(f"/page/{route}").raise_for_status())

    rows = [(f"eldon {line}", shown(once(line), once(line))) for line in lines]
    table(rows + [(f"/page/{route}", shown(get(route), get(route))) for route in ROUTES])


def measure(top: Path, scale: float) -> None:
    home, workspace, model = top / "home", top / "work", Model()
    fill_workspace(workspace, scale)
    with stand_in(model) as backend, services(pages(scale)) as (site, config):
        os.environ |= {"ELDON_HOME": str(home), "ELDON_WORKSPACE": str(workspace), "ELDON_BACKEND": backend.url}
        eldon("run", "Go.")
        (home / "config.toml").write_text(config)
        fill_home(home, scale)
        began = time.perf_counter()
        with (
            eldon_serve(backend.url, workspace) as (url, server),
            httpx2.Client(base_url=url, timeout=600) as http,
            closing(Database(home / "eldon.db")) as database,
        ):
            http.get("/health")
            ready, idle = shown(time.perf_counter() - began), server.memory_info().rss >> 20
            print(f"Scale {scale}. eldon serve is ready in {ready} ms, and takes {idle} MB while idle.")
            time_tools(model, Journal(database), site, (by_terminal, partial(by_api, http), by_library))
            time_commands(model, http, top)


if __name__ == "__main__":
    for each in map(float, sys.argv[1:] or ("0.1", "1")):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), each)
