"""Skills: tools that are plain Python files, written by the model or by hand, and run in the sandbox."""

from eldon.core.settings import Settings
from eldon.core.tool import Toolset
from eldon.tools.skills.toolset import Skills


def toolsets(settings: Settings) -> list[Toolset]:
    return [Skills(settings.home.root / "tools" / "learned")]
