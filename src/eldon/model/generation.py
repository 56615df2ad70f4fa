"""Following one `/completion` stream: its tokens, its cost, and when to give it up."""

import time
from collections.abc import Sequence
from typing import Any

from eldon.core.messages import Usage
from eldon.model.parser import Parser
from eldon.model.protocol import Request

REPETITION_WINDOW = 384
"""Output that repeats itself exactly for this many tokens is a model in a rut."""
LONGEST_PERIOD = 64


def in_a_rut(tokens: Sequence[object]) -> bool:
    """Ask after every token; it looks only now and then."""
    if len(tokens) % LONGEST_PERIOD or len(tokens) < REPETITION_WINDOW:
        return False
    recent = tokens[-REPETITION_WINDOW:]
    return any(recent[period:] == recent[:-period] for period in range(1, LONGEST_PERIOD + 1))


class Generation:
    def __init__(self, parser: Parser, request: Request) -> None:
        self.parser, self._request = parser, request
        self.tokens: list[int | str] = []
        self._thought_tokens = self._answer_tokens = 0
        self.begin()

    def begin(self) -> None:
        self.usage = Usage()
        self.ended = self.abandoned = self.thought_too_long = False
        self._decoded = 0
        self._prefilled_at = time.monotonic()

    @staticmethod
    def usage_of(timings: dict[str, Any]) -> Usage:
        return Usage(
            prefilled=timings["prompt_n"],
            cached=timings["cache_n"],
            decoded=timings["predicted_n"],
            prefill_seconds=round(timings["prompt_ms"] / 1000, 4),
            decode_seconds=round(timings["predicted_ms"] / 1000, 4),
        )

    def take(self, event: dict[str, Any]) -> None:
        if progress := event.get("prompt_progress"):
            cached, seconds = progress["cache"], progress["time_ms"] / 1000
            self.usage, self._prefilled_at = Usage(progress["total"] - cached, cached, 0, seconds), time.monotonic()
        elif event.get("stop"):
            self._end(event)
        elif event["tokens"]:
            self._take_token(event["content"], event["tokens"][-1], event["tokens_predicted"] - self._decoded)

    def end_thought(self, token: int) -> None:
        self.parser.feed("", token)
        self.tokens.append(token)

    def _take_token(self, text: str, token: int, count: int) -> None:
        self._decoded += count
        # Of a character that takes several tokens, the server streams the text but only the last id.
        self.tokens.append(token if count == 1 else text)
        parser, limit = self.parser, self._request.answer.max_tokens
        self._answer_tokens += count if parser.answering and not parser.thinking else 0
        if limit is not None and self._answer_tokens > limit and text and parser.answering:
            parser.fault = "cut_off"
        else:
            parser.feed(text, token)
        if parser.thinking:
            self._thought_tokens += count
            self.thought_too_long = 0 < self._request.thought_tokens <= self._thought_tokens
        if in_a_rut(self.tokens):
            parser.fault = "repetition"
        if parser.finished or self.thought_too_long:
            self.abandoned = True
            self.usage += Usage(decoded=self._decoded, decode_seconds=round(time.monotonic() - self._prefilled_at, 4))
        if parser.finished:
            self.tokens.clear()  # They hold more than the reply does.

    def _end(self, event: dict[str, Any]) -> None:
        self.ended, self.usage = True, self.usage_of(event["timings"])
        if event["stop_type"] == "eos":
            del self.tokens[-1:]  # The stop token was never evaluated, and the next segment brings its own.
        else:
            self.parser.fault = self.parser.fault or "cut_off"
