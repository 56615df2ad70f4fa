"""The loop. Every front end drives this one, and sees only its events."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from eldon.agent.asking import prompted, replied, request_for
from eldon.agent.driven import Approver, Driven
from eldon.agent.executor import Executor
from eldon.agent.loose_ends import may_object
from eldon.agent.precedence import precedence
from eldon.agent.recorder import Recorder
from eldon.agent.state import RunState
from eldon.agent.steps import Act, AskModel, AskUser, next_step
from eldon.agent.views import Views
from eldon.core.events import ApprovalAnswered, Delta, Event, Overflowed, Question, RunEnded, TextDelta
from eldon.core.messages import Call
from eldon.model.protocol import ContextOverflow

if TYPE_CHECKING:
    from eldon.agent.runtime import Runtime


class Run(Driven[RunState]):
    def __init__(self, runtime: "Runtime", state: RunState, opening: Event, past: Sequence[Event] = ()) -> None:
        home = runtime.settings.home
        super().__init__(state, Recorder(runtime.journal, home, state.run_id), [opening], past)
        self._runtime, self._views = runtime, Views(home.run_folder(self.id), past)

    async def _step(self, approver: Approver | None) -> None:
        match next_step(self.state):
            case AskModel():
                await self._ask_model()
            case Act(call):
                await self._act(call)
            case AskUser(question):
                await self._ask_user(question, approver)
            case Event() as decision:
                self._record(decision)

    async def _ask_model(self) -> None:
        model = await self._runtime.model()
        request = request_for(self.state, self._runtime.toolbox)
        self._record(prompted(self.state.prompt, request.prompt))
        with suppress(PermissionError):
            self._views.prompted(self.state, model.grammar(request))
        listen = self._without_text if may_object(self.state) else self._listen
        try:
            async with precedence(self._runtime.settings.home, background=self.state.task.background):
                reply, usage = await model.generate(request, listen)
        except ContextOverflow as overflow:
            self._record(Overflowed(overflow.tokens, overflow.context))
        else:
            self._record(replied(self.state, request, reply, usage))

    def _without_text(self, delta: Event | Delta) -> None:
        """An answer that may be turned down isn't shown as it is written."""
        if not isinstance(delta, TextDelta):
            self._listen(delta)

    async def _act(self, call: Call) -> None:
        await asyncio.sleep(0)  # A cancellation that is already on its way lands before the effect, not during it.
        self._record(self._executor.announcement(call))
        self._record(*await self._executor.execute(call))

    async def _ask_user(self, question: Question, approver: Approver | None) -> None:
        scope = await approver(question) if approver else None
        if scope is None:
            self._record(RunEnded("needs_approval", f"{question.summary}?\n{question.detail}".rstrip()))
            return
        if scope == "always":
            self._executor.grants.add(question.key)
        self._record(ApprovalAnswered(scope))

    @cached_property
    def _executor(self) -> Executor:
        return Executor(self._runtime, self.state)

    def _write_views(self, events: Sequence[Event]) -> None:
        self._views.update(events, self.state)
