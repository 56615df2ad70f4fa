"""Goals from plan to outcome, with a scripted model."""

import asyncio
import json

import pytest

from eldon.core.errors import EldonError
from eldon.core.events import RunStarted
from eldon.core.goal_events import GoalSet, Job, JobStarted
from eldon.core.task import Task
from eldon.goals import runner
from eldon.goals.planner import jobs_in
from eldon.goals.replay import replay_goal
from eldon.model.protocol import BackendError
from tests.goals.scripts import give_up, plan, writes
from tests.support.script import ScriptedModel, call


async def pursue(eldon, steps, text="Write the files.", approver=None, **options):
    """Drive a goal, and check that it replays."""
    async with eldon.runtime(model := ScriptedModel(steps)) as runtime:
        outcome = await eldon.drive(runner.start_goal(runtime, Task(text), GoalSet(**options)), approver, model)
        assert replay_goal(runtime.journal, outcome.run.id).difference is None
        assert not model.steps
        return outcome


async def resume(eldon, steps, name="last", **options):
    async with eldon.runtime(model := ScriptedModel(steps)) as runtime:
        outcome = await eldon.drive(await runner.resume(runtime, name, **options), model=model)
        assert replay_goal(runtime.journal, outcome.run.id).difference is None
        return outcome


def checklist(eldon, outcome):
    return (eldon.home / "runs" / outcome.run.id / "CHECKLIST.md").read_text("utf-8")


async def test_jobs_run_in_order_and_each_is_handed_what_came_before(eldon):
    eldon.write("secret.txt", "A long text that only the first job reads.")
    steps = [
        plan(("Find rivals", "a.txt"), ("Report", "b.txt")),
        call("fs_read", path="secret.txt"),
        *writes("a.txt", "The rivals are Acme and Bolt."),
        *writes("b.txt", "Reported."),
    ]

    outcome = await pursue(eldon, steps, "research competitors")

    assert (outcome.status, outcome.answer) == ("done", "- Find rivals: The rivals are Acme and Bolt.\n\nReported.")
    planning, *prompts = outcome.model.prompts
    assert "secret.txt" in planning and not outcome.model.requests[0].tools
    job = "JOB: job-01 — Find rivals\nSTEP:"
    assert f"[WIGGUM-CONTEXT]\nGOAL: research competitors\n{job} 1/20\nDONE: 0/2\nLAST: \n[/WIGGUM" in prompts[0]
    assert "[WIGGUM-CONTEXT]\nSTEP: 2/20\n[/WIGGUM-CONTEXT]" in prompts[1]
    assert "Acme and Bolt" in prompts[3] and "wrote a.txt" in prompts[3] and "DONE: 1/2" in prompts[3]
    assert "A long text" not in prompts[3]
    assert "- [x] job-02 Report\n  Reported." in checklist(eldon, outcome)


async def test_long_answers_share_a_sixth_of_the_context_and_short_ones_stay_whole(eldon):
    jobs = tuple(Job(f"Look at {number}") for number in range(4))
    outcome = await pursue(eldon, ["word " * 3000, "The code is 4711.", "term " * 3000, "Seen."], jobs=jobs)
    last = outcome.model.prompts[-1]
    assert "The code is 4711." in last
    assert 500 < last.count("word") < 700 and 500 < last.count("term") < 700


@pytest.mark.parametrize("name", ["out.txt", "pages/[id].tsx"])
async def test_a_job_is_not_done_until_its_file_exists(eldon, name):
    eldon.write("pages/other.tsx", "")
    outcome = await pursue(eldon, ["Done, I say.", *writes(name)], jobs=(Job("Write it", file=name),))
    assert outcome.status == "done" and f"{name} doesn't exist" in outcome.model.prompts[1]


async def test_a_job_is_not_done_until_its_command_passes(eldon):
    eldon.write("n.txt", "1")
    steps = [plan(("Set n", "", "grep -q 2 n.txt")), "Done.", call("fs_write", path="n.txt", content="2"), "Now."]
    assert (await pursue(eldon, steps)).answer == "Now."


