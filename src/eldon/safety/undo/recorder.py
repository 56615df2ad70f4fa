"""Keeping what a run is about to change, and recording what it did."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from itertools import takewhile
from pathlib import Path

from eldon.core.errors import ToolError
from eldon.core.home import Home
from eldon.core.threads import in_thread
from eldon.safety.roots import Roots
from eldon.safety.undo.contents import Contents
from eldon.safety.undo.prune import prune_if_due
from eldon.safety.undo.snapshot import TOO_MANY, Survey
from eldon.safety.undo.steps import Step
from eldon.safety.undo.versions import is_kept, look, same
from eldon.safety.undo.workspace import POLL_SECONDS, Workspace
from eldon.store.changes import Change, Changes, Version
from eldon.store.database import Database

PATIENCE_SECONDS = 2
"""For how long a call's code has the workspace to itself. After that it may be hung, and others go ahead."""
_HEARTBEAT_SECONDS = 0.02
_FRESH_SECONDS = 0.5
_LONGEST_WRITE_SECONDS = 60


class Undo:
    def __init__(self, database: Database, home: Home, roots: Roots, run_id: str) -> None:
        self._home, self._run_id = home, run_id
        self._changes, self._contents = Changes(database), Contents(home)
        self._workspace = Workspace(self._changes, home, roots)
        self._surveyed: tuple[Survey, float] | None = None
        self._reported = 0

    def newly_changed(self) -> list[Path]:
        """What the run has changed since this was last asked."""
        changes = self._changes.after(self._run_id, self._reported)
        self._reported = max(changes, default=self._reported)
        return [Path(os.fsdecode(change.path)) for change in changes.values()]

    @contextmanager
    def changing(self, path: Path, data: bytes | None = None) -> Iterator[None]:
        """Around ELDON's own write to one file. Knowing its `data` lets a write be undone after a crash."""
        self._workspace.settle()
        prune_if_due(self._changes, self._home)
        self._contents.prepare()
        before = look(os.fsencode(path), self._contents.keep)
        if before and before.kind == "file" and not is_kept(before):
            raise ToolError(
                f"{path.name} could not be restored afterwards: it is only in the cloud, unreadable or too large. "
                "Write to another file."
            )
        missing = takewhile(lambda folder: not folder.exists(), path.parents)
        expected = [Change(os.fsencode(folder), None, Version("folder", 0o755)) for folder in missing]
        after = None if data is None else Version("file", before.mode if before else 0o644, self._contents.add(data))
        expected.append(Change(os.fsencode(path), before, after, sure=data is not None))
        # Dated ahead, so that code which another run starts before the write ends isn't blamed for it.
        numbers = self._changes.add(self._run_id, expected, time.time() + _LONGEST_WRITE_SECONDS)
        try:
            yield
        finally:
            made = [Change(change.path, change.before, look(change.path, self._contents.keep)) for change in expected]
            made = [change for change in made if not same(change.before, change.after)]
            self._changes.add(self._run_id, made, time.time(), replacing=numbers)

    async def gaps(self) -> list[str]:
        """Why what code does here could not be taken back. While there is a reason, code asks first."""
        async with self._workspace.locked():
            survey = await in_thread(self._workspace.survey)
        self._surveyed = survey, time.monotonic() + _FRESH_SECONDS
        return survey.gaps()

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Around code that may change anything in the workspace."""
        await in_thread(prune_if_due, self._changes, self._home)
        while not (step := await self._begin()):
            await asyncio.sleep(POLL_SECONDS)
        heartbeat = asyncio.create_task(_beat(step))
        try:
            yield
        finally:
            # If this is cancelled in its turn, the step stays open, as after a crash.
            try:
                await self._end(step)
            finally:
                heartbeat.cancel()
                step.lock.release()

    async def _begin(self) -> Step | None:
        """None while other code is at work that may yet end soon."""
        workspace = self._workspace
        async with workspace.locked() as was_ours:
            surveyed, self._surveyed = self._surveyed, None
            steps = workspace.steps()
            if any(step.is_live and step.age < PATIENCE_SECONDS for step in steps):
                return None
            # The walk that `gaps` has just made is half of what a step would cost.
            is_fresh = surveyed and was_ours and not steps and time.monotonic() < surveyed[1]
            survey = surveyed[0] if surveyed and is_fresh else await in_thread(workspace.survey, steps)
            if survey.listing.is_complete or any(step.run_id for step in steps):
                workspace.advance(steps, survey, await in_thread(survey.take))
            if survey.listing.is_complete:
                return workspace.open_step(self._run_id)
            self._changes.add_gap(self._run_id, TOO_MANY)
            return workspace.open_step("")

    async def _end(self, step: Step) -> None:
        workspace = self._workspace
        async with workspace.locked():
            step.lock.release()
            steps = workspace.steps()
            if any(other.run_id for other in steps):
                survey = await in_thread(workspace.survey, steps)
                workspace.advance(steps, survey, await in_thread(survey.take), witness=step)
            else:
                step.remove()


async def _beat(step: Step) -> None:
    """After a crash, the last beat tells the code's changes from those that the user made later."""
    while True:
        step.show_life()
        await asyncio.sleep(_HEARTBEAT_SECONDS)
