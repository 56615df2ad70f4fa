"""The routes, and the guards in front of them."""

import time
from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from eldon.agent.runtime import Runtime
from eldon.server.access import Access, Guard
from eldon.server.backend import PASSED, Backend
from eldon.server.completions import Completions
from eldon.server.errors import ApiError
from eldon.server.page.assets import asset_routes
from eldon.server.page.desk import Desk
from eldon.server.page.routes import page_routes
from eldon.server.settings import ServeSettings
from eldon.server.stats import Stats
from eldon.server.tasks import AGENT, PLAIN


class Api:
    def __init__(self, runtime: Runtime, settings: ServeSettings, access: Access, doing: Callable[[], str]) -> None:
        self.backend, self._stats = Backend(runtime, settings), Stats()
        self.completions = Completions(runtime, settings, self.backend, self._stats)
        self._started = int(time.time())
        routes = [Route(path, self.backend.passed, methods=[method]) for path, method in PASSED.items()]
        for prefix in ("/v1", ""):  # People leave /v1 out of a base URL as often as not.
            routes += [
                Route(f"{prefix}/chat/completions", self.completions, methods=["POST"]),
                Route(f"{prefix}/models", self._models),
                Route(f"{prefix}/models/{{name:path}}", self._model),
                Route(f"{prefix}/stats", self._figures),
                Route(f"{prefix}/health", self.backend.health),
            ]
        self.desk, assets = Desk(self._stats), asset_routes()
        routes += [*assets, *page_routes(runtime, self.desk, self.backend, self._stats, doing)]
        middleware = [
            Middleware(Guard, access.foreign),
            # Before the key, which a browser leaves out when it asks whether it may send one.
            Middleware(CORSMiddleware, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"]),
            # The page's own files hold nothing of the user's, and it is the page that asks for the key.
            Middleware(Guard, access.keyless, {route.path for route in assets}),
        ]
        handlers = dict.fromkeys((ApiError, HTTPException, Exception), _explained)
        self.app = Starlette(routes=routes, middleware=middleware, exception_handlers=handlers)

    async def _models(self, request: Request) -> Response:
        return JSONResponse({"object": "list", "data": [self._described(name) for name in (AGENT, PLAIN)]})

    async def _model(self, request: Request) -> Response:
        return JSONResponse(self._described(PLAIN if request.path_params["name"] == PLAIN else AGENT))

    def _described(self, name: str) -> dict[str, Any]:
        described = {"id": name, "object": "model", "created": self._started, "owned_by": "eldon"}
        return described | ({"context_length": self.backend.context} if self.backend.context else {})

    async def _figures(self, request: Request) -> Response:
        backend = self.backend
        load = {"requests_active": backend.queue.active, "requests_queued": backend.queue.waiting}
        return JSONResponse(self._stats.figures(backend.context) | load | {"slots": backend.slots})


async def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = ApiError(error.status_code, f"{error.detail}: {request.method} {request.url.path}")
    elif not isinstance(error, ApiError):
        error = ApiError(500, "ELDON failed. Its terminal has the details.", x_should_retry="false")
    return error.response()
