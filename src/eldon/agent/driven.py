"""What a run and a goal have in common: steps are taken until one ends it, and each is journaled."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

from eldon.agent.recorder import Recorder
from eldon.core.errors import EXPECTED, explain
from eldon.core.events import Event, Listener, Question, RunEnded, Scope

Approver = Callable[[Question], Awaitable[Scope | None]]
"""Puts a question to the user. None means that they can't be asked now."""


class State(Protocol):
    ended: RunEnded | None

    def apply(self, event: Event) -> None: ...


S = TypeVar("S", bound=State)


class Driven(ABC, Generic[S]):
    def __init__(self, state: S, recorder: Recorder, opening: Sequence[Event], past: Sequence[Event]) -> None:
        """`opening` starts or resumes it, and `past` is what it has journaled before."""
        self.id, self.state = recorder.run_id, state
        self._recorder, self._opening, self._journaled = recorder, opening, len(past)
        self._listen: Listener = lambda event: None

    async def drive(self, listen: Listener | None = None, approver: Approver | None = None) -> RunEnded:
        """Take it to its end. Cancelling the awaiting task ends it as `cancelled`."""
        self._listen = listen or self._listen
        with self._recorder.holding(expected_events=self._journaled):
            self._record(*self._opening)
            try:
                while self.state.ended is None:
                    await self._step(approver)
            except asyncio.CancelledError:
                self._record(RunEnded("cancelled", "Stopped."))
                raise
            except EXPECTED as error:
                self._record(RunEnded("error", explain(error)))
        assert self.state.ended is not None
        return self.state.ended

    async def drive_until_stopped(self, listen: Listener, approver: Approver | None) -> RunEnded:
        """`drive`, for a caller to whom being cancelled is just another ending."""
        with suppress(asyncio.CancelledError):
            await self.drive(listen, approver)
        assert self.state.ended is not None
        return self.state.ended

    @abstractmethod
    async def _step(self, approver: Approver | None) -> None: ...

    @abstractmethod
    def _write_views(self, events: Sequence[Event]) -> None: ...

    def _record(self, *events: Event) -> None:
        """Nothing counts, and nobody hears of it, until it is in the journal."""
        self._recorder.record(*events)
        for event in events:
            self.state.apply(event)
            self._listen(event)
        with suppress(PermissionError):  # On Windows, a viewer or a virus scanner has one open.
            self._write_views(events)
