"""The way to an MCP server, and what it can tell of a failure."""

from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from eldon.core.errors import explain
from eldon.core.home import Home
from eldon.core.text import one_line
from eldon.tools.mcp.config import Server

_SHORTEST_SECRET = 6
_LOG_LINES_SEARCHED = 30


class Transport:
    def __init__(self, name: str, server: Server, home: Home) -> None:
        self._server = server
        self._log = home.root / "logs" / f"mcp-{name}.log"
        # Not the workspace: `npx` and `python -m` would run what the model put there, outside the sandbox.
        self._folder = home.root / "mcp" / name
        self._refusal = ""

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        server = self._server
        if server.command:
            for folder in (self._folder, self._log.parent):
                folder.mkdir(parents=True, exist_ok=True)
            launch = StdioServerParameters(
                command=server.command, args=list(server.args), env=server.env, cwd=self._folder / server.cwd
            )
            with self._log.open("w", encoding="utf-8") as log:
                async with stdio_client(launch, log) as streams:
                    yield streams
        elif server.type == "sse":
            async with sse_client(server.url, server.headers, server.timeout_seconds) as streams:
                yield streams
        else:
            # No timeout here: the session has its own, and the server's stream of notices may be silent for hours.
            http = httpx2.AsyncClient(headers=server.headers, timeout=None, event_hooks={"response": [self._note]})
            async with http, streamable_http_client(server.url, http_client=http) as streams:
                yield streams

    def why(self, error: BaseException) -> str:
        """`error` in a sentence or two, without the server's keys: they must reach neither model nor journal."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        text = (str(error) if isinstance(error, MCPError) else explain(error)).rstrip(". ") + f"{self._refusal}."
        if self._server.command and self._log.exists():
            with self._log.open(encoding="utf-8", errors="replace") as log:
                newest_first = [line for line in reversed(deque(log, _LOG_LINES_SEARCHED)) if line.strip()]
            if newest_first:
                said = next((line for line in newest_first if "error" in line.lower()), newest_first[0])
                text += f" Its log, {self._log.name}, says: {said}"
        tokens = (word for value in self._server.headers.values() for word in value.split()[-1:])
        for secret in sorted({*self._server.env.values(), *tokens, self._server.url}, key=len, reverse=True):
            text = text.replace(secret, "…") if len(secret) >= _SHORTEST_SECRET else text
        return one_line(text, 500)

    async def _note(self, response: httpx2.Response) -> None:
        """The SDK's errors leave out the status, which is what tells a wrong key from a wrong address."""
        if response.request.method == "POST":
            self._refusal = f" (HTTP {response.status_code})" if response.is_error else ""
