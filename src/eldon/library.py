"""ELDON as a library: `from eldon import Agent, tool`."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Generator, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eldon.agent.checks import users_checks
from eldon.app import open_runtime
from eldon.core.errors import EldonError, ToolError
from eldon.core.events import Delta, Event, Listener, Question, Scope, Status
from eldon.core.messages import Arguments, Usage
from eldon.core.say import Say, say_nothing
from eldon.core.settings import Settings
from eldon.core.task import Task
from eldon.core.tool import Effect, Tool, tool
from eldon.tools.context import ToolContext

__all__ = ["Agent", "Effect", "EldonError", "Outcome", "ToolError", "tool"]


@dataclass(frozen=True)
class Outcome:
    run_id: str
    status: Status
    answer: str
    """For any status but `done`, why."""
    turns: int
    usage: Usage


class Agent:
    """Runs tasks through the same loop, gate and journal as the `eldon` command. It holds nothing open between them."""

    def __init__(
        self,
        tools: Iterable[Tool | Callable[..., Any]] = (),
        *,
        approve: Callable[[Question], bool | Awaitable[bool]] | None = None,
        say: Say = say_nothing,
        home: Path | str | None = None,
        **settings: Any,
    ) -> None:
        """`settings` are those of config.toml. Without `approve`, a call that needs approval parks the run."""
        self._tools = [_undoable(given) if isinstance(given, Tool) else tool(given) for given in tools]
        self._approve, self._say = approve, say
        self._settings = Settings.load(Path(home) if home else None, **settings)

    def run(self, task: str, **options: Any) -> Outcome:
        """Take `task` to its end. The options are those of `drive`."""
        return asyncio.run(self.drive(task, **options))

    def events(self, task: str, **options: Any) -> Generator[Event, None, None]:
        """Run `task` and yield its events, the last of which is `RunEnded`. To stop iterating is to cancel it."""
        heard: asyncio.Queue[Event | None] = asyncio.Queue()

        def listen(event: Event | Delta) -> None:
            if isinstance(event, Event):
                heard.put_nowait(event)

        with asyncio.Runner() as runner:
            running = runner.get_loop().create_task(self.drive(task, listen, **options))
            running.add_done_callback(lambda _: heard.put_nowait(None))
            try:
                # What is already there is handed over without giving the run a turn.
                while event := runner.run(heard.get()) if heard.empty() else heard.get_nowait():
                    yield event
            finally:
                # Left to the runner, the tasks that the run still needs for closing down would be cancelled too.
                running.cancel()
                runner.run(asyncio.wait([running]))
            running.result()

    async def drive(
        self,
        task: str,
        listen: Listener | None = None,
        *,
        think: bool = False,
        check: str | None = None,
        continues: str | None = None,
    ) -> Outcome:
        """`run`, for a program that has an event loop.

        Args:
            listen: Gets the events, and text as it is written.
            check: A command that must exit 0 before the task counts as done.
            continues: The id of the run whose conversation this one carries on.
        """
        wanted = Task(task, self._settings.max_turns, think, users_checks(check), origin="library", continues=continues)
        async with open_runtime(self._settings, self._say, self._tools) as runtime:
            names = [each.name for toolset in runtime.toolbox.toolsets for each in toolset.tools() if not each.foreign]
            if taken := [each.name for each in self._tools if names.count(each.name) > 1]:
                raise EldonError(f"There is already a tool called {taken[0]}. Rename your function.")
            run = await runtime.start(wanted)
            ended = await run.drive(listen, self._ask)
        return Outcome(run.id, ended.status, ended.answer, run.state.turns, run.state.usage)

    async def _ask(self, question: Question) -> Scope | None:
        if self._approve is None:
            return None
        answer = self._approve(question)
        return "once" if (await answer if inspect.isawaitable(answer) else answer) else "no"


def _undoable(given: Tool) -> Tool:
    """A user's function doesn't tell undo what it writes, so the workspace is watched as it is for code."""

    async def watched(context: ToolContext, arguments: Arguments) -> Any:
        async with context.undo.watching():
            return await given.handler(context, arguments)

    return replace(given, handler=watched) if Effect.WRITES_FILES in given.effect else given
