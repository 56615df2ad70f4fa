"""The process that reads files and runs SQL.

A crafted file or a careless query can make a native library crash, spin or take all memory. A thread can't be
stopped then; a process can.
"""

import asyncio
import faulthandler
import gc
import json
import os
import pkgutil
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

import msgspec
import psutil

from eldon.core.errors import ToolError, explain
from eldon.core.settings import Settings

T = TypeVar("T")

MAX_MEMORY = 2 << 30
MAX_SECONDS = 60
IDLE_SECONDS = 300
"""Then it ends, and gives back the memory of what it last read."""
_LOOK_EVERY = 0.05
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
"""A big file makes millions, none of them garbage."""
# -P keeps the workspace, where the model can write a duckdb.py, off the import path.
_COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import serve; serve()")


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._turn = asyncio.Lock()
        self._process: Process | None = None
        self._pid = 0
        self._dismissal: asyncio.TimerHandle | None = None

    async def call(self, function: str, result: type[T], *arguments: str) -> T:
        """What `function`, given as `module:name` within this package, returns.

        A class stands for a callable instance of it, which lasts until something else is called.
        """
        async with self._turn:
            if self._dismissal:
                self._dismissal.cancel()
            try:
                async with asyncio.timeout(MAX_SECONDS):
                    reply = await self._exchange(json.dumps([f"{__package__}.{function}", *arguments]))
            except TimeoutError:
                await self.aclose()
                raise ToolError(f"It was stopped after {MAX_SECONDS} seconds. Ask for less at once.") from None
            except BaseException:
                await self.aclose()
                raise
            assert self._process and self._process.stdin
            self._dismissal = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._process.stdin.close)
        problem, value = json.loads(reply)
        if problem:
            raise ToolError(problem)
        return msgspec.convert(value, result)

    async def aclose(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _exchange(self, request: str) -> bytes:
        if self._process and self._process.stdin and self._process.stdin.is_closing():
            await self.aclose()
        if self._process is None or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                *_COMMAND, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=MAX_MEMORY
            )
            # On Windows, the process that we start is only a launcher.
            self._pid = int(await _next_line(self._process))
        assert self._process.stdin
        self._process.stdin.write(f"{request}\n".encode())
        while True:
            with suppress(TimeoutError):
                return await asyncio.wait_for(_next_line(self._process), _LOOK_EVERY)
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(self._pid).memory_info().rss > MAX_MEMORY:
                    raise ToolError(f"It was stopped at the limit of {MAX_MEMORY >> 20:,} MB of memory.")


async def _next_line(process: Process) -> bytes:
    assert process.stdout
    if not (line := await process.stdout.readline()).endswith(b"\n"):
        raise ToolError("The reader crashed. The file may be damaged, or too large for this computer.")
    return line


@lru_cache(maxsize=1)
def _callable(name: str) -> Callable[..., object]:
    found = pkgutil.resolve_name(name)
    work: Callable[..., object] = found() if isinstance(found, type) else found
    return work


def serve() -> None:
    # Libraries print to standard output, so the replies get a copy of it that is theirs alone.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    print(os.getpid(), file=replies, flush=True)
    for request in sys.stdin:
        function, *arguments = json.loads(request)
        # Ends work that hangs after ELDON itself was killed.
        faulthandler.dump_traceback_later(MAX_SECONDS * 2, exit=True)
        try:
            reply = [None, msgspec.to_builtins(_callable(function)(*arguments))]
        except Exception as error:
            reply = [explain(error), None]
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(reply), file=replies, flush=True)
