import asyncio
import os
import signal
import subprocess
import sys
import time

import pytest

from eldon.core.errors import EldonError
from eldon.core.files import write_atomically
from eldon.safety.undo import recorder, restore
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


async def test_eight_runs_at_once_each_undo_only_their_own(eldon, bench, monkeypatch):
    monkeypatch.setattr(recorder, "PATIENCE_SECONDS", 60)

    async def work(run):
        undo = bench.recorder(run)
        for step in range(2):
            assert await undo.gaps() == []
            async with undo.watching():
                eldon.write(f"{run}-code{step}", run)
                await asyncio.sleep(0.01)
            await asyncio.to_thread(write, bench, run, eldon.workspace / f"{run}-write{step}", run.encode())

    runs = list("abcdefgh")
    await asyncio.gather(*map(work, runs))
    for run in runs:
        outcome = bench.undo(run)
        assert ([path.name[0] for path in outcome.removed], outcome.left) == ([run] * 4, {})


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(recorder, "PATIENCE_SECONDS", 0.05)


@pytest.mark.usefixtures("impatient")
async def test_hung_code_blocks_nobody_and_only_the_overlap_is_in_doubt(eldon, bench):
    early, changed, deleted, locked = (eldon.write(name, "old") for name in ("early", "changed", "deleted", "locked"))
    before = bench.tree()
    async with asyncio.timeout(30), bench.step("hung"):
        early.write_text("hung")
        assert await bench.recorder().gaps() == []
        async with bench.step():
            changed.write_text("new")
            deleted.unlink()
            locked.chmod(0o400)
        write(bench, "run", eldon.workspace / "written", b"new")
        eldon.write("late", "hung")
    in_doubt = dict.fromkeys(["changed", "deleted", "locked"], UNSURE)
    assert bench.left("hung") == in_doubt
    assert (early.read_text(), changed.read_text()) == ("old", "new")
    assert sorted(os.listdir()) == ["changed", "early", "locked", "written"]
    assert (bench.left(), os.path.exists("written")) == (in_doubt, False)
    [aside] = bench.undo(force=True).set_aside
    assert aside.read_text() == "new"
    aside.unlink()
    assert (bench.tree(), bench.left("hung")) == (before, {})


@pytest.mark.usefixtures("impatient")
async def test_code_that_outlasts_the_code_it_joined_is_sure_again(eldon, bench):
    first = bench.step("first")
    await first.__aenter__()
    async with bench.step():
        await first.__aexit__(None, None, None)
        eldon.write("file", "made")
    assert (bench.diff("first"), bench.left(), os.listdir()) == ("", {}, [])


def test_two_steps_that_were_killed_together_are_both_recorded(eldon, bench):
    early, file = eldon.write("early", "old"), eldon.write("file", "old")
    killed_in(
        "async with undo.watching():",
        "Path('early').write_text('new')",
        "import eldon.safety.undo.recorder as recorder; recorder.PATIENCE_SECONDS = 0",
        "other = Undo(Database(home.database), home, Roots(Path.cwd(), home), 'other').watching()",
        "await other.__aenter__()",
        "Path('file').write_text('new')",
    )
    assert (bench.left(), early.read_text(), file.read_text()) == ({"file": UNSURE}, "old", "new")
    assert bench.left("other") == {"file": UNSURE}
    assert (bench.left("other", force=True), file.read_text()) == ({}, "old")


@pytest.mark.usefixtures("impatient")
async def test_code_that_is_not_recorded_is_not_laid_to_another_run(eldon, bench, monkeypatch):
    file = eldon.write("file", "old")
    async with bench.step():
        with monkeypatch.context() as patch:
            patch.setattr("eldon.safety.undo.listing.MAX_ENTRIES", 2)
            eldon.write("one too many", "")
            async with bench.step("other"):
                file.write_text("other's")
    assert bench.left() == {"file": UNSURE, "one too many": UNSURE}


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
    undo = bench.recorder()
    await undo.gaps()
    async with bench.step("other"):
        eldon.write("other's", "text")
    async with undo.watching():
        pass
    await undo.gaps()
    time.sleep(0.6)
    eldon.write("mine", "text")
    async with undo.watching():
        pass
    assert bench.diff() == ""
