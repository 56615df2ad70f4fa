"""The schedule in force: the file if it is sound, or else the last one that was."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from eldon.core.errors import EldonError, explain
from eldon.core.files import write_atomically
from eldon.core.handwritten import read_small
from eldon.core.home import Home
from eldon.core.text import did_you_mean
from eldon.schedule.entries import Entry, read_entries
from eldon.store.database import Database
from eldon.store.schedule import Standings


class Timetable:
    def __init__(self, database: Database, home: Home, clock: Callable[[], float] = time.time) -> None:
        self.path, self.standings, self.clock = home.root / "scheduled_tasks.json", Standings(database), clock
        self.entries: dict[str, Entry] = {}
        self.problem: str | None = None
        """What is wrong with the file."""
        self._database = database
        self._seen: tuple[str | None, str] | None = None
        self.refresh()

    def refresh(self) -> None:
        text = None
        try:
            # Another process may have adopted an edit that has since been taken back.
            if (text := self._read(), self.standings.last_good()) == self._seen:
                return
            with self._database.transaction():
                self._adopt(text := self._read())
        except (EldonError, OSError) as error:
            self.entries = read_entries(self.path, self.standings.last_good(), self.clock())[0]
            self.problem = explain(error)
        self._seen = text, self.standings.last_good()

    def find(self, name: str) -> Entry:
        if name not in self.entries:
            hint = f" {self.problem}" if self.problem else did_you_mean(name, self.entries)
            raise EldonError(f"There is no scheduled task {name}.{hint}")
        return self.entries[name]

    def put(self, name: str, fields: dict[str, Any], vet: Callable[[Entry | None], object] = lambda old: None) -> Entry:
        """Add a task, or change only these fields of one. None drops a field. `vet` may raise to prevent it."""
        with self._editing() as written:
            vet(self.entries.get(name))
            if name not in self.entries:
                written.append({"name": name})
            task = next(task for task in written if task["name"] == name)
            task |= fields
            for key in (key for key, value in fields.items() if value is None):
                del task[key]
        return self.entries[name]

    def remove(self, name: str, vet: Callable[[Entry], None] = lambda old: None) -> None:
        with self._editing() as written:
            vet(self.find(name))
            written[:] = [task for task in written if task["name"] != name]

    @contextmanager
    def _editing(self) -> Iterator[list[dict[str, Any]]]:
        """The database's write lock keeps ELDON's other processes out from reading to saving."""
        with self._database.transaction():
            yield (written := self._adopt(self._read()))
            self._adopt(text := json.dumps(written, indent=2, ensure_ascii=False) + "\n")
            write_atomically(self.path.resolve(), text.encode())

    def _read(self) -> str:
        return read_small(self.path) if self.path.exists() else ""

    def _adopt(self, text: str) -> list[dict[str, Any]]:
        entries, written = read_entries(self.path, text, self.clock())
        timings = {name: f"{entry.cron} {entry.tz}" if entry.enabled else None for name, entry in entries.items()}
        self.standings.adopt(text, timings, self.clock())
        self.entries, self.problem = entries, None
        return written
