from eldon.core.events import RunStarted
from eldon.core.goal_events import GoalSet, Job, JobMarked
from eldon.core.task import Task
from eldon.goals.briefs import task_for
from eldon.goals.state import GoalState


def test_a_job_is_told_of_the_last_twenty_before_it():
    jobs = tuple(Job(f"Part {number}", "") for number in range(1, 32))
    finished = [JobMarked(f"job-{number:02}", "done", "Fine.") for number in range(1, 31)]
    state = GoalState.of([RunStarted(Task("Build it."), ".", "", ""), GoalSet(jobs=jobs), *finished])

    briefing = task_for(state, "goal", "job-31", 8192).briefing

    assert briefing.splitlines() == ["Done so far:", *(f"- Part {number}: Fine." for number in range(11, 31))]
