"""Sending an exchange to its client: as one object, or as a stream of chunks."""

import asyncio
import json
import secrets
import time
from itertools import groupby
from typing import Any

import msgspec
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from eldon.core.messages import Call, Usage
from eldon.server.errors import ApiError
from eldon.server.exchange import Completion, Exchange

KEEP_ALIVE_SECONDS = 2
STALL_SECONDS = 60
"""A client that takes nothing for this long counts as gone."""

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


class Sender:
    def __init__(self, exchange: Exchange, model: str, scope: Scope, receive: Receive, send: Send) -> None:
        self._exchange, self._scope, self._receive, self._send = exchange, scope, receive, send
        self._identity = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}

    async def whole(self) -> None:
        await asyncio.wait([self._exchange.outcome])
        result = self._exchange.result()
        response = result.response() if isinstance(result, ApiError) else JSONResponse(self._completion(result))
        await response(self._scope, self._receive, self._send)

    async def streamed(self, *, with_usage: bool) -> None:
        exchange = self._exchange
        # Wait a moment before the status goes out, so that a quick failure gets its own.
        await exchange.wait(KEEP_ALIVE_SECONDS)
        text = self._new_text()
        if not text and exchange.outcome.done() and isinstance(exchange.result(), ApiError):
            await self.whole()
            return
        await self._send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        await self._write(self._chunk({"role": "assistant", "content": ""}) + text)
        while not exchange.outcome.done():
            await exchange.wait(KEEP_ALIVE_SECONDS)
            await self._write(self._new_text() or b": waiting\n\n")
        result = exchange.result()
        ending = _event(result.body()) if isinstance(result, ApiError) else self._ending(result, with_usage)
        await self._write(self._new_text() + ending + b"data: [DONE]\n\n", more=False)

    async def _write(self, data: bytes, *, more: bool = True) -> None:
        async with asyncio.timeout(STALL_SECONDS):
            await self._send({"type": "http.response.body", "body": data, "more_body": more})

    def _new_text(self) -> bytes:
        runs = groupby(self._exchange.take_text(), key=lambda piece: piece[0])
        return b"".join(self._chunk({field: "".join(text for _, text in run)}) for field, run in runs)

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None, **fields: Any) -> bytes:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return _event(self._identity | {"object": "chat.completion.chunk", "choices": choices} | fields)

    def _ending(self, done: Completion, with_usage: bool) -> bytes:
        chunks = [self._chunk({"tool_calls": [{"index": at} | _call(call)]}) for at, call in enumerate(done.calls)]
        chunks.append(self._chunk({}, done.finish_reason, eldon=_run(done)))
        # Clients that haven't asked for it trip over a chunk with no choice.
        return b"".join(chunks) + (self._chunk({}, choices=[], usage=_usage(done.usage)) if with_usage else b"")

    def _completion(self, done: Completion) -> dict[str, Any]:
        message: dict[str, Any] = {"role": "assistant", "content": done.content or (None if done.calls else "")}
        message |= {"reasoning_content": done.reasoning} if done.reasoning else {}
        message |= {"tool_calls": [_call(call) for call in done.calls]} if done.calls else {}
        choice = {"index": 0, "message": message, "finish_reason": done.finish_reason}
        fields = {"object": "chat.completion", "choices": [choice], "usage": _usage(done.usage), "eldon": _run(done)}
        return self._identity | fields


def _event(data: dict[str, Any]) -> bytes:
    # In ASCII, since some clients also split lines at U+2028 and U+0085.
    return f"data: {json.dumps(data, separators=(',', ':'))}\n\n".encode()


def _call(call: Call) -> dict[str, Any]:
    function = {"name": call.name, "arguments": msgspec.json.encode(call.arguments).decode()}
    return {"id": call.id, "type": "function", "function": function}


def _usage(usage: Usage) -> dict[str, Any]:
    prompt = usage.prefilled + usage.cached
    return {
        "prompt_tokens": prompt,
        "completion_tokens": usage.decoded,
        "total_tokens": prompt + usage.decoded,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
    }


def _run(done: Completion) -> dict[str, str]:
    return {"run_id": done.run_id, "status": done.status}
