"""What the planner and each job are told."""

from pathlib import Path

from msgspec.structs import replace

from eldon.core.goal_events import PLANNING
from eldon.core.home import Home
from eldon.core.task import AnswerFormat, JobContext, Task
from eldon.core.text import count, estimate_tokens, head, one_line
from eldon.goals.planner import plan_schema
from eldon.goals.state import GoalState, JobState
from eldon.safety.roots import Roots
from eldon.tools.files.walk import walk

_LISTED_FILES = 30
_FAILURE_TOKENS = 300

_PLAN = """Split {what} into jobs that are done one after another: as few as will do, {most} at most.{size}
Answer with {{"jobs": [...]}}. A job has:
title: the order to give, in full, with every name and value that it needs
produces: what must be there afterwards
file: the file that it writes, or ""
command: a test that exits 0 if it worked, or \"\""""


def task_for(state: GoalState, goal_id: str, job_id: str, home: Home, context: int) -> Task:
    """The run that does a job, or plans. Turns, sampling and the like are the goal's."""
    task = replace(state.task, origin="job", parent=goal_id, rights=state.rights)
    known = [f"Goal: {state.task.text}", *_handover(state.done, context // 6)]
    if job_id == PLANNING:
        return _planning(task, state, known, home)
    job = state.job(job_id)
    return replace(
        task,
        text=_order(job),
        briefing="\n".join([*known, *_setback(job, "The last try at this job")]),
        checks=job.checks,
        job=JobContext(state.task.text, job.id, job.job.title, len(state.done), len(state.done) + len(state.left)),
    )


def _planning(task: Task, state: GoalState, known: list[str], home: Home) -> Task:
    options, old = state.options, state.open_to_replanning
    entries = zip(range(_LISTED_FILES), walk(Roots(top := Path(state.start.workspace), home), top, 1), strict=False)
    files = ", ".join(entry.name + "/" * entry.is_dir() for _, entry in entries)
    known = [f"Files: {files or 'none yet'}", *known]
    if old:
        known += ["Still to do:", *(f"- {description(job)}" for job in old), *_setback(old[0], "The first of these")]
    most = options.max_jobs if options.jobs else max(options.max_jobs - len(state.done), 1)
    size = f" Each must fit in {options.job_tokens} tokens." if options.job_tokens else ""
    what = "what is still to do, in another way," if old else "the goal"
    return replace(
        task,
        text=_PLAN.format(what=what, most=count(most, "job"), size=size),
        briefing="\n".join(known),
        answer=AnswerFormat(schema=plan_schema(most)),
        answer_only=True,
        rights=replace(task.rights, exposed=task.rights.exposed or bool(files)),
    )


def _order(job: JobState) -> str:
    return f"{description(job)}\nDo only this job, then answer with what you found or did."


def description(state: JobState) -> str:
    job = state.job
    lines = [job.title, job.details, job.produces and f"It must produce: {job.produces}"]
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
