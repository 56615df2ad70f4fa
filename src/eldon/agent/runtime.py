"""What runs share, and the three ways to begin one."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from eldon import __version__
from eldon.agent import history
from eldon.agent.loop import Run
from eldon.agent.opening import oriented
from eldon.agent.state import RunState
from eldon.agent.toolbox import Toolbox
from eldon.agent.transcript import call_text
from eldon.agent.undoing import news
from eldon.core.errors import EldonError
from eldon.core.events import RunResumed, RunStarted
from eldon.core.messages import Arguments, Call
from eldon.core.say import Say, say_nothing
from eldon.core.settings import Settings
from eldon.core.task import Rights, Task
from eldon.core.text import well_formed
from eldon.core.tool import Toolset
from eldon.model.protocol import Model
from eldon.store.database import Database
from eldon.store.journal import Journal, new_run_id
from eldon.tools.context import Resources

Connect = Callable[[], Awaitable[Model]]
RECENT_RUNS = 32


class Runtime:
    def __init__(
        self,
        settings: Settings,
        toolsets: Sequence[Toolset],
        connect: Connect,
        say: Say = say_nothing,
    ) -> None:
        self.settings = settings
        self.toolbox = Toolbox(toolsets, settings)
        self.resources = Resources(settings, say)
        settings.home.prepare()
        self.database = Database(settings.home.database)
        self.journal = Journal(self.database)
        self._connect, self._connecting = connect, asyncio.Lock()
        self._model: Model | None = None
        self._recent: deque[RunState] = deque(maxlen=RECENT_RUNS)

    async def __aenter__(self) -> "Runtime":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.toolbox.close()
        await self.resources.close()
        if self._model:
            await self._model.close()
        self.database.close()

    async def model(self) -> Model:
        """The model, whose server is found or launched on first use."""
        async with self._connecting:
            self._model = self._model or await self._connect()
        return self._model

    async def start(self, task: Task, workspace: Path | None = None) -> Run:
        """A run of `task`. Nothing is journaled until it is driven."""
        if not task.text.strip() and not task.history:
            raise EldonError("The task is empty.")
        task = replace(task, text=well_formed(task.text))
        profile = (await self.model()).profile
        before = self._taken_over(task.continues) if task.continues else None
        if before and not task.client_tools:
            task = replace(task, briefing=self._news(before, self.journal.find(before.run_id).started))
        start = replace(self.opening(task, workspace), profile=profile)
        if task.client_tools:
            start = replace(start, tools=task.client_tools.specs)
        else:
            start = oriented(start, self.settings, self.toolbox)
        state = RunState(new_run_id(), start, before)
        self._recent.append(state)
        return Run(self, state, start)

    def _taken_over(self, run_id: str) -> RunState:
        """A finished run never changes, so one that is still at hand spares reading its whole conversation again."""
        for state in self._recent:
            if state.run_id == run_id and state.ended and state.ended.status == "done":
                self._recent.remove(state)
                return state
        return history.load(self.journal, run_id)[0]

    def _news(self, earlier: RunState, since: float) -> str:
        return news(self.database, Path(earlier.start.workspace), since)

    def call(self, tool: str, arguments: Arguments, rights: Rights = Rights()) -> Run:
        """A run of one call and no model. The user wrote the call, so its addresses are theirs."""
        call = Call(tool, arguments, "r1")
        words = " ".join(value for value in arguments.values() if isinstance(value, str))
        rights = rights if rights.user_words is not None else replace(rights, user_words=words)
        start = replace(self.opening(Task(call_text(call), origin="call", rights=rights)), call=call)
        return Run(self, RunState(new_run_id(), start), start)

    async def resume(self, run_id: str, *, approve_all: bool = False, declined: bool = False) -> Run:
        state, past = history.load(self.journal, run_id)
        if state.ended and (state.ended.status == "done" or (state.start.call and not state.pending)):
            raise EldonError(f"Run {run_id} has already finished.")
        if not Path(state.start.workspace).is_dir():
            raise EldonError(f"The workspace of run {run_id}, {state.start.workspace}, is gone.")
        profile = None if state.start.call else (await self.model()).profile
        [newest] = self.journal.entries(run_id=run_id, last=1)
        undone = self._news(state, newest.time) if profile else ""
        return Run(self, state, RunResumed(profile, approve_all, declined, undone), past)

    def opening(self, task: Task, workspace: Path | None = None) -> RunStarted:
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        return RunStarted(task, str((workspace or self.settings.workspace).resolve()), now, __version__)
