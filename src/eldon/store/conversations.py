"""Which run stands behind the messages that an API client has seen."""

from typing import NamedTuple

from eldon.store.database import Database


class Bookmark(NamedTuple):
    run_id: str
    last_event: int
    """The number of the run's newest event when the client was answered."""


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, key: bytes) -> Bookmark | None:
        sql = "SELECT run_id, last_event FROM conversations WHERE key = ? AND run_id IS NOT NULL"
        return next((Bookmark(*row) for row in self._database.query(sql, [key])), None)

    def add(self, key: bytes, bookmark: Bookmark, steps: bytes) -> None:
        """Once the same messages have hidden different `steps`, nothing can tell whose they are, so they find none."""
        self._database.query(
            "INSERT INTO conversations VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET"
            " run_id = iif(run_id IS NOT NULL AND steps = excluded.steps, excluded.run_id, NULL),"
            " last_event = excluded.last_event",
            [key, *bookmark, steps],
        )
