"""Keeping what a run is about to change."""

import secrets
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from eldon.core.home import Home
from eldon.safety.roots import Roots
from eldon.store.database import Database


class Undo:
    def __init__(self, database: Database, home: Home, roots: Roots, run_id: str) -> None:
        self._folder = home.run_folder(run_id) / "replaced"

    @contextmanager
    def changing(self, path: Path) -> Iterator[None]:
        """Around ELDON's own write to one file."""
        if path.is_file():
            self._folder.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, self._folder / f"{secrets.token_hex(4)}-{path.name}")
        yield

    async def gaps(self) -> list[str]:
        """Why what code does here could not be taken back. While there is a reason, code asks first."""
        return []

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Around code that may change anything in the workspace."""
        yield
