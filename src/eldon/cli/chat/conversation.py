"""Turning each message into a run that continues the one before, or into a command."""

import asyncio
import re
import signal
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, nullcontext

from msgspec.structs import replace

from eldon.agent.loop import Run
from eldon.agent.runtime import Runtime
from eldon.agent.undoing import account, take_back
from eldon.cli.outcome import report
from eldon.cli.terminal import Terminal
from eldon.core.errors import EXPECTED, EldonError, explain
from eldon.core.events import RunEnded
from eldon.core.task import Task
from eldon.core.text import one_line
from eldon.store.journal import RunRow

HELP = """\
/undo      Undo the last message that changed files; repeat to go further back
/new       Start a new conversation
/exit      Leave, as does Ctrl-D
Ctrl-C     Interrupt the answer, or clear what you have typed
Alt-Enter  Add a line, as does Enter after a backslash
Up, Ctrl-R Recall an earlier message"""


class Chat:
    def __init__(self, runtime: Runtime, terminal: Terminal, template: Task, *, is_typed: bool) -> None:
        """Each message's task is `template` with its text."""
        self._runtime, self._terminal, self._template, self._is_typed = runtime, terminal, template, is_typed
        self._previous: RunRow | None = None
        self._undone: set[str] = set()

    def pick_up(self) -> None:
        """Carry on the workspace's newest conversation."""
        found = self._runtime.journal.runs(last=1, origin="chat", workspace=str(self._runtime.settings.workspace))
        if found:
            self._previous = found[0]
            self._terminal.say(f"Continuing after: {one_line(found[0].title, 100)}")
        else:
            self._terminal.say("There is no earlier chat in this workspace, so this is a new one.")

    async def hold(self, messages: AsyncIterator[str]) -> bool:
        """Returns whether every message and command went well."""
        went_well = True
        async for typed in messages:
            text = typed.strip()
            if text.lower() in ("/exit", "/quit"):
                break
            try:
                if re.fullmatch(r"/\w+", text):
                    went_well &= self._obey(text.lower())
                elif text:
                    went_well &= await self._send(text)
            except BrokenPipeError:
                raise
            except EXPECTED as error:
                self._terminal.line(explain(error), "bold red")
                went_well = False
        return went_well

    def _obey(self, command: str) -> bool:
        match command:
            case "/undo":
                return self._undo()
            case "/new":
                self._previous = None
                self._terminal.say("This is a new conversation.")
            case "/help":
                self._terminal.line(HELP)
            case _:
                raise EldonError(f"There is no command {command}. /help lists them.")
        return True

    async def _send(self, text: str) -> bool:
        answering = asyncio.create_task(self._answer(text))
        try:
            with _interrupting(answering) if self._is_typed else nullcontext():
                return await answering
        except asyncio.CancelledError:
            if (whole_chat := asyncio.current_task()) and whole_chat.cancelling():
                raise
            self._terminal.clear()
            return False

    async def _answer(self, text: str) -> bool:
        previous = self._previous.id if self._previous else None
        run = await self._runtime.start(replace(self._template, text=text, continues=previous))
        try:
            await run.drive(self._terminal.listen, self._terminal.approve)
        finally:
            if ended := run.state.ended:
                self._previous = self._runtime.journal.find(run.id)
                self._report(run, ended)
        return ended is not None and ended.status == "done"

    def _report(self, run: Run, ended: RunEnded) -> None:
        if ended.status == "done":
            self._terminal.answer(ended.answer)
            self._terminal.summary(run.id, ended.status, run.state.turns, run.state.usage)
        else:
            report(self._terminal, run.id, ended, run.state.turns, run.state.usage, as_json=False)

    def _undo(self) -> bool:
        runtime = self._runtime
        for run in reversed(runtime.journal.leading_to(self._previous.id) if self._previous else ()):
            if run.id in self._undone:  # What it had to leave mustn't bar the way further back.
                continue
            outcome = take_back(runtime.database, runtime.settings.home, run)
            self._undone.add(run.id)
            if outcome.has_changes or not outcome.is_whole:
                self._terminal.line("\n".join([f"Undoing: {one_line(run.title, 100)}", *account(run, outcome)]))
                return outcome.is_whole
        self._terminal.line("This conversation has no changes to files that are left to undo.")
        return True


@contextmanager
def _interrupting(task: asyncio.Task[bool]) -> Iterator[None]:
    """Ctrl-C cancels only `task`."""
    usual = signal.signal(signal.SIGINT, lambda *_: task.get_loop().call_soon_threadsafe(task.cancel))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
