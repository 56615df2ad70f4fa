"""When a cron expression is due."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from difflib import get_close_matches
from functools import lru_cache
from heapq import merge
from itertools import groupby, takewhile
from zoneinfo import ZoneInfo, available_timezones

import tzlocal
from cronsim import CronSim, CronSimError

from eldon.core.errors import EldonError

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
}
_YEARS_AHEAD = 100
_FORM = 'It takes five fields, minute hour day month weekday, as in "30 8 * * mon-fri"'


def due_times(cron: str, zone: tzinfo, after: datetime) -> Iterator[datetime]:
    """Each due time later than `after`, in UTC.

    As in Debian's cron, a fixed time that the clock skips is due just after the gap, and one that it repeats is
    due the first time. With `*` for the minute or the hour, a task simply follows the clock.
    """
    # cronsim reads Sunday as 0 even where it ends a range.
    fields = re.sub(r"-sun\b", "-7", _SHORTHANDS.get(cron.strip().lower(), cron.lower()))
    if len(fields.split()) != 5:
        raise EldonError(f'"{cron}" is not a cron expression. {_FORM}.')
    # cronsim only gets wall times: given a zone, it errs where clocks move at midnight or by half an hour.
    local = after.astimezone(zone)
    repeated = local.replace(fold=1).astimezone(UTC) - after
    start = local.replace(tzinfo=None) - repeated
    follows_clock = any(field.startswith("*") for field in fields.split()[:2])
    try:
        passes = [CronSim(fields, start) for _ in range(1 + follows_clock)]
    except (CronSimError, ValueError) as error:
        raise EldonError(f'{error} in the cron expression "{cron}". {_FORM}.') from None
    moments = merge(*(_moments(walls, zone, fold, follows_clock) for fold, walls in enumerate(passes)))
    return (moment for moment, _ in groupby(moments) if moment > after)


@lru_cache(maxsize=8192)
def next_due(cron: str, zone: tzinfo, after: float) -> datetime | None:
    """Cached, since a scheduler asks the same of every task every few seconds."""
    return next(due_times(cron, zone, datetime.fromtimestamp(after, UTC)), None)


def _moments(walls: CronSim, zone: tzinfo, fold: int, follows_clock: bool) -> Iterator[datetime]:
    """When the clock shows each of `walls`. `fold` picks the pass of a repeated hour."""
    last_year = walls.dt.year + _YEARS_AHEAD
    for wall in takewhile(lambda wall: wall.year <= last_year, walls):
        while _is_skipped(wall, zone) and not follows_clock:
            wall += timedelta(minutes=1)
        if not _is_skipped(wall, zone):
            yield wall.replace(tzinfo=zone, fold=fold).astimezone(UTC)


def _is_skipped(wall: datetime, zone: tzinfo) -> bool:
    return wall.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).replace(tzinfo=None) != wall


def zone_named(name: str | None) -> tzinfo:
    """With no name, the machine's own."""
    try:
        return ZoneInfo(name) if name else tzlocal.get_localzone()
    except (KeyError, ValueError, OSError):
        if not name:
            raise EldonError("This machine's time zone is unknown. Give a tz, such as Europe/Berlin.") from None
    zones = {form.lower(): zone for zone in sorted(available_timezones()) for form in (zone, zone.rpartition("/")[2])}
    near = get_close_matches(name.lower(), zones, n=1)
    hint = f"Did you mean {zones[near[0]]}?" if near else "Give one such as Europe/Berlin."
    raise EldonError(f"There is no time zone {name}. {hint}")
