"""How much one pipeline may use."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from eldon.core.machine import GIB, total_memory

MAX_PROCESSES = 256
MAX_THREADS = 4096
MAX_FILE_BYTES = 8 * GIB
KEPT_OUTPUT_BYTES = 1 << 20
MAX_OUTPUT_BYTES = 64 << 20


def max_memory() -> int:
    """The model needs the other half."""
    if sys.platform == "win32":
        return total_memory() // 2
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2


def kernel_limits() -> dict[str, int]:
    """What the kernel holds each process to. It counts all of a user's processes, so ours come on top."""
    limits = {"RLIMIT_CORE": 0, "RLIMIT_FSIZE": MAX_FILE_BYTES}
    if sys.platform == "linux":
        with open("/proc/loadavg", "rb") as load:
            threads = int(load.read().split()[3].partition(b"/")[2])
        return limits | {"RLIMIT_DATA": max_memory(), "RLIMIT_NPROC": threads + MAX_THREADS}
    return limits


def exceeded(wardens: Iterable[int]) -> str | None:
    """The limit that the processes below `wardens` are over, taken together."""
    import psutil

    processes = []
    for warden in wardens:
        with suppress(psutil.Error):
            processes += psutil.Process(warden).children(recursive=True)
    if len(processes) > MAX_PROCESSES:
        return f"started over {MAX_PROCESSES} processes"

    def memory(process: psutil.Process, exact: bool) -> int:
        with suppress(psutil.Error):
            usage = process.memory_full_info() if exact else None
            return int(getattr(usage, "pss", usage.uss) if usage else process.memory_info().rss)
        return 0

    # The quick measure counts shared pages once for each process that has them.
    if all(sum(memory(process, exact) for process in processes) > max_memory() for exact in (False, True)):
        return f"used over {max_memory() >> 20:,} MB of memory"
    return None
