"""Taking one runtime through the workloads, and what each cost."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.race.runtimes import Eldon, Pi
from benchmarks.race.workloads import WARM_UP, WORKLOADS, project
from eldon.core.messages import Usage
from eldon.core.text import shared_length
from tests.support.puppet import Exchange


class Lap(NamedTuple):
    seconds: float
    to_first_token: float
    usage: Usage
    new_tokens: int
    """Of its prompts, what no earlier prompt or reply had brought to that place."""
    files: dict[str, bytes]


def laps(runtime: Eldon | Pi, names: Sequence[str], *, warm_up: bool) -> dict[str, Lap]:
    """The first workload meets a server that has just started. `warm_up` is a task on the server before that one."""
    known: list[list[int]] = []
    if warm_up:
        _reset(runtime.workspace)
        with runtime.server() as relay:
            runtime.work(WARM_UP, relay)
            _new_tokens(relay.exchanges, known)
    done = {}
    with runtime.server() as relay:
        for name in names:
            _reset(runtime.workspace)
            relay.exchanges.clear()
            before, began = relay.spent(), time.monotonic()
            for sitting in WORKLOADS[name]:
                runtime.work(sitting, relay)
                assert not relay.script, f"{runtime.name} left steps of {name} undone"
            seconds, after = time.monotonic() - began, relay.spent()
            usage = Usage(*(getattr(after, field) - getattr(before, field) for field in Usage.__struct_fields__))
            first, new = relay.exchanges[0].first_token_at - began, _new_tokens(relay.exchanges, known)
            done[name] = Lap(seconds, first, usage, new, _files(runtime.workspace))
    return done


def _new_tokens(exchanges: Sequence[Exchange], known: list[list[int]]) -> int:
    new = 0
    for exchange in exchanges:
        new += len(exchange.prompt) - max((shared_length(exchange.prompt, old) for old in known), default=0)
        known.append(exchange.prompt + exchange.forced)
    return new


def _reset(workspace: Path) -> None:
    shutil.rmtree(workspace, ignore_errors=True)
    for name, text in project().items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text, "utf-8")


def _files(workspace: Path) -> dict[str, bytes]:
    files = (path for path in workspace.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path.relative_to(workspace)): path.read_bytes() for path in files}
