"""Handing a scheduled run's outcome to the file and the notifier that a person named."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from eldon.core.errors import EldonError, explain
from eldon.core.events import RunEnded
from eldon.core.home import Home
from eldon.core.text import local_time, one_line
from eldon.core.threads import in_thread
from eldon.safety.roots import Roots
from eldon.schedule.entries import Entry

NOTIFIER_SECONDS = 60


async def deliver(entry: Entry, ended: RunEnded, run_id: str, workspace: Path, home: Home) -> RunEnded:
    """`ended`, or an error that still carries the answer if it could not be delivered."""
    problems = []
    for wanted, send in (
        (entry.output, partial(_append, entry, ended, workspace, home)),
        (entry.notify, partial(_notify, entry, ended, run_id, home)),
    ):
        try:
            if wanted:
                await in_thread(send)
        except Exception as error:  # Anything that escaped would have the outcome delivered again and again.
            problems.append(f"Not delivered: {explain(error)}")
    status = "error" if ended.status == "done" else ended.status
    return RunEnded(status, "\n".join([*problems, ended.answer])) if problems else ended


def _append(entry: Entry, ended: RunEnded, workspace: Path, home: Home) -> None:
    assert entry.output
    roots = Roots(workspace.resolve(), home)
    named = roots.workspace / Path(entry.output).expanduser()
    # A run can make links wherever it can write, and this write passes no gate.
    if any(part.is_symlink() and not roots.unwritable(part.parent.resolve()) for part in (named, *named.parents)):
        raise EldonError(f"{named} leads through a link that a run could have made. Name the file itself.")
    if not workspace.is_dir() and named.is_relative_to(roots.workspace):
        raise EldonError(f"{named} is in a workspace that is gone.")
    named.parent.mkdir(parents=True, exist_ok=True)
    with named.open("a", encoding="utf-8") as file:
        file.write(f"## {entry.name}, {local_time(time.time())}: {ended.status}\n\n{ended.answer}\n\n")


def _notify(entry: Entry, ended: RunEnded, run_id: str, home: Home) -> None:
    """The model's text goes only to standard input, and the folder is one that no run can write to."""
    assert entry.notify
    command = shlex.split(entry.notify) if isinstance(entry.notify, str) and sys.platform != "win32" else entry.notify
    facts = {"ELDON_TASK": entry.name, "ELDON_STATUS": ended.status, "ELDON_RUN": run_id}
    # A pipe would keep us waiting for whatever the notifier leaves running.
    with tempfile.TemporaryFile() as said:
        code = subprocess.run(
            command,
            input=f"{ended.answer}\n".encode(),
            stdout=said,
            stderr=said,
            cwd=home.root,
            env=os.environ | facts,
            timeout=NOTIFIER_SECONDS,
        ).returncode
        said.seek(0)
        if code:
            raise EldonError(f"the notifier exited {code}. {one_line(said.read(2000).decode(errors='replace'), 300)}")
