"""Running a scheduled task, or going on with any run, because a person asks for it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from eldon.agent.driven import Approver
from eldon.agent.loop import Run
from eldon.agent.runtime import Runtime
from eldon.core.errors import EldonError
from eldon.core.events import Listener, RunEnded
from eldon.goals import runner
from eldon.schedule.entries import Entry
from eldon.schedule.firing import Firing, claim
from eldon.schedule.timetable import Timetable
from eldon.store.journal import RUNNING
from eldon.store.schedule import Standings

Begun = Callable[[Run | runner.Goal], None]


async def run_now(
    runtime: Runtime,
    name: str,
    listen: Listener,
    begun: Begun,
    approver: Approver | None = None,
    *,
    approve_all: bool = False,
) -> tuple[str, RunEnded]:
    """The run's id, and how it ended. No due time is spent."""
    standings = Standings(runtime.database)
    timetable = Timetable(runtime.database, runtime.settings.home)
    if timetable.problem:
        raise EldonError(timetable.problem)
    with _claimed(runtime, timetable, name) as entry:
        if standings.of(name).status != RUNNING:
            standings.open(name, time.time(), due=False)
        firing = Firing(runtime, entry, background=False, approve_all=approve_all)
        ended = await _until_stopped(firing.drive(listen, approver, begun), standings, name)
    if (run_id := standings.of(name).run_id) is None:
        raise EldonError(ended.answer)
    return run_id, ended


async def resume(
    runtime: Runtime,
    name: str,
    listen: Listener,
    begun: Begun,
    approver: Approver | None,
    *,
    approve_all: bool = False,
    declined: bool = False,
) -> tuple[str, RunEnded]:
    """The run's id, and how it ended. If it is a scheduled task's, its deadline holds and its outcome is delivered."""
    run = await runner.resume(runtime, name, approve_all=approve_all, declined=declined)
    standings = Standings(runtime.database)
    task = next((task for task, standing in standings.all().items() if standing.run_id == run.id), None)
    if task is None:
        begun(run)
        return run.id, await run.drive_until_stopped(listen, approver)
    with _claimed(runtime, Timetable(runtime.database, runtime.settings.home), task) as entry:
        standings.take(task, run.id)
        firing = Firing(runtime, entry, background=False)
        return run.id, await _until_stopped(firing.drive(listen, approver, begun, run), standings, task)


@contextmanager
def _claimed(runtime: Runtime, timetable: Timetable, name: str) -> Iterator[Entry]:
    entry = timetable.find(name)
    with claim(runtime.settings.home, name) as is_ours:
        if not is_ours:
            raise EldonError(f"{name} is running now.")
        yield entry


async def _until_stopped(firing: Awaitable[RunEnded], standings: Standings, name: str) -> RunEnded:
    try:
        return await firing
    except asyncio.CancelledError:  # A person stopped it, so no daemon is to take it up.
        standings.close(name, "cancelled", "Stopped.")
        return RunEnded("cancelled", "Stopped.")
