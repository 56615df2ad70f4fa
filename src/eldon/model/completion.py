"""A model behind llama-server's `/completion`, under our own grammar."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace as changed

from eldon.core.events import Listener, Progress
from eldon.core.messages import Profile, Prompt, Reply, Usage
from eldon.model.client import Client, Rejected
from eldon.model.constraint import Constraint
from eldon.model.dialects import COMPLETION_DIALECTS
from eldon.model.generation import Generation
from eldon.model.prefixes import KeptPrefixes
from eldon.model.protocol import BackendError, Request
from eldon.model.turnstile import Turnstile, slot_for

_CANARY_TOKEN = 4242
_MAX_PROVEN = 1024


def flattened(prompt: Prompt) -> list[int | str]:
    return [item for piece in prompt for item in (piece if isinstance(piece, list) else [piece])]


@lru_cache(maxsize=32)
def _grammar(dialect: str, encoded_constraint: bytes) -> str:
    return COMPLETION_DIALECTS[dialect].grammar(msgspec.json.decode(encoded_constraint, type=Constraint))


class CompletionModel:
    def __init__(self, client: Client, profile: Profile, slots: int) -> None:
        self.client, self.profile = client, profile
        self._dialect = COMPLETION_DIALECTS[profile.dialect]
        self.slots = slots
        self._turnstile = Turnstile(max(slots - 1, 1))
        self._proven: set[int] = set()
        self.prefixes: KeptPrefixes | None = None
        """Only a server that ELDON launched has a folder for them."""

    async def close(self) -> None:
        await self.client.close()

    def grammar(self, request: Request) -> str:
        return _grammar(self.profile.dialect, msgspec.json.encode(Constraint.of(request)))

    async def generate(self, request: Request, listen: Listener) -> tuple[Reply, Usage]:
        async with self._turnstile.turn(background=request.background):
            return await self.client.with_revival(lambda: self._generate(request, listen))

    async def prove_grammar(self, request: Request) -> Usage:
        """Raise BackendError, naming the tool at fault, unless the server loads `request`'s grammar."""
        grammar = self.grammar(request)
        if not grammar or hash(grammar) in self._proven:
            return Usage()
        if usage := await self._canary(request):
            self._proven = {hash(grammar), *(self._proven if len(self._proven) < _MAX_PROVEN else ())}
            return usage
        broken = [spec.name for spec in request.tools if not await self._canary(replace(request, tools=(spec,)))]
        raise BackendError(f"llama-server can't load the grammar for {', '.join(broken) or 'this request'}.")

    async def _canary(self, request: Request) -> Usage | None:
        """Older servers ignore a broken grammar, so give ours a root that shows whether it was obeyed."""
        grammar = f"root ::= <[{_CANARY_TOKEN}]>\nproved-{self.grammar(request)}"
        try:
            # The real prompt, so that the work of reading it is not wasted.
            reply = await self.client.json("/completion", self._body(request, grammar, 1) | {"stream": False})
        except Rejected as refusal:
            if refusal.status != 400:
                raise
            return None
        return Generation.usage_of(reply["timings"]) if reply["tokens"] == [_CANARY_TOKEN] else None

    async def _generate(self, request: Request, listen: Listener) -> tuple[Reply, Usage]:
        ahead = await self._prepare_prefix(request, listen)
        ahead += await self.prove_grammar(request) if request.foreign_schemas else Usage()
        generation = Generation(self._dialect.parser(request, listen), request)
        usage = await self._stream(request, generation, listen)
        if generation.thought_too_long and (thought_end := self._dialect.thought_end):
            generation.end_thought(thought_end)
            rest = replace(request, prompt=[*request.prompt, list(generation.tokens)], thought_tokens=0)
            more = await self._stream(rest, generation, listen)
            usage += Usage(decoded=more.decoded, decode_seconds=more.prefill_seconds + more.decode_seconds)
        early = min(ahead.prefilled, usage.cached)
        usage += Usage(prefilled=early, cached=-early, prefill_seconds=ahead.prefill_seconds)
        return changed(generation.parser.reply(), tokens=tuple(generation.tokens)), usage

    async def _prepare_prefix(self, request: Request, listen: Listener) -> Usage:
        if self.prefixes is None or not request.fixed:
            return Usage()
        slot = max(slot_for(self.slots, background=request.background), 0)
        prefix = request.prompt[: request.fixed]

        async def prefill() -> Usage:
            body = self._body(replace(request, prompt=prefix), "", 1) | {"id_slot": slot}
            async with aclosing(self._events(body, listen)) as events:
                async for event in events:
                    if event.get("stop"):
                        return Generation.usage_of(event["timings"])
            raise self.client.broke_off()

        # A lone slot that is overwritten this way isn't parked first, and background work must spare a chat's.
        may_replace = request.afresh and not (request.background and self.slots == 1)
        return await self.prefixes.prepare(slot, prefix, prefill, may_replace=may_replace)

    async def _events(self, body: dict[str, Any], listen: Listener) -> AsyncGenerator[dict[str, Any]]:
        async with aclosing(self.client.events("/completion", body)) as events:
            async for event in events:
                if progress := event.get("prompt_progress"):
                    listen(Progress(progress["processed"], progress["total"]))
                yield event

    async def _stream(self, request: Request, generation: Generation, listen: Listener) -> Usage:
        body = self._body(request, self.grammar(request), request.max_tokens + request.thought_tokens)
        generation.begin()
        async with aclosing(self._events(body, listen)) as events:
            async for event in events:
                generation.take(event)
                if generation.abandoned:
                    return generation.usage
        if not generation.ended:
            raise self.client.broke_off()
        return generation.usage

    def _body(self, request: Request, grammar: str, limit: int) -> dict[str, Any]:
        return {
            "prompt": flattened(request.prompt),
            "grammar": grammar,
            "n_predict": limit,
            "id_slot": slot_for(self.slots, background=request.background),
            "stream": True,
            "cache_prompt": True,
            "return_tokens": True,
            "return_progress": True,
            **msgspec.to_builtins(self._dialect.retry_sampling if request.retrying else self._dialect.sampling),
            **msgspec.to_builtins(request.sampling),
        }
