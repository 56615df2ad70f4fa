"""Each task's coming times and newest outcome."""

from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec

from eldon.core.events import RunEnded, RunResumed
from eldon.core.home import Home
from eldon.schedule.entries import Entry
from eldon.schedule.firing import is_claimed
from eldon.schedule.timetable import Timetable
from eldon.store.journal import RUNNING, Journal
from eldon.store.schedule import Standing


def overview(timetable: Timetable, journal: Journal, home: Home, after: float, times: int) -> list[dict[str, Any]]:
    standings = timetable.standings.all()
    return [
        msgspec.structs.asdict(entry)
        | {"next_runs": _coming(entry, after, times), "last_run": last_run(standings.get(name), journal, home)}
        for name, entry in timetable.entries.items()
    ]


def _coming(entry: Entry, after: float, times: int) -> list[str]:
    return [time.isoformat() for time in islice(entry.due_after(after), times)] if entry.enabled else []


def last_run(standing: Standing | None, journal: Journal, home: Home) -> dict[str, Any] | None:
    if standing is None or standing.started is None:
        return None
    status, answer = standing.status, standing.answer
    if status == RUNNING and not is_claimed(home, standing.name):
        status = "interrupted"
    elif status != RUNNING and standing.run_id and (later := _taken_further(journal, standing)):
        status, answer = later.status, later.answer
    started = datetime.fromtimestamp(standing.started, UTC).isoformat(timespec="seconds")
    return {"run_id": standing.run_id, "started": started, "status": status, "answer": answer}


def _taken_further(journal: Journal, standing: Standing) -> RunEnded | None:
    """How the run ended after a person resumed it."""
    if standing.status == "done":
        return None
    events = journal.events(standing.run_id or "")
    by_hand = sum(isinstance(event, RunResumed) for event in events) >= standing.takes
    return events[-1] if events and by_hand and isinstance(events[-1], RunEnded) else None
