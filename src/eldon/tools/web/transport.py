"""Where a request's connection goes: to an address that the gate has passed, or to the user's proxy."""

import ssl
from urllib.request import getproxies, proxy_bypass

import httpx2

from eldon.safety.gate import Gate, is_public
from eldon.safety.network import UnknownHost, vetted_addresses
from eldon.safety.urls import LOOPBACK_NAMES

_USUAL_PORTS = {"http": 80, "https": 443}
# A pool knows a connection by its address, and would reuse one whose certificate was checked for another name.
_NO_REUSE = httpx2.Limits(max_keepalive_connections=0)


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, tls: ssl.SSLContext, gate: Gate | None) -> None:
        """Without a gate it is for a service that the user configured."""
        self._tls, self._gate = tls, gate

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, proxy = request.url, _proxy_for(request.url)
        if self._gate is None:
            return await self._send(request, proxy)
        host, port = url.raw_host.decode(), _USUAL_PORTS[url.scheme] if url.port is None else url.port
        try:
            addresses = await vetted_addresses(self._gate, host, port)
        except UnknownHost:
            if not proxy:
                raise
            addresses = []
        if not proxy or not all(map(is_public, addresses)):
            return await self._send_to(addresses, request)
        # The proxy looks the name up again. Only a certificate ties its answer to the public host that we saw.
        if not addresses or url.scheme != "https":
            self._gate.connection(host, port, None)
        return await self._send(request, proxy)

    async def _send_to(self, addresses: list[str], request: httpx2.Request) -> httpx2.Response:
        """The name stays in the Host header and in the TLS handshake."""
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=addresses[0]),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
        )
        try:
            return await self._send(pinned, None)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            if len(addresses) == 1:
                raise
            return await self._send_to(addresses[1:], request)

    async def _send(self, request: httpx2.Request, proxy: str | None) -> httpx2.Response:
        return await httpx2.AsyncHTTPTransport(self._tls, limits=_NO_REUSE, proxy=proxy).handle_async_request(request)


def _proxy_for(url: httpx2.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or url.host in LOOPBACK_NAMES or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
