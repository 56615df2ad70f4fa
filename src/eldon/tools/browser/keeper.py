"""The process that owns one browser session, so that it outlasts the ELDON process that opened it.

    python -m eldon.tools.browser.keeper HOME SESSION_ID CHROMIUM

It decides nothing by itself: each request brings what the gate knows of the run that sent it.
"""

import asyncio
import os
import secrets
import sys
import time
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

import msgspec
from playwright.async_api import Error

from eldon.core.errors import ToolError, explain
from eldon.core.files import write_atomically
from eldon.core.settings import Settings
from eldon.core.text import one_line
from eldon.core.tool import Effect
from eldon.safety.commands import CommandRules
from eldon.safety.gate import ApprovalNeeded, Gate
from eldon.safety.roots import Roots
from eldon.store.database import Database
from eldon.store.journal import RUNNING, Journal
from eldon.tools.browser.chromium import launched
from eldon.tools.browser.proxy import start_proxy
from eldon.tools.browser.session import Session
from eldon.tools.browser.traffic import Traffic
from eldon.tools.browser.wire import MAX_MESSAGE, Address, BrowserSettings, Open, Reply, Request, sessions_folder


class Keeper:
    def __init__(self, settings: Settings, session_id: str, program: str) -> None:
        self._program = program
        self._home, self._settings = settings.home, settings.section("browser", BrowserSettings)
        self._file = sessions_folder(self._home) / f"{session_id}.json"
        self._key = secrets.token_hex(16)
        self._session: Session | None = None
        self._exit = AsyncExitStack()
        self._turn, self._stop, self._stopped = asyncio.Lock(), asyncio.Event(), asyncio.Event()
        self._run_id, self._used_at = "", time.monotonic()

    async def keep(self) -> None:
        server = await asyncio.start_server(self._serve, "127.0.0.1", 0, limit=MAX_MESSAGE)
        address = Address(os.getpid(), server.sockets[0].getsockname()[1], self._key)
        async with self._exit:
            write_atomically(self._file, msgspec.json.encode(address), durable=False)
            self._exit.callback(self._file.unlink, missing_ok=True)
            while not self._stop.is_set() and self._file.exists() and self._is_wanted():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stop.wait(), min(10, self._settings.idle_minutes * 15))
            server.close()
        self._stopped.set()

    def _is_wanted(self) -> bool:
        idle_minutes = (time.monotonic() - self._used_at) / 60
        if self._turn.locked() or idle_minutes < self._settings.idle_minutes:
            return True
        if not self._run_id or idle_minutes > self._settings.paused_minutes:
            return False
        with closing(Database(self._home.database)) as database:
            return Journal(database).find(self._run_id).status in (RUNNING, "needs_approval")

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, msgspec.DecodeError):
            request = msgspec.json.decode(await reader.readline(), type=Request)
            if not secrets.compare_digest(request.key.encode(), self._key.encode()):
                return
            if request.order is None:
                self._stop.set()
                await self._stopped.wait()
                return
            answer, hang_up = asyncio.create_task(self._answer(request)), asyncio.create_task(reader.read(1))
            await asyncio.wait([answer, hang_up], return_when=asyncio.FIRST_COMPLETED)
            hang_up.cancel()
            if not answer.cancel():  # A run that was stopped must not go on typing.
                writer.write(msgspec.json.encode(answer.result()) + b"\n")
                await writer.drain()

    async def _answer(self, request: Request) -> Reply:
        assert request.order is not None
        async with self._turn:
            try:
                roots = Roots(Path(request.workspace), self._home)
                gate = Gate(roots, CommandRules(self._home), request.standing, Effect.NETWORK | Effect.READS_FILES)
                if self._session is None and isinstance(request.order, Open):
                    self._session = await self._start(request.order, gate)
                if self._session is None:
                    raise ToolError("This session has no page. Use browser_open.")
                result = await self._session.perform(request.order, gate, request.budget)
                if isinstance(result, bytes):
                    return Reply(image=result)
                files, requests = tuple(map(str, gate.paths_read)), tuple(gate.composed_requests)
                return Reply(result, files_read=files, composed_requests=requests)
            except ApprovalNeeded as needed:
                return Reply(question=needed.question)
            except Error as error:
                return Reply(one_line(error.message.partition("\n")[0].split(": ", 1)[-1], 300), failed=True)
            except Exception as error:
                return Reply(explain(error), failed=True)
            finally:
                self._run_id, self._used_at = request.run_id, time.monotonic()
                with suppress(FileNotFoundError):
                    os.utime(self._file)

    async def _start(self, order: Open, gate: Gate) -> Session:
        traffic = Traffic(gate, shows_files=order.url.startswith("file:"))
        proxy = await start_proxy(traffic.connect)
        context = await self._exit.enter_async_context(launched(self._home, self._program, proxy, order))
        context.on("close", lambda _: self._stop.set())
        assert context.browser is not None
        await traffic.watch(await context.browser.new_browser_cdp_session())
        return Session(context, traffic, order)


if __name__ == "__main__":
    home = Path(sys.argv[1])
    asyncio.run(Keeper(Settings.load(home, workspace=home), *sys.argv[2:]).keep())
