"""Start one program, wait for it, and leave nothing of it running."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` would double the time to start.
import _thread
import marshal
import os
import resource
import sys

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

if sys.platform == "linux":
    from .cell import Cell, orphans

CANNOT_START = 127


def main() -> None:
    """ELDON writes the orders to a pipe. When that closes, on purpose or because ELDON died, the program ends."""
    with open(int(sys.argv[-1]), "rb") as lifeline:
        os.set_inheritable(lifeline.fileno(), False)
        os._exit(_supervise(lifeline.fileno(), **marshal.load(lifeline)) if lifeline.peek() else CANNOT_START)


def _supervise(
    lifeline: int, argv: list[str], environment: dict[str, str], limits: dict[str, int], **jail: "Any"
) -> int:
    if sys.platform == "linux":
        cell = Cell(**jail)
    if (program := os.fork()) == 0:
        try:
            _prepare(limits)
            if sys.platform == "linux":
                cell.enter()
            os.execvpe(argv[0], argv, environment)
        except Exception as error:
            os.write(2, os.fsencode(f"Couldn't start {argv[0]}: {error}\n"))
        finally:
            os._exit(CANNOT_START)

    # The next program of a pipeline sees the end of its input only when nobody holds the pipe.
    for stream in range(3):
        os.dup2(lifeline, stream)
    _thread.start_new_thread(_kill_when_cut, (lifeline, program))
    if sys.platform == "linux":
        cell.watch()
    while (ended := os.wait())[0] != program:
        pass
    _kill(program)
    if sys.platform == "linux":
        for orphan in orphans():
            _kill(orphan)
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _prepare(limits: dict[str, int]) -> None:
    os.setsid()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    for name, wanted in limits.items():
        kind = getattr(resource, name)
        present = resource.getrlimit(kind)[0]
        if present == resource.RLIM_INFINITY or wanted < present:
            resource.setrlimit(kind, (wanted, wanted))


def _kill_when_cut(lifeline: int, program: int) -> None:
    os.read(lifeline, 1)
    _kill(program)


def _kill(leader: int) -> None:
    """Kill a process and the group that it leads. Either may be gone."""
    for target in (-leader, leader):
        try:
            os.kill(target, signal.SIGKILL)
        except OSError:
            continue
