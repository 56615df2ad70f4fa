"""Taking turns with other processes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_SECONDS = 0.05


def lock_at(path: Path, seconds: float = 0) -> FileLock:
    """The lock that guards `path`, which waits for `seconds`. The system frees it if its holder dies."""
    return FileLock(f"{path}.lock", timeout=seconds, thread_local=False)


def is_held(path: Path) -> bool:
    try:
        with lock_at(path).acquire(blocking=False):
            return False
    except Timeout:
        return True


@asynccontextmanager
async def exclusive(path: Path) -> AsyncIterator[None]:
    """Wait until no other process or task works on `path`."""
    lock = lock_at(path)
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()
