"""What a goal does next: a pure function of its state, so that replay can check every decision."""

from typing import NamedTuple

from eldon.core.events import Event, RunEnded
from eldon.core.goal_events import PLANNING, Planned
from eldon.core.text import count, one_line
from eldon.goals.planner import jobs_in
from eldon.goals.state import GoalState

TRIES = 2


class Begin(NamedTuple):
    job_id: str


class Finish(NamedTuple):
    """See a run that has begun to its end."""

    job_id: str
    run_id: str


Step = Begin | Finish | Event
"""An event is a decision that needs no outside input, and is simply recorded."""


def next_step(state: GoalState) -> Step:
    if state.running:
        return Finish(state.running.job_id, state.running.run_id)
    if planning := state.planning:
        if planning.status == "done":
            return Planned(jobs_in(planning.answer, state.task.text))
        return RunEnded(planning.status, _account(state, f"The model made no usable plan. {planning.answer}"))
    if not state.jobs:
        return Begin(PLANNING)
    if state.options.plan_only:
        return RunEnded("done", f"Planned {count(len(state.jobs), 'job')}.")
    if not state.left:
        return RunEnded("done", _answer(state))
    job = state.left[0]
    if len(job.failures) < TRIES:
        return Begin(job.id)
    if not state.replanned:
        return Begin(PLANNING)
    return RunEnded(job.failures[-1].status, _account(state, f"{job.id} failed twice. {job.result}"))


def _answer(state: GoalState) -> str:
    """The last job's answer in full, after a line for each of the others."""
    *earlier, last = state.jobs
    lines = [f"- {job.job.title}: {'skipped' if job.mark == 'skip' else one_line(job.result, 200)}" for job in earlier]
    return "\n".join([*lines, "", f"Skipped: {last.job.title}" if last.mark == "skip" else last.result]).strip()


def _account(state: GoalState, why: str) -> str:
    achieved = [f"- {job.id} {job.job.title}: {one_line(job.result, 200)}" for job in state.done]
    missed = [f"- {job.id} {job.job.title}" for job in state.left] or ["- all of it"]
    return "\n".join([f"The goal failed: {why}", "Achieved:", *(achieved or ["- nothing"]), "Not achieved:", *missed])
