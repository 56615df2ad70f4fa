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
        # JavaScript clients that shorten a string may cut an emoji in half, which only `json` accepts.
        value = msgspec.json.decode(well_formed(json.dumps(json.loads(data), ensure_ascii=False)))
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(MAX_NESTING):
        inside = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        if not (level := [item for items in inside for item in items]):
            return value
    raise too_deep
