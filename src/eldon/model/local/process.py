"""The llama-server that ELDON launched: starting it, finding it again, and stopping it."""

import asyncio
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from eldon.core.errors import EldonError
from eldon.core.files import write_atomically
from eldon.core.home import Home
from eldon.core.programs import detached
from eldon.model.client import Address, Client
from eldon.model.protocol import BackendError

LOAD_SECONDS = 900
_KEEPER = Path(__file__).with_name("keeper.py")


class LaunchFailed(EldonError):
    pass


class Launched(msgspec.Struct, frozen=True):
    url: str
    key: str
    wanted: str
    """The settings that it was launched for."""
    command: list[str]
    notice: str = ""
    stamps: tuple[tuple[int, int], ...] = ()
    """The size and age that each file on the command line had then."""
    processes: tuple[tuple[int, float], ...] = ()
    """The keeper and the server, by id and age: an id alone may have passed to a stranger."""

    @property
    def address(self) -> Address:
        return Address(self.url, self.key)

    @property
    def identity(self) -> str:
        """All that a saved KV state depends on: the build, the weights and the flags."""
        words = zip(["", *self.command], self.command, strict=False)
        flags = [word for before, word in words if before not in ("--port", "--cache-ram")]
        return repr([flags, self.stamps])

    def living(self) -> list[psutil.Process]:
        found = []
        for pid, born in self.processes:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if abs(_birth(process) - born) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    @property
    def is_up(self) -> bool:
        return len(self.living()) == len(self.processes) > 1


def folder(home: Home) -> Path:
    return home.root / "server"


def recorded(home: Home) -> Launched | None:
    try:
        return msgspec.json.decode((folder(home) / "state.json").read_bytes(), type=Launched)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def stop(home: Home) -> bool:
    """End the server that ELDON launched, and nothing else. False if there was none."""
    launched = recorded(home)
    processes = launched.living() if launched else []
    for process in processes[:1]:
        with suppress(psutil.Error):
            processes += process.children(recursive=True)
    for process in reversed(processes):
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + 10
    while launched and launched.living() and time.monotonic() < deadline:
        time.sleep(0.02)
    (folder(home) / "state.json").unlink(missing_ok=True)
    return bool(processes)


async def launch(home: Home, command: list[str], wanted: str, notice: str, idle_seconds: float) -> Launched:
    """Start `command` on loopback, with a key of its own, and wait until it has loaded its model."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*command, "--host", "127.0.0.1", "--port", str(port), "--metrics", "--no-webui"]
    stamps = tuple((status.st_size, status.st_mtime_ns) for status in map(os.stat, filter(os.path.isfile, command)))
    launched = Launched(f"http://127.0.0.1:{port}", secrets.token_urlsafe(24), wanted, command, notice, stamps)
    folder(home).mkdir(mode=0o700, parents=True, exist_ok=True)
    log = folder(home) / "llama-server.log"
    with log.open("wb") as output:
        keeper = psutil.Popen(
            [sys.executable, "-I", str(_KEEPER), str(idle_seconds), launched.url, *command],
            cwd=folder(home),
            env=os.environ | {"LLAMA_API_KEY": launched.key},  # Anyone can read a command line.
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **detached(),
        )
    try:
        _record(home, launched, [keeper])
        await _until_loaded(launched.address, keeper, log)
        return _record(home, launched, [keeper, *keeper.children(recursive=True)])
    except BaseException:
        stop(home)
        if keeper.poll() is None:  # Its record could not be written.
            keeper.terminate()
        raise


def _record(home: Home, launched: Launched, processes: list[psutil.Process]) -> Launched:
    launched = msgspec.structs.replace(launched, processes=tuple((p.pid, _birth(p)) for p in processes))
    write_atomically(folder(home) / "state.json", msgspec.json.encode(launched))
    return launched


def _birth(process: psutil.Process) -> float:
    # Linux derives the time from when it booted, which moves whenever the clock is set.
    return float(process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0))


async def _until_loaded(address: Address, keeper: psutil.Popen, log: Path) -> None:
    client, deadline = Client(address), time.monotonic() + LOAD_SECONDS
    try:
        while keeper.poll() is None and time.monotonic() < deadline:
            with suppress(BackendError):
                await client.json("/props")
                return
            await asyncio.sleep(0.05)
    finally:
        await client.close()
    lines = log.read_text("utf-8", errors="replace").strip().splitlines() or ["it said nothing"]
    cause = next((line for line in lines if "error" in line.lower() or "failed" in line.lower()), lines[-1])
    raise LaunchFailed(f"llama-server didn't start: {cause.strip()[:300]} (see {log})")
