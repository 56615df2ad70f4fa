"""Writing a run's events down, for the one process that holds the run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from eldon.core.errors import EldonError
from eldon.core.events import Event, Prompted
from eldon.core.home import Home
from eldon.core.locks import is_held, lock_at
from eldon.store.journal import RUNNING, Journal, RunRow

MAX_LOG_BYTES = 64 << 20
"""Past this, events.jsonl becomes events.jsonl.1. The journal keeps everything."""
_GLANCE_SECONDS = 0.1
"""`status_of` takes the hold for a moment too."""


class Recorder:
    def __init__(self, journal: Journal, home: Home, run_id: str) -> None:
        self._journal, self._home, self.run_id = journal, home, run_id

    @contextmanager
    def holding(self, expected_events: int | None = None) -> Iterator[None]:
        """Keep every other process from driving this run. The system frees the hold if we die."""
        lock = lock_at(_hold(self._home, self.run_id))
        try:
            lock.acquire(timeout=_GLANCE_SECONDS)
        except Timeout:
            raise EldonError(f"Run {self.run_id} is still going on.") from None
        try:
            if expected_events and len(self._journal.entries(run_id=self.run_id)) != expected_events:
                raise EldonError(f"Run {self.run_id} has just been taken further by another process.")
            yield
        finally:
            lock.release()

    def record(self, *events: Event) -> None:
        entries = self._journal.append(self.run_id, events)
        # Prompts repeat what the other events say.
        lines = [
            entry.json() + "\n" for entry, event in zip(entries, events, strict=True) if not isinstance(event, Prompted)
        ]
        if lines:
            with suppress(PermissionError):  # On Windows, a viewer has it open. The journal has the events.
                self._log("".join(lines).encode())

    def _log(self, data: bytes) -> None:
        path = self._home.event_log
        path.parent.mkdir(exist_ok=True)
        # One unbuffered write in append mode, so that lines from several processes don't mix.
        with path.open("ab", buffering=0) as log:
            log.write(data)
            is_full = log.tell() > MAX_LOG_BYTES
        if is_full:
            with suppress(OSError):  # Another process has just moved it, or on Windows has it open.
                os.replace(path, f"{path}.1")


def status_of(run: RunRow, home: Home) -> str:
    """`run`'s status; "interrupted" if its process died."""
    if run.status != RUNNING:
        return run.status
    return RUNNING if is_held(_hold(home, run.id)) else "interrupted"


def _hold(home: Home, run_id: str) -> Path:
    return home.run_folder(run_id) / ".hold"
