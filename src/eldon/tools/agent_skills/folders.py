"""Finding and reading Agent Skills: folders that hold a SKILL.md."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from eldon.core.errors import ToolError, explain
from eldon.core.files import read_text
from eldon.core.home import Home
from eldon.core.text import estimate_tokens, head, one_line, well_formed
from eldon.safety.roots import Roots

IN_WORKSPACE = (".agents/skills", ".claude/skills", ".github/skills", "skills")
MAX_FILE_BYTES = 1 << 20

_DESCRIPTION_WIDTHS = (200, 80)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# A top-level `description:`, with the indented lines that continue it.
_DESCRIPTION = re.compile(r"^description:[ \t]*(?:[>|][-+]?[ \t]*$)?(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


@dataclass(frozen=True)
class AgentSkill:
    manifest: Path
    roots: Roots
    is_users_own: bool
    """It lies in ELDON's home, where only the user can have put it."""

    @property
    def folder(self) -> Path:
        return self.manifest.parent.resolve()

    def file(self, name: str) -> Path:
        """One of its files. No link leads to anything that the gate would refuse."""
        path = self.roots.resolve(name, self.folder)
        is_bundled = self.is_users_own and path.is_relative_to(self.folder)
        if not is_bundled and (why := self.roots.unreadable(path)):
            raise ToolError(f"Refused: {name} {why}.")
        return path

    def read(self) -> tuple[str, str]:
        """Its description, and its instructions."""
        text = read_bounded(self.file(self.manifest.name))
        matter = _FRONT_MATTER.match(text)
        body = text[matter.end() if matter else 0 :].strip()
        # Not a YAML parser: descriptions often hold an unquoted colon, which one would reject.
        given = _DESCRIPTION.search(matter[1]) if matter else None
        description = " ".join(given[1].split()) if given else body.partition("\n")[0].lstrip("# ")
        return re.sub(r"""^(["'])(.*)\1$""", r"\2", description), body

    def summary(self) -> str:
        try:
            return self.read()[0]
        except (ToolError, OSError) as error:
            return f"(broken) {explain(error)}"


def discover(roots: Roots, home: Home) -> dict[str, AgentSkill]:
    """By their folders' names. The workspace's come first, and win."""
    found: dict[str, AgentSkill] = {}
    for place in (*(roots.workspace / name for name in IN_WORKSPACE), own := home.root / "skills"):
        if place is own or roots.unreadable(roots.resolve(str(place))) is None:
            for manifest in sorted(place.glob("*/[sS][kK][iI][lL][lL].[mM][dD]")):
                name = well_formed(one_line(manifest.parent.name.lower(), 64))
                found.setdefault(name, AgentSkill(manifest, roots, place is own))
    return found


def listing(skills: Mapping[str, AgentSkill], tokens: int) -> str:
    """As much about `skills` as fits: descriptions, or shorter ones, or names alone."""
    names = ", ".join(skills)
    if (first := head(names, tokens)) != names:
        return f"{first.rpartition(', ')[0]} and more: skill_read with a word in place of a name searches them all"
    summaries = {name: skill.summary() for name, skill in skills.items()}
    texts = (described(summaries, width) for width in _DESCRIPTION_WIDTHS)
    return next((text for text in texts if estimate_tokens(text) <= tokens), names)


def described(summaries: Mapping[str, str], width: int) -> str:
    return "\n".join(f"- {name}: {one_line(summary, width)}" for name, summary in summaries.items())


def read_bounded(file: Path) -> str:
    if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"{file.name} is not a file of at most {MAX_FILE_BYTES >> 20} MB.")
    if "\0" in (text := read_text(file)):
        raise ToolError(f"{file.name} is not text.")
    return text
