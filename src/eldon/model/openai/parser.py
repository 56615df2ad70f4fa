"""Reading a chat completion's deltas as they stream."""

import json
from dataclasses import dataclass
from typing import Any

from eldon.core.events import Listener
from eldon.core.messages import ANSWER_TOOL, Call, Reply
from eldon.model.answer import JsonAnswer
from eldon.model.openai.escapes import unescaped
from eldon.model.parser import Parser
from eldon.model.protocol import Request


@dataclass
class _Draft:
    name: str = ""
    arguments: str = ""


class ChatParser(Parser):
    def __init__(self, request: Request, listen: Listener) -> None:
        super().__init__(request, listen)
        self._drafts: dict[Any, _Draft] = {}
        self._answer = self.answer_stream()
        self._written = JsonAnswer()

    @property
    def answering(self) -> bool:
        return not self._drafts or (self._written.begun and len(self._drafts) == 1)

    @property
    def finished(self) -> bool:
        return super().finished or self._answer.stopped_at is not None

    def feed(self, text: str, token: int | None = None) -> None:
        # Not every server can force a call, so words in place of one must not reach the user.
        if not self.request.must_call:
            self.text.feed(text)

    def feed_call(self, delta: dict[str, Any]) -> None:
        # Some servers give every call the same index, or none. A new id always means a new call.
        index = delta.get("index")
        known = (key for key in reversed(self._drafts) if key[0] == index and delta.get("id") in (None, "", key[1]))
        draft = self._drafts.setdefault(next(known, (index, delta.get("id"))), _Draft())
        function = delta.get("function") or {}
        arguments = function.get("arguments") or ""
        draft.name = function.get("name") or draft.name
        draft.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        if len(self._drafts) == 1 and draft.name == ANSWER_TOOL and self.request.own_tools:
            self._stream_answer(draft.arguments)

    def reply(self) -> Reply:
        self._answer.flush()
        if self._written.begun and self.answering and self.finished:
            self.text = self._answer
        elif not self.finished:
            for draft in list(self._drafts.values())[: self.request.max_calls]:
                self._read_call(draft)
        return super().reply()

    def _stream_answer(self, arguments: str) -> None:
        # After prose, the answer may only say the same again. A front end sees both at the end, and can tell.
        if self.request.answer.schema is None and not self.text.text:
            self._answer.feed(self._written.more(arguments))

    def _read_call(self, draft: _Draft) -> None:
        try:
            arguments = json.loads(draft.arguments.strip() or "{}", strict=False)
            # An answer has been streamed as it was written, and must stay the same.
            arguments = arguments if self._written.begun and draft.name == ANSWER_TOOL else unescaped(arguments)
        except (ValueError, RecursionError):
            arguments = None
        if not draft.name or not isinstance(arguments, dict):
            self.fault = "malformed"
        elif draft.name == ANSWER_TOOL and self.request.owns_the_answer_tool and self.request.answer.schema is not None:
            self.text = self.answer_stream()
            self.text.feed(json.dumps(arguments.get("answer"), ensure_ascii=False))
        else:
            self.calls.append(Call(draft.name, arguments))
