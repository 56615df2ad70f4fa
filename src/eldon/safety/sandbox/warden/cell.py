"""What Linux is asked to do for one program."""

import _socket
import _thread
import ctypes
import os
import sys

from .calls import NUMBERS

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

FIRST_HANDLE = 100

_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 36, 38
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NEW_LISTENER, _WAIT_KILLABLY = 1 << 3, 1 << 5
_FILE_CAPABILITIES = 0b1011
"""CHOWN, DAC_OVERRIDE and FOWNER: root keeps these, to work in a folder that another user owns."""


class Cell:
    def __init__(
        self,
        seccomp: bytes = b"",
        handles: tuple[str, ...] = (),
        landlock: "dict[str, Any] | None" = None,
        referee: "dict[str, Any] | None" = None,
    ) -> None:
        """`handles` are paths that the program finds open, numbered from `FIRST_HANDLE`."""
        self._seccomp, self._handles, self._landlock, self._referee = seccomp, handles, landlock, referee
        self._outside, self._inside = _socket.socketpair()
        _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def enter(self) -> None:
        """Confine this process, and all that it starts."""
        if not self._seccomp:
            return
        for number, path in enumerate(self._handles, FIRST_HANDLE):
            opened = os.open(path, os.O_PATH)
            if os.readlink(f"/proc/self/fd/{opened}") != path:
                raise OSError(f"{path} has just been moved")
            os.dup2(opened, number)
            os.close(opened)
        _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if self._landlock:
            _restrict(**self._landlock)
            _drop_capabilities()
        code = ctypes.create_string_buffer(self._seccomp)
        program = (ctypes.c_uint64 * 2)(len(self._seccomp) // 8, ctypes.addressof(code))
        flags = _NEW_LISTENER | _WAIT_KILLABLY if self._referee else 0
        listener = _call("syscall", NUMBERS["seccomp"], 1, flags, program)
        if self._referee:
            self._inside.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, "little"))])

    def watch(self) -> None:
        """From outside, answer the system calls that the filter refers to us."""
        self._inside.close()
        if self._referee:
            from .referee import Referee

            for _, _, listener in self._outside.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
                _thread.start_new_thread(Referee(**self._referee).serve, (int.from_bytes(listener, "little"),))


def orphans() -> "Iterator[int]":
    """Whatever the program left running, until all of it has been killed.

    However it detached itself, an orphan becomes our child, and so do its children when it dies.
    """
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:
                    children = [int(child) for child in listing.read().split()]
                yield from children
                for child in children:
                    os.waitpid(child, 0)
    except ChildProcessError:
        return


def landlock_version() -> int:
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def _restrict(handled: int, scoped: int, grants: list[tuple[str, int]]) -> None:
    ruleset = _call("syscall", _CREATE_RULESET, (ctypes.c_uint64 * 3)(handled, 0, scoped), 24, 0)
    for path, rights in grants:
        try:
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue
        _call("syscall", _ADD_RULE, ruleset, 1, (ctypes.c_uint64 * 2)(rights & handled, opened), 0)
        os.close(opened)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _drop_capabilities() -> None:
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    _call("capget", header, sets)
    _call("capset", header, (ctypes.c_uint32 * 6)(*(held & _FILE_CAPABILITIES for held in sets[:2])))


def _call(function: str, *arguments: object) -> int:
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result
