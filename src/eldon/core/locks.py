"""Taking turns with other processes."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_SECONDS = 0.05


def lock_at(path: Path, seconds: float = 0) -> FileLock:
    """The lock that guards `path`, which waits for `seconds`. The system frees it if its holder dies."""
    return FileLock(f"{path}.lock", timeout=seconds, thread_local=False)


@contextmanager
def if_free(path: Path) -> Iterator[bool]:
    """Hold `path` unless another does, and say which."""
    lock = lock_at(path)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    with if_free(path) as is_ours:
        return not is_ours


@asynccontextmanager
async def exclusive(path: Path) -> AsyncIterator[None]:
    """Wait until no other process or task works on `path`."""
    while True:
        with if_free(path) as is_ours:
            if is_ours:
                yield
                return
        await asyncio.sleep(_POLL_SECONDS)
