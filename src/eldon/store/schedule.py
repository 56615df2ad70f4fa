"""Where each scheduled task stands: which due times are spent, and how its newest run went."""

from collections.abc import Mapping
from typing import NamedTuple

from eldon.store.database import Database
from eldon.store.journal import RUNNING


class Standing(NamedTuple):
    name: str
    timing: str | None = None
    """Its cron expression and zone. None while it is disabled."""
    since: float = 0
    """Due times up to this one are spent."""
    started: float | None = None
    run_id: str | None = None
    status: str | None = None
    answer: str = ""
    takes: int = 0
    """How often the run has been begun or resumed."""


class Standings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Standing]:
        return {row[0]: Standing(*row) for row in self._database.query("SELECT * FROM scheduled")}

    def of(self, name: str) -> Standing:
        rows = self._database.query("SELECT * FROM scheduled WHERE name = ?", [name])
        return Standing(*rows[0]) if rows else Standing(name)

    def last_good(self) -> str:
        rows = self._database.query("SELECT text FROM last_good_schedule")
        return str(rows[0][0]) if rows else ""

    def adopt(self, text: str, timings: Mapping[str, str | None], now: float) -> None:
        """Make `text` the schedule. A task that is new, or newly timed, owes nothing for the past."""
        self._database.query("INSERT OR REPLACE INTO last_good_schedule VALUES (1, ?)", [text])
        before = {name: standing.timing for name, standing in self.all().items()}
        for name in before.keys() - timings.keys():
            self._database.query("DELETE FROM scheduled WHERE name = ?", [name])
        for name, timing in timings.items():
            if name not in before or before[name] != timing:
                self._database.query(
                    "INSERT INTO scheduled (name, timing, since) VALUES (?1, ?2, ?3)"
                    " ON CONFLICT DO UPDATE SET timing = ?2, since = max(since, ?3)",
                    [name, timing, now],
                )

    def spend(self, name: str, now: float) -> None:
        self._database.query("UPDATE scheduled SET since = ? WHERE name = ?", [now, name])

    def open(self, name: str, now: float, *, due: bool) -> None:
        """A run is owed from now on, whatever becomes of this process. If it was `due`, that time is spent."""
        self._database.query(
            "UPDATE scheduled SET since = CASE WHEN ?1 THEN ?2 ELSE since END,"
            " started = ?2, run_id = NULL, status = ?3, answer = '', takes = 0 WHERE name = ?4",
            [due, now, RUNNING, name],
        )

    def take(self, name: str, run_id: str) -> None:
        self._database.query("UPDATE scheduled SET run_id = ?, takes = takes + 1 WHERE name = ?", [run_id, name])

    def close(self, name: str, status: str, answer: str) -> None:
        self._database.query("UPDATE scheduled SET status = ?, answer = ? WHERE name = ?", [status, answer, name])
