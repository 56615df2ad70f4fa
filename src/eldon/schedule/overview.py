"""Each task's coming times and newest outcome."""

from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec

from eldon.core.home import Home
from eldon.schedule.entries import Entry
from eldon.schedule.firing import is_claimed
from eldon.schedule.timetable import Timetable
from eldon.store.journal import RUNNING
from eldon.store.schedule import Standing


def overview(timetable: Timetable, home: Home, after: float, times: int) -> list[dict[str, Any]]:
    standings = timetable.standings.all()
    return [
        msgspec.structs.asdict(entry)
        | {"next_runs": _coming(entry, after, times), "last_run": last_run(standings.get(name), home)}
        for name, entry in timetable.entries.items()
    ]


def _coming(entry: Entry, after: float, times: int) -> list[str]:
    return [time.isoformat() for time in islice(entry.due_after(after), times)] if entry.enabled else []


def last_run(standing: Standing | None, home: Home) -> dict[str, Any] | None:
    if standing is None or standing.started is None:
        return None
    is_cut_short = standing.status == RUNNING and not is_claimed(home, standing.name)
    status = "interrupted" if is_cut_short else standing.status
    started = datetime.fromtimestamp(standing.started, UTC).isoformat(timespec="seconds")
    return {"run_id": standing.run_id, "started": started, "status": status, "answer": standing.answer}
