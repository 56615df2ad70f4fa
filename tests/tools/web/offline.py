"""Fixtures that keep a test on its own loopback servers."""

import os
import socket
from contextlib import ExitStack

import pytest

from tests.support.loopback import loopback


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """The names looked up. Those that end in .test are this computer, and no other exists."""
    asked, real = [], socket.getaddrinfo

    def look_up(host, port, *args, **kwargs):
        asked.append(name := host.decode() if isinstance(host, bytes) else host)
        if name not in ("127.0.0.1", "localhost") and not name.endswith(".test"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", port, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    return asked


@pytest.fixture
def serve():
    """`serve(respond)` starts a site. Instead of a function, `respond` may be the one answer."""
    with ExitStack() as stack:
        yield lambda respond: stack.enter_context(loopback(respond if callable(respond) else lambda _: respond))
