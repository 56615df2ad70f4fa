"""Sending a request that the model chose, and following its redirects, all through the gate."""

from collections.abc import Mapping

import httpx2

from eldon.core.errors import ToolError
from eldon.safety.gate import ApprovalNeeded, Gate
from eldon.safety.urls import completed
from eldon.tools.web.client import Client, NoReply, Reply

MAX_REDIRECTS = 10

_HARMLESS_METHODS = ("GET", "HEAD")
_HEADERS_FOR_ANY_HOST = {"host", "cookie", "accept", "accept-encoding", "user-agent"}


async def send(
    client: Client, gate: Gate, url: str, method: str = "GET", headers: Mapping[str, str] = {}, body: str = ""
) -> Reply:
    """The last reply. It is a redirect only if following it would be unsafe."""
    url, session = completed(url.strip()), client.session(gate)
    payload = "".join(f"{name}: {value}\n" for name, value in headers.items()) + body
    try:
        request = session.request(method, url, headers=httpx2.Headers(headers, "utf-8"), content=body or None)
        gate.request(method, url, payload)
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"That is not a valid URL: {error}") from None
    try:
        reply = await session.send(request)
    except NoReply as error:
        advice = (
            "Try later, or another source." if method in _HARMLESS_METHODS else "Check its effect before resending."
        )
        raise ToolError(f"{error} {advice}") from None

    for _ in range(MAX_REDIRECTS):
        if (onward := reply.response.next_request) is None:
            return reply
        if not _same_site(reply.response.url, onward.url):
            if onward.method not in _HARMLESS_METHODS or "Content-Length" in onward.headers:
                return reply
            # A key can be in a header of any name. The cookies left by now are the new host's own.
            for name in set(onward.headers) - _HEADERS_FOR_ANY_HOST:
                del onward.headers[name]
        try:
            gate.request(onward.method, str(onward.url), payload, redirected_from=url)
            reply = await session.send(onward)
        except (ApprovalNeeded, ToolError):
            # A yes runs the tool again, and an error invites the model to: either would repeat the effect.
            if method in _HARMLESS_METHODS:
                raise
            return reply
    if reply.response.next_request and method in _HARMLESS_METHODS:
        raise ToolError(f"It redirects more than {MAX_REDIRECTS} times. Try another source.")
    return reply


def _same_site(before: httpx2.URL, after: httpx2.URL) -> bool:
    """The same host and port, and no step down from https."""
    return (before.host, before.port) == (after.host, after.port) and after.scheme in (before.scheme, "https")
