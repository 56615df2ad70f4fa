"""Times of day and durations as people write them: 9:30, 9:30 PM, 37:30:00."""

import re

from eldon.tools.documents.tables.column import Column, Unclear, matches

_MINUTES, _SECONDS = r"-?\d{1,6}:[0-5]\d", r":[0-5]\d(?:\.\d+)?"
_DURATION = f"{_MINUTES}(?:{_SECONDS})?"
_IN_24_HOURS = rf"(?:[01]?\d|2[0-3]):[0-5]\d(?:{_SECONDS})?"
_IN_12_HOURS = r"(?:0?[1-9]|1[0-2])(?::[0-5]\d){0,2} ?[AaPp][Mm]"


def looks_like_duration(cell: str) -> bool:
    return re.fullmatch(_DURATION, cell, re.ASCII) is not None


def seconds_in(cell: str) -> str:
    """SQL for the length of the duration in `cell`."""
    return f"epoch(TRY_CAST({cell} AS INTERVAL))"


def as_time(column: Column) -> str | None:
    """SQL for the column's values, or None if it isn't one of times or durations."""
    if column.share_like(f"{_DURATION}|{_IN_12_HOURS}") < 0.5:
        return None
    if column.first(matches(_IN_12_HOURS)):
        column.insist(matches(f"{_IN_12_HOURS}|{_IN_24_HOURS}"), "time")
        spelled = "try_strptime(upper(replace(cell, ' ', '')), ['%I:%M%p', '%I:%M:%S%p', '%I%p'])::TIME"
        return f"CASE WHEN {matches(_IN_12_HOURS)} THEN {spelled} WHEN {matches(_IN_24_HOURS)} THEN cell::TIME END"
    column.insist(matches(_DURATION), "time")
    short, long = column.first(matches(_MINUTES)), column.first(matches(_MINUTES + _SECONDS))
    if short and long:
        raise Unclear(
            f'{column.holds(short)}, which beside "{long.text}" could be hours or minutes',
            f'Correct the file, or pass options "text={column.name}".',
        )
    is_over_a_day = column.first(f"{matches(_DURATION)} AND NOT {matches(_IN_24_HOURS)}")
    kind = "INTERVAL" if is_over_a_day else "TIME"
    if short:  # It may be a song's length, a score or a verse.
        column.body.notes.append(f'"{column.name}" is read as hours:minutes. If it is not, pass "text={column.name}".')
    return f"CASE WHEN {matches(_DURATION)} THEN cell::{kind} END"
