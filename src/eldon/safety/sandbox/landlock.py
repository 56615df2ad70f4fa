"""The Landlock tier, which needs only Linux 5.19. Landlock bounds files, and seccomp the rest."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from eldon.safety.sandbox import seccomp
from eldon.safety.sandbox.paths import parents
from eldon.safety.sandbox.view import Access, View
from eldon.safety.sandbox.warden import cell
from eldon.safety.sandbox.warden.calls import ALTERING, MOVING, OPENING, SIGNALLING

assert sys.platform == "linux"

_EXECUTE, _WRITE_FILE, _READ_FILE, _LIST, _REMOVE_FILE, _MAKE_FILE, _TRUNCATE = (
    1 << bit for bit in (0, 1, 2, 3, 5, 8, 14)
)
_EVERYTHING = (1 << 15) - 1
_READ = _EXECUTE | _READ_FILE
_USE = _READ_FILE | _WRITE_FILE | _TRUNCATE
_FIXED_GRANTS = (
    *((f"/dev/{device}", _USE) for device in ("null", "zero", "full", "random", "urandom")),
    ("/dev/shm", _USE | _MAKE_FILE | _REMOVE_FILE),  # The referee narrows this to semaphores.
    ("/proc", _READ_FILE | _LIST),  # Landlock itself keeps other processes' memory and environment closed.
)
_OWN_SIGNALS_AND_SOCKETS = 0b11
# The first four would get round the referee, and System V objects are shared by all of a user's programs.
_ABSENT = (
    *("openat2", "setxattrat", "removexattrat", "file_setattr"),
    *("shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "msgctl", "semget", "semop", "semctl", "semtimedop"),
)


def orders(argv: Sequence[str], view: View) -> dict[str, Any]:
    version = cell.landlock_version()
    absent, referred = [*_ABSENT], [*OPENING, *MOVING, *ALTERING, "prlimit64"]
    if not (has_scopes := version >= 6):
        absent.append("pidfd_send_signal")
        referred += SIGNALLING
    return {
        "argv": list(argv),
        "seccomp": seccomp.assemble(seccomp.NETWORK_FAMILIES if view.network else (), absent, referred),
        "landlock": {
            "handled": _EVERYTHING if version >= 3 else _EVERYTHING & ~_TRUNCATE,
            "scoped": _OWN_SIGNALS_AND_SOCKETS if has_scopes else 0,
            "grants": [*_FIXED_GRANTS, *_grants(view)],
        },
        "referee": {
            "writable": {path: access is Access.WRITE for path, access in view.rules()},
            "pinned": view.pinned(),
        },
    }


def _grants(view: View) -> Iterator[tuple[str, int]]:
    """Landlock has no exceptions to a grant, so a folder that holds a secret is granted piece by piece."""
    rules = view.rules()
    hidden = {path for path, access in rules if access is Access.NONE}
    mixed = {parent for path in hidden for parent in parents(path)}

    def readable(path: str, is_folder: bool) -> Iterator[tuple[str, int]]:
        if path not in mixed:
            yield path, _READ | _LIST if is_folder else _READ
            return
        yield path, _LIST
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.path not in hidden and not entry.is_symlink():
                    yield from readable(entry.path, entry.is_dir())

    for path, access in rules:
        if access is Access.WRITE:
            yield path, _EVERYTHING
        elif access is Access.READ and view.around(path) is Access.NONE:
            yield from readable(path, os.path.isdir(path))
