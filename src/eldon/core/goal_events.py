"""What happens in a goal, whose jobs are runs of their own."""

from typing import Literal

from eldon.core.events import Event, Status
from eldon.core.messages import Record
from eldon.core.task import Rights

DEFAULT_JOBS = 8
PLANNING = "plan"
"""Stands for the job's id in the run that plans."""

Mark = Literal["done", "stuck", "skip", "pending", "active"]


class Job(Record, frozen=True, forbid_unknown_fields=True):
    title: str
    produces: str = ""
    details: str = ""
    file: str = ""
    """It must exist at the end."""
    command: str = ""
    """It must exit 0 at the end."""


class GoalSet(Event, frozen=True):
    max_jobs: int = DEFAULT_JOBS
    job_tokens: int = 0
    """About how much one job may read and write. No limit at 0."""
    plan_only: bool = False
    jobs: tuple[Job, ...] = ()
    """The user's own plan. Without one, the model makes it."""


class Planned(Event, frozen=True):
    """The model's plan. A second one takes the place of what was left of the first."""

    jobs: tuple[Job, ...]


class JobStarted(Event, frozen=True):
    job_id: str
    run_id: str


class JobEnded(Event, frozen=True):
    job_id: str
    status: Status
    answer: str
    wrote: tuple[str, ...] = ()
    rights: Rights = Rights()
    """What its run had at the end, and the next starts with."""


class JobMarked(Event, frozen=True):
    """A run that follows the plan by itself says how a job stands."""

    job_id: str
    mark: Mark
    result: str = ""
