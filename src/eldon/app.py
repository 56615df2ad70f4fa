"""The one place where the parts are wired together and the toolsets are registered."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from eldon.agent import steering
from eldon.agent.runtime import Runtime
from eldon.core.say import Say
from eldon.core.settings import Settings
from eldon.core.tool import Tool, Toolset
from eldon.model.connect import connect
from eldon.tools.code_run import code_run
from eldon.tools.files.grep import grep
from eldon.tools.files.listing import fs_list
from eldon.tools.files.read import fs_read
from eldon.tools.files.write import fs_edit, fs_write
from eldon.tools.shell.run import shell

CORE = (
    *(fs_read, fs_write, fs_edit, fs_list, grep, shell, code_run),
    *(steering.done, steering.result_read, steering.tools_open),
)


_ON_DEMAND = (
    *("agent.system", "tools.memory", "tools.web", "tools.browser", "tools.documents", "tools.code", "tools.skills"),
    *("goals.tools", "schedule.tools", "tools.commerce", "tools.agent_skills", "tools.mcp"),
)


def toolsets(settings: Settings, extra: Sequence[Tool] = ()) -> list[Toolset]:
    """Every toolset, the core first. `extra` tools join the core."""
    found = [Toolset("core", "files, commands and code", [*CORE, *extra])]
    for name in _ON_DEMAND:
        path = Path(__file__).parent.joinpath(*name.split("."))
        if path.with_suffix(".py").exists() or (path / "__init__.py").exists():
            module = import_module(f"eldon.{name}")
            found += [module.TOOLSET] if hasattr(module, "TOOLSET") else module.toolsets(settings)
    return found


def open_runtime(settings: Settings, say: Say, extra: Sequence[Tool] = ()) -> Runtime:
    return Runtime(settings, toolsets(settings, extra), lambda: connect(settings, say), say)
