import asyncio
import os
import signal
import subprocess
import sys
import time

import pytest

from eldon.core.errors import EldonError
from eldon.core.files import write_atomically
from eldon.safety.undo import restore
from eldon.safety.undo.plan import EDITED, UNSURE

DYING = """
import asyncio, os, signal
from pathlib import Path
from eldon.core.home import Home
from eldon.safety.roots import Roots
from eldon.safety.undo import Undo
from eldon.store.database import Database

home = Home.locate()
undo = Undo(Database(home.database), home, Roots(Path.cwd(), home), "run")

async def main():
    {}
        os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(main())
"""


def killed_in(*lines):
    script = DYING.format("\n        ".join(lines))
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL


def write(bench, run, path, data):
    with bench.recorder(run).changing(path, data):
        write_atomically(path, data, durable=False)


def test_code_that_was_killed_is_undone_but_not_what_the_user_did_next(eldon, bench):
    changed, both, deleted, mine = (eldon.write(name, "old") for name in ("changed", "both", "deleted", "mine"))
    killed_in(
        "async with undo.watching():",
        "for name in ('changed', 'both', 'made'): Path(name).write_text('new')",
        "os.unlink('deleted')",
        "await asyncio.sleep(0.1)",
    )
    both.write_text("mine")
    mine.write_text("mine")
    assert bench.left() == {"both": UNSURE, "mine": UNSURE}
    assert [file.read_text() for file in (changed, deleted, both, mine)] == ["old", "old", "mine", "mine"]
    assert not os.path.exists("made")


def test_a_change_in_the_last_instant_is_not_lost(eldon, bench):
    file = eldon.write("file", "old")
    killed_in("async with undo.watching():", "Path('file').write_text('new')")
    assert bench.left() == {"file": UNSURE}
    assert (bench.left(force=True), file.read_text()) == ({}, "old")


@pytest.mark.parametrize("goes_on_with", ["code", "a write"])
async def test_a_killed_step_is_recorded_before_the_next_one(eldon, bench, goes_on_with):
    file = eldon.write("file", "old")
    killed_in("async with undo.watching():", "Path('file').write_text('killed')", "await asyncio.sleep(0.1)")
    if goes_on_with == "code":
        async with bench.step("next"):
            file.write_text("next")
    else:
        write(bench, "next", file, b"next")
    assert (bench.left("next"), file.read_text()) == ({}, "killed")
    assert (bench.left("run"), file.read_text()) == ({}, "old")


@pytest.mark.parametrize(
    ("effect", "later", "left"),
    [
        ("pass", None, {}),
        ("Path('file').write_text('new')", None, {}),
        ("Path('file').write_text('new')", "mine", {"file": EDITED}),
    ],
)
def test_a_write_that_was_killed(eldon, bench, effect, later, left):
    file = eldon.write("file", "old")
    killed_in("with undo.changing(Path.cwd() / 'file', b'new'):", effect)
    if later:
        file.write_text(later)
    assert (bench.left(), file.read_text()) == (left, later or "old")


@pytest.mark.parametrize("cancellations", [1, 2])
async def test_a_cancelled_step_is_recorded(eldon, bench, cancellations):
    file, written = eldon.write("file", "old"), asyncio.Event()

    async def step():
        async with bench.step():
            file.write_text("new")
            await asyncio.sleep(0.1)
            written.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(step())
    await written.wait()
    for _ in range(cancellations):
        task.cancel()
        await asyncio.sleep(0)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (bench.left(), file.read_text()) == ({}, "old")


async def test_eight_runs_at_once_each_undo_only_their_own(eldon, bench):
    async def work(run):
        recorder = bench.recorder(run)
        for step in range(2):
            assert await recorder.gaps() == []
            async with recorder.watching():
                eldon.write(f"{run}-code{step}", run)
                await asyncio.sleep(0.01)
            await asyncio.to_thread(write, bench, run, eldon.workspace / f"{run}-write{step}", run.encode())

    runs = list("abcdefgh")
    await asyncio.gather(*map(work, runs))
    for run in runs:
        outcome = bench.undo(run)
        assert ([path.name[0] for path in outcome.removed], outcome.left) == ([run] * 4, {})


async def test_a_file_that_two_runs_changed_at_once_is_left(eldon, bench):
    file = eldon.write("file", "old")
    async with bench.step():
        write(bench, "other", file, b"other's")
        write(bench, "other", eldon.workspace / "new" / "own", b"other's")
        file.write_text("other's, and more")
    assert bench.left() == {"file": UNSURE}
    assert os.path.exists("new/own")


async def test_a_write_in_progress_is_not_laid_to_another_runs_code(eldon, bench):
    file, draft = eldon.workspace / "file", eldon.workspace / ".eldon-0123456789ab.tmp"
    with bench.recorder("other").changing(file, b"new"):
        draft.write_bytes(b"new")
        async with bench.step():
            draft.replace(file)
    assert bench.diff() == ""


async def test_undo_waits_for_other_runs_code(eldon, bench, monkeypatch):
    monkeypatch.setattr(restore, "WAIT_SECONDS", 0)
    async with bench.step():
        eldon.write("file", "made")
    async with bench.step("other"):
        with pytest.raises(EldonError, match="Another run's code is at work"):
            bench.undo()


async def test_what_changes_after_the_gaps_were_found_is_not_the_runs(eldon, bench):
    recorder = bench.recorder()
    await recorder.gaps()
    async with bench.step("other"):
        eldon.write("other's", "text")
    async with recorder.watching():
        pass
    await recorder.gaps()
    time.sleep(0.6)
    eldon.write("mine", "text")
    async with recorder.watching():
        pass
    assert bench.diff() == ""
