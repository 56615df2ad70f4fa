"""The journal: every event of every run, in order."""

import secrets
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

import eldon.core.goal_events  # noqa: F401 - so that its events can be read back
from eldon.core.errors import EldonError
from eldon.core.events import CallFinished, Event, RunEnded, RunResumed, RunStarted
from eldon.core.text import one_line
from eldon.store.database import Database

RUNNING = "running"
_RUN_COLUMNS = "id, started, origin, workspace, title, parent, status"
_IS_LAST = "NOT EXISTS (SELECT 1 FROM runs later WHERE later.continues = runs.id)"


class RunRow(NamedTuple):
    id: str
    started: float
    origin: str
    workspace: str
    title: str
    parent: str | None
    status: str


class Entry(NamedTuple):
    number: int
    run_id: str
    time: float
    kind: str
    body: str

    @property
    def event(self) -> Event:
        try:
            event: Event = _decoder(self.kind).decode(self.body)
        except msgspec.DecodeError as error:
            raise EldonError(f"Event {self.number} of run {self.run_id} is damaged: {error}.") from None
        return event

    def json(self) -> str:
        """The event with its run and time, on one line."""
        return f'{{"time":{self.time:.3f},"run_id":"{self.run_id}",{self.body[1:]}'


def event_kinds() -> dict[str, type[Event]]:
    return {str(kind.__struct_config__.tag): kind for kind in Event.__subclasses__()}


@cache
def _decoder(kind: str) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(event_kinds()[kind])


