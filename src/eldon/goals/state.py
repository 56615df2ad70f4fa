"""A goal's state: a fold over its events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from eldon.core.events import Event, RunEnded, RunResumed, RunStarted
from eldon.core.goal_events import PLANNING, GoalSet, Job, JobEnded, JobMarked, JobStarted, Mark, Planned
from eldon.core.task import Check, Task

FAILURES = ("stuck", "out_of_turns", "check_failed")
"""The endings that are the job's own fault. Any other only pauses the goal."""


@dataclass
class JobState:
    id: str
    job: Job
    checks: tuple[Check, ...]
    mark: Mark = "pending"
    result: str = ""
    """Its answer, or what went wrong."""
    wrote: tuple[str, ...] = ()
    failures: tuple[JobEnded, ...] = ()


class GoalState:
    def __init__(self, start: RunStarted) -> None:
        self.start, self.options = start, GoalSet()
        words = start.task.rights.user_words
        self.rights = replace(start.task.rights, user_words=start.task.text if words is None else words)
        self.jobs: list[JobState] = []
        self.replaced: list[JobState] = []
        self.running: JobStarted | None = None
        self.planning: JobEnded | None = None
        """How planning ended, until its answer has become the plan."""
        self.replanned = False
        self.declined = False
        """It was resumed with a no to its job's open question."""
        self.ended: RunEnded | None = None

    @classmethod
    def of(cls, events: Sequence[Event]) -> "GoalState":
        assert isinstance(events[0], RunStarted)
        state = cls(events[0])
        for event in events:
            state.apply(event)
        return state

    @property
    def task(self) -> Task:
        return self.start.task

    @property
    def done(self) -> list[JobState]:
        return [job for job in self.jobs if job.mark == "done"]

    @property
    def left(self) -> list[JobState]:
        return [job for job in self.jobs if job.mark not in ("done", "skip")]

    @property
    def open_to_replanning(self) -> list[JobState]:
        """Of a plan that the user wrote, only the job that is stuck."""
        return self.left[:1] if self.options.jobs else self.left

    def job(self, job_id: str) -> JobState:
        return next(job for job in self.jobs if job.id == job_id)

    def apply(self, event: Event) -> None:
        match event:
            case GoalSet():
                self.options, self.jobs = event, self._numbered(event.jobs)
            case Planned(jobs):
                self._planned(jobs)
            case JobStarted(job_id):
                self.running = event
                if job_id != PLANNING:
                    self.job(job_id).mark = "active"
            case JobEnded():
                self._job_ended(event)
            case JobMarked(job_id, mark, result):
                self.job(job_id).mark, self.job(job_id).result = mark, result
                if self.running and self.running.job_id == job_id and mark != "active":
                    self.running = None
            case RunResumed():
                self._resumed(event)
            case RunEnded():
                self.ended = event

    def _numbered(self, jobs: Iterable[Job]) -> list[JobState]:
        first = len(self.jobs) + len(self.replaced) + 1
        return [JobState(f"job-{number:02}", job, checks_of(job)) for number, job in enumerate(jobs, first)]

    def _planned(self, jobs: Sequence[Job]) -> None:
        old, new = self.open_to_replanning, self._numbered(jobs)
        # A new plan is no way round what the user asked for: its last job takes over those checks.
        owed = [check for job in old for check in job.checks if self._is_asked_for(check)]
        for check in owed:
            new[-1].checks += () if check in new[-1].checks else (check,)
        at = self.jobs.index(old[0]) if old else len(self.jobs)
        self.jobs = [*self.jobs[:at], *new, *(job for job in self.jobs[at:] if job not in old)]
        self.replaced += old
        self.planning, self.replanned = None, bool(old)

    def _is_asked_for(self, check: Check) -> bool:
        return bool(self.options.jobs) or all(value in self.task.text for value in check.arguments.values())

    def _job_ended(self, event: JobEnded) -> None:
        self.running, self.rights = None, event.rights
        if event.job_id == PLANNING:
            self.planning = event
            return
        job = self.job(event.job_id)
        job.result, job.wrote = event.answer, tuple(dict.fromkeys(job.wrote + event.wrote))
        job.mark = "done" if event.status == "done" else "stuck"
        job.failures += () if event.status == "done" else (event,)

    def _resumed(self, event: RunResumed) -> None:
        self.declined = event.declined
        self.rights = replace(self.rights, approve_all=self.rights.approve_all or event.approve_all)
        if self.ended and self.ended.status == "done":
            self.options = replace(self.options, plan_only=False)
        if self.ended and self.ended.status in FAILURES:
            self.planning, self.replanned = None, False
            for job in self.left:
                job.failures = ()
        self.ended = None


def checks_of(job: Job) -> tuple[Check, ...]:
    # fs_list takes a file of any kind, but would read `[id].tsx` as a glob, and not mind that nothing matches.
    exists = Check("fs_read" if "[" in job.file else "fs_list", {"path": job.file})
    return (*([exists] if job.file else []), *([Check("shell", {"cmd": job.command})] if job.command else []))
