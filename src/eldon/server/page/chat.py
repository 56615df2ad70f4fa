"""The page's conversations. They are those of `eldon chat`, so either can go on with the other's."""

import asyncio
import re
from collections.abc import AsyncIterator
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

from eldon.agent.recorder import status_of
from eldon.agent.runtime import Runtime
from eldon.core.errors import EldonError
from eldon.core.goal_events import GoalSet
from eldon.core.task import Task
from eldon.goals.runner import start_goal
from eldon.safety.roots import Roots
from eldon.server.backend import Backend
from eldon.server.page.desk import Desk
from eldon.server.tasks import refuse_if_hopeless
from eldon.store.journal import RUNNING

MAX_ATTACHMENT_MB = 200
ATTACHMENTS = "attachments"

_LISTED = 100
_UPLOAD_SECONDS = 600


class Chat:
    def __init__(self, runtime: Runtime, desk: Desk, backend: Backend) -> None:
        self._runtime, self._journal, self._desk, self._backend = runtime, runtime.journal, desk, backend

    async def conversations(self) -> list[dict[str, Any]]:
        """The workspace's newest, each known by its first run."""
        workspace = str(self._runtime.settings.workspace)
        ends = self._journal.runs(last=_LISTED, origin="chat", workspace=workspace, unanswered=True)
        firsts = {self._journal.leading_to(end.id)[0]: end for end in reversed(ends)}
        newest_first = sorted(firsts.items(), key=lambda pair: -pair[1].started)
        return [{"id": first.id, "title": first.title, "status": end.status} for first, end in newest_first]

    async def conversation(self, run: str) -> list[str]:
        return [row.id for row in self._journal.leading_to(self._journal.newest_after(self._journal.find(run).id))]

    async def send(self, text: str, continues: str | None = None, think: bool = False, goal: bool = False) -> str:
        runtime = self._runtime
        previous = self._journal.find(continues) if continues and not goal else None
        if previous and previous.origin != "chat":
            raise EldonError(f"Run {previous.id} is not part of a conversation.")
        if previous and not self._journal.is_last(previous.id):
            raise EldonError("The conversation has gone on elsewhere. Read what is new, and send this again.")
        if previous and status_of(previous, runtime.settings.home) == RUNNING:
            raise EldonError("ELDON is still working on the last message. Wait for it, or stop it.")
        task = Task(text, runtime.settings.max_turns, think, origin="chat", continues=previous.id if previous else None)
        await self._backend.connect()
        refuse_if_hopeless(task, self._backend.context or 0)
        if goal:
            return await self._desk.drive(start_goal(runtime, task, GoalSet()))
        return await self._desk.drive(await runtime.start(task, Path(previous.workspace) if previous else None))

    async def attach(self, name: str, continues: str, content: AsyncIterator[bytes]) -> str:
        """Save a file in the conversation's workspace, never over another, and return its path there."""
        workspace = Path(self._journal.find(continues).workspace) if continues else self._runtime.settings.workspace
        path, file = self._new_file(name, workspace)
        try:
            with file:
                async with asyncio.timeout(_UPLOAD_SECONDS):
                    async for chunk in content:
                        if file.tell() + len(chunk) > MAX_ATTACHMENT_MB << 20:
                            raise EldonError(
                                f"{name} is over {MAX_ATTACHMENT_MB} MB. Put it in the workspace yourself, and name it."
                            )
                        file.write(chunk)
        except BaseException:
            path.unlink()
            raise
        return f"{ATTACHMENTS}/{path.name}"

    def _new_file(self, name: str, workspace: Path) -> tuple[Path, BinaryIO]:
        # One word that isn't hidden, so that a model can copy it and a glance can find it.
        plain = Path(re.sub(r"[^\w.-]+", "_", PureWindowsPath(name).name)[-60:].strip("._-") or "file")
        stem = f"{plain.stem}_" if re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", plain.stem, re.I) else plain.stem
        roots = Roots(workspace, self._runtime.settings.home)
        folder = roots.resolve(ATTACHMENTS)
        if why := roots.unwritable(folder / plain):
            raise EldonError(f"{ATTACHMENTS}/{plain} {why}.")
        folder.mkdir(exist_ok=True)
        for number in count(1):
            path = folder / f"{stem}{f'-{number}' * (number > 1)}{plain.suffix}"
            try:
                return path, path.open("xb")
            except FileExistsError:
                continue
        raise AssertionError
