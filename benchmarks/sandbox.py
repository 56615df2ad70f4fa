"""Time that each sandbox tier adds to a call, over starting the same program directly.

python benchmarks/sandbox.py
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from eldon.core.home import Home
from eldon.safety.roots import Roots
from eldon.safety.sandbox import Sandbox, Stage
from eldon.safety.sandbox.survey import SETTLING_NS

ROUNDS = 40
PROGRAM = [sys.executable, "-I", "-S", "-c", ""]
WORKSPACES = {"100 files": (10, 10), "10,000 files": (1000, 10), "50,000 files": (5000, 10)}
"""Folders, and files in each."""


def fill(workspace: Path, folders: int, files: int) -> None:
    for number in range(folders):
        (folder := workspace / f"part{number // 30}" / f"folder{number}").mkdir(parents=True)
        for file in range(files):
            (folder / f"file{file}.txt").touch()
    subprocess.run(["git", "init", "-q", workspace], check=True)


async def direct() -> None:
    subprocess.run(PROGRAM, check=True)


async def confined(sandbox: Sandbox, workspace: Path) -> None:
    """All that `shell` asks of the sandbox for one command."""
    sandbox.gaps()
    with sandbox.session() as session:
        assert await session.run([Stage(PROGRAM)], workspace) == 0, session.output


async def milliseconds(action: Callable[[], Awaitable[None]], rounds: int) -> tuple[float, float]:
    """The median by the clock, and the mean CPU time, children's included."""
    durations, cpu = [], sum(os.times()[:4])
    for _ in range(rounds):
        start = time.perf_counter()
        await action()
        durations.append(time.perf_counter() - start)
    return 1000 * statistics.median(durations), 1000 * (sum(os.times()[:4]) - cpu) / rounds


async def main(scratch: Path) -> None:
    for title, shape in WORKSPACES.items():
        fill(scratch / title, *shape)
    time.sleep(SETTLING_NS / 1e9)
    home = Home(scratch / "home", scratch / "cache")
    clock, cpu = await milliseconds(direct, ROUNDS)
    print(f"{'Added, in ms':<26}{'first call':>12}{'later calls':>13}{'their CPU':>11}")
    for tier in ("bubblewrap", "landlock", "seatbelt", "off"):
        if Sandbox(Roots(scratch, home), tier, home.cache).name != tier:
            continue
        for title in WORKSPACES:
            call = partial(confined, Sandbox(Roots(scratch / title, home), tier, home.cache), scratch / title)
            (first, _), (later, later_cpu) = await milliseconds(call, 1), await milliseconds(call, ROUNDS)
            print(f"{tier:<12}{title:>14}{first - clock:>12.0f}{later - clock:>13.0f}{later_cpu - cpu:>11.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder).resolve()))
