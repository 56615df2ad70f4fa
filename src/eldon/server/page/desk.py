"""The runs that the page has set going. They go on when it is closed, and what they are writing can be seen."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from eldon.agent.driven import Approver
from eldon.agent.loop import Run
from eldon.core import events as ev
from eldon.core.errors import EldonError
from eldon.goals.runner import Goal
from eldon.server.stats import Stats

MAX_RUNS = 16

Work = Callable[[ev.Listener, Callable[[Run | Goal], None]], Awaitable[object]]
"""Drives a run, which it names to its second argument first."""


@dataclass
class Draft:
    """The reply that is being written, which the journal doesn't have yet."""

    thought: str = ""
    text: str = ""
    progress: ev.Progress | None = None
    revision: int = 0
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def hear(self, event: ev.Event | ev.Delta) -> None:
        match event:
            case ev.Progress():
                self.progress = event
            case ev.ThoughtDelta(text):
                self.thought += text
            case ev.TextDelta(text):
                self.text += text
            case _:
                self.thought, self.text, self.progress = "", "", None
        self.revision += 1
        self.changed.set()
        self.changed.clear()


class Desk:
    def __init__(self, stats: Stats) -> None:
        self.drafts: dict[str, Draft] = {}
        self._stats = stats
        self._tasks: dict[asyncio.Task[object], str | None] = {}

    async def drive(self, run: Run | Goal, approver: Approver | None = None) -> str:
        def work(listen: ev.Listener, begun: Callable[[Run | Goal], None]) -> Awaitable[object]:
            begun(run)
            return run.drive(listen, approver)

        return await self.begin(work)

    async def begin(self, work: Work) -> str:
        """The run's id, once it is in the journal. What keeps it from starting is raised."""
        if len(self._tasks) >= MAX_RUNS:
            raise EldonError(f"The page has {MAX_RUNS} runs going already. Wait for one to end, or stop one.")
        draft, under_way, run_id = Draft(), asyncio.Event(), ""

        def begun(run: Run | Goal) -> None:
            nonlocal run_id
            run_id = run.id

        def listen(event: ev.Event | ev.Delta) -> None:
            self.drafts[run_id], self._tasks[task] = draft, run_id
            under_way.set()
            if isinstance(event, ev.Replied):
                self._stats.count(event.usage)
            draft.hear(event)

        def ended(_: object) -> None:
            self.drafts.pop(self._tasks.pop(task) or "", None)
            under_way.set()

        task = asyncio.ensure_future(work(listen, begun))
        self._tasks[task] = None
        task.add_done_callback(ended)
        await under_way.wait()
        if task.done() and not task.cancelled():
            task.result()
        return run_id

    async def stop(self, run_id: str) -> None:
        if run_id not in self.drafts:
            raise EldonError("This page isn't running it. Stop it where it was started.")
        await self._cancel([task for task, driven in self._tasks.items() if driven == run_id])

    async def close(self) -> None:
        await self._cancel(list(self._tasks))

    async def news(self, run_id: str, seconds: float) -> None:
        """Until the run does something, where it is one of ours, or `seconds` have passed."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.drafts.get(run_id, Draft()).changed.wait(), seconds)

    async def _cancel(self, tasks: list[asyncio.Task[object]]) -> None:
        for task in tasks:
            if not task.cancelling():  # A second cancellation would break into the run's tidying up.
                task.cancel()
        if tasks:
            await asyncio.wait(tasks)
