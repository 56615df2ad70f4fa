"""Reading a request's JSON, within limits."""

import asyncio
import json
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request

from eldon.core.text import well_formed
from eldon.server.errors import ApiError, invalid

MAX_NESTING = 64
UPLOAD_SECONDS = 30

_NESTING = (dict, list)


async def read_json(request: Request, max_mb: int) -> Any:
    too_large = ApiError(413, f"The request is larger than {max_mb} MB.", code="request_too_large")
    if int(request.headers.get("content-length", 0)) > max_mb << 20:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_mb << 20:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise ApiError(408, f"The request didn't arrive within {UPLOAD_SECONDS} seconds.") from None
    try:
        return decoded(body)
    except ValueError as error:
        raise invalid(None, f"The body is not usable JSON: {error}.") from None


def decoded(data: bytearray | str) -> Any:
    """Raises ValueError."""
    too_deep = ValueError(f"it is nested more than {MAX_NESTING} deep")
    try:
        value = _parsed(data)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [[value]]
    for _ in range(MAX_NESTING + 1):
        level = [
            it for outer in level for it in (outer.values() if type(outer) is dict else outer) if type(it) in _NESTING
        ]
        if not level:
            return value
    raise too_deep


def _parsed(data: bytearray | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        # JavaScript clients that shorten a string may cut an emoji in half, which only the slower `json` accepts.
        return msgspec.json.decode(well_formed(json.dumps(json.loads(data), ensure_ascii=False)))
