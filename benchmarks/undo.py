"""What undo adds to a step that runs code, in a workspace of 10,000 files with a large virtualenv.

Run from the project's root: python -m benchmarks.undo
"""

import asyncio
import random
import statistics
import tempfile
import time
from pathlib import Path

from eldon.core.home import Home
from eldon.safety.roots import Roots
from eldon.safety.undo import Undo
from eldon.safety.undo.restore import restore
from eldon.store.database import Database

FILES, STEPS = 10_000, 20


def fill(top: Path, files: int) -> None:
    seeded = random.Random(files)
    for number in range(files):
        folder = top / f"package{number // 400}" / f"module{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_bytes(seeded.randbytes(seeded.randrange(200, 8000)))


async def step(undo: Undo, workspace: Path) -> tuple[float, float]:
    """Wall and CPU milliseconds, as `shell` and `code_run` spend them."""
    wall, cpu = time.perf_counter(), time.process_time()
    assert not await undo.gaps()
    async with undo.watching():
        (workspace / "out.txt").write_text(str(wall))
    return (time.perf_counter() - wall) * 1000, (time.process_time() - cpu) * 1000


def show(what: str, timings: list[tuple[float, float]]) -> None:
    wall, cpu = (statistics.median(column) for column in zip(*timings, strict=True))
    print(f"{what}: {wall:,.0f} ms ({cpu:,.0f} ms of CPU)")


async def main(scratch: Path) -> None:
    workspace, home = scratch / "work", Home(scratch / "home", scratch / "cache")
    fill(workspace, FILES)
    fill(workspace / ".venv", FILES // 2)
    home.prepare()
    database, roots = Database(home.database), Roots(workspace, home)
    undo = Undo(database, home, roots, "run")
    show("The first step in the workspace", [await step(undo, workspace)])
    show(f"A later step, median of {STEPS}", [await step(undo, workspace) for _ in range(STEPS)])
    firsts = [await step(Undo(database, home, roots, "run"), workspace) for _ in range(STEPS)]
    show(f"The first step of a later run, median of {STEPS}", firsts)
    assert restore(database, home, workspace, ["run"]).removed == [workspace / "out.txt"]
    database.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder).resolve()))
