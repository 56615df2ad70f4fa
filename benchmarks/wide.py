"""Tools and commands on large inputs, by each way in: python -m benchmarks.wide [SCALE ...]

At scale 1 the workspace has 99,000 files and a 1 GB log, the journal 100,000 runs, and there are 500 schedules.
The default is 0.1 and 1. The model answers at once. A figure is the better of two tries, in milliseconds.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import httpx2

from benchmarks.stand_in import eldon_serve, stand_in
from eldon import Agent
from eldon.cli.printing import table
from eldon.core.messages import Call
from eldon.store.database import Database
from tests.support.script import call

_numbers = count()
CALLS: dict[str, Callable[[], Call | None]] = {
    "No call": lambda: None,
    "fs_list, a glob over the tree": lambda: call("fs_list", path="**/note7*.md"),
    "grep, the tree": lambda: call("grep", pattern="needle 77", path="tree"),
    "grep, the log": lambda: call("grep", pattern="ERROR.*timeout", path="big.log"),
    "fs_read, the log's start": lambda: call("fs_read", path="big.log", end=20),
    "fs_read, the log's end": lambda: call("fs_read", path="big.log", start=-20),
    "fs_read, a missing file": lambda: call("fs_read", path="tree/nota7.md"),
    "fs_write": lambda: call("fs_write", path="out.txt", content=str(next(_numbers))),
    "shell": lambda: call("shell", cmd="ls tree/0"),
    "code_run": lambda: call("code_run", code="print(1)"),
    "schedule_list": lambda: call("schedule_list"),
}
COMMANDS = (
    *("runs", "show last", "replay last", "undo last", "log", "log --summary", "log --kind run_ended --since 1m"),
    *("schedule list", "schedule add extra --cron @yearly --prompt Look", "tools", "memory list", "chat --continue"),
)
ROUTES = (
    "pulse",
    "conversations",
    "runs",
    "runs?status=needs_approval",
    "feed?run=last",
    "schedules",
    "tools",
    "state",
)


def fill_workspace(workspace: Path, scale: float) -> None:
    for number in range(int(99_000 * scale)):
        folder = workspace / "tree" / str(number // 5000) / str(number // 200)
        if number % 200 == 0:
            folder.mkdir(parents=True)
        (folder / f"note{number}.md").write_text(f"# Note\n\nneedle {number}\n")
    (workspace / ".gitignore").write_text("*.pyc\nbuild/\n.venv/\n__pycache__/\n*.egg-info\n/dist\n")
    choose = random.Random(0).choice
    lines = (
        f"2027-01-04 {choose(['INFO', 'INFO', 'WARN'])} request {n} served in {n % 97} ms\n" for n in range(22_000)
    )
    block = ("".join(lines) + "2027-01-04 ERROR upstream timeout\n").encode()
    with (workspace / "big.log").open("wb") as log:
        log.writelines([block] * int(scale * (1 << 30) / len(block)))


def fill_home(home: Path, scale: float) -> None:
    """The journal's one run is copied, without its long opening, to make the others. One in ten is part of a chat."""
    with closing(Database(home / "eldon.db")) as database, database.transaction() as connection:
        numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {int(100_000 * scale)})"
        connection.execute(
            f"{numbers} INSERT INTO runs SELECT NULL, printf('%012x', i), started - 9999,"
            " iif(i % 100 < 10, 'chat', 'api'), workspace, title, NULL, status,"
            " iif(i % 100 BETWEEN 1 AND 9, printf('%012x', i - 1), NULL) FROM n, runs"
        )
        connection.execute(
            f"{numbers} INSERT INTO events SELECT NULL, printf('%012x', i), time - 9999, kind,"
            " json_remove(body, '$.system', '$.tools', '$.added[1]') FROM n CROSS JOIN events"
        )
    tasks = [{"name": f"task {n}", "prompt": "Look.", "cron": f"{n % 60} 3 29 2 *"} for n in range(int(500 * scale))]
    (home / "scheduled_tasks.json").write_text(json.dumps(tasks, indent=2))


def timed(work: Callable[[], object]) -> str:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return f"{1000 * min(once(), once()):,.0f}"


def eldon(*words: str) -> None:
    subprocess.run([sys.executable, "-m", "eldon", *words], input=b"", capture_output=True, check=True)


def measure(top: Path, scale: float) -> None:
    script: list[Call] = []
    fill_workspace(workspace := top / "work", scale)
    with stand_in(lambda _: script.pop() if script else "Done.") as backend:
        os.environ |= {"ELDON_HOME": str(top / "home"), "ELDON_WORKSPACE": str(workspace), "ELDON_BACKEND": backend.url}
        eldon("run", "Go.")
        fill_home(top / "home", scale)
        with eldon_serve(backend.url, workspace) as (url, server), httpx2.Client(base_url=url, timeout=600) as http:
            http.get("/health")
            print(f"Scale {scale}. Idle, eldon serve takes {server.memory_info().rss >> 20} MB.")

            def by_api() -> None:
                reply = http.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": "Go."}]})
                assert reply.json()["eldon"]["status"] == "done", reply.text

            def by_library() -> None:
                assert Agent().run("Go.").status == "done"

            def task(made: Callable[[], Call | None], way: Callable[[], None]) -> None:
                script.extend(filter(None, [made()]))
                way()

            ways = (partial(eldon, "run", "Go."), by_api, by_library)
            rows = [(name, *(timed(partial(task, made, way)) for way in ways)) for name, made in CALLS.items()]
            table([("A TASK WITH", "TERMINAL", "API", "LIBRARY"), *rows])
            rows = [(f"eldon {line}", timed(partial(eldon, *line.split()))) for line in COMMANDS]
            rows += [(f"/page/{to}", timed(lambda to=to: http.get(f"/page/{to}").raise_for_status())) for to in ROUTES]
            table(rows)


if __name__ == "__main__":
    for each in map(float, sys.argv[1:] or ("0.1", "1")):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), each)
