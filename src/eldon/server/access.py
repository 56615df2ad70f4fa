"""Who gets in. A web page can make the user's browser send requests here, so the address alone proves nothing."""

import hmac
import ipaddress
import re
import socket
from collections.abc import Callable, Container

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from eldon.server.errors import ApiError
from eldon.server.settings import ServeSettings

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")


class Guard:
    """Middleware that lets a request through unless `refusal` finds a reason."""

    def __init__(
        self, app: ASGIApp, refusal: Callable[[Headers], ApiError | None], exempt: Container[str] = ()
    ) -> None:
        self._app, self._refusal, self._exempt = app, refusal, exempt

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        error = None if scope["path"] in self._exempt else self._refusal(Headers(scope=scope))
        await (error.response() if error else self._app)(scope, receive, send)


class Access:
    def __init__(self, settings: ServeSettings, *, on_loopback: bool) -> None:
        self._key, self._on_loopback = settings.api_key, on_loopback
        machine = socket.gethostname()
        own_names = () if on_loopback else (machine, f"{machine.removesuffix('.local')}.local")
        self._names = {name.lower() for name in ("localhost", settings.host, *own_names, *settings.hosts)}
        self.origins = [origin.lower().rstrip("/") for origin in settings.origins]

    def foreign(self, headers: Headers) -> ApiError | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(host):
            return ApiError(403, "This server doesn't go by that name. To allow it, add it to hosts under [serve].")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}", *self.origins):
            return ApiError(403, "That web page may not use this server. To allow it, add it to origins under [serve].")
        return None

    def keyless(self, headers: Headers) -> ApiError | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        if not self._key or hmac.compare_digest(given.encode("latin-1"), self._key.encode()):
            return None
        why = "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
        return ApiError(401, why, code="invalid_api_key", www_authenticate="Bearer")

    def _is_ours(self, host: str) -> bool:
        """Anyone can point a name of their own at this computer, but not a number."""
        parts = _AUTHORITY.fullmatch(host)
        name = (parts[1] or parts[2]) if parts else ""
        return name in self._names or (is_loopback(name) if self._on_loopback else _address(name) is not None)


def is_loopback(text: str) -> bool:
    address = _address(text)
    return address is not None and address.is_loopback


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
