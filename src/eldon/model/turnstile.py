"""Taking turns at a server's slots."""

import asyncio
import heapq
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

_ANY_SLOT = -1


def slot_for(slots: int, *, background: bool) -> int:
    """Background work keeps to the last slot, so that it doesn't evict a person's conversation."""
    if background and slots > 1:
        return slots - 1
    return 0 if slots == 2 else _ANY_SLOT


class Turnstile:
    """Lets a number of requests through at once: people before background work, else in order."""

    def __init__(self, capacity: int) -> None:
        self._free = capacity
        self._waiting: list[tuple[bool, int, asyncio.Future[None]]] = []
        self._tickets = count()

    @asynccontextmanager
    async def turn(self, *, background: bool) -> AsyncIterator[None]:
        admitted = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (background, next(self._tickets), admitted))
        self._admit()
        try:
            await admitted
            yield
        finally:
            if admitted.done() and not admitted.cancelled():
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        while self._free and self._waiting:
            admitted = heapq.heappop(self._waiting)[2]
            if not admitted.cancelled():
                self._free -= 1
                admitted.set_result(None)
