"""The scheduler: it looks at the clock and the file every few seconds, and starts what is due."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import tzlocal

from eldon.agent.runtime import Runtime
from eldon.core.errors import EXPECTED, explain
from eldon.core.say import Say
from eldon.core.text import one_line
from eldon.schedule.cron import next_due, zone_named
from eldon.schedule.entries import Entry
from eldon.schedule.firing import Firing, claim, is_claimed
from eldon.schedule.timetable import Timetable
from eldon.store.journal import RUNNING
from eldon.store.schedule import Standing

TICK_SECONDS = 5
AT_ONCE = 4
"""More would only take turns at the model, until all of them met their deadlines."""
PATIENCE_SECONDS = 120
"""A run that is older no longer counts against AT_ONCE, so that hung runs block no other."""
_WRONG_CLOCK_SECONDS = 86_400


async def run_scheduler(runtime: Runtime, say: Say) -> None:
    """Run until cancelled. Runs that this cuts short are resumed by the next scheduler."""
    scheduler = Scheduler(runtime, say)
    try:
        while True:
            scheduler.tick()
            # By the wall clock each time, since timers stand still while a laptop sleeps.
            await scheduler.wait(TICK_SECONDS - time.time() % TICK_SECONDS)
    finally:
        await scheduler.stop()


class Scheduler:
    def __init__(self, runtime: Runtime, say: Say, clock: Callable[[], float] = time.time) -> None:
        self.running: dict[asyncio.Task[None], float] = {}
        self._runtime, self._say, self._clock = runtime, say, clock
        self._problem: str | None = None

    def tick(self) -> None:
        try:
            with suppress(KeyError, ValueError):  # Each task that needs the zone says so.
                tzlocal.reload_localzone()
            self._timetable.refresh()
            self._start_what_is_owed()
            problem = self._timetable.problem and f"{self._timetable.problem} The last good schedule stays in force."
        except EXPECTED as error:
            problem = f"The scheduler will try again: {explain(error)}"
        if problem and problem != self._problem:
            self._say(problem)
        self._problem = problem

    async def wait(self, seconds: float) -> None:
        """Until `seconds` have passed, or a run ends that others may be waiting behind."""
        if len(self.running) < AT_ONCE:
            await asyncio.sleep(seconds)
        else:
            await asyncio.wait(self.running, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    async def stop(self) -> None:
        for task in self.running:
            task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)

    @cached_property
    def _timetable(self) -> Timetable:
        return Timetable(self._runtime.database, self._runtime.settings.home, self._clock)

    def _start_what_is_owed(self) -> None:
        entries, standings, now = self._timetable.entries, self._timetable.standings, self._clock()
        for standing in sorted(standings.all().values(), key=lambda standing: standing.since):
            entry = entries.get(standing.name)
            if standing.since > now + _WRONG_CLOCK_SECONDS:  # The clock was far ahead, and has been put right.
                standings.spend(standing.name, now)
            if sum(now - began < PATIENCE_SECONDS for began in self.running.values()) >= AT_ONCE:
                return
            if entry and self._is_owed(entry, standing) and not is_claimed(self._runtime.settings.home, entry.name):
                task = asyncio.create_task(self._fire(entry))
                self.running[task] = now
                task.add_done_callback(self.running.pop)

    def _is_owed(self, entry: Entry, standing: Standing) -> bool:
        if standing.timing is None:
            return False
        due = next_due(entry.cron, zone_named(entry.tz), standing.since)
        is_due = due is not None and due.timestamp() <= self._clock()
        return is_due or standing.status == RUNNING

    async def _fire(self, entry: Entry) -> None:
        standings = self._timetable.standings
        try:
            with claim(self._runtime.settings.home, entry.name) as is_ours:
                # Looked at again under the claim: another scheduler may just have run it.
                if not is_ours or not self._is_owed(entry, standing := standings.of(entry.name)):
                    return
                if standing.status != RUNNING:
                    standings.open(entry.name, self._clock(), due=True)
                self._say(f"{entry.name}: {'resumed' if standing.status == RUNNING else 'started'}")
                ended = await Firing(self._runtime, entry).drive()
            self._say(f"{entry.name}: {ended.status}. {one_line(ended.answer, 200)}")
        except EXPECTED as error:
            self._say(f"{entry.name}: {explain(error)}")
            await asyncio.sleep(TICK_SECONDS)
