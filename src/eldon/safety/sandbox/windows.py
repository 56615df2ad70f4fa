"""Starting a program in a Job Object, which Windows ends as a whole when ELDON closes it or dies."""

import ctypes
import subprocess
import sys
from contextlib import ExitStack
from ctypes import wintypes
from typing import Any

import psutil

from eldon.safety.sandbox import limits
from eldon.safety.sandbox.tiers import Orders

assert sys.platform == "win32"

_EXTENDED_LIMITS = 9
_LIMIT_PROCESSES, _LIMIT_MEMORY, _DIE_ON_CRASH, _KILL_ON_CLOSE = 0x8, 0x200, 0x400, 0x2000
_SUSPENDED = 0x4


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, on 64 bits."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("classes", ctypes.c_uint32 * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("process_memory", ctypes.c_size_t),
        ("memory", ctypes.c_size_t),
        ("peaks", ctypes.c_size_t * 2),
    )


class Child:
    def __init__(self, **options: Any) -> None:
        self._options = options
        self._kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        self._kernel.CreateJobObjectW.restype = wintypes.HANDLE
        self._job = wintypes.HANDLE(self._kernel.CreateJobObjectW(None, None))
        self._cleanup = ExitStack()

    def launch(self, orders: Orders, environment: dict[str, str]) -> None:
        # Suspended, so that it can start nothing before it is in the job.
        flags = _SUSPENDED | subprocess.CREATE_NO_WINDOW
        self.process = subprocess.Popen(orders["argv"], env=environment, creationflags=flags, **self._options)
        self._cleanup.callback(self.process.wait)
        wanted = _Limits(
            flags=_LIMIT_PROCESSES | _LIMIT_MEMORY | _DIE_ON_CRASH | _KILL_ON_CLOSE,
            processes=limits.MAX_PROCESSES,
            memory=limits.max_memory(),
        )
        kernel, handle = self._kernel, wintypes.HANDLE(self.process._handle)  # type: ignore[attr-defined]
        if not (
            kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.byref(wanted), ctypes.sizeof(wanted))
            and kernel.AssignProcessToJobObject(self._job, handle)
        ):
            self._cleanup.callback(self.process.kill)
            raise ctypes.WinError(ctypes.get_last_error())
        psutil.Process(self.process.pid).resume()

    def end(self) -> None:
        self._kernel.CloseHandle(self._job)
        self._cleanup.close()
