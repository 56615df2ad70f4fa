"""Following one chat completion's stream: its deltas, its cost, and when to give it up."""

import time
from typing import Any

from eldon.core.events import Listener, Progress
from eldon.core.messages import Usage
from eldon.model.generation import Generation, in_a_rut
from eldon.model.openai.parser import ChatParser
from eldon.model.openai.prompt import estimated_length
from eldon.model.protocol import Request


class Stream:
    """Servers send a token to a chunk, which is how the answer is counted."""

    def __init__(self, request: Request, listen: Listener) -> None:
        self.parser, self._request, self._listen = ChatParser(request, listen), request, listen
        self.ended = False
        self._chunks: list[object] = []
        self._answer_chunks = 0
        self._timings: dict[str, Any] = {}
        self._counts: dict[str, Any] = {}
        self._began = self._first_at = time.monotonic()

    def take(self, chunk: dict[str, Any]) -> None:
        self._timings, self._counts = chunk.get("timings") or self._timings, chunk.get("usage") or self._counts
        if progress := chunk.get("prompt_progress"):
            self._listen(Progress(progress["processed"], progress["total"]))
        for choice in chunk.get("choices") or ():
            self._take_delta(choice.get("delta") or {})
            if reason := choice.get("finish_reason"):
                self.ended = True
                if reason == "length" and not self.parser.finished:
                    self.parser.fault = "cut_off"

    def usage(self) -> Usage:
        """The server's own figures; estimates where the stream was left before it gave them."""
        if "cache_n" in self._timings:
            return Generation.usage_of(self._timings)
        cached = (self._counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        return Usage(
            prefilled=(self._counts.get("prompt_tokens") or estimated_length(self._request.prompt)) - cached,
            cached=cached,
            decoded=self._counts.get("completion_tokens") or len(self._chunks),
            prefill_seconds=round(self._first_at - self._began, 4),
            decode_seconds=round(time.monotonic() - self._first_at, 4),
        )

    def _take_delta(self, delta: dict[str, Any]) -> None:
        parser, limit = self.parser, self._request.answer.max_tokens
        thought = delta.get("reasoning_content") or delta.get("reasoning") or ""
        text, calls = delta.get("content") or "", delta.get("tool_calls") or ()
        if not (thought or text or calls):
            return
        self._first_at = self._first_at if self._chunks else time.monotonic()
        self._chunks.append((thought, text, calls))
        self._answer_chunks += parser.answering and not thought
        if limit is not None and self._answer_chunks > limit and parser.answering:
            parser.fault = "cut_off"
            return
        parser.thought.feed(thought)
        parser.feed(text)
        for call in calls:
            parser.feed_call(call)
        if in_a_rut(self._chunks):
            parser.fault = "repetition"
