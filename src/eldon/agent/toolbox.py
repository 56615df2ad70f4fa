"""The registered toolsets, and which of their tools can be offered."""

from collections.abc import Sequence
from difflib import get_close_matches

from eldon.core.errors import EldonError, ToolError
from eldon.core.messages import ToolSpec
from eldon.core.settings import Settings
from eldon.core.tool import Tool, Toolset


class Toolbox:
    def __init__(self, toolsets: Sequence[Toolset], settings: Settings) -> None:
        """The first toolset is the core, which is always declared."""
        self.toolsets, self._settings = list(toolsets), settings
        self.core, *self._on_demand = toolsets
        names = [toolset.name for toolset in toolsets]
        if twice := {name for name in names if names.count(name) > 1}:
            raise EldonError(f"Two toolsets are called {twice.pop()}. Rename one.")

    def missing(self, tool: Tool) -> str | None:
        return tool.missing(self._settings) if tool.missing else None

    def ready(self, tools: Sequence[Tool]) -> list[Tool]:
        return [tool for tool in tools if self.missing(tool) is None]

    def every_tool(self) -> dict[str, Tool]:
        """Set up or not. Where two share a name, the one that was registered first has it."""
        tools: dict[str, Tool] = {}
        for toolset in self.toolsets:
            tools |= {tool.name: tool for tool in toolset.tools() if tool.name not in tools}
        return tools

    def offered(self) -> list[Tool]:
        """What the grammar covers: every tool that is set up, declared or not."""
        return self.ready(list(self.every_tool().values()))

    def find(self, name: str) -> Tool:
        tools = self.every_tool()
        if name not in tools:
            near = get_close_matches(name, tools, n=1)
            raise ToolError(f"There is no tool called {name}." + (f" Did you mean {near[0]}?" if near else ""))
        if why := self.missing(tools[name]):
            raise ToolError(f"{name} isn't set up. {why}")
        return tools[name]

    def openable(self) -> list[Toolset]:
        return [toolset for toolset in self._on_demand if not toolset.tools() or self.ready(toolset.tools())]

    def called_for(self, task: str) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for toolset in self._on_demand for tool in self.ready(toolset.called_for(task)))

    async def close(self) -> None:
        for toolset in self.toolsets:
            await toolset.close()
