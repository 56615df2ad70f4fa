"""What a run has done so far, as against what the model says that it has."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from eldon.core.events import CallFinished
from eldon.core.messages import Call

_SHOW_IN_FILES = ("fs_write", "fs_edit", "code_run")


@dataclass
class Work:
    changed: set[str] = field(default_factory=set)
    changes: int = 0
    """How many calls have changed files."""
    not_found: set[str] = field(default_factory=set)
    """The names of files that the model took to be there."""
    failing: str = ""
    """The command that failed last, until it succeeds."""
    is_tried: bool = False
    """A command has run since the last change."""
    did_more: bool = False
    """A call has succeeded whose effect need not show in a file."""
    was_refused: bool = False
    slips: int = 0
    """How many calls in a row were miswritten."""

    def note(self, call: Call, result: CallFinished, *, only_reads: bool) -> None:
        self.did_more |= not (result.failed or only_reads or call.name in _SHOW_IN_FILES)
        self.was_refused |= result.failed and result.text.startswith("Refused")
        self.slips = self.slips + 1 if result.slip else 0
        if result.changed:
            self.changed |= set(result.changed)
            self.changes, self.is_tried = self.changes + 1, False
        if call.name == "fs_read" and result.failed:
            self.not_found.add(_base_name(str(call.arguments.get("path"))))
        elif call.name == "shell":
            command, self.is_tried = str(call.arguments.get("cmd")), True
            self.failing = command if result.failed else ""

    def lacking(self, paths: Iterable[str]) -> list[str]:
        """By name alone, since a task may leave the folder to the model."""
        settled = {*map(_base_name, self.changed), *self.not_found}
        return [path for path in paths if _base_name(path) not in settled]


def _base_name(path: str) -> str:
    return path.rpartition("/")[2].lower()
