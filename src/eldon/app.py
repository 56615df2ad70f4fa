"""The one place where the parts are wired together and the toolsets are registered."""

from collections.abc import Sequence

from eldon.agent import steering, system
from eldon.agent.runtime import Runtime
from eldon.core.say import Say
from eldon.core.settings import Settings
from eldon.core.tool import Tool, Toolset
from eldon.goals import tools as planning
from eldon.model.connect import connect
from eldon.schedule import tools as schedule
from eldon.tools import agent_skills, browser, code, commerce, documents, mcp, memory, skills, web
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


def toolsets(settings: Settings, extra: Sequence[Tool] = ()) -> list[Toolset]:
    """Every toolset, the core first. `extra` tools join the core."""
    return [
        Toolset("core", "files, commands and code", [*CORE, *extra]),
        *(module.TOOLSET for module in (system, memory, web, browser, documents, code)),
        *skills.toolsets(settings),
        *(module.TOOLSET for module in (planning, schedule, commerce)),
        *agent_skills.toolsets(settings),
        *mcp.toolsets(settings),
    ]


def open_runtime(settings: Settings, say: Say, extra: Sequence[Tool] = ()) -> Runtime:
    return Runtime(settings, toolsets(settings, extra), lambda: connect(settings, say), say)
