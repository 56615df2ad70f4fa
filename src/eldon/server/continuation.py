"""Finding the run that a request carries on. Clients send back only what they saw, so that is the key to it."""

import hashlib
from collections.abc import Sequence
from itertools import accumulate

import msgspec
from msgspec.structs import replace

from eldon.agent.driven import Approver
from eldon.agent.loop import Run
from eldon.agent.runtime import Runtime
from eldon.agent.state import RunState
from eldon.core.events import RunEnded
from eldon.core.messages import Call, Message, Reply, Result, UserMessage
from eldon.core.task import Rights, Task
from eldon.server import approval
from eldon.server.messages import as_returned
from eldon.store.conversations import Bookmark, Conversations


class Continuation:
    def __init__(self, runtime: Runtime, task: Task, client: Sequence[str | None]) -> None:
        """`task.history` is all that the client sent, and `client` all that tells it from other clients."""
        self._runtime, self._task = runtime, task
        self._conversations = Conversations(runtime.database)
        # Not the system text: clients put the time in it.
        owner = _digest(b"", [str(runtime.settings.workspace), task.client_tools is None, client])
        self._keys = list(accumulate(task.history, _digest, initial=owner))

    async def begin(self) -> tuple[Run, Approver | None]:
        bookmark, news = self._newest_bookmark()
        if bookmark is None:
            return await self._start(None, news), None
        scope = approval.scope_of(news[0].text) if len(news) == 1 and isinstance(news[0], UserMessage) else None
        if scope and self._still_waits(bookmark):
            run = await self._runtime.resume(bookmark.run_id, declined=scope == "no")
            return run, None if scope == "no" else approval.approver(run.state.question, scope)
        return await self._start(bookmark.run_id, news), None

    def remember(self, state: RunState, content: str, calls: Sequence[Call]) -> None:
        """Let a request that brings this reply back find its run."""
        for entry in self._runtime.journal.entries(run_id=state.run_id, last=1):
            key = _digest(self._keys[-1], as_returned(content, calls))
            self._conversations.add(key, Bookmark(state.run_id, entry.number), _hidden_steps(state))

    def _newest_bookmark(self) -> tuple[Bookmark | None, Sequence[Message]]:
        """The last point that a run is known for, and the messages after it."""
        messages = self._task.history
        for count in range(len(messages) - 1, 0, -1):
            if isinstance(messages[count - 1], Reply) and (bookmark := self._conversations.find(self._keys[count])):
                return bookmark, messages[count:]
        return None, messages

    def _still_waits(self, bookmark: Bookmark) -> bool:
        [newest] = self._runtime.journal.entries(run_id=bookmark.run_id, last=1)
        ended = newest.event
        return newest.number == bookmark.last_event and isinstance(ended, RunEnded) and ended.status == "needs_approval"

    async def _start(self, before: str | None, news: Sequence[Message]) -> Run:
        history = [
            replace(message, call_id=message.call_id.removeprefix(_id_prefix(before)))
            if isinstance(message, Result)
            else message
            for message in news
            if message != Reply()
        ]
        text = history.pop().text if history and isinstance(history[-1], UserMessage) else ""
        # A reply whose run is unknown may quote a file or a page.
        rights = Rights(exposed=any(isinstance(message, Reply) for message in history))
        task = replace(self._task, text=text, history=tuple(history), continues=before, rights=rights)
        return await self._runtime.start(task)


def client_calls(state: RunState) -> list[Call]:
    """The calls that a finished run hands to its client, with ids that no other conversation has."""
    calls = state.reply.calls if state.task.client_tools else ()
    return [replace(call, id=_id_prefix(state.run_id) + call.id) for call in calls]


def _id_prefix(run_id: str | None) -> str:
    return f"call_{run_id}_"


def _hidden_steps(state: RunState) -> bytes:
    """All that a conversation knows, or may do, beyond what its client saw."""
    transcript = state.transcript
    calls = [message.calls for message in transcript.messages if isinstance(message, Reply) and message.calls]
    results = [result.text for result in transcript.results()]
    return _digest(b"", [calls, results, transcript.folded, sorted(state.carried.grants)])


def _digest(before: bytes, value: object) -> bytes:
    return hashlib.sha256(before + msgspec.json.encode(value, order="sorted")).digest()
