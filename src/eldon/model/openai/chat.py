"""A model behind `/v1/chat/completions`. The loop's validation and retry stand in for a grammar."""

import re
from contextlib import aclosing
from typing import Any

import msgspec

from eldon.core.events import Listener
from eldon.core.messages import ANSWER_TOOL, Profile, Reply, Usage
from eldon.model.client import Client, Rejected
from eldon.model.constraint import with_answer_tool
from eldon.model.offer import Offer
from eldon.model.openai.prompt import declarations, estimated_length, messages_in, tools_in
from eldon.model.openai.stream import Stream
from eldon.model.protocol import ContextOverflow, Request
from eldon.model.turnstile import Turnstile, slot_for

MAX_PARALLEL = 64
"""Requests at once to a server that has no slots to count."""

_CONTEXT_SIZE = re.compile(r"context (?:length|size|window)(?: is| of| only| \()* ?(\d+)", re.IGNORECASE)


class ChatModel:
    def __init__(self, client: Client, offer: Offer) -> None:
        self.client, self.slots, self._offer = client, offer.slots, offer
        self.profile = Profile("openai", offer.name, offer.context)
        self._turnstile = Turnstile(max(offer.slots - 1, 1) if offer.slots else MAX_PARALLEL)

    async def close(self) -> None:
        await self.client.close()

    def grammar(self, request: Request) -> str:
        return ""

    async def generate(self, request: Request, listen: Listener) -> tuple[Reply, Usage]:
        async with self._turnstile.turn(background=request.background):
            return await self.client.with_revival(lambda: self._generate(request, listen))

    async def _generate(self, request: Request, listen: Listener) -> tuple[Reply, Usage]:
        body = self._body(request)
        while True:
            try:
                return await self._stream(request, body, listen)
            except Rejected as refusal:
                if not (size := _CONTEXT_SIZE.search(str(refusal))):
                    raise
                # vLLM also refuses a prompt that fits, if it doesn't leave room for all of max_tokens.
                if body.pop("max_tokens", None) is None:
                    raise ContextOverflow(max(estimated_length(request.prompt), int(size[1])), int(size[1])) from None

    async def _stream(self, request: Request, body: dict[str, Any], listen: Listener) -> tuple[Reply, Usage]:
        stream = Stream(request, listen)
        async with aclosing(self.client.events("/v1/chat/completions", body)) as chunks:
            async for chunk in chunks:
                stream.take(chunk)
                if stream.parser.finished and not stream.ended:
                    break
        if not stream.ended and not stream.parser.finished:
            raise self.client.broke_off()
        return stream.parser.reply(), stream.usage()

    def _body(self, request: Request) -> dict[str, Any]:
        tools, limit = _tool_fields(request), request.max_tokens
        if not tools and request.answer.max_tokens:
            limit = min(limit, request.answer.max_tokens)
        body = {
            "model": self._offer.model,
            "messages": messages_in(request.prompt),
            "max_tokens": limit + request.thought_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
            **tools,
            **msgspec.to_builtins(request.sampling),
        }
        if request.answer.schema is not None and not request.tools:
            shape = {"name": "answer", "schema": request.answer.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        if self._offer.takes_template_options:
            body["chat_template_kwargs"] = {"enable_thinking": request.thought_tokens > 0}
        if slots := self._offer.slots:
            slot = slot_for(slots, background=request.background)
            body |= {"id_slot": slot, "return_progress": True, "timings_per_token": True}
        return body


def _tool_fields(request: Request) -> dict[str, Any]:
    declared, callable_ = tools_in(request.prompt), {spec.name for spec in request.tools}
    if not callable_:
        return {"tools": list(declared.values()), "tool_choice": "none"} if declared else {}
    # llama-server ignores the name of a forced tool, so the others are left out.
    tools = [tool for name, tool in declared.items() if name in callable_]
    must_call = request.must_call
    if request.answer.schema is not None and not must_call and ANSWER_TOOL not in callable_:
        # Servers apply `response_format` in place of tools, so the answer's schema rides on a tool of its own.
        tools, must_call = tools + declarations(with_answer_tool((), request.answer.schema)), True
    choice = "required" if must_call else "auto"
    return {"tools": tools, "tool_choice": choice, "parallel_tool_calls": request.max_calls > 1}
