"""Cron semantics, and a simulated year against a reference that looks at the clock step by step."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pytest

from eldon.core.errors import EldonError
from eldon.schedule.cron import due_times, zone_named

# Lord Howe moves by half an hour, and Santiago at midnight.
ZONES = ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"]
START, END = datetime(2027, 1, 1, tzinfo=UTC), datetime(2028, 1, 1, tzinfo=UTC)
QUARTER = timedelta(minutes=15)
FIXED = {
    "15 2 * * *": lambda t: (t.hour, t.minute) == (2, 15),
    "@daily": lambda t: (t.hour, t.minute) == (0, 0),
    "30 23 * * Sat-Sun": lambda t: (t.hour, t.minute) == (23, 30) and t.weekday() >= 5,
    "0,45 1-3 * * *": lambda t: t.minute in (0, 45) and 1 <= t.hour <= 3,
    "0 9 13 * fri": lambda t: (t.hour, t.minute) == (9, 0) and (t.day == 13 or t.weekday() == 4),
    "0 8 31 jan-jun *": lambda t: (t.hour, t.minute, t.day) == (8, 0, 31) and t.month <= 6,
    "0 0 * * 7": lambda t: (t.hour, t.minute, t.weekday()) == (0, 0, 6),
}
FOLLOWING = {
    "@hourly": lambda t: t.minute == 0,
    "15 */6 * * *": lambda t: t.minute == 15 and t.hour % 6 == 0,
    "*/30 2 * * *": lambda t: t.minute % 30 == 0 and t.hour == 2,
    "*/30 0,3 * * sun": lambda t: t.minute % 30 == 0 and t.hour in (0, 3) and t.weekday() == 6,
}


@cache
def clock(zone):
    """Every quarter hour of the year, with what the wall clock shows then."""
    moments = (START + step * QUARTER for step in range((END - START) // QUARTER))
    return [(moment, moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)) for moment in moments]


@cache
def changes(zone):
    return [moment for (_, before), (moment, wall) in pairwise(clock(zone)) if wall - before != QUARTER]


@cache
def reached(zone):
    """Each wall time, with the first moment at which the clock shows it or has jumped past it."""
    times, latest = [], clock(zone)[0][1]
    for moment, wall in clock(zone):
        while latest < wall:
            times.append((moment, latest := latest + QUARTER))
    return times


def expected(cron, zone):
    if cron in FOLLOWING:
        return [moment for moment, wall in clock(zone)[1:] if FOLLOWING[cron](wall)]
    return sorted({moment for moment, wall in reached(zone) if FIXED[cron](wall)})


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("cron", [*FIXED, *FOLLOWING])
def test_a_year(cron, zone):
    due = expected(cron, zone)
    assert list(takewhile(lambda moment: moment < END, due_times(cron, ZoneInfo(zone), START))) == due
    for after in (change + timedelta(minutes=minutes) for change in changes(zone) for minutes in range(-70, 70, 11)):
        following = next((moment for moment in due if moment > after), None)
        assert following in (None, next(due_times(cron, ZoneInfo(zone), after)))


@pytest.mark.parametrize(
    ("after", "times"),
    [
        ("2027-03-27T00:00Z", ["03-27 01:15", "03-28 01:00", "03-29 00:15"]),
        ("2027-10-30T00:00Z", ["10-30 00:15", "10-31 00:15", "11-01 01:15"]),
        ("2027-10-31T01:05Z", ["11-01 01:15"]),
    ],
)
def test_row_33_a_daily_task_runs_once_on_the_days_that_the_clock_changes(after, times):
    due = due_times("15 2 * * *", ZoneInfo("Europe/Berlin"), datetime.fromisoformat(after))
    assert [f"{moment:%m-%d %H:%M}" for moment in islice(due, len(times))] == times


@pytest.mark.parametrize("cron", ["", "every day", "* * * * * *", "60 * * * *", "0 0 30 2 *", "*/0 * * * *", "@reboot"])
def test_a_bad_expression_is_named(cron):
    with pytest.raises(EldonError, match="five fields"):
        due_times(cron, UTC, START)


@pytest.mark.parametrize("name", ["Berlin", "Europe/Berln"])
def test_a_misspelled_zone_gets_a_suggestion(name):
    with pytest.raises(EldonError, match="Did you mean Europe/Berlin"):
        zone_named(name)
