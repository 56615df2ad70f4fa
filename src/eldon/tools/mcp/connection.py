"""A session with an MCP server, through the official SDK."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from eldon import __version__
from eldon.core.errors import EldonError, ToolError
from eldon.core.home import Home
from eldon.core.messages import Arguments, Schema
from eldon.core.text import one_line
from eldon.core.tool import checked_parameters
from eldon.tools.mcp.config import Server
from eldon.tools.mcp.transport import Transport

T = TypeVar("T")

MAX_TOOLS = 500

_SDK_LOGGERS = ("mcp", "client")


class Listed(NamedTuple):
    name: str
    description: str
    parameters: Schema
    problem: str


class Connection:
    def __init__(self, name: str, server: Server, home: Home) -> None:
        self._name, self._seconds, self._transport = name, server.timeout_seconds, Transport(name, server, home)
        self._faults: dict[str, str] = {}
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        # The SDK has to be entered and left by one task, and calls come from many.
        self._holder = asyncio.create_task(self._hold())
        for logger in map(logging.getLogger, _SDK_LOGGERS):
            # Otherwise each stray line from a server becomes a traceback on the terminal.
            logger.handlers = logger.handlers or [logging.NullHandler()]

    @property
    def is_open(self) -> bool:
        return not (self._holder.done() or self._closing.is_set())

    async def ready(self) -> None:
        try:
            await self._answer(asyncio.shield(self._client), "")
        except ToolError:
            await self.close()
            raise

    async def tools(self) -> list[Listed]:
        client = self._client.result()

        async def every_page() -> list[types.Tool]:
            page = await client.list_tools()
            found = list(page.tools)
            while page.next_cursor and len(found) <= MAX_TOOLS:
                page = await client.list_tools(cursor=page.next_cursor)
                found += page.tools
            return found

        found = await self._answer(every_page(), "") if client.server_capabilities.tools else []
        if len(found) > MAX_TOOLS:
            raise ToolError(f"The MCP server {self._name} has over {MAX_TOOLS} tools, which is too many.")
        return [Listed(t.name, t.description or "", t.input_schema, self._faults.get(t.name, "")) for t in found]

    async def call(self, tool: str, arguments: Arguments) -> str:
        result = await self._answer(
            self._client.result().call_tool(tool, arguments), " The call may have taken effect."
        )
        text = "\n".join(map(_as_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise ToolError(text or f"{tool} failed, and gave no reason.")
        return text or "[Finished, with no output]"

    async def close(self) -> None:
        if not self._client.done() and not self._closing.is_set():
            self._holder.cancel()
        self._closing.set()
        await asyncio.wait([self._holder])

    async def _hold(self) -> Exception | None:
        """Keep the session open, and return what broke it."""
        about = types.Implementation(name="eldon", version=__version__)
        try:
            async with Client(
                self._transport.streams(), client_info=about, validate_tool_results=False, middleware=[self._sift]
            ) as client:
                self._client.set_result(client)
                await self._closing.wait()
        except Exception as error:
            return error
        return None

    async def _sift(self, message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        """Take faulty schemas out of a listing: for one of them, the SDK would reject it whole."""
        result = await send(message)
        if message.method != "tools/list":
            return result
        return result | {"tools": [self._sound(each) for each in result.get("tools", ()) if isinstance(each, dict)]}

    def _sound(self, listed: dict[str, Any]) -> dict[str, Any]:
        name = str(listed.get("name"))
        self._faults.pop(name, None)
        try:
            parameters = checked_parameters(listed.get("inputSchema") or {})
        except EldonError as error:
            parameters, self._faults[name] = {"type": "object"}, one_line(str(error), 200)
        return {"name": name, "description": str(listed.get("description") or ""), "inputSchema": parameters}

    async def _answer(self, request: Awaitable[T], caution: str) -> T:
        """What `request` gives, or one clear error, whether the server is slow, refuses or is gone."""
        pending, seconds = asyncio.ensure_future(request), self._seconds
        try:
            await asyncio.wait([pending, self._holder], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if pending.done():
                return pending.result()
            if not self._holder.done():
                await self.close()  # It may be stuck for good, so the next call starts afresh.
                raise ToolError(f"The MCP server {self._name} did not answer in {seconds:g} seconds.{caution}")
            raise ConnectionClosedError(types.CONNECTION_CLOSED, "Connection closed")
        except (ConnectionClosedError, SessionNotFoundError) as closed:
            await self.close()
            cause = None if self._holder.cancelled() else self._holder.result()
            why = self._transport.why(cause or closed)
            raise ToolError(f"The MCP server {self._name} is down: {why}{caution}") from None
        except (MCPError, ValueError) as error:
            raise ToolError(f"The MCP server {self._name} failed: {self._transport.why(error)}") from None
        finally:
            pending.cancel()


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}: {block.uri}]"
        case types.EmbeddedResource():
            return f"[{block.resource.uri} is binary, and can't be shown]"
    return f"[{block.mime_type} content, which can't be shown]"
