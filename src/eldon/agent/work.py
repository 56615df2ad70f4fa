"""What a run has done so far, as against what the model says that it has."""

import re
from dataclasses import dataclass, field

from eldon.agent.wording import said_to_be_written
from eldon.core.events import MAX_CHANGES_NAMED, CallFinished, Wishes
from eldon.core.messages import Call

_SHOW_IN_FILES = ("fs_edit", "code_run")
_HANDLES_A_FILE = re.compile(
    r"\s*(?:cat|type|head|tail|grep|rg|ls|dir|find|wc|diff|cmp|stat|file|sed|awk|echo|cp|mv|rm|touch|chmod|git|ruff|mypy"
    r"|pip)\s"
)
"""As against running it."""


@dataclass
class Work:
    wishes: Wishes
    may_be_elsewhere: bool = False
    """Something has been done that need not show as a changed file."""
    changed: set[str] = field(default_factory=set)
    standing: set[str] = field(default_factory=set)
    """Files that were there when the run last read or wrote them, and that it never took away."""
    removed: set[str] = field(default_factory=set)
    """Files that the run took away, though it may have made them again."""
    absent: set[str] = field(default_factory=set)
    """Files that a result spoke of, and that weren't there."""
    changes: int = 0
    """How many calls have changed files."""
    read: set[str] = field(default_factory=set)
    """What the model took for a source, whether or not it was there."""
    is_tried: bool = False
    """The task's command has run since the last change."""
    failing: str = ""
    """That command as it was written, until it succeeds."""
    was_refused: bool = False
    slips: int = 0
    """How many calls in a row were miswritten."""

    def note(self, call: Call, result: CallFinished, *, only_reads: bool) -> None:
        self.may_be_elsewhere |= not (result.failed or only_reads or call.name in _SHOW_IN_FILES)
        self.was_refused |= result.cause == "refusal"
        self.slips = self.slips + 1 if result.cause == "slip" else 0
        if result.changed:
            self.changed |= set(result.changed)
            self.changes, self.is_tried = self.changes + 1, False
        self.note_files(call, result)
        if only_reads and "path" in call.arguments:
            self.read.add(_base_name(str(call.arguments["path"])))
        if call.name == "shell" and self._is_the_command(command := str(call.arguments.get("cmd"))):
            self.is_tried, self.failing = True, command if result.failed else ""

    def note_files(self, call: Call, result: CallFinished) -> None:
        if call.name == "fs_read" and not result.failed:
            self.standing.add(str(call.arguments["path"]))
        self.absent.update(result.absent)
        self.removed.update(result.removed)
        self.standing = self.standing.union(result.changed) - self.removed
        if len(result.changed) == MAX_CHANGES_NAMED:  # More may be gone than are named.
            self.standing.clear()

    def not_made(self, answer: str = "") -> list[str]:
        """Of those that the task wants or `answer` claims. By name alone, since the folder may be left open."""
        claimed = [name for name in said_to_be_written(answer) if name in self.absent and not self.may_be_elsewhere]
        if not (wanted := (*self.wishes.new_files, *claimed)):
            return []
        settled = {*map(_base_name, self.changed), *self.read}
        return [path for path in dict.fromkeys(wanted) if _base_name(path) not in settled]

    def _is_the_command(self, line: str) -> bool:
        wanted = self.wishes.command.rpartition(" ")[2]
        names = (wanted, "pytest", "unittest") if "test" in wanted else (wanted,)
        commands = [part for part in re.split("[;&|]", line) if not _HANDLES_A_FILE.match(part)]
        return bool(wanted) and any(name in command for command in commands for name in names)


def _base_name(path: str) -> str:
    return path.rpartition("/")[2].lower()
