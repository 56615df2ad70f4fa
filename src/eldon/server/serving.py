"""Listening, and stopping cleanly."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from eldon.agent.runtime import Runtime
from eldon.core.errors import EldonError
from eldon.server.access import Access, is_loopback
from eldon.server.app import Api
from eldon.server.settings import ServeSettings

_GRACE_SECONDS = 3
_IDLE_SECONDS = 120
"""Longer than clients keep a connection, so that none sends a request into one that is closing."""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command handles them, by cancelling its task."""
        yield


@asynccontextmanager
async def serving(
    runtime: Runtime, settings: ServeSettings, doing: Callable[[], str]
) -> AsyncIterator[tuple[str, Api]]:
    """Serve the API and the page while the block runs. Yields the URL. `doing` tells how set-up is getting on."""
    with _listener(settings) as listener:
        address, port = listener.getsockname()[:2]
        api = Api(runtime, settings, Access(settings, on_loopback=is_loopback(address)), doing)
        config = uvicorn.Config(
            api.app,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = _Server(config)
        served = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://{f'[{address}]' if ':' in address else address}:{port}", api
        finally:
            server.should_exit = True
            api.completions.stop()
            await api.desk.close()
            await served


def _listener(settings: ServeSettings) -> socket.socket:
    host = settings.host.strip("[]")
    try:
        # Sorted, so that a name with both kinds of address gets the IPv4 one, which every client tries.
        family, *_, address = min(socket.getaddrinfo(host, settings.port, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError):
        raise EldonError(f"{settings.host!r} is not an address of this computer.") from None
    if not is_loopback(str(address[0])) and not settings.api_key:
        raise EldonError(
            f"Other computers can reach {settings.host}, so it needs a key: set --api-key or ELDON_SERVE_API_KEY."
        )
    try:
        listener = socket.create_server(address[:2], family=family)
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise EldonError(f"Can't listen on {settings.host}, port {settings.port}: {why}. Try another --port.") from None
    # Connections inherit it. Without it, a token that follows the headers waits 40 ms for their acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
