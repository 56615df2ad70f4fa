"""Running a pipeline of programs with a clean environment, a deadline and bounded output."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal

import psutil

from eldon.core.settings import Settings
from eldon.core.threads import in_thread
from eldon.safety.roots import Roots
from eldon.safety.sandbox import bubblewrap

MAX_OUTPUT_BYTES = 1 << 20
_KEPT_VARIABLES = ("LANG", "LC_ALL", "TZ", "SYSTEMROOT", "PATHEXT", "COMSPEC")


@dataclass(frozen=True)
class Stage:
    """One program of a pipeline. A stream that is None goes down the pipe, or into the output."""

    argv: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    stdin: IO[bytes] | None = None
    stdout: IO[bytes] | Literal["stderr"] | None = None
    stderr: IO[bytes] | Literal["stdout"] | None = None


class Session:
    """The programs of one tool call. They share a private temp folder and one output."""

    def __init__(self, sandbox: "Sandbox", temp: Path, readable: Sequence[Path]) -> None:
        self._sandbox, self.temp, self._readable = sandbox, temp, readable
        self._output = bytearray()

    @property
    def output(self) -> str:
        """What all programs so far wrote to stdout and stderr; also after a cancellation."""
        return self._output.decode(errors="replace").replace("\r\n", "\n")

    async def run(self, stages: Sequence[Stage], folder: Path) -> int:
        """Run a pipeline and return its last program's exit code. Cancel it to end them all."""
        processes: list[subprocess.Popen[bytes]] = []
        reading, writing = os.pipe()
        collected = asyncio.ensure_future(in_thread(self._collect, reading))
        try:
            with ExitStack() as ends:
                ends.callback(os.close, writing)
                source: int = subprocess.DEVNULL
                for stage in stages:
                    following, sink = (subprocess.DEVNULL, writing) if stage is stages[-1] else os.pipe()
                    if sink != writing:
                        ends.callback(os.close, following)
                        ends.callback(os.close, sink)
                    stdout = writing if stage.stdout == "stderr" else stage.stdout or sink
                    stderr = stdout if stage.stderr == "stdout" else stage.stderr or writing
                    environment = self._sandbox.environment(self.temp) | dict(stage.environment)
                    processes.append(
                        subprocess.Popen(
                            self._argv(stage), cwd=folder, env=environment, start_new_session=True,
                            stdin=stage.stdin or source, stdout=stdout, stderr=stderr,
                        )
                    )  # fmt: skip
                    source = following
            code = [await in_thread(process.wait) for process in processes][-1]
        finally:
            for process in processes:
                with suppress(psutil.Error):
                    for member in [*psutil.Process(process.pid).children(recursive=True), psutil.Process(process.pid)]:
                        member.kill()
        await collected
        return code

    def _argv(self, stage: Stage) -> Sequence[str]:
        if self._sandbox.name != "bubblewrap":
            return stage.argv
        return [*bubblewrap.command(self._sandbox.roots, self.temp, self._readable, stage.network), *stage.argv]

    def _collect(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as pipe:
            while (chunk := pipe.read(1 << 16)) and len(self._output) < MAX_OUTPUT_BYTES:
                self._output += chunk


class Sandbox:
    def __init__(self, roots: Roots, name: str) -> None:
        self.roots, self.name = roots, name

    def describe(self) -> str:
        """What is in force, for `eldon doctor`."""
        return self.name if self.name == "bubblewrap" else f"{self.name}: programs run unconfined"

    def gaps(self) -> list[str]:
        """What this sandbox can't protect here. While there is any, each call asks."""
        return [] if self.name != "none" else ["there is no sandbox on this computer"]

    def which(self, name: str) -> str | None:
        """The program that a bare `name` means. The workspace's virtualenv comes first."""
        return shutil.which(name, path=self._search_path())

    def environment(self, temp: Path) -> dict[str, str]:
        kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        return kept | {"PATH": self._search_path(), "HOME": str(temp), "TMPDIR": str(temp), "PYTHONUTF8": "1"}

    @contextmanager
    def session(self, readable: Sequence[Path] = ()) -> Iterator[Session]:
        """`readable` are further paths that this call's programs may read."""
        with tempfile.TemporaryDirectory(prefix="eldon-") as temp:
            yield Session(self, Path(temp), readable)

    def _search_path(self) -> str:
        return os.pathsep.join([str(self.roots.workspace / ".venv" / "bin"), os.environ.get("PATH", os.defpath)])


def choose_sandbox(settings: Settings, roots: Roots) -> Sandbox:
    if settings.sandbox in ("auto", "bubblewrap") and shutil.which("bwrap"):
        return Sandbox(roots, "bubblewrap")
    return Sandbox(roots, "off" if settings.sandbox == "off" else "none")
