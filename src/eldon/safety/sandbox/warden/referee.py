"""Ruling on what Landlock can't: modes and times, protected paths inside the workspace, and other processes.

The kernel reads a path again after the ruling, so code that races to change it can slip past. Landlock still
bounds what is read and written, and ELDON restores protected files afterwards.
"""

import errno
import fcntl
import os
import struct
import sys

from .calls import ALTERING, MOVING, NUMBERS, OPENING

assert sys.platform == "linux"

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_NOTICE, _RULING = struct.Struct("=QI4xi12x6Q"), struct.Struct("=QqiI")
_CONTINUE = 1
_CURRENT_FOLDER, _NO_FOLLOW = -100, 0x100
_PATH_MAX = 4096


class Referee:
    def __init__(self, writable: dict[str, bool], pinned: list[str]) -> None:
        """In `writable` the longest path that holds a file decides. `pinned` folders can't be moved."""
        self._writable, self._pinned = writable, set(pinned)
        self._names = {number: name for name, number in NUMBERS.items()}

    def serve(self, listener: int) -> None:
        while True:
            try:
                ticket, caller, number, *arguments = _NOTICE.unpack(
                    fcntl.ioctl(listener, _RECEIVE, bytes(_NOTICE.size))
                )
                error = self._rule(caller, self._names[number], arguments)
                fcntl.ioctl(listener, _SEND, _RULING.pack(ticket, 0, -error, 0 if error else _CONTINUE))
            except OSError:
                continue  # The caller was interrupted or killed.

    def _rule(self, caller: int, name: str, arguments: list[int]) -> int:
        """The error that the call gets, or 0."""
        try:
            if not (shape := OPENING.get(name) or MOVING.get(name) or ALTERING.get(name)):
                return 0 if _is_ours(_signed(arguments[0])) else errno.EPERM
            return 0 if all(self._allows(name, path) for path in _paths(caller, shape, arguments)) else errno.EROFS
        except FileNotFoundError:
            return errno.EBADF if shape else errno.ESRCH
        except (OSError, ValueError, OverflowError, RecursionError):
            return errno.EACCES

    def _allows(self, name: str, path: str) -> bool:
        if name in MOVING and path in self._pinned:
            return False
        folder = path
        while folder and folder not in self._writable:
            folder = folder.rpartition("/")[0]
        if folder:
            return self._writable[folder]
        if path.startswith("/dev/shm/"):
            return path.startswith("/dev/shm/sem.")  # `multiprocessing` keeps its locks here.
        return name not in ALTERING or path.startswith("/memfd:") or (path.startswith("/proc/") and "/fd/" in path)


def _paths(caller: int, shape: str, arguments: list[int]) -> list[str]:
    """The real paths that a call names."""
    process = f"/proc/{caller}"
    base, paths = f"{process}/cwd", []
    follows = "f" not in shape or not arguments[shape.index("f")] & _NO_FOLLOW
    for kind, argument in zip(shape, arguments, strict=False):
        if kind == "d":
            base = f"{process}/cwd" if _signed(argument) == _CURRENT_FOLDER else f"{process}/fd/{_signed(argument)}"
        elif kind in "pl":
            path = os.path.join(base, _string(process, argument) if argument else "")
            for own, theirs in (("/proc/self/", f"{process}/"), ("/dev/fd/", f"{process}/fd/")):
                path = path.replace(own, theirs, 1) if path.startswith(own) else path
            folder, name = os.path.split(path.rstrip("/"))
            is_followed = (kind == "p" and follows) or path.endswith(("/", "/.", "/.."))
            paths.append(os.path.realpath(path) if is_followed else os.path.join(os.path.realpath(folder), name))
    return paths or [os.path.realpath(base)]


def _string(process: str, address: int) -> str:
    with open(f"{process}/mem", "rb", buffering=0) as memory:
        return os.fsdecode(os.pread(memory.fileno(), _PATH_MAX, address).partition(b"\0")[0])


def _is_ours(target: int) -> bool:
    """Whether a process, or with a minus sign the group that it leads, descends from the warden. 0 is the caller's."""
    process = abs(target)
    while process > 1:
        with open(f"/proc/{process}/stat", "rb") as status:
            process = int(status.read().rpartition(b")")[2].split()[1])
        if process == os.getpid():
            return True
    return target == 0


def _signed(argument: int) -> int:
    return (argument + (1 << 31)) % (1 << 32) - (1 << 31)
