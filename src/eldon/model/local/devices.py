"""The GPUs, as llama-server itself lists them."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from eldon.core.files import write_atomically
from eldon.core.settings import Settings
from eldon.core.threads import in_thread

MIB = 1 << 20
_DEVICE = re.compile(r"^\s+(\w+): (.+) \((\d+) MiB, (\d+) MiB free\)\s*$", re.MULTILINE)
_DEDICATED = re.compile(r"NVIDIA|Radeon.* (RX|PRO)|Arc.* [AB]\d{3}", re.IGNORECASE)


class Device(NamedTuple):
    id: str
    name: str
    total: int
    free: int

    def __str__(self) -> str:
        return f"{self.name} ({self.id}, {self.total / MIB / 1024:.1f} GB)"


def parse_devices(listing: str) -> list[Device]:
    found = [Device(id, name, int(total) * MIB, int(free) * MIB) for id, name, total, free in _DEVICE.findall(listing)]
    # BLAS has no memory of its own, and llvmpipe is the CPU posing as a GPU.
    return [device for device in found if device.total and "llvmpipe" not in device.name]


def best(devices: list[Device]) -> Device:
    """A dedicated GPU before an integrated one, which lists more memory but is slower."""
    return max(devices, key=lambda device: (bool(_DEDICATED.search(device.name)), device.free))


async def list_devices(settings: Settings, executable: Path) -> list[Device]:
    try:
        listed = await in_thread(
            lambda: subprocess.run([executable, "--list-devices"], capture_output=True, timeout=60, check=False)
        )
    except subprocess.TimeoutExpired:
        return []  # A driver that hangs here would hang a model too.
    write_atomically(_last_listing(settings), listed.stdout, durable=False)
    return parse_devices(listed.stdout.decode(errors="replace"))


async def known_devices(settings: Settings, *, refresh: bool) -> list[Device] | None:
    """The last listing, which spares waking the GPU. None without llama-server."""
    from eldon.model.local.executable import find

    if not refresh and _last_listing(settings).exists():
        return parse_devices(_last_listing(settings).read_text("utf-8", errors="replace"))
    executable = find(settings)
    return await list_devices(settings, executable) if executable else None


def _last_listing(settings: Settings) -> Path:
    return settings.home.cache / "devices.txt"
