"""Running one call: validation, the gate, a deadline, and a result whatever happens."""

import asyncio
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from eldon.agent.context import LoopContext
from eldon.agent.mentions import mentions_in
from eldon.agent.state import CHECK_PREFIX, RunState
from eldon.agent.transcript import result_budget
from eldon.core.errors import Slip, ToolError, explain
from eldon.core.events import MAX_CHANGES_NAMED, ApprovalAsked, CallFinished, CallStarted, Event
from eldon.core.messages import Call
from eldon.core.text import well_formed
from eldon.core.tool import Effect, Tool
from eldon.safety.commands import CommandRules
from eldon.safety.gate import ApprovalNeeded, Gate, Refused, Standing
from eldon.safety.roots import Roots
from eldon.safety.sandbox import Sandbox
from eldon.safety.undo import Undo
from eldon.safety.urls import urls_in
from eldon.store.grants import Grants

if TYPE_CHECKING:
    from eldon.agent.runtime import Runtime

MAX_RESULT_CHARACTERS = 2 << 20

_CHANGES_NOTHING = Effect.READS_FILES | Effect.READS_STORE
_MAY_WRITE = Effect.WRITES_FILES | Effect.RUNS_CODE | Effect.UNKNOWN
_REVEALS = _CHANGES_NOTHING | Effect.RUNS_CODE | Effect.NETWORK | Effect.UNKNOWN
_CAUSES: dict[type, Literal["slip", "refusal"]] = {Slip: "slip", Refused: "refusal"}
# File systems stamp changes by a coarser clock than ours.
_CLOCK_SLACK = 0.02


class Executor:
    """Runs the calls of one run."""

    def __init__(self, runtime: "Runtime", state: RunState) -> None:
        self._runtime, self._state = runtime, state
        settings = runtime.settings
        self._roots = Roots(Path(state.start.workspace), settings.home)
        self._commands = CommandRules(settings.home)
        self._sandbox = Sandbox.from_settings(settings, self._roots)
        self._undo = Undo(runtime.database, settings.home, self._roots, state.run_id)
        self.grants = Grants(runtime.database, self._roots.workspace)

    def announcement(self, call: Call) -> CallStarted:
        tool = self._runtime.toolbox.lookup(call.name)
        effect = tool.effect if tool else Effect.UNKNOWN
        repeatable = effect in _CHANGES_NOTHING or call.id.startswith(CHECK_PREFIX)
        return CallStarted(call, repeatable, writes_at=time.time() if effect & _MAY_WRITE else None)

    async def execute(self, call: Call) -> list[Event]:
        """The events that settle `call`: its result, or the question that it has to wait for."""
        began, tool, cause = time.monotonic(), None, None
        try:
            found = await self._runtime.toolbox.obtain(call.name)
            if problems := found.problems(call.arguments):
                raise Slip(f"Bad arguments for {call.name}: {'; '.join(problems[:3])}.")
            tool, context = found, self._context(found, call)
            text, failed = _as_text(await self._invoke(tool, context, call)), False
        except ApprovalNeeded as needed:
            return [ApprovalAsked(call.id, needed.question)]
        except Exception as error:
            text, failed, cause = explain(error), True, _CAUSES.get(type(error))

        if len(text) > MAX_RESULT_CHARACTERS:
            text = (
                f"{text[:MAX_RESULT_CHARACTERS]}\n[{len(text) - MAX_RESULT_CHARACTERS:,} more characters were dropped.]"
            )
        text = well_formed(text)
        events = [] if failed else context.events
        urls = urls_in(text) if tool and tool.quotes and not failed and self._read_only_originals(context) else ()
        # That a file isn't there is no more than the listing has said already.
        exposed = tool is not None and bool(tool.effect & _REVEALS) and not (failed and self._state.is_glancing)
        seconds = round(time.monotonic() - began, 4)
        changed = self._changed(context) if tool and tool.effect & _MAY_WRITE else ()
        removed = tuple(path for path in changed if not os.path.lexists(self._roots.workspace / path))
        absent = mentions_in(text, self._roots, ()).absent if failed and call.name == "shell" else ()
        facts = (exposed, tuple(sorted(urls)), changed, cause, removed, absent)
        return [*events, CallFinished(call.id, call.name, text, failed, seconds, *facts)]

    def _changed(self, context: LoopContext) -> tuple[str, ...]:
        """Those that the task wants come first. Another program's tool may have made one, unseen by undo."""
        work = self._state.work
        wanted = {*work.wishes.new_files, *work.wishes.changed_alike}
        paths = {well_formed(context.shown(path)) for path in self._undo.newly_changed()}
        paths |= {name for name in work.not_made() if os.path.exists(context.workspace / name)}
        return tuple(sorted(paths, key=lambda path: (path not in wanted, path))[:MAX_CHANGES_NAMED])

    async def _invoke(self, tool: Tool, context: LoopContext, call: Call) -> Any:
        context.gate.admit(call.name, call.arguments)
        deadline = asyncio.timeout(tool.deadline)
        try:
            async with deadline:
                return await tool.handler(context, call.arguments)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ToolError(f"{call.name} was stopped after {tool.deadline:g} seconds. Ask for less at once.") from None

    def _context(self, tool: Tool, call: Call) -> LoopContext:
        state, carried, runtime = self._state, self._state.carried, self._runtime
        is_users_own = call.id.startswith(CHECK_PREFIX) and any(
            check.trusted and (check.tool, check.arguments) == (call.name, call.arguments)
            for check in state.task.checks
        )
        standing = Standing(
            grants=carried.grants | state.granted_once | self.grants.keys(),
            approve_all=state.approve_all or is_users_own,
            user_words=carried.user_words,
            known_urls=carried.known_urls,
            exposed=carried.exposed,
        )
        return LoopContext(
            run_id=state.run_id,
            settings=runtime.settings,
            gate=Gate(self._roots, self._commands, standing, tool.effect),
            sandbox=self._sandbox,
            undo=self._undo,
            database=runtime.database,
            resources=runtime.resources,
            budget=result_budget(state.context),
            state=state,
            runtime=runtime,
        )

    def _read_only_originals(self, context: LoopContext) -> bool:
        """Whether the call read nothing that the model could have written a URL of its own into."""
        if context.gate.composed_requests:
            return False
        since = self._state.carried.first_write
        return since is None or all(
            path.is_file() and _changed_at(path) < since - _CLOCK_SLACK for path in context.gate.paths_read
        )


def _changed_at(path: Path) -> float:
    status = path.stat()
    return max(status.st_mtime, status.st_ctime)


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value or "[Empty]"
    return msgspec.json.encode(value, enc_hook=str).decode()
