"""Starting, reaching and closing the keepers of browser sessions."""

import asyncio
import re
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import psutil

from eldon.core.errors import ToolError
from eldon.core.locks import exclusive
from eldon.core.programs import detached
from eldon.core.say import Say
from eldon.core.settings import Settings
from eldon.safety.gate import ApprovalNeeded
from eldon.store.journal import Journal
from eldon.tools.browser import program
from eldon.tools.browser.wire import MAX_MESSAGE, Address, BrowserSettings, Order, Reply, Request, sessions_folder
from eldon.tools.context import ToolContext

MAX_SESSIONS = 8
CLOSE_SECONDS = 15

_KEEPER = "eldon.tools.browser.keeper"


class Sessions:
    def __init__(self, settings: Settings) -> None:
        self._path = settings.section("browser", BrowserSettings).path
        self._home, self._folder = settings.home, sessions_folder(settings.home)
        self._last_runs: dict[str, tuple[Journal, str]] = {}

    async def start(self, session_id: str, workspace: Path, say: Say) -> bool:
        """False if it was there already. The one that has been unused for longest makes room."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with exclusive(self._folder / "starting"):
            if self._address(session_id):
                return False
            chromium = await program.obtain(self._home, workspace, self._path, say)
            by_use = sorted(self._folder.glob("*.json"), key=lambda file: file.stat().st_mtime, reverse=True)
            for file in by_use[MAX_SESSIONS - 1 :]:
                await self.close(file.stem)
            await self._launch(session_id, chromium)
        return True

    async def order(self, ctx: ToolContext, session_id: str, order: Order) -> Reply:
        if not (address := self._address(session_id)):
            ours = [
                name for name, (_, run_id) in self._last_runs.items() if run_id == ctx.run_id and self._address(name)
            ]
            advice = f"Use {' or '.join(ours)}." if ours else "Idle ones close. Start one with browser_open."
            raise ToolError(f"No browser session {session_id} is open. {advice}")
        self._last_runs[session_id] = Journal(ctx.database), ctx.run_id
        request = Request(address.key, order, ctx.run_id, str(ctx.workspace), ctx.gate.standing, ctx.budget)
        if not (line := await _exchange(address, request)):
            raise ToolError("The browser closed during this call. Start again with browser_open.")
        reply = msgspec.json.decode(line, type=Reply)
        if reply.question:
            raise ApprovalNeeded(reply.question)
        if reply.failed:
            raise ToolError(reply.text)
        ctx.gate.paths_read.extend(map(Path, reply.files_read))
        ctx.gate.composed_requests.extend(reply.composed_requests)
        return reply

    async def close(self, session_id: str) -> bool:
        """False if it wasn't open."""
        self._last_runs.pop(session_id, None)
        if not (address := self._address(session_id)):
            return False
        try:
            await asyncio.wait_for(_exchange(address, Request(address.key, None)), CLOSE_SECONDS)
        except TimeoutError:
            with suppress(psutil.Error):
                psutil.Process(address.pid).kill()  # Playwright then ends Chromium.
        return True

    async def close_all(self) -> int:
        """How many were open, whoever opened them."""
        return sum(await asyncio.gather(*(self.close(file.stem) for file in self._folder.glob("*.json"))))

    async def aclose(self) -> None:
        """Close the sessions that no later command will come back to."""
        for session_id, (journal, run_id) in list(self._last_runs.items()):
            run = journal.find(run_id)
            if run.origin not in ("call", "chat") and run.status != "needs_approval":
                await self.close(session_id)

    async def _launch(self, session_id: str, chromium: str) -> None:
        log = self._folder.with_name("keeper.log")
        with log.open("wb") as output:
            keeper = subprocess.Popen(
                [sys.executable, "-P", "-m", _KEEPER, str(self._home.root), session_id, chromium],
                cwd=self._home.root,
                env=program.environment(self._home),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **detached(),
            )
        while not self._address(session_id):
            if keeper.poll() is not None:
                raise ToolError(f"The browser didn't start. See {log}.")
            await asyncio.sleep(0.02)

    def _address(self, session_id: str) -> Address | None:
        if not re.fullmatch(r"b[0-9a-f]{6}", session_id):
            return None
        file = self._folder / f"{session_id}.json"
        try:
            address = msgspec.json.decode(file.read_bytes(), type=Address)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        # After a crash or a restart, its process id and its port may have passed to a stranger.
        with suppress(psutil.Error):
            if {_KEEPER, session_id} <= set(psutil.Process(address.pid).cmdline()):
                return address
        file.unlink(missing_ok=True)
        return None


async def _exchange(address: Address, request: Request) -> bytes:
    """The keeper's reply. Empty if it has gone."""
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", address.port, limit=MAX_MESSAGE)
        with closing(writer):
            writer.write(msgspec.json.encode(request) + b"\n")
            return await reader.readline()
    except ConnectionError:
        return b""