def new_run_id() -> str:
    return secrets.token_hex(6)


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, run_id: str, events: Sequence[Event]) -> list[Entry]:
        """Record all of `events` or none."""
        now = time.time()
        entries = []
        with self._database.transaction() as connection:
            for event in events:
                if isinstance(event, RunStarted):
                    task = event.task
                    row = (run_id, now, task.origin, event.workspace, one_line(task.text, 200), task.parent, RUNNING)
                    sql = f"INSERT INTO runs ({_RUN_COLUMNS}, continues) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
                    connection.execute(sql, (*row, task.continues))
                elif isinstance(event, RunResumed | RunEnded):
                    status = event.status if isinstance(event, RunEnded) else RUNNING
                    connection.execute("UPDATE runs SET status = ? WHERE id = ?", (status, run_id))
                fields = (run_id, now, event.kind, msgspec.json.encode(event).decode())
                cursor = connection.execute("INSERT INTO events (run_id, time, kind, body) VALUES (?, ?, ?, ?)", fields)
                entries.append(Entry(cursor.lastrowid or 0, *fields))
        return entries

    def events(self, run_id: str) -> list[Event]:
        return [entry.event for entry in self.entries(run_id=run_id)]

    def entries(
        self,
        *,
        run_id: str | None = None,
        kind: str | None = None,
        since: float | None = None,
        after: int | None = None,
        last: int | None = None,
    ) -> list[Entry]:
        """The entries that match, oldest first; with `last`, only so many of the newest."""
        where, values = _matching({"run_id =": run_id, "kind =": kind, "time >=": since, "number >": after})
        sql = f"SELECT * FROM events {where} ORDER BY number DESC LIMIT ?"
        return [Entry(*row) for row in reversed(self._database.query(sql, [*values, -1 if last is None else last]))]

    def story(self, run_id: str, after: int, limit: int) -> list[Entry]:
        """The next entries of a run and its jobs, but for their prompts."""
        runs = "SELECT ?1 UNION ALL SELECT id FROM runs WHERE parent = ?1"
        sql = f"SELECT * FROM events WHERE run_id IN ({runs}) AND number > ?2 AND kind != 'prompted'"
        return [Entry(*row) for row in self._database.query(f"{sql} ORDER BY +number LIMIT ?3", (run_id, after, limit))]

    def counts(self, *, kind: str | None = None, since: float | None = None) -> dict[str, int]:
        """How many events there are of each kind."""
        where, values = _matching({"kind =": kind, "time >=": since})
        return dict(self._database.query(f"SELECT kind, count(*) FROM events {where} GROUP BY kind", values))

    def result(self, run_id: str, call_id: str) -> CallFinished:
        sql = (
            "SELECT * FROM events WHERE run_id = ? AND +kind = 'call_finished' AND json_extract(body, '$.call_id') = ?"
        )
        event = Entry(*self._database.query(sql, (run_id, call_id))[0]).event
        assert isinstance(event, CallFinished)
        return event

    def runs(
        self,
        *,
        last: int | None = None,
        origin: str | None = None,
        workspace: str | None = None,
        status: str | None = None,
        parent: str | None = None,
        unanswered: bool = False,
    ) -> list[RunRow]:
        """The runs that match, newest first. A goal's jobs are listed only under their `parent`.

        `unanswered` leaves out those whose conversation has gone on, and calls by hand, which are simply made again.
        """
        where, values = _matching(
            {"origin =": origin, "workspace =": workspace, "status =": status, "parent =": parent},
            *([] if parent else ["parent IS NULL"]),
            *([_IS_LAST, "origin != 'call'"] if unanswered else []),
        )
        sql = f"SELECT {_RUN_COLUMNS} FROM runs {where} ORDER BY number DESC LIMIT ?"
        return [RunRow(*row) for row in self._database.query(sql, [*values, -1 if last is None else last])]

    def leading_to(self, run_id: str) -> list[RunRow]:
        """The runs of a conversation, from its first to `run_id`."""
        chain = "SELECT * FROM runs WHERE id = ? UNION SELECT runs.* FROM runs JOIN chain ON runs.id = chain.continues"
        sql = f"WITH RECURSIVE chain AS ({chain}) SELECT {_RUN_COLUMNS} FROM chain ORDER BY number"
        return [RunRow(*row) for row in self._database.query(sql, [run_id])]

    def newest_after(self, run_id: str) -> str:
        """Where the conversation that `run_id` is part of has got to."""
        chain = "SELECT ?, 0 UNION SELECT runs.id, runs.number FROM runs JOIN chain ON runs.continues = chain.id"
        sql = f"WITH RECURSIVE chain (id, number) AS ({chain}) SELECT id FROM chain ORDER BY number DESC LIMIT 1"
        return str(self._database.query(sql, [run_id])[0][0])

    def is_last(self, run_id: str) -> bool:
        """Its conversation has not gone on."""
        return bool(self._database.query(f"SELECT 1 FROM runs WHERE id = ? AND {_IS_LAST}", [run_id]))

    def with_jobs(self, run_id: str) -> list[str]:
        """`run_id` and then the runs that it set going, such as a goal's jobs, oldest first."""
        family = "SELECT ?, 0 UNION SELECT runs.id, runs.number FROM runs JOIN family ON runs.parent = family.id"
        sql = f"WITH RECURSIVE family (id, number) AS ({family}) SELECT id FROM family ORDER BY number"
        return [row[0] for row in self._database.query(sql, [run_id])]

    def find(self, name: str, workspace: Path | None = None) -> RunRow:
        """The run called `name`: its id, the start of its id, or `last`, the newest, of `workspace` if it has any."""
        if not name.strip():
            raise EldonError("Name a run: give its id, or `last`.")
        if name == "last":
            rows = (self.runs(last=1, workspace=str(workspace)) if workspace else []) or self.runs(last=1)
        else:
            sql = f"SELECT {_RUN_COLUMNS} FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2"
            rows = [RunRow(*row) for row in self._database.query(sql, [name.lower()])]
        if not rows:
            raise EldonError(
                "There are no runs yet." if name == "last" else f"There is no run {name}. See `eldon runs`."
            )
        if len(rows) > 1:
            raise EldonError(f"More than one run starts with {name}. Give more of its id.")
        return rows[0]


def _matching(conditions: dict[str, Any], *always: str) -> tuple[str, list[Any]]:
    given = {test: value for test, value in conditions.items() if value is not None}
    tests = [*(f"{test} ?" for test in given), *always]
    return (f"WHERE {' AND '.join(tests)}" if tests else ""), list(given.values())
