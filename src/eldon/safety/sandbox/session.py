"""The programs of one tool call."""

import asyncio
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from eldon.core.threads import in_thread
from eldon.safety.sandbox.confinement import ConfinedCall, Confinement
from eldon.safety.sandbox.environment import environment
from eldon.safety.sandbox.output import Output
from eldon.safety.sandbox.pipeline import Stage, run_pipeline
from eldon.safety.sandbox.programs import Programs
from eldon.safety.sandbox.tiers import Orders


class Session:
    """They share a private temp folder and one output."""

    def __init__(self, programs: Programs, confinement: Confinement | None, readable: Sequence[Path]) -> None:
        self._programs, self._confinement, self._readable = programs, confinement, readable
        self.temp = Path(tempfile.mkdtemp(prefix="eldon-")).resolve()
        self._output = Output()
        self._call: ConfinedCall | None = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        # A program may have locked its folders. `TemporaryDirectory` would unlock what links lead to as well.
        _unlock(str(self.temp))
        for folder, names, _files in os.walk(self.temp):
            for name in names:
                _unlock(os.path.join(folder, name))
        shutil.rmtree(self.temp, ignore_errors=True)

    @property
    def output(self) -> str:
        """What all programs so far wrote to stdout and stderr; also after a cancellation."""
        return str(self._output)

    async def run(self, stages: Sequence[Stage], folder: Path) -> int:
        """Run a pipeline and return its last program's exit code. Cancel it to end them all."""
        over = threading.Event()
        work = asyncio.ensure_future(in_thread(self.run_until, over, stages, folder))
        try:
            return await asyncio.shield(work)
        finally:
            over.set()
            await asyncio.wait([work])

    def run_until(self, over: threading.Event, stages: Sequence[Stage], folder: Path) -> int:
        """`run`, blocking."""
        with ExitStack() as afterwards:
            return run_pipeline(stages, partial(self._plan, stages, afterwards), folder, self._output, over)

    def _plan(self, stages: Sequence[Stage], afterwards: ExitStack) -> list[tuple[Orders, dict[str, str]]]:
        if self._confinement:
            self._call = self._call or self._confinement.begin(str(self.temp), self._readable)
            orders = afterwards.enter_context(self._call.pipeline(stages, self._output))
        else:
            orders = [{"argv": list(stage.argv)} for stage in stages]
        return list(zip(orders, map(self._environment, stages), strict=True))

    def _environment(self, stage: Stage) -> dict[str, str]:
        variables = environment(str(self.temp), confined=self._call is not None, network=stage.network)
        path = os.pathsep.join(self._programs.search_path)
        return variables | self._programs.variables | {"PATH": path} | dict(stage.environment)


def _unlock(folder: str) -> None:
    with suppress(OSError):
        if not os.path.islink(folder):
            os.chmod(folder, stat.S_IRWXU)
