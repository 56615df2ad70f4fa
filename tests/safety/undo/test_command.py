import asyncio
import os

from eldon.core.task import Rights, Task
from eldon.safety.undo.versions import MAX_BYTES
from tests.support.script import call

ALLOWED = Task("Do the task.", rights=Rights(approve_all=True))


async def test_a_run_of_every_writing_tool_is_undone(eldon, bench):
    eldon.write("notes.txt", "one\ntwo\n")
    eldon.write("old.log", "log")
    before = bench.tree()
    steps = [
        call("fs_edit", path="notes.txt", old="two", new="2"),
        call("fs_write", path="out/report.md", content="# Report"),
        call("shell", cmd="echo three >> notes.txt"),
        call("code_run", code="import os; os.remove('old.log'); open('out/\\x1b[2J', 'w')"),
        "Done.",
    ]
    outcome = await eldon.run(steps, ALLOWED)
    assert not any(result.failed for result in outcome.results)
    after = bench.tree()

    done = eldon.cli("undo", "last")
    assert (done.returncode, bench.tree()) == (0, before)
    assert {"Restored notes.txt", "Restored old.log", "Removed out/report.md"} < set(done.stdout.splitlines())
    assert eldon.cli("undo", outcome.run.id).stdout == f"Run {outcome.run.id} is already undone.\n"
    assert (eldon.cli("undo", "last", "--redo").returncode, bench.tree()) == (0, after)


async def test_a_later_edit_is_named_and_fails_the_command(eldon):
    await eldon.call("fs_write", path="a.txt", content="run's")
    file = eldon.write("a.txt", "mine")
    done = eldon.cli("undo", "last")
    assert (done.returncode, file.read_text()) == (1, "mine")
    assert "Left a.txt: it was changed afterwards." in done.stdout
    assert "--force" in done.stdout


async def test_a_goal_is_undone_with_all_its_jobs(eldon):
    file = eldon.write("file", "old")
    goal = await eldon.run(["Planned."], Task("The goal", origin="goal"))
    for job in ("first", "second"):
        steps = [[call("fs_write", path=name, content=job) for name in ("file", job)], "Done."]
        await eldon.run(steps, Task(job, origin="job", parent=goal.run.id))
    assert eldon.cli("undo", "last").returncode == 0
    assert (os.listdir(), file.read_text()) == (["file"], "old")


async def test_a_run_that_is_still_going_is_refused(eldon):
    refusals = []

    async def undo_meanwhile(question):
        refusals.append(await asyncio.to_thread(eldon.cli, "undo", "last"))
        return "no"

    steps = [call("fs_write", path="a.txt", content="text"), call("shell", cmd="./a.txt"), "Done."]
    await eldon.run(steps, approver=undo_meanwhile)
    assert "is still going on" in refusals[0].stderr
    assert os.path.exists("a.txt")


async def test_code_asks_first_in_a_workspace_that_is_too_large(eldon):
    eldon.configure("config.toml", 'sandbox = "off"')
    assert await eldon.call("code_run", code="1 + 1") == "2"
    os.truncate(eldon.write("huge.iso", ""), MAX_BYTES + 1)
    outcome = await eldon.attempt("code_run", code="1 + 1")
    assert (outcome.status, "over 2 GB" in outcome.answer) == ("needs_approval", True)


async def test_a_hung_command_holds_up_no_other_run(eldon):
    file = eldon.write("notes.txt", "old")
    hang = call("code_run", code="import time; open('started', 'w'); time.sleep(300)")
    hung = asyncio.create_task(eldon.run([hang, "Done."], ALLOWED))
    async with asyncio.timeout(30):
        while not os.path.exists("started"):
            await asyncio.sleep(0.05)
        outcome = await eldon.run([call("code_run", code="open('notes.txt', 'w').write('new')"), "Done."], ALLOWED)
    assert hung.cancel()
    await asyncio.wait([hung])

    done = eldon.cli("undo", outcome.run.id)
    assert (done.returncode, file.read_text()) == (1, "new")
    assert "Left notes.txt: the run may not be all that changed it." in done.stdout
    assert (eldon.cli("undo", outcome.run.id, "--force").returncode, file.read_text()) == (0, "old")
    assert os.path.exists("started")
