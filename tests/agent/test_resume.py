"""Runs that are killed, cancelled or crowded."""

import asyncio
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from eldon.agent import notes
from eldon.agent.replay import replay
from eldon.agent.undoing import take_back
from eldon.core.errors import EldonError
from eldon.core.events import CallFinished, CallStarted
from eldon.core.task import Task
from eldon.core.tool import tool
from eldon.goals import runner
from eldon.model.protocol import BackendError
from tests.support.script import ScriptedModel, call

KILLS = int(os.environ.get("ELDON_TEST_KILLS", 6))
STEPS = 16


def victim(name, steps=STEPS):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "tests.agent.victim", name, str(steps)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)


async def audit(eldon, steps=STEPS):
    """Check every run against its file, and return how many calls were of unknown outcome."""
    unknown = 0
    async with eldon.runtime() as runtime:
        for row in runtime.journal.runs():
            results = [event for event in runtime.journal.events(row.id) if isinstance(event, CallFinished)]
            written = [int(line) for line in (eldon.workspace / f"{row.title}.txt").read_text().split()]
            certain = [number for number, result in enumerate(results) if result.text != notes.UNKNOWN_OUTCOME]
            assert (row.status, len(results)) == ("done", steps)
            assert not any(results[number].failed for number in certain)
            assert written == sorted(set(written)), "an effect was repeated"
            assert set(certain) <= set(written), "a finished step was lost"
            assert replay(runtime.journal, row.id).difference is None
            unknown += steps - len(certain)
    return unknown


@pytest.mark.timeout(120 + 10 * KILLS)
async def test_kill_9_at_any_moment_loses_no_step_and_repeats_no_effect(eldon):
    chance, kills, runs = random.Random(KILLS), 0, 0
    while kills < KILLS:
        runs += 1
        while True:
            with victim(f"run{runs}") as process:
                if kills < KILLS:
                    for _ in range(chance.randint(1, 24)):
                        process.stdout.readline()
                    time.sleep(chance.random() * 0.004)
                    process.kill()
                process.communicate()
            if process.returncode == 0:
                break
            assert process.returncode in (-9, 1 if sys.platform == "win32" else -9)
            kills += 1

    print(f"{kills} kills in {runs} runs; {await audit(eldon)} calls were of unknown outcome")


async def test_eight_runs_share_a_new_home_with_nothing_mixed_or_lost(eldon):
    processes = [victim(f"run{number}", 6) for number in range(8)]
    for process in processes:
        process.communicate()

    assert [process.returncode for process in processes] == [0] * 8
    assert await audit(eldon, 6) == 0
    lines = eldon.cli("log", "--json", "--kind", "call_finished").stdout.splitlines()
    logged = (eldon.home / "logs" / "events.jsonl").read_text().splitlines()
    assert len(lines) == 48
    assert set(lines) <= set(logged)


async def test_a_cancelled_call_is_reported_as_unknown_and_one_process_holds_a_run(eldon):
    begun, calls = asyncio.Event(), []

    @tool
    async def slow():
        """Take for ever."""
        calls.append(1)
        begun.set()
        await asyncio.Event().wait()

    model = ScriptedModel([call("slow"), "I checked."])
    async with eldon.runtime(model, extra=[slow]) as runtime:
        run = await runtime.start(Task("Go."))
        driving = asyncio.create_task(run.drive())
        await begun.wait()
        assert isinstance(runtime.journal.events(run.id)[-1], CallStarted)
        with pytest.raises(EldonError, match="still going on"):
            await (await runtime.resume(run.id)).drive()
        driving.cancel()
        await asyncio.wait([driving])
        assert runtime.journal.find("last").status == "cancelled"

        first, second = await runtime.resume(run.id), await runtime.resume(run.id)
        assert (await first.drive()).answer == "I checked."
        with pytest.raises(EldonError, match="another process"):
            await second.drive()
        with pytest.raises(EldonError, match="already finished"):
            await runtime.resume(run.id)

    assert notes.UNKNOWN_OUTCOME in model.prompts[1]
    assert calls == [1]


@pytest.mark.parametrize("last", [call("shell", cmd="id"), BackendError("Gone.")], ids=["parked", "failed"])
async def test_a_resumed_run_hears_of_what_was_undone_meanwhile(eldon, last):
    model = ScriptedModel([call("fs_write", path="a.txt", content="1"), last, "Done."])
    async with eldon.runtime(model) as runtime:
        await (run := await runtime.start(Task("Do it."))).drive()
        take_back(runtime.database, runtime.settings.home, runtime.journal.find(run.id))
        await (await runtime.resume(run.id, approve_all=True)).drive()
        assert replay(runtime.journal, run.id).difference is None
    assert model.prompts[-1].count("The user undid the changes to a.txt.") == 1


async def test_a_call_that_the_conversation_has_moved_past_is_not_resumed(eldon):
    async with eldon.runtime(ScriptedModel([call("shell", cmd="id"), "Fine."])) as runtime:
        await (parked := await runtime.start(Task("Do it."))).drive()
        await (await runtime.start(Task("No, never mind.", continues=parked.id))).drive()
        with pytest.raises(EldonError, match="has gone on since"):
            await runner.resume(runtime, parked.id, approve_all=True)
