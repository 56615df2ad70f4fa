"""Driving a goal: each step begins an ordinary run, or takes in how one ended."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from eldon.agent import history
from eldon.agent.driven import Approver, Driven
from eldon.agent.loop import Run
from eldon.agent.recorder import Recorder
from eldon.agent.runtime import Runtime
from eldon.core.errors import EldonError
from eldon.core.events import Event, Replied, RunResumed
from eldon.core.files import write_atomically
from eldon.core.goal_events import GoalSet, JobEnded, JobStarted
from eldon.core.messages import Usage
from eldon.core.task import Task
from eldon.core.text import well_formed
from eldon.goals.briefs import task_for
from eldon.goals.checklist import checklist
from eldon.goals.state import FAILURES, GoalState
from eldon.goals.steps import Begin, Finish, next_step
from eldon.safety.undo.diff import shown
from eldon.store.changes import Changes
from eldon.store.journal import Journal, new_run_id

_FILES_HANDED_ON = 20


class Goal(Driven[GoalState]):
    """Driven like a `Run`. Its listener also hears every event of its jobs."""

    def __init__(self, runtime: Runtime, goal_id: str, past: Sequence[Event], opening: Sequence[Event] = ()) -> None:
        recorder = Recorder(runtime.journal, runtime.settings.home, goal_id)
        super().__init__(GoalState.of(past or opening[:1]), recorder, opening, past)
        self._runtime = runtime

    def note(self, event: Event) -> None:
        """Add to the record of a goal that nobody is driving."""
        with self._recorder.holding(expected_events=self._journaled):
            self._record(event)

    async def _step(self, approver: Approver | None) -> None:
        run: Run | None = None
        match next_step(self.state):
            case Begin(job_id):
                run = await self._begin(job_id)
            case Finish(job_id, run_id):
                run = await self._take_up(job_id, run_id)
            case Event() as decision:
                self._record(decision)
        if run and (ended := await run.drive(self._listen, approver)).status not in ("done", *FAILURES):
            self._record(ended)

    async def _begin(self, job_id: str) -> Run:
        runtime = self._runtime
        task = task_for(self.state, self.id, job_id, (await runtime.model()).profile.context)
        run = await runtime.start(task, Path(self.state.start.workspace))
        self._record(JobStarted(job_id, run.id))
        return run

    async def _take_up(self, job_id: str, run_id: str) -> Run | None:
        """The job's run, if there is more for it to do."""
        journal = self._runtime.journal
        if not journal.entries(run_id=run_id, last=1):  # The process died just as the job was to begin.
            return await self._begin(job_id)
        run = history.load(journal, run_id)[0]
        if run.ended is None or run.ended.status not in ("done", *FAILURES):
            return await self._runtime.resume(
                run_id, approve_all=self.state.rights.approve_all, declined=self.state.declined
            )
        self._record(JobEnded(job_id, run.ended.status, run.ended.answer, self._written(run_id), run.rights))
        return None

    def _written(self, run_id: str) -> tuple[str, ...]:
        changes = Changes(self._runtime.database).of([run_id]).values()
        paths = dict.fromkeys(change.path for change in changes if change.after and change.after.kind == "file")
        workspace = Path(self.state.start.workspace)
        return tuple(shown(Path(os.fsdecode(path)), workspace) for path in islice(paths, _FILES_HANDED_ON))

    def _write_views(self, events: Sequence[Event]) -> None:
        path = self._runtime.settings.home.run_folder(self.id) / "CHECKLIST.md"
        write_atomically(path, checklist(self.state).encode(), durable=False)


def start_goal(runtime: Runtime, task: Task, options: GoalSet, workspace: Path | None = None) -> Goal:
    """A goal whose text is `task`'s. Nothing is journaled until it is driven."""
    if not task.text.strip():
        raise EldonError("The goal is empty.")
    start = runtime.opening(replace(task, text=well_formed(task.text), origin="goal"), workspace)
    return Goal(runtime, new_run_id(), (), (start, options))


async def resume(runtime: Runtime, name: str, *, approve_all: bool = False, declined: bool = False) -> Run | Goal:
    """Take up any run again. Naming a job takes up its goal."""
    row = runtime.journal.find(name, runtime.settings.workspace)
    if row.origin == "job" and row.parent:
        row = runtime.journal.find(row.parent)
    if row.status != "done" and not runtime.journal.is_last(row.id):
        raise EldonError(f"The conversation of run {row.id} has gone on since. Ask for it there again.")
    if row.origin != "goal":
        return await runtime.resume(row.id, approve_all=approve_all, declined=declined)
    goal = Goal(runtime, row.id, runtime.journal.events(row.id), [RunResumed(None, approve_all, declined)])
    if row.status == "done" and not goal.state.left:
        raise EldonError(f"Goal {row.id} has already finished.")
    if not Path(row.workspace).is_dir():
        raise EldonError(f"The workspace of goal {row.id}, {row.workspace}, is gone.")
    return goal


def spent(journal: Journal, run_id: str) -> tuple[int, Usage]:
    """The turns and tokens of a run, with those of its jobs."""
    runs = journal.with_jobs(run_id)
    replies = (entry.event for run in runs for entry in journal.entries(run_id=run) if entry.kind == "replied")
    usages = [event.usage for event in replies if isinstance(event, Replied)]
    return len(usages), sum(usages, Usage())
