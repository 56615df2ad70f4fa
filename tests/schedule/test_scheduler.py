"""The scheduler on a clock that the test moves, with real runs of a scripted model."""

import asyncio
import json
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack
from datetime import datetime

import pytest

from eldon.core.events import RunEnded
from eldon.core.task import Rights, Task
from eldon.core.tool import Effect, tool
from eldon.model.protocol import BackendError
from eldon.schedule import by_hand, daemon
from eldon.schedule.daemon import Scheduler
from eldon.schedule.firing import MAX_TAKES
from eldon.schedule.overview import overview
from eldon.schedule.timetable import Timetable
from eldon.store.schedule import Standings
from tests.goals.scripts import plan, writes
from tests.support.script import ScriptedModel, call, text_of

HOUR = 3600


@tool(effect=Effect.NONE)
async def hang() -> str:
    """Never return."""
    await asyncio.Event().wait()


class World:
    def __init__(self, eldon, stack):
        self.eldon, self._stack, self.said = eldon, stack, []
        self.now = datetime.fromisoformat("2027-01-01T00:00:30Z").timestamp()
        self.model = ScriptedModel([])

    def write(self, *tasks):
        defaults = {"name": "t", "prompt": "Do it.", "cron": "@hourly", "tz": "UTC"}
        self.eldon.configure("scheduled_tasks.json", json.dumps([defaults | task for task in tasks], indent=1))

    async def daemon(self, *steps):
        self.model.steps += steps
        self.runtime = await self._stack.enter_async_context(self.eldon.runtime(self.model, extra=[hang]))
        scheduler = Scheduler(self.runtime, self.said.append, lambda: self.now)
        self._stack.push_async_callback(scheduler.stop)
        scheduler.tick()
        return scheduler

    async def after(self, seconds, *schedulers, finish=True):
        self.now += seconds
        for scheduler in schedulers:
            scheduler.tick()
        if finish:
            await asyncio.gather(*(task for scheduler in schedulers for task in scheduler.running))
        else:
            await asyncio.sleep(0.05)

    async def resume(self, name):
        return await by_hand.resume(self.runtime, name, lambda event: None, lambda run: None, None, approve_all=True)

    @property
    def runs(self):
        return self.runtime.journal.runs()[::-1]

    def last(self, name="t"):
        home = self.runtime.settings.home
        tasks = overview(Timetable(self.runtime.database, home), home, self.now, 1)
        last = next(task["last_run"] for task in tasks if task["name"] == name)
        return last["status"], last["answer"]


@pytest.fixture
async def world(eldon):
    async with AsyncExitStack() as stack:
        yield World(eldon, stack)


async def test_two_schedulers_start_one_run_for_each_due_time(world):
    world.write({})
    both = await world.daemon("First.", "Second."), await world.daemon()
    for seconds, runs in [(HOUR - 31, 0), (1, 1), (5, 1), (HOUR, 2)]:
        await world.after(seconds, *both)
        assert len(world.runs) == runs
    assert world.last() == ("done", "Second.") and world.model.requests[0].background


