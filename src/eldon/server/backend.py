"""What the server needs of the model's own server, and the routes that pass through to it."""

from contextlib import suppress
from functools import partial
from itertools import groupby

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from eldon.agent.runtime import Runtime
from eldon.core.errors import EXPECTED, explain
from eldon.core.messages import Profile
from eldon.model.client import Client, Rejected, Unreachable
from eldon.model.openai.chat import MAX_PARALLEL
from eldon.model.protocol import BackendError, Served
from eldon.server.body import read_json
from eldon.server.errors import ApiError
from eldon.server.queue import Queue
from eldon.server.settings import ServeSettings

PASSED = {
    **dict.fromkeys(("/props", "/metrics"), "GET"),
    **dict.fromkeys(("/tokenize", "/detokenize", "/embedding", "/embeddings", "/v1/embeddings"), "POST"),
}
"""Nothing else gets through: other routes would reach slot files, others' prompts, or the model without the gate."""
RUNS_PER_SLOT = 2
"""While one run's tool works, another can use the model. With more, they would evict each other's cache."""


class Backend:
    def __init__(self, runtime: Runtime, settings: ServeSettings) -> None:
        self._runtime, self._settings = runtime, settings
        self.queue = Queue(settings.max_queue, self._capacity)
        self.profile: Profile | None = None
        self.slots: int | None = None

    @property
    def context(self) -> int | None:
        return self.profile.context if self.profile else None

    async def connect(self) -> None:
        if self.profile is None:
            model = await self._runtime.model()
            self.profile, self.slots = model.profile, model.slots if isinstance(model, Served) else None

    async def condition(self) -> str:
        """In words, and without starting anything."""
        if self.profile is None:
            return "Not reached yet"
        try:
            client = await self._client()
            with suppress(Rejected):  # It answers, though not on this route.
                await client.json("/health")
        except Unreachable as error:
            return str(error) if self._runtime.settings.backend else "Stopped while idle. The next message starts it."
        except BackendError as error:
            return str(error)
        return f"Up, at {client.address.url}"

    async def detokenized(self, tokens: list[int | str], model: str) -> str | None:
        """None unless that very model's server is up."""
        if self.profile and self.profile.name == model:
            with suppress(BackendError):
                client, parts = await self._client(), list[object]()
                for is_text, run in groupby(tokens, lambda token: isinstance(token, str)):
                    items = list(run)
                    parts += items if is_text else [(await client.json("/detokenize", {"tokens": items}))["content"]]
                return "".join(map(str, parts))
        return None

    async def health(self, request: Request) -> Response:
        try:
            return await self._fetched(await self._client(), "/health", None)
        except EXPECTED as error:
            lacks_the_route = isinstance(error, Rejected) and error.status == 404
            # ELDON's own server stops when it is idle, and the next request starts it again.
            if lacks_the_route or (isinstance(error, Unreachable) and not self._runtime.settings.backend):
                return JSONResponse({"status": "ok"})
            raise ApiError(503, explain(error)) from None

    async def passed(self, request: Request) -> Response:
        with self.queue.place():
            body = await read_json(request, self._settings.max_body_mb) or {} if request.method == "POST" else None
            try:
                fetch = partial(self._fetched, client := await self._client(), request.url.path, body)
                # A monitor that polls must not keep the model in memory.
                return await (fetch() if request.url.path == "/metrics" else client.with_revival(fetch))
            except Rejected as refusal:
                # A refusal of ELDON's key is not the client's fault.
                is_theirs = refusal.status >= 400 and refusal.status not in (401, 403)
                raise ApiError(refusal.status if is_theirs else 502, explain(refusal)) from None
            except EXPECTED as error:
                raise ApiError(503, explain(error)) from None

    async def _capacity(self) -> int:
        await self.connect()
        return self._settings.parallel or (self.slots * RUNS_PER_SLOT if self.slots else MAX_PARALLEL)

    async def _client(self) -> Client:
        model = await self._runtime.model()
        if not isinstance(model, Served):
            raise BackendError("This model has no server.")
        return model.client

    @staticmethod
    async def _fetched(client: Client, path: str, body: object) -> Response:
        async with client.open(path, body) as reply:
            return Response(await reply.aread(), media_type=reply.headers.get("content-type"))
