"""Instructions that people write for agents: a workspace's AGENTS.md, and Agent Skills."""

from collections.abc import Sequence
from pathlib import Path

from eldon.core.errors import ToolError, explain
from eldon.core.home import Home
from eldon.core.settings import Settings
from eldon.core.text import head
from eldon.core.tool import Tool, Toolset
from eldon.safety.roots import Roots
from eldon.tools.agent_skills.folders import IN_WORKSPACE, discover, listing, read_bounded
from eldon.tools.agent_skills.tools import skill_read, skill_script

AGENTS_TOKENS = 800
LISTING_TOKENS = 300
_AGENTS_MD = "[aA][gG][eE][nN][tT][sS].[mM][dD]"


class Instructions(Toolset):
    """It has no summary, and so no line in the fixed prefix: all that it says rides with the task."""

    def __init__(self, home: Home) -> None:
        super().__init__("agent_skills", "", [skill_read, skill_script])
        self._home = home

    def called_for(self, task: str) -> Sequence[Tool]:
        return ()

    def briefed(self, workspace: Path) -> Sequence[Tool]:
        has_skills = self._may_have_skills(workspace) and discover(Roots(workspace, self._home), self._home)
        return [skill_read] if has_skills else ()

    def briefing(self, workspace: Path) -> str:
        if not self._may_have_skills(workspace) and not any(workspace.glob(_AGENTS_MD)):
            return ""
        roots = Roots(workspace, self._home)
        skills = listing(discover(roots, self._home), LISTING_TOKENS)
        offer = (
            skills and f"If one of these skills fits the task, first get its instructions with skill_read:\n{skills}"
        )
        return "\n".join(filter(None, [_agents_md(roots), offer]))

    def _may_have_skills(self, workspace: Path) -> bool:
        """Asked before every run's first token, and far quicker than working out the roots."""
        return any(
            place.exists() for place in (*(workspace / name for name in IN_WORKSPACE), self._home.root / "skills")
        )


def toolsets(settings: Settings) -> list[Toolset]:
    return [Instructions(settings.home)]


def _agents_md(roots: Roots) -> str:
    if (found := next(roots.workspace.glob(_AGENTS_MD), None)) is None:
        return ""
    file = roots.resolve(found.name)
    if why := roots.unreadable(file):
        return f"{found.name} was not read: it {why}."
    try:
        text = read_bounded(file).rstrip()
    except (ToolError, OSError) as error:
        return f"{found.name} was not read. {explain(error)}"
    page = head(text, AGENTS_TOKENS)
    line = page.count("\n") + 1
    more = "" if page == text else f"\n[It goes on: fs_read {found.name} with start={line}.]"
    return f"{found.name} says:\n{page.strip()}{more}" if text else ""
