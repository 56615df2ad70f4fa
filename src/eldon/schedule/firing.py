"""One run of a scheduled task, from the claim to the delivery of its outcome."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from eldon.agent import history
from eldon.agent.driven import Approver
from eldon.agent.loop import Run
from eldon.agent.runtime import Runtime
from eldon.core.errors import EldonError, explain
from eldon.core.events import ApprovalAsked, Delta, Event, Listener, RunEnded
from eldon.core.goal_events import GoalSet
from eldon.core.home import Home
from eldon.core.locks import if_free, is_held
from eldon.core.task import Rights, Task
from eldon.goals import runner
from eldon.schedule.delivery import deliver
from eldon.schedule.entries import Entry
from eldon.store.schedule import Standings

MAX_TAKES = 5
"""A run that keeps being cut short may be what kills its process."""


def claim(home: Home, name: str) -> AbstractContextManager[bool]:
    """Whether we have the right to run a task, which one holds at a time. The system frees it if we die."""
    return if_free(_claim_path(home, name))


def is_claimed(home: Home, name: str) -> bool:
    return is_held(_claim_path(home, name))


def _claim_path(home: Home, name: str) -> Path:
    return home.root / "locks" / hashlib.sha256(name.encode()).hexdigest()[:24]


class Firing:
    """The run that a task is owed. Whoever drives it holds the task's claim."""

    def __init__(self, runtime: Runtime, entry: Entry, *, background: bool = True, approve_all: bool = False) -> None:
        self._runtime, self._entry = runtime, entry
        self._background, self._approve_all = background, approve_all
        self._standings = Standings(runtime.database)
        self._workspace = Path(entry.workspace).expanduser() if entry.workspace else runtime.settings.workspace
        self._asked = ""

    async def drive(
        self,
        listen: Listener = lambda event: None,
        approver: Approver | None = None,
        begun: Callable[[Run | runner.Goal], None] = lambda run: None,
        resumed: Run | runner.Goal | None = None,
    ) -> RunEnded:
        """If this is cancelled, the run is still owed."""

        def heard(event: Event | Delta) -> None:
            self._asked = event.question.key if isinstance(event, ApprovalAsked) else self._asked
            listen(event)

        entry, deadline = self._entry, asyncio.timeout(self._entry.max_minutes * 60)
        try:
            async with deadline:
                run = resumed or await self._prepare()
                if isinstance(run, RunEnded):
                    ended = run
                else:
                    begun(run)
                    ended = await run.drive(heard, approver)
        except Exception as error:  # Whatever goes wrong, nobody is there to see it but in the record.
            late = f"It was stopped at its deadline (max_minutes is {entry.max_minutes:g})."
            ended = RunEnded("error", late if deadline.expired() else explain(error))
        if ended.status == "needs_approval" and self._asked:
            ended = replace(ended, answer=f"{ended.answer}\nTo allow it in advance, add to its allow: {self._asked}")
        run_id = self._standings.of(entry.name).run_id or ""
        ended = await deliver(entry, ended, run_id, self._workspace, self._runtime.settings.home)
        self._standings.close(entry.name, ended.status, ended.answer)
        return ended

    async def _prepare(self) -> Run | runner.Goal | RunEnded:
        """The run to drive, or how it has ended already."""
        runtime, standing = self._runtime, self._standings.of(self._entry.name)
        newest = runtime.journal.entries(run_id=standing.run_id, last=1) if standing.run_id else []
        if newest and isinstance(ended := newest[0].event, RunEnded) and ended.status != "cancelled":
            return ended
        if standing.takes >= MAX_TAKES:
            raise EldonError(f"It was cut short {MAX_TAKES} times, and is not resumed again.")
        if newest:
            run = await runner.resume(runtime, newest[0].run_id, approve_all=self._approve_all)
        else:
            run = await self._start()
        self._standings.take(standing.name, run.id)
        return run

    async def _start(self) -> Run | runner.Goal:
        runtime, entry = self._runtime, self._entry
        if not self._workspace.is_dir():
            raise EldonError(f"The workspace {self._workspace} is not a folder.")
        rights = replace(self._knowledge(), grants=entry.allow, approve_all=entry.allow_all or self._approve_all)
        turns = entry.max_turns or runtime.settings.max_turns
        task = Task(entry.prompt, turns, rights=rights, origin="schedule", background=self._background)
        if entry.wiggum:
            return runner.start_goal(runtime, task, GoalSet(), self._workspace)
        return await runtime.start(task, self._workspace)

    def _knowledge(self) -> Rights:
        """A prompt that a model wrote is not the user's words, and may carry what that model had read."""
        if self._entry.made_by is None:
            return Rights()
        try:
            return history.load(self._runtime.journal, self._entry.made_by)[0].rights
        except EldonError:
            return Rights(user_words="", exposed=True)
