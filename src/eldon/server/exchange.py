"""One request's run, from its turn in the queue to the way that it ended."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from eldon.agent.state import RunState
from eldon.agent.steps import TOO_LONG
from eldon.core import events as ev
from eldon.core.errors import EXPECTED, explain
from eldon.core.messages import Call, Usage
from eldon.core.task import Task
from eldon.server import approval
from eldon.server.continuation import Continuation, client_calls
from eldon.server.errors import ApiError, too_long
from eldon.server.narration import Field, Narration
from eldon.server.queue import Queue
from eldon.server.stats import Stats


class Completion(NamedTuple):
    content: str
    reasoning: str
    calls: Sequence[Call]
    finish_reason: str
    usage: Usage
    run_id: str
    status: ev.Status


class Exchange:
    """The run never waits for its client, so a slow reader holds up nobody."""

    def __init__(self, task: Task, continuation: Continuation, queue: Queue, stats: Stats) -> None:
        self._task, self._continuation, self._queue, self._stats = task, continuation, queue, stats
        self._narration = Narration(self._emit, holds_answer=task.answer.schema is not None)
        self._unsent: list[tuple[Field, str]] = []
        self._news = asyncio.Event()
        self._has_acted = False
        self.outcome = asyncio.create_task(self._complete())
        self.outcome.add_done_callback(lambda _: self._news.set())

    async def wait(self, seconds: float) -> None:
        """Until there is more text, or an outcome."""
        alarm = asyncio.get_running_loop().call_later(seconds, self._news.set)
        await self._news.wait()
        alarm.cancel()

    def take_text(self) -> list[tuple[Field, str]]:
        unsent, self._unsent = self._unsent, []
        if not self.outcome.done():
            self._news.clear()
        return unsent

    def stop(self) -> None:
        if not self.outcome.cancelling():  # A second cancellation would break into the run's tidying up.
            self.outcome.cancel()

    def result(self) -> Completion | ApiError:
        return self._failure(503, "ELDON is shutting down.") if self.outcome.cancelled() else self.outcome.result()

    async def _complete(self) -> Completion | ApiError:
        try:
            async with self._queue.turn():
                run, approver = await self._continuation.begin()
                try:
                    return self._concluded(run.state, await run.drive(self._listen, approver))
                except asyncio.CancelledError:
                    # A client that stops a reply keeps what it has of it, and may go on from there.
                    self._continuation.remember(run.state, str(self._narration.content), ())
                    raise
        except EXPECTED as error:
            return self._failure(503, explain(error))

    def _listen(self, event: ev.Event | ev.Delta) -> None:
        self._has_acted |= isinstance(event, ev.CallStarted)
        if isinstance(event, ev.Replied):
            self._stats.count(event.usage)
        self._narration.listen(event)

    def _emit(self, field: Field, text: str) -> None:
        self._unsent.append((field, text))
        self._news.set()

    def _concluded(self, state: RunState, ended: ev.RunEnded) -> Completion | ApiError:
        narration, tools = self._narration, self._task.client_tools
        if ended.status == "error":
            if ended.answer.startswith(TOO_LONG):
                return too_long(ended.answer)
            return self._failure(502, ended.answer)
        if ended.status == "needs_approval" and state.question:
            narration.content.add_paragraph(approval.asked(state.question, state.run_id))
        elif ended.status != "done":
            if self._task.answer.schema is not None or (tools and tools.required):
                return self._failure(502, ended.answer, ended.status)  # A program reads this reply, and no person.
            narration.content.add_paragraph(f"ELDON stopped before it had an answer. {ended.answer}")

        content, calls = str(narration.content), client_calls(state) if ended.status == "done" else []
        self._continuation.remember(state, content, calls)
        was_cut = ended.status == "out_of_turns" or state.reply.fault == "cut_off"
        reason = "tool_calls" if calls else "length" if was_cut else "stop"
        return Completion(content, str(narration.reasoning), calls, reason, narration.usage, state.run_id, ended.status)

    def _failure(self, status: int, message: str, code: str | None = None) -> ApiError:
        # OpenAI's SDKs send a failed request again, which would run its tools again.
        return ApiError(status, message, code=code, **({"x_should_retry": "false"} if self._has_acted else {}))