async def test_a_stuck_job_is_retried_then_replanned_then_the_goal_fails_with_an_account(eldon):
    steps = [
        plan(("Easy", "a.txt"), ("Hard",), ("Later",)),
        *writes("a.txt", "Wrote it."),
        *[give_up("job-02", "The door is locked.")] * 2,
        plan(("Use the window",), ("Later",)),
        *[give_up("job-04", "No window.")] * 2,
    ]

    outcome = await pursue(eldon, steps)

    assert [event.job_id[-2:] for event in outcome.of(JobStarted)] == ["an", "01", "02", "02", "an", "04", "04"]
    prompts = outcome.model.prompts
    assert ["The door is locked." in prompt for prompt in prompts[3:6]] == [False, True, True]
    assert (outcome.status, outcome.answer) == (
        "stuck",
        "The goal failed: job-04 failed twice. No window.\nAchieved:\n- job-01 Easy: Wrote it.\n"
        "Not achieved:\n- job-04 Use the window\n- job-05 Later",
    )
    assert "- [!] job-02 Hard" in checklist(eldon, outcome).partition("Replaced")[2]

    again = await resume(eldon, ["In.", "All done."])
    assert again.status == "done" and [event.job_id for event in again.of(JobStarted)] == ["job-04", "job-05"]


async def test_a_new_plan_cannot_drop_a_file_that_the_user_asked_for(eldon):
    steps = [
        plan(("Gather", "notes.txt"), ("Report", "report.md")),
        *[give_up("job-01", "Can't.")] * 2,
        plan(("Apologise",)),
        "Sorry.",
        *writes("report.md"),
    ]
    assert (await pursue(eldon, steps, "Write report.md.")).status == "done"
    assert not (eldon.workspace / "notes.txt").exists()


async def test_replanning_a_users_plan_keeps_its_checks_and_its_later_jobs(eldon):
    steps = [*[give_up("job-01", "Too big.")] * 2, plan(("Half",), ("Rest",)), "1.", "2.", *writes("a.txt"), "Last."]
    outcome = await pursue(eldon, steps, jobs=(Job("Big", file="a.txt"), Job("Mine")))
    assert [job.job.title for job in outcome.run.state.done] == ["Half", "Rest", "Mine"]


async def test_a_model_that_makes_no_usable_plan_fails_the_goal(eldon):
    outcome = await pursue(eldon, ["no JSON", plan(("a",), ("b",), ("c",)), call("fs_list")], max_jobs=2)
    assert outcome.status == "stuck" and "no usable plan" in outcome.answer
    assert (await resume(eldon, [plan(("a",)), "Did a."])).answer == "Did a."


@pytest.mark.parametrize(
    ("file", "command", "kept"),
    [
        ("out/a.md", "pytest -q && grep -q x a.md", ("out/a.md", "pytest -q && grep -q x a.md")),
        ("Makefile", "./verify.sh", ("Makefile", "./verify.sh")),
        ("passes", "", ("", "")),
        ("none", "echo hi > a.md", ("", "")),
        ("*.py", "grep x in.txt > a.md", ("", "")),
        ("https://example.com/a.html", "grep x in.txt | tee a.md", ("", "")),
        ("a.txt, b.txt", "test $(cat a) = 1", ("", "")),
        ("/tmp/a.md", "rm a.md", ("", "")),
    ],
)
def test_checks_that_would_do_work_or_could_never_pass_are_dropped(file, command, kept):
    [job] = jobs_in(plan(("Do it", file, command)), "Write a Makefile, until `./verify.sh` passes.")
    assert (job.file, job.command) == kept


def test_a_file_that_a_job_produces_is_checked_and_a_job_said_twice_is_done_once():
    answer = json.dumps({"jobs": [{"title": "Sum up", "produces": "sum.md"}] * 2})
    assert jobs_in(answer, "Go.") == (Job("Sum up", "sum.md", file="sum.md"),)


