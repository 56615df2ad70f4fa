"""Deciding what one path goes back to."""

from typing import NamedTuple

from msgspec.structs import replace

from eldon.safety.undo.versions import is_kept, same, same_content
from eldon.store.changes import Change, Version

EDITED = "it was changed afterwards"
EDITED_MIDWAY = "it was edited between two steps, so it went back only as far as that edit"
UNSURE = "the run may not be all that changed it"
NO_COPY = "undo keeps no copy of it"


class Plan(NamedTuple):
    now: Version | None
    target: Version | None
    numbers: list[int]
    """The changes that this takes back."""
    obstacle: str = ""
    """Why that is not all of them."""
    sets_aside: bool = False
    """What is there now is someone else's work."""


def plan_for(now: Version | None, changes: dict[int, Change], *, force: bool) -> Plan:
    """Step back through a path's `changes` for as long as each left what the next one found."""
    if now and any(change.after and change.after.kind == "opaque" for change in changes.values()):
        return Plan(now, now, [], NO_COPY)
    original = next(iter(changes.values())).before
    target, numbers, obstacle = now, [], ""
    for number, change in reversed(changes.items()):
        if obstacle := _obstacle(target, change):
            break
        target = _stepped_back(target, change)
        numbers.append(number)
    is_back = same if any(change.shared for change in changes.values()) else same_content
    if not obstacle or is_back(target, original):
        return Plan(now, target, list(changes))
    if force and is_kept(original):
        return Plan(now, original, list(changes), sets_aside=now is not None and not same_content(now, original))
    return Plan(now, target, numbers, EDITED_MIDWAY if numbers and obstacle == EDITED else obstacle)


def _obstacle(found: Version | None, change: Change) -> str:
    if same_content(found, change.before):
        return UNSURE if change.shared and not same(found, change.before) else ""
    if not (is_kept(change.before) and is_kept(change.after)):
        return NO_COPY
    if not change.sure:
        return UNSURE if found or change.shared else ""  # Bringing back what is missing destroys nothing.
    return "" if same_content(found, change.after) else EDITED


def _stepped_back(found: Version | None, change: Change) -> Version | None:
    before, after = change.before, change.after
    if before and found and found.kind == before.kind:
        is_runs_mode = change.sure and after and after.mode == found.mode
        return replace(before, mode=before.mode if is_runs_mode else found.mode)
    return before
