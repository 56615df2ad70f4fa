"""What the planner and each job are told."""

from msgspec.structs import replace

from eldon.agent.notes import RESTATED_GOAL_WIDTH
from eldon.core.goal_events import PLANNING
from eldon.core.task import AnswerFormat, JobContext, Task
from eldon.core.text import estimate_tokens, head, one_line
from eldon.goals.planner import plan_schema
from eldon.goals.state import GoalState, JobState

_JOBS_HANDED_ON = 20
_FAILURE_TOKENS = 300

# No worked example: small models copy its words into their own plans.
_RULES = """Answer with {"jobs": [...]}. Reading or looking is part of the job that needs it. A job has:
title: the order to give, in full and in the goal's own words, with every name and value that it needs
produces: what must be there afterwards
output_file: only if it writes a file
test_command: only if a real test exists"""


def task_for(state: GoalState, goal_id: str, job_id: str, context: int) -> Task:
    """The run that does a job, or plans. Turns, sampling and the like are the goal's."""
    goal, known = state.task.text, _handover(state.done[-_JOBS_HANDED_ON:], context // 6)
    task = replace(state.task, origin="job", parent=goal_id, rights=state.rights)
    if job_id == PLANNING:
        return _planning(task, state, [*known, f"Goal: {goal}"])
    job = state.job(job_id)
    # The reminder at the tail restates the goal, but only one short line of it.
    whole_goal = [f"Goal: {goal}"] if one_line(goal, RESTATED_GOAL_WIDTH) != goal else []
    return replace(
        task,
        text=f"{description(job)}\nDo only this job, then answer with what you found or did.",
        briefing="\n".join([*whole_goal, *known, *_setback(job, "The last try at this job")]),
        checks=job.checks,
        job=JobContext(goal, job.id, job.job.title, len(state.done), len(state.done) + len(state.left)),
    )


def _planning(task: Task, state: GoalState, known: list[str]) -> Task:
    options, old = state.options, state.open_to_replanning
    if old:
        known += ["Still to do:", *(f"- {description(job)}" for job in old), *_setback(old[0], "The first of these")]
    most = options.max_jobs if options.jobs else max(options.max_jobs - len(state.done), 1)
    size = f" Each must fit in {options.job_tokens} tokens." if options.job_tokens else ""
    what = "what is still to do, in another way," if old else "the goal"
    return replace(
        task,
        text=f"Split {what} into jobs that are done in order: as few as will do, {most} at most.{size}\n{_RULES}",
        briefing="\n".join(known),
        answer=AnswerFormat(schema=plan_schema(most)),
        answer_only=True,
    )


def description(state: JobState) -> str:
    job = state.job
    lines = [job.title, job.details, "" if job.produces in ("", job.file) else f"It must produce: {job.produces}"]
    for check in state.checks:
        path, command = check.arguments.get("path"), check.arguments.get("cmd")
        lines.append(f"Afterwards {path} must exist." if path else f"Afterwards `{command}` must succeed.")
    return "\n".join(filter(None, lines))


def _handover(done: list[JobState], tokens: int) -> list[str]:
    """What the finished jobs found and wrote. Short answers stay whole, and long ones share the rest."""
    lines = {}
    for waiting, job in zip(range(len(done), 0, -1), sorted(done, key=lambda job: len(job.result)), strict=True):
        wrote = f" (wrote {one_line(', '.join(job.wrote), 200)})" if job.wrote else ""
        whole = f"- {one_line(job.job.title, 100)}{wrote}: {job.result}"
        line = head(whole, tokens // waiting)
        lines[job.id], tokens = line if line == whole else f"{line.rstrip()} …", tokens - estimate_tokens(line)
    return ["Done so far:", *(lines[job.id] for job in done)] if done else []


def _setback(job: JobState, subject: str) -> list[str]:
    return [f"{subject} failed: {head(job.result, _FAILURE_TOKENS)}"] if job.mark != "pending" and job.result else []