async def test_a_models_check_passes_the_gate_and_a_parked_goal_resumes(eldon):
    steps = [plan(("First",), ("Fetch", "", "npm install")), "One.", "Two."]
    parked = await pursue(eldon, steps)
    assert parked.status == "needs_approval" and "npm" in parked.answer

    again = await resume(eldon, [], parked.of(JobStarted)[-1].run_id)
    assert (again.run.id, again.status, again.of(JobStarted)) == (parked.run.id, "needs_approval", [])


async def test_a_job_that_names_an_address_does_not_make_it_the_users(eldon):
    outcome = await pursue(eldon, [plan(("Fetch https://example.com/made-up",)), "Fetched."], "Look around.")
    task = outcome.of(RunStarted)[-1].task
    assert "made-up" in task.text and (task.rights.user_words, task.rights.known_urls) == ("Look around.", ())


async def test_what_one_job_was_granted_and_has_read_carries_to_the_next(eldon):
    asked = []

    async def approver(question):
        asked.append(question.key)
        return "run"

    eldon.write("links.txt", "https://example.com/found")
    steps = [call("fs_read", path="links.txt"), call("shell", cmd="id"), "1.", call("shell", cmd="id -u"), "2."]
    outcome = await pursue(eldon, steps, approver=approver, jobs=(Job("One"), Job("Two")))
    rights = outcome.of(RunStarted)[-1].task.rights
    assert asked == ["run:id"] and rights.exposed and rights.first_write
    assert "https://example.com/found" in rights.known_urls


@pytest.mark.parametrize("stop", range(1, 19))
async def test_a_goal_that_dies_at_any_event_resumes_and_no_finished_job_reruns(eldon, stop):
    class Died(BaseException):
        pass

    heard = []

    def listen(event):
        heard.extend([event] if hasattr(event, "kind") and event.kind not in ("prompted", "call_started") else [])
        if len(heard) == stop:
            raise Died

    appends = [call("fs_write", path="log.txt", content=word, mode="append") for word in "ab"]
    model = ScriptedModel([plan(("A",), ("B",)), appends[0], "Did A.", appends[1], "Did B."])
    async with eldon.runtime(model) as runtime:
        with pytest.raises(Died):
            await runner.start_goal(runtime, Task("Log."), GoalSet()).drive(listen)

    assert (await resume(eldon, model.steps)).answer == "- A: Did A.\n\nDid B."
    assert (eldon.workspace / "log.txt").read_text() == "ab"
    with pytest.raises(EldonError, match="already finished"):
        await resume(eldon, [])


async def test_a_lost_server_pauses_the_goal_and_costs_no_try(eldon):
    paused = await pursue(eldon, [BackendError("The server is gone.")], jobs=(Job("Only"),))
    assert (paused.status, paused.answer) == ("error", "The server is gone.")
    assert (await resume(eldon, ["Back."])).run.state.jobs[0].failures == ()


async def test_cancelling_a_goal_records_it_and_its_job(eldon):
    async with eldon.runtime(ScriptedModel([lambda request: driving.cancel() and call("fs_list")])) as runtime:
        goal = runner.start_goal(runtime, Task("Wait."), GoalSet(jobs=(Job("Only"),)))
        driving = asyncio.create_task(goal.drive())
        await asyncio.wait([driving])
        assert [row.status for row in (*runtime.journal.runs(), *runtime.journal.runs(parent=goal.id))] == [
            "cancelled"
        ] * 2


async def test_replay_notices_a_changed_decision(eldon):
    outcome = await pursue(eldon, [plan(("A",)), "Did A."])
    async with eldon.runtime() as runtime:
        forged = json.dumps({"kind": "planned", "jobs": [{"title": "Other"}]})
        runtime.database.query("UPDATE events SET body = ? WHERE kind = 'planned'", [forged])
        assert "differs at event 5" in replay_goal(runtime.journal, outcome.run.id).difference
