"""The calls whose code is at work in a workspace, or was when its process died. Each is a file, and a lock on it."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from eldon.core.locks import is_held, lock_at


class Step:
    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, lock_at(path)
        self._opened, _, self.run_id = path.stem.split("-", 2)
        """Empty if the step is not being recorded."""
        self.is_live = is_held(path)

    @classmethod
    def open(cls, folder: Path, run_id: str) -> "Step":
        step = cls(folder / f"{time.time_ns()}-{secrets.token_hex(4)}-{run_id}.step")
        step.lock.acquire()
        step.path.touch()
        return step

    @property
    def age(self) -> float:
        return abs(time.time() - int(self._opened) / 1e9)  # The clock may have been set back.

    @property
    def last_alive(self) -> int:
        return self.path.stat().st_mtime_ns

    def show_life(self) -> None:
        with suppress(OSError):
            os.utime(self.path)

    def remove(self) -> None:
        self.path.unlink()
        Path(self.lock.lock_file).unlink(missing_ok=True)


def open_steps(folder: Path) -> list[Step]:
    return [Step(path) for path in folder.glob("*.step")]
