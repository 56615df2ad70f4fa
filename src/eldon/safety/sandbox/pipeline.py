"""Running a pipeline of programs to its end, or to a limit."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal

from eldon.safety.sandbox import limits
from eldon.safety.sandbox.output import Output
from eldon.safety.sandbox.tiers import Orders

if sys.platform == "win32":
    from eldon.safety.sandbox.windows import Child
else:
    from eldon.safety.sandbox.posix import Child

KILLED = 137
_CHECK_SECONDS = 0.2

Sink = IO[bytes] | Literal["pipe", "output"]
"""The last program's pipe leads into the output."""


@dataclass(frozen=True)
class Stage:
    """One program of a pipeline."""

    argv: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    stdin: IO[bytes] | None = None
    stdout: Sink = "pipe"
    stderr: Sink = "output"


Plan = Callable[[], Sequence[tuple[Orders, dict[str, str]]]]
"""Works out each stage's orders and environment."""


def run_pipeline(stages: Sequence[Stage], plan: Plan, folder: Path, output: Output, over: threading.Event) -> int:
    """The last program's exit code. Setting `over` ends them all; nothing is left running on return."""
    children: list[Child] = []
    excesses: list[str] = []
    reading, writing = os.pipe()

    def collect() -> None:
        size = 0
        with open(reading, "rb", buffering=0) as pipe:
            while size <= limits.MAX_OUTPUT_BYTES and (chunk := pipe.read(1 << 16)):
                output.add(chunk)
                size += len(chunk)
            if size > limits.MAX_OUTPUT_BYTES:
                excesses.append(f"printed over {limits.MAX_OUTPUT_BYTES >> 20} MB")
                over.set()

    def wait() -> None:
        for child in children:
            child.process.wait()
        over.set()

    collector = _beside(collect)
    try:
        _start(stages, plan, folder, writing, children)
        _beside(wait)
        while not over.wait(_CHECK_SECONDS):
            if excess := limits.exceeded(child.process.pid for child in children if child.process.returncode is None):
                excesses.append(excess)
                break
    finally:
        for child in children:
            child.end()
        collector.join(timeout=1)  # Without a sandbox, a program can hand its pipe to one that isn't ours.
    if excesses:
        output.note(f"Stopped: it {excesses[0]}.")
    return KILLED if excesses else children[-1].process.returncode


def _start(stages: Sequence[Stage], plan: Plan, folder: Path, output: int, children: list[Child]) -> None:
    with ExitStack() as ends:
        ends.callback(os.close, output)
        source: int = subprocess.DEVNULL
        for number, stage in enumerate(stages, 1):
            following, sink = os.pipe() if number < len(stages) else (subprocess.DEVNULL, output)
            if sink != output:
                ends.callback(os.close, following)
                ends.callback(os.close, sink)
            if stage.stdin:
                ends.callback(os.close, source := _piped(stage.stdin))
            named = {"pipe": sink, "output": output}
            stdout, stderr = (named[one] if isinstance(one, str) else one for one in (stage.stdout, stage.stderr))
            children.append(Child(cwd=folder, stdin=source, stdout=stdout, stderr=stderr))
            source = following
        for child, (orders, environment) in zip(children, plan(), strict=True):
            child.launch(orders, environment)


def _piped(file: IO[bytes]) -> int:
    """Given the file itself, a program could open it again, to write, through /proc/self/fd."""
    reading, writing = os.pipe()
    copy = os.dup(file.fileno())

    def feed() -> None:
        with suppress(OSError), open(copy, "rb", buffering=0) as source, open(writing, "wb") as pipe:
            shutil.copyfileobj(source, pipe)

    _beside(feed)
    return reading


def _beside(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
