"""The registered toolsets, and which of their tools can be offered."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eldon.core.errors import EldonError, ToolError
from eldon.core.messages import ToolSpec
from eldon.core.settings import Settings
from eldon.core.text import did_you_mean
from eldon.core.tool import Tool, Toolset


class Toolbox:
    def __init__(self, toolsets: Sequence[Toolset], settings: Settings) -> None:
        """The first toolset is the core, which is always declared."""
        self.toolsets, self._settings = list(toolsets), settings
        self.core, *self._on_demand = toolsets
        names = [toolset.name for toolset in toolsets]
        if twice := {name for name in names if names.count(name) > 1}:
            raise EldonError(f"Two toolsets are called {twice.pop()}. Rename one.")
        for toolset in toolsets:
            toolset.meet(self.toolsets)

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

    def asleep(self, declared: Sequence[ToolSpec]) -> list[ToolSpec]:
        """Those of a conversation's tools whose set was opened by an earlier process, and not yet by this one."""
        newest = {spec.name: spec for spec in declared}
        return [spec for name, spec in newest.items() if self._claimant(name) and self.lookup(name) is None]

    def lookup(self, name: str) -> Tool | None:
        """It stops at the first set that has it, which spares most calls a look at the folder of skills."""
        return next((tool for toolset in self.toolsets for tool in toolset.tools() if tool.name == name), None)

    async def obtain(self, name: str) -> Tool:
        """A tool that is set up. Its set is opened first, if that is what it takes."""
        if (found := self.lookup(name)) is None and (toolset := self._claimant(name)):
            await toolset.open()
            found = self.lookup(name)
        if found is None:
            raise ToolError(f"There is no tool called {name}.{did_you_mean(name, self.every_tool())}")
        if why := self.missing(found):
            raise ToolError(f"{name} isn't set up. {why}")
        return found

    def toolset(self, name: str) -> Toolset:
        """The set that is called `name`, or that has a tool called so. Failing that, mcp_files answers to files."""
        named = (toolset for toolset in self.toolsets if toolset.name.lower() == name.lower())
        holding = (toolset for toolset in self.toolsets if any(tool.name == name for tool in toolset.tools()))
        ending = (toolset for toolset in self._on_demand if toolset.name.endswith(f"_{name.lower().replace('-', '_')}"))
        if found := next(named, None) or self._claimant(name.lower()) or next(holding, None) or next(ending, None):
            return found
        raise ToolError(f"There is no set {name}. There are: {', '.join(toolset.name for toolset in self.openable())}.")

    def openable(self) -> list[Toolset]:
        listed = (toolset for toolset in self._on_demand if toolset.summary)
        return [toolset for toolset in listed if not toolset.tools() or self.ready(toolset.tools())]

    def called_for(self, task: str, workspace: Path) -> tuple[ToolSpec, ...]:
        wanted = [tool for each in self._on_demand for tool in (*each.briefed(workspace), *each.called_for(task))]
        return tuple(tool.spec for tool in self.ready(wanted))

    def described(self, toolset: Toolset) -> list[dict[str, Any]]:
        """Its tools, for people and programs."""
        return [
            {"name": tool.name, "toolset": toolset.name, "ready": missing is None, "missing": missing}
            | {"description": tool.spec.description, "parameters": tool.spec.parameters}
            for tool in toolset.tools()
            for missing in [self.missing(tool)]
        ]

    async def close(self) -> None:
        for toolset in self.toolsets:
            await toolset.close()

    def _claimant(self, name: str) -> Toolset | None:
        return next((toolset for toolset in self.toolsets if toolset.claims(name)), None)
