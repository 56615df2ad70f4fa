"""A goal's progress, as people and the model read it."""

from eldon.core.goal_events import Mark
from eldon.core.text import one_line
from eldon.goals.state import GoalState, JobState

_BOXES: dict[Mark, str] = {"pending": "[ ]", "active": "[>]", "done": "[x]", "stuck": "[!]", "skip": "[-]"}


def job_line(job: JobState) -> str:
    return f"{_BOXES[job.mark]} {job.id} {one_line(job.job.title, 200)}"


def checklist(state: GoalState) -> str:
    """CHECKLIST.md."""
    lines = [f"# {one_line(state.task.text, 300)}", "", *_items(state.jobs)]
    if state.replaced:
        lines += ["", "## Replaced by a new plan", "", *_items(state.replaced)]
    return "\n".join(lines) + "\n"


def _items(jobs: list[JobState]) -> list[str]:
    return [f"- {job_line(job)}" + (f"\n  {one_line(job.result, 300)}" if job.result else "") for job in jobs]
