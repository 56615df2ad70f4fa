"""Requests run a few at a time, in the order that they came."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from eldon.server.errors import ApiError


class Queue:
    def __init__(self, length: int, capacity: Callable[[], Awaitable[int]]) -> None:
        """`capacity` says how many may run at once. It is asked late, since the backend may not be up yet."""
        self._length, self._capacity = length, capacity
        self._gate: asyncio.Semaphore | None = None
        self._asking = asyncio.Lock()
        self._present = self.waiting = self.active = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        """Held from before a request is read until its reply is sent, which bounds the memory that clients take."""
        if self._present - self.active >= self._length:
            why = f"{self._length} requests are waiting already. Try again shortly."
            raise ApiError(429, why, code="queue_full", retry_after="1")
        self._present += 1
        try:
            yield
        finally:
            self._present -= 1

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self.waiting += 1
        try:
            async with self._asking:
                gate = self._gate = self._gate or asyncio.Semaphore(await self._capacity())
            await gate.acquire()
        finally:
            self.waiting -= 1
        self.active += 1
        try:
            yield
        finally:
            self.active -= 1
            gate.release()
