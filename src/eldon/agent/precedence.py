"""People come first: background runs wait between steps, in whichever process they are."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from eldon.core.home import Home
from eldon.core.locks import if_free, is_held

QUIET_SECONDS = 2.0
"""Longer than most tools take, so that a person's whole answer goes through."""
_POLL_SECONDS = 0.2


@asynccontextmanager
async def precedence(home: Home, *, background: bool) -> AsyncIterator[None]:
    """Around one request to the model."""
    mark = home.root / "locks" / "person"
    if background:
        while is_held(mark) or _is_fresh(mark):
            await asyncio.sleep(_POLL_SECONDS)
        yield
        return
    try:
        with if_free(mark):  # If another person holds it, that does as well.
            yield
    finally:
        mark.touch()


def _is_fresh(mark: Path) -> bool:
    return mark.exists() and abs(time.time() - mark.stat().st_mtime) < QUIET_SECONDS
