"""A raw HTTP call, for APIs."""

import json
import re
from typing import Any

import msgspec

from eldon.core.errors import ToolError
from eldon.core.text import count, one_line
from eldon.core.threads import in_thread
from eldon.tools.context import ToolContext
from eldon.tools.web.client import Client, Reply
from eldon.tools.web.content import media_type, text_of, with_warning
from eldon.tools.web.gated import send

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[^u])+")
_OUR_HEADERS = ("host", "content-length", "transfer-encoding", "accept-encoding")
_TELLING_HEADERS = ("Location", "Link", "Retry-After", "Allow", "WWW-Authenticate")


async def call(ctx: ToolContext, method: str, url: str, body: Any, headers: dict[str, str]) -> str:
    headers = _checked(headers)
    if not isinstance(body, str):
        # Small models fill in {} where they mean no body.
        body = msgspec.json.encode(body).decode() if body or method in ("POST", "PUT", "PATCH") else ""
    if body and "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = _type_of(body)
    reply = await send(ctx.resources.get(Client), ctx.gate, url, method, headers, body)
    text = await in_thread(_described, reply, method)
    if reply.response.is_error:
        raise ToolError(text)
    return text


def _checked(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if name.lower() in _OUR_HEADERS:
            raise ToolError(f"Leave out the header {name}: it is set for you.")
        if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
            raise ToolError(f"The header {name!r} is not valid. Give a name, and a value on one line.")
    return {name: value.strip() for name, value in headers.items()}


def _type_of(body: str) -> str:
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
    except msgspec.DecodeError:
        is_form = re.fullmatch(r"[^\s=&]+=\S*", body)
        return "application/x-www-form-urlencoded" if is_form else "text/plain; charset=utf-8"
    return "application/json"


def _described(reply: Reply, method: str) -> str:
    headers = reply.response.headers
    shown = list(headers) if method == "HEAD" else [name for name in _TELLING_HEADERS if name in headers]
    lines = [f"HTTP {reply.status}", *(f"{name}: {one_line(headers[name], 2000)}" for name in shown)]
    if reply.response.next_request:
        lines.append(f"[The {method} was sent. Where it redirects to was not read.]")
    if (text := text_of(reply)) is None:
        text = f"[{count(len(reply.body), 'byte')} of {media_type(reply) or 'binary data'}]"
    return "\n".join([*lines, with_warning(_compact(text), reply)]).rstrip()


def _compact(text: str) -> str:
    """JSON without indentation or needless escapes, which can be half of its tokens. Numbers keep every digit."""
    try:
        tight = msgspec.json.format(text, indent=-1)
    except (msgspec.DecodeError, RecursionError):
        return text
    return _ESCAPES.sub(lambda run: json.dumps(json.loads(f'"{run[0]}"'), ensure_ascii=False)[1:-1], tight)
