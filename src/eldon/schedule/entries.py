"""What scheduled_tasks.json holds."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from eldon.core.errors import EldonError
from eldon.core.handwritten import Handwritten
from eldon.schedule.cron import due_times, next_due, zone_named

MAX_TASKS = 5000
MAX_NAME = 100

_OTHER_WORDS = {
    **dict.fromkeys(("timezone", "time_zone", "zone"), "tz"),
    **dict.fromkeys(("disabled", "paused", "active"), "enabled"),
    **dict.fromkeys(("cwd", "folder", "directory"), "workspace"),
    **dict.fromkeys(("timeout", "deadline"), "max_minutes"),
    "goal": "wiggum",
}


class Entry(Struct, frozen=True):
    name: str
    prompt: str
    cron: str
    enabled: bool = True
    max_turns: Annotated[int, Meta(ge=1)] | None = None
    wiggum: bool = False
    tz: str | None = None
    workspace: str | None = None
    max_minutes: Annotated[float, Meta(gt=0, le=10_080)] = 60
    allow: tuple[str, ...] = ()
    """Keys of the gate's questions that are answered with yes."""
    allow_all: bool = False
    output: str | None = None
    notify: str | tuple[str, ...] | None = None
    made_by: str | None = None
    """The run in which a model wrote it."""

    @property
    def is_privileged(self) -> bool:
        return bool(self.allow or self.allow_all or self.output or self.notify)

    def due_after(self, timestamp: float) -> Iterator[datetime]:
        return due_times(self.cron, zone_named(self.tz), datetime.fromtimestamp(timestamp, UTC))

    def fault(self, now: float) -> tuple[str, str] | None:
        """The first field that is wrong, and why."""
        if not self.name.strip() or not re.fullmatch(rf"[^\x00-\x1f\x7f-\x9f]{{1,{MAX_NAME}}}", self.name):
            return "name", f"A name is one line of 1 to {MAX_NAME} characters."
        if not self.prompt.strip():
            return "prompt", "The prompt is empty."
        if self.workspace and not os.path.isabs(os.path.expanduser(self.workspace)):
            return "workspace", f"The workspace {self.workspace} is not an absolute path."
        field = "tz"
        try:
            zone = zone_named(self.tz)
            field = "cron"
            return None if next_due(self.cron, zone, now) else (field, f'"{self.cron}" is never due.')
        except EldonError as error:
            return field, str(error)


def read_entries(path: Path, text: str, now: float) -> tuple[dict[str, Entry], list[dict[str, Any]]]:
    """The tasks by name, and the same as they were written. Fields that ELDON doesn't know are people's notes."""
    written = Handwritten(path, text if text.strip() else "[]")
    if not isinstance(written.value, list) or len(written.value) > MAX_TASKS:
        raise written.error(f"it must be an array, [ … ], of at most {MAX_TASKS:,} tasks.")
    entries: dict[str, Entry] = {}
    for index in range(len(written.value)):
        for key in (fields := written.convert(dict[str, Any], index)):
            if (meant := _meant_by(key)) and meant not in fields:
                raise written.error(f"there is no field {key}. Did you mean {meant}?", index, key)
        entry = written.convert(Entry, index)
        if fault := ("name", f"Two tasks are called {entry.name}.") if entry.name in entries else entry.fault(now):
            raise written.error(fault[1], index, fault[0])
        entries[entry.name] = entry
    return entries, written.value


def _meant_by(key: str) -> str | None:
    if key in Entry.__struct_fields__:
        return None
    near = get_close_matches(key.lower(), [*Entry.__struct_fields__, *_OTHER_WORDS], n=1, cutoff=0.75)
    return _OTHER_WORDS.get(near[0], near[0]) if near else None
