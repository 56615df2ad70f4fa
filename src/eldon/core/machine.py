"""Facts about this computer."""

import os
import platform
import sys

GIB = 1 << 30


def system_name() -> str:
    return {"Darwin": "macOS"}.get(platform.system(), platform.system())


def total_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().total)


def summary() -> str:
    """Only what never changes, since it goes into the fixed prefix."""
    return f"{system_name()} {platform.machine()}, {os.cpu_count()} cores, {total_memory() / GIB:.0f} GB"


def has_a_desktop() -> bool:
    """Without one, opening a page would start a text browser in the user's terminal."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