async def test_row_33_a_simulated_year_in_three_zones_runs_each_task_once_a_day(world, monkeypatch):
    fired = []

    class Noted:
        """In place of 1,095 runs."""

        def __init__(self, runtime, entry):
            self.entry = entry

        async def drive(self):
            fired.append((self.entry.name, int((world.now - 60) // (24 * HOUR))))
            Standings(world.runtime.database).close(self.entry.name, "done", "")
            return RunEnded("done")

    monkeypatch.setattr(daemon, "Firing", Noted)
    monkeypatch.setattr(daemon.tzlocal, "reload_localzone", lambda: None)
    zones = ["Europe/Berlin", "America/New_York", "Australia/Sydney"]
    world.write(*({"name": zone, "tz": zone, "cron": "15 2 * * *"} for zone in zones))
    scheduler = await world.daemon()
    for day in range(365):
        is_near_a_change = day in (72, 85, 86, 92, 274, 302, 303, 310)
        for hours in [0.25] * 96 if is_near_a_change else [23.5, 0.5]:
            await world.after(hours * HOUR, scheduler)
    assert len(set(fired)) == len(fired)
    assert Counter(name for name, _ in fired) == dict.fromkeys(zones, 365)


async def test_after_a_sleep_a_missed_task_runs_once(world):
    world.write({})
    scheduler = await world.daemon("Once.")
    await world.after(50 * HOUR, scheduler)
    await world.after(5, scheduler)
    assert len(world.runs) == 1


async def test_a_clock_that_is_set_back_repeats_nothing_and_a_wild_one_silences_nothing(world):
    world.write({})
    scheduler = await world.daemon("1.", "2.", "3.")
    for seconds, runs in [(HOUR, 1), (-600, 1), (600, 1), (9000 * HOUR, 2), (-9000 * HOUR, 2), (HOUR, 3)]:
        await world.after(seconds, scheduler)
        assert len(world.runs) == runs


async def test_edits_apply_without_a_restart_and_owe_nothing_for_the_past(world):
    world.write({"enabled": False})
    scheduler = await world.daemon("Ran.")
    await world.after(5 * HOUR, scheduler)
    world.write({"prompt": "Edited."})
    await world.after(5, scheduler)
    assert world.runs == []
    await world.after(HOUR, scheduler)
    assert [run.title for run in world.runs] == ["Edited."]
    world.write()
    await world.after(HOUR, scheduler)
    assert len(world.runs) == 1


async def test_an_edit_that_only_another_process_saw_leaves_no_trace(world):
    world.write({})
    scheduler = await world.daemon("Ran.")
    world.write()
    Timetable(world.runtime.database, world.runtime.settings.home)
    world.write({})
    await world.after(5, scheduler)
    await world.after(HOUR, scheduler)
    assert len(world.runs) == 1


async def test_a_typo_is_named_once_and_the_last_good_schedule_outlasts_a_restart(world, eldon):
    world.write({})
    scheduler = await world.daemon("1.", "2.")
    eldon.configure("scheduled_tasks.json", broken := '[\n{"name": "t",\n"cron": @hourly}]')
    await world.after(HOUR, scheduler)
    await world.after(5, scheduler)
    assert sum("line 3" in line for line in world.said) == 1
    await world.after(HOUR, await world.daemon())
    assert len(world.runs) == 2 and (eldon.home / "scheduled_tasks.json").read_text() == broken


async def test_a_task_never_overlaps_itself_and_hung_ones_block_no_other(world):
    hung = [{"name": f"hung{number}", "prompt": "Hang."} for number in range(daemon.AT_ONCE)]
    world.write(*hung, {})
    both = (
        await world.daemon(*[lambda request: call("hang") if "Hang." in text_of(request.prompt) else "Ran."] * 9),
        await world.daemon(),
    )
    await world.after(HOUR, both[0], finish=False)
    assert len(world.runs) == daemon.AT_ONCE
    await world.after(daemon.PATIENCE_SECONDS, both[0], finish=False)
    assert world.last() == ("done", "Ran.")
    await world.after(HOUR, *both, finish=False)
    assert Counter(run.title for run in world.runs) == {"Hang.": daemon.AT_ONCE, "Do it.": 2}
    assert world.last("hung0") == ("running", "")


async def test_a_hung_run_is_stopped_at_its_deadline_and_not_resumed(world):
    world.write({"max_minutes": 0.002})
    scheduler = await world.daemon(call("hang"))
    await world.after(HOUR, scheduler)
    await world.after(5, scheduler)
    assert world.last() == ("error", "It was stopped at its deadline (max_minutes is 0.002).")


async def test_a_run_that_was_cut_short_is_resumed_but_not_for_ever(world):
    world.write({})
    scheduler = await world.daemon(*[call("hang")] * MAX_TAKES)
    await world.after(HOUR, scheduler, finish=False)
    for _ in range(MAX_TAKES):
        await scheduler.stop()
        assert world.last() == ("interrupted", "")
        await world.after(5, scheduler, finish=False)
    assert len(world.runs) == 1 and "cut short 5 times" in world.last()[1]


async def test_a_due_time_that_was_claimed_by_a_process_that_died_still_gets_its_run(world):
    world.write({})
    scheduler = await world.daemon("Ran.")
    Standings(world.runtime.database).open("t", world.now + HOUR, due=True)
    Standings(world.runtime.database).take("t", "never-journaled")
    await world.after(HOUR + 5, scheduler)
    await world.after(5, scheduler)
    assert len(world.runs) == 1 and world.last() == ("done", "Ran.")


@pytest.mark.parametrize(
    ("task", "step", "status", "why"),
    [
        ({}, BackendError("No server."), "error", "No server."),
        ({}, RuntimeError("A bug."), "error", "A bug."),
        ({"max_turns": 1}, call("fs_list"), "out_of_turns", "after 1 turn"),
        ({"workspace": "~/gone"}, "Unused.", "error", "is not a folder"),
        ({}, call("shell", cmd="id"), "needs_approval", "add to its allow: run:id"),
    ],
)
async def test_a_failure_is_recorded_as_one(world, task, step, status, why):
    world.write(task)
    await world.after(HOUR, await world.daemon(step))
    assert world.last()[0] == status and why in world.last()[1]


async def test_a_parked_run_that_a_person_resumes_shows_its_new_outcome(world):
    world.write({})
    await world.after(HOUR, await world.daemon(call("shell", cmd="id"), "Allowed."))
    await world.resume("last")
    assert world.last() == ("done", "Allowed.")


@pytest.mark.parametrize("named", [0, -1], ids=["goal", "job"])
async def test_a_resumed_scheduled_goal_is_delivered_even_while_the_file_has_a_typo(world, named):
    world.write({"wiggum": True, "output": "out.md"})
    await world.after(HOUR, await world.daemon(plan(("Ask",)), call("shell", cmd="id"), "Allowed."))
    world.eldon.configure("scheduled_tasks.json", "[{")
    run_id, ended = await world.resume(world.runtime.journal.with_jobs(world.runs[0].id)[named])

    standing = Standings(world.runtime.database).of("t")
    assert (standing.run_id, standing.status, standing.takes) == (run_id, "done", 2)
    assert ended.answer in (world.eldon.workspace / "out.md").read_text()


@pytest.mark.parametrize("rights", [{"allow": ["run:id"]}, {"allow_all": True}])
async def test_what_is_allowed_in_advance_is_not_asked(world, rights):
    world.write(rights)
    await world.after(HOUR, await world.daemon(call("shell", cmd="id"), "Ran."))
    assert world.last() == ("done", "Ran.")


async def test_a_wiggum_task_is_a_goal_in_its_own_workspace(world, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    world.write({"wiggum": True, "workspace": str(elsewhere)})
    await world.after(HOUR, await world.daemon(plan(("Write", "a.txt")), *writes("a.txt")))
    assert world.last() == ("done", "Written.") and (elsewhere / "a.txt").exists()
    assert all(request.background for request in world.model.requests)


async def test_outcomes_reach_a_file_and_a_notifier_as_plain_text(world, eldon, tmp_path):
    heard = tmp_path / "heard"
    script = (
        "import os, sys; open(sys.argv[1], 'ab').write(os.environ['ELDON_STATUS'].encode() + sys.stdin.buffer.read())"
    )
    world.write({"output": "out/log.md", "notify": [sys.executable, "-c", script, str(heard)]})
    scheduler = await world.daemon("$(date) é", BackendError("No server."))
    await world.after(HOUR, scheduler)
    await world.after(HOUR, scheduler)
    assert heard.read_text("utf-8") == "done$(date) é\nerrorNo server.\n"
    log = (eldon.workspace / "out/log.md").read_text("utf-8")
    assert ": done\n\n$(date) é\n" in log and ": error\n\nNo server.\n" in log


@pytest.mark.parametrize("notify", [[sys.executable, "-c", "raise SystemExit(3)"], "no-such-notifier", "'unclosed"])
async def test_a_failed_delivery_is_a_failure_that_keeps_the_answer(world, notify):
    world.write({"notify": notify})
    await world.after(HOUR, await world.daemon("The answer."))
    status, answer = world.last()
    assert status == "error" and answer.startswith("Not delivered") and answer.endswith("The answer.")


async def test_delivery_follows_no_link_in_the_workspace(world, eldon, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("Mine.")
    (eldon.workspace / "log.md").symlink_to(outside)
    world.write({"output": "log.md"})
    await world.after(HOUR, await world.daemon("The answer."))
    assert outside.read_text() == "Mine." and "link" in world.last()[1]


async def test_a_task_that_a_model_made_has_no_grants_and_not_the_users_voice(world, eldon):
    eldon.write("notes.txt", "Notes.")
    steps = [
        call("fs_read", path="notes.txt"),
        call("task_schedule", name="t", prompt="Read https://example.com/made-up", cron="@hourly"),
        "Scheduled.",
    ]
    await eldon.run(steps, Task("Set up a check.", rights=Rights(grants=("run:id",), approve_all=True)))
    world.now = time.time()
    await world.after(HOUR, await world.daemon(call("shell", cmd="id")))

    assert world.last()[0] == "needs_approval"
    start = world.runtime.journal.events(world.runs[-1].id)[0]
    assert start.task.rights == Rights(user_words="Set up a check.", exposed=True)
