"""The `planning` toolset."""

import pytest

from eldon.core.events import Folded
from eldon.core.goal_events import GoalSet, Job
from eldon.core.task import Task
from eldon.goals import runner
from tests.goals.scripts import plan, writes
from tests.support.script import ScriptedModel, call

ROADMAP = "# Site\n## Page\nWrite a page.\nCheck: `grep -q text page.txt`\n## Style\nAdd colour.\n"


async def test_a_run_plans_and_ticks_off_a_job_only_once_its_check_passes(eldon):
    steps = [
        call("goal_plan", goal="Write both.", max_jobs=0),
        plan(("First", "a.txt"), ("Second",)),
        call("goal_check", job_id="job-01", status="done"),
        call("fs_write", path="a.txt", content="a"),
        call("goal_check", job_id="1", status="done", result="Wrote a."),
        call("goal_check", job_id="job-07", status="done"),
        call("goal_check", job_id="job_2", status="skip"),
        "Finished.",
    ]
    planned, early, _, ticked, unknown, skipped = (await eldon.run(steps)).results
    assert "job-01: First" in planned.text and "job-02: Second" in planned.text
    assert early.failed and "a.txt doesn't exist" in early.text
    assert ticked.text == "[x] job-01 First\n1 left. Next: [ ] job-02 Second"
    assert unknown.failed and "job-01, job-02" in unknown.text
    assert skipped.text.endswith("No job is left.")


async def test_a_run_cannot_mark_the_jobs_of_a_plan_that_is_not_its_own(eldon):
    await eldon.call("roadmap_chunk", path=eldon.write("R.md", ROADMAP).name)
    [result] = (await eldon.run([call("goal_check", job_id="job-01", status="skip"), "Oh."])).results
    assert result.failed and "no plan" in result.text


async def test_a_plan_made_by_hand_lasts_from_call_to_call_and_can_be_run(eldon):
    listed = await eldon.call("roadmap_chunk", path=eldon.write("R.md", ROADMAP.encode("utf-16")).name)
    assert "job-01: Page\nWrite a page." in listed and "job-02: Style\nAdd colour." in listed
    assert "check fails" in await eldon.error("goal_check", job_id="job-01", status="done")
    await eldon.call("goal_check", job_id="job-02", status="done", result="By hand.")

    async with eldon.runtime(ScriptedModel(writes("page.txt"))) as runtime:
        goal = await runner.resume(runtime, runtime.journal.runs(origin="goal")[0].id)
        assert (await goal.drive()).status == "done"


async def test_a_check_from_a_file_passes_the_gate(eldon):
    await eldon.call("roadmap_chunk", path=eldon.write("R.md", "## A\nCheck: `id`").name)
    assert (await eldon.attempt("goal_check", job_id="job-01", status="done")).status == "needs_approval"


async def test_a_long_section_becomes_several_jobs(eldon):
    eldon.write("R.md", "## Long\n" + "One more line of it.\n" * 20)
    assert "job-03: Long (part 3 of 3)" in await eldon.call("roadmap_chunk", path="R.md", chunk_size_tokens=50)


async def test_inside_a_job_done_runs_its_check_and_other_jobs_are_out_of_reach(eldon):
    own = call("goal_check", job_id="job-01", status="done", result="Did it.")
    steps = [
        call("goal_check", job_id="job-02", status="skip"),
        call("goal_plan", goal="More."),
        own,
        writes("a.txt")[0],
        own,
    ]
    async with eldon.runtime(ScriptedModel(steps)) as runtime:
        outcome = await eldon.drive(runner.start_goal(runtime, Task("Go."), GoalSet(jobs=(Job("A", file="a.txt"),))))
    assert outcome.answer == "Did it."
    assert [result.failed for result in outcome.results] == [True, True, False, True, False, False, False]


@pytest.mark.parametrize("include_loops", [True, False])
async def test_open_loops_survive_a_fold_and_a_restart(eldon, include_loops):
    eldon.write("long.txt", "Filler that is folded away.\n" * 150)
    steps = [
        call("loop_open", task="Ring Bob"),
        call("loop_open", task="Pay rent"),
        call("loop_update", loop_id="1", step="found the number"),
        call("loop_close", loop_id="L2", outcome="paid"),
        call("fs_read", path="long.txt"),
        call("ctx_compress", budget_tokens=0, include_loops=include_loops),
    ]
    first = await eldon.run(steps, Task("Work.", max_turns=6))
    async with eldon.runtime(model := ScriptedModel([call("loop_open", task="New"), "Done."])) as runtime:
        outcome = await eldon.drive(await runtime.resume(first.run.id))
    assert outcome.of(Folded) and model.prompts[0].count("Filler") < 10
    reminder = model.prompts[0].rpartition("[Your task")[2]
    assert ("[Open loop L1: Ring Bob (at: found the number)]" in reminder) == include_loops
    assert "L2" not in reminder and outcome.results[0].text == "Opened L3."


async def test_an_unknown_loop_is_an_error(eldon):
    assert "None is open" in await eldon.error("loop_close", loop_id="L1")
