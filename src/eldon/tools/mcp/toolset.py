"""One MCP server as a toolset. It is started when it is first needed."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from eldon.core.home import Home
from eldon.core.messages import Arguments, ToolSpec
from eldon.core.text import one_line
from eldon.core.tool import Effect, Tool, Toolset, unusable
from eldon.tools.context import ToolContext
from eldon.tools.mcp.config import Server

if TYPE_CHECKING:
    from eldon.tools.mcp.connection import Connection

MAX_DESCRIPTION = 600

_SECONDS_TO_STOP = 15


def identifier(name: str) -> str:
    """`name` as every dialect can spell it."""
    return "_".join(re.findall("[A-Za-z0-9]+", name)) or "unnamed"


class McpServer(Toolset):
    """Its tools are called SERVER__TOOL. No other tool has two underscores, so none of them can be hidden."""

    def __init__(self, name: str, server: Server, home: Home) -> None:
        super().__init__(f"mcp_{name}", one_line(server.description, 80) or f"the user's {name} server")
        self._label, self._server, self._home = name, server, home
        self._connection: Connection | None = None
        self._starting = asyncio.Lock()

    def claims(self, name: str) -> bool:
        return name.startswith(f"{self._label}__")

    def called_for(self, task: str) -> Sequence[Tool]:
        """What a task starts with must not depend on which servers an earlier one happened to start."""
        return ()

    async def open(self) -> Sequence[Tool]:
        tools: dict[str, Tool] = {}
        effect = Effect.UNKNOWN if self._server.trust else Effect.UNKNOWN | Effect.ASKS
        # A call may have to start the server again first.
        deadline = 2 * self._server.timeout_seconds + _SECONDS_TO_STOP
        for listed in await (await self._connected()).tools():
            name = f"{self._label}__{identifier(listed.name)}"
            while name in tools:
                name += "_"
            spec = ToolSpec(name, one_line(listed.description, MAX_DESCRIPTION), listed.parameters)
            tools[name] = (
                unusable(name, f"Its schema is faulty. {listed.problem}.")
                if listed.problem
                else Tool(spec, partial(self._call, listed.name), effect, deadline, foreign=True)
            )
        self._tools = tuple(tools.values())
        return self._tools

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _call(self, name: str, ctx: ToolContext, arguments: Arguments) -> str:
        return await (await self._connected()).call(name, arguments)

    async def _connected(self) -> "Connection":
        from eldon.tools.mcp.connection import Connection

        async with self._starting:
            if not (self._connection and self._connection.is_open):
                await self.close()
                self._connection = Connection(self._label, self._server, self._home)
            await self._connection.ready()
            return self._connection
