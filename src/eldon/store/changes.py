"""What each run did to each file."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct, msgpack

from eldon.store.database import Database

_OF_RUNS = "run_id IN (SELECT value FROM json_each(?))"


class Version(Struct, frozen=True, array_like=True, gc=False):
    """What was at a path. Where there was nothing, None stands in its place."""

    kind: Literal["file", "link", "folder", "opaque"]
    """Undo never looks into, makes or removes what is opaque."""
    mode: int = 0
    content: bytes = b""
    """A file's digest if there is a copy of it, a link's target, or a sign of what an opaque folder holds."""
    size: int = 0
    modified: int = 0


class Change(Struct, frozen=True, array_like=True, gc=False):
    path: bytes
    """Absolute, and in bytes because not every name is text."""
    before: Version | None
    after: Version | None
    sure: bool = True
    """False where the run may not be all that changed it."""
    shared: bool = False
    """Another run's code was at work too, and has the same change on its record."""


class Changes:
    """Changes are handed out by their numbers, oldest first."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run_id: str, changes: Iterable[Change], time: float, replacing: Iterable[int] = ()) -> list[int]:
        sql = "INSERT INTO file_changes (run_id, time, change) VALUES (?, ?, ?)"
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM file_changes WHERE number = ?", zip(replacing))
            return [connection.execute(sql, (run_id, time, msgpack.encode(one))).lastrowid or 0 for one in changes]

    def of(self, run_ids: Sequence[str], *, undone: bool | None = None) -> dict[int, Change]:
        return self._select(f"{_OF_RUNS} AND undone = coalesce(?, undone)", json.dumps(run_ids), undone)

    def standing(self, run_ids: Sequence[str]) -> Literal["none", "made", "undone"]:
        """`made` while any of their changes stands."""
        sql = f"SELECT min(undone) FROM file_changes WHERE {_OF_RUNS}"
        [(undone,)] = self._database.query(sql, [json.dumps(run_ids)])
        return "none" if undone is None else "undone" if undone else "made"

    def after(self, run_id: str, number: int) -> dict[int, Change]:
        return self._select("run_id = ? AND number > ?", run_id, number)

    def since(self, time: float) -> list[Change]:
        return list(self._select("time >= ?", time).values())

    def reversed_since(self, time: float, *, undone: bool) -> list[Change]:
        return list(self._select("reversed >= ? AND undone = ?", time, undone).values())

    def mark(self, numbers: Iterable[int], time: float, *, undone: bool) -> None:
        sql = "UPDATE file_changes SET undone = ?, reversed = ? WHERE number = ?"
        with self._database.transaction() as connection:
            connection.executemany(sql, ((undone, time, number) for number in numbers))

    def runs(self) -> list[tuple[str, float]]:
        """Each run and the time of its last change, newest first."""
        return self._database.query("SELECT run_id, max(time) FROM file_changes GROUP BY run_id ORDER BY 2 DESC")

    def forget(self, run_id: str, why: str) -> None:
        self.add_gap(run_id, why)
        self._database.query("DELETE FROM file_changes WHERE run_id = ?", [run_id])

    def add_gap(self, run_id: str, why: str) -> None:
        """Note that the run may have made changes of which there is no record."""
        self._database.query("INSERT OR IGNORE INTO undo_gaps VALUES (?, ?)", [run_id, why])

    def gaps(self, run_ids: Sequence[str]) -> list[str]:
        rows = self._database.query(f"SELECT DISTINCT why FROM undo_gaps WHERE {_OF_RUNS}", [json.dumps(run_ids)])
        return [why for (why,) in rows]

    def _select(self, condition: str, *values: Any) -> dict[int, Change]:
        rows = self._database.query(f"SELECT number, change FROM file_changes WHERE {condition}", values)
        return {number: msgpack.decode(change, type=Change) for number, change in sorted(rows)}
