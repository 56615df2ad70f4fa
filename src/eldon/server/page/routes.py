"""The routes under /page. Each is a typed method, whose arguments come from the query or a JSON body."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from eldon.agent.runtime import Runtime
from eldon.core.errors import EXPECTED, explain
from eldon.server.backend import Backend
from eldon.server.body import read_json
from eldon.server.errors import ApiError, invalid
from eldon.server.page.assets import HEADERS
from eldon.server.page.chat import Chat
from eldon.server.page.desk import Desk
from eldon.server.page.panels import Memory, Schedules, Setup
from eldon.server.page.runs import Runs
from eldon.server.stats import Stats

_MAX_BODY_MB = 8

Method = Callable[..., Awaitable[Any]]


def page_routes(runtime: Runtime, desk: Desk, backend: Backend, stats: Stats, doing: Callable[[], str]) -> list[Route]:
    runs, chat = Runs(runtime, desk, backend), Chat(runtime, desk, backend)
    schedules, memory, setup = Schedules(runtime, desk), Memory(runtime), Setup(runtime, backend, stats, doing)
    reading: dict[str, Method] = {
        "runs": runs.listing,
        "feed": runs.feed,
        "prompt": runs.prompt,
        "diff": runs.diff,
        "conversations": chat.conversations,
        "conversation": chat.conversation,
        "schedules": schedules.listing,
        "memories": memory.search,
        "pulse": setup.pulse,
        "state": setup.state,
        "tools": setup.tools,
    }
    acting: dict[str, Method] = {
        "send": chat.send,
        "stop": runs.stop,
        "answer": runs.answer,
        "resume": runs.resume,
        "undo": runs.undo,
        "run-schedule": schedules.run,
        "enable-schedule": schedules.enable,
        "forget": memory.forget,
        "withdraw": setup.withdraw,
    }

    async def attach(request: Request) -> Response:
        query = request.query_params
        return await _answered(chat.attach(query.get("name", ""), query.get("continues", ""), request.stream()))

    return [
        *(_route(name, method, "GET") for name, method in reading.items()),
        *(_route(name, method, "POST") for name, method in acting.items()),
        Route("/page/attach", attach, methods=["POST"]),
    ]


def _route(name: str, method: Method, verb: str) -> Route:
    types = get_type_hints(method, include_extras=True)
    fields: list[Any] = [
        (each.name, types[each.name], msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in inspect.signature(method).parameters.values()
    ]
    shape = msgspec.defstruct(name, fields)

    async def respond(request: Request) -> Response:
        given = dict(request.query_params) if verb == "GET" else await read_json(request, _MAX_BODY_MB)
        try:
            arguments = msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            raise invalid(None, f"{error}.") from None
        return await _answered(method(**msgspec.structs.asdict(arguments)))

    return Route(f"/page/{name}", respond, methods=[verb])


async def _answered(work: Awaitable[Any]) -> Response:
    try:
        return Response(msgspec.json.encode(await work), headers=HEADERS, media_type="application/json")
    except (ClientDisconnect, TimeoutError):
        raise ApiError(408, "The request didn't arrive whole.") from None
    except EXPECTED as error:
        raise ApiError(409, explain(error)) from None
