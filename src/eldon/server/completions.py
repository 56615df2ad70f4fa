"""`/v1/chat/completions`."""

import asyncio
from contextlib import suppress

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from eldon.agent.runtime import Runtime
from eldon.server.access import is_loopback
from eldon.server.backend import Backend
from eldon.server.body import read_json
from eldon.server.continuation import Continuation
from eldon.server.exchange import Exchange
from eldon.server.replies import Sender
from eldon.server.request import ChatRequest, parse
from eldon.server.settings import ServeSettings
from eldon.server.stats import Stats
from eldon.server.tasks import model_name, refuse_if_hopeless, task_for


class Completions:
    def __init__(self, runtime: Runtime, settings: ServeSettings, backend: Backend, stats: Stats) -> None:
        self._runtime, self._settings, self._backend, self._stats = runtime, settings, backend, stats
        self._exchanges: set[Exchange] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = Request(scope, receive)
        with self._backend.queue.place():
            request = parse(await read_json(http, self._settings.max_body_mb))
            task = task_for(request, self._runtime.settings.max_turns)
            if self._backend.context:
                refuse_if_hopeless(task, self._backend.context)
            continuation = Continuation(self._runtime, task, _client(http, request))
            self._exchanges.add(exchange := Exchange(task, continuation, self._backend.queue, self._stats))
            # With the body read, the only thing left to receive is that the client has gone.
            gone = asyncio.ensure_future(receive())
            gone.add_done_callback(lambda _: exchange.stop())
            sender = Sender(exchange, model_name(task), scope, receive, send)
            with_usage = bool(request.stream_options and request.stream_options.include_usage)
            try:
                with suppress(TimeoutError):  # The client has stalled.
                    await (sender.streamed(with_usage=with_usage) if request.stream else sender.whole())
            finally:
                gone.cancel()
                await asyncio.wait([exchange.outcome])
                self._exchanges.discard(exchange)

    def stop(self) -> None:
        for exchange in self._exchanges:
            exchange.stop()


def _client(http: Request, request: ChatRequest) -> list[str | None]:
    address = http.client.host if http.client and not is_loopback(http.client.host) else None
    return [address, request.safety_identifier or request.user, http.headers.get("x-openwebui-user-id")]
