"""The `system` toolset."""

import os
import platform
import shutil

from eldon.agent.context import LoopContext
from eldon.core import machine
from eldon.core.machine import GIB
from eldon.core.tool import Effect, Toolset, tool


@tool(effect=Effect.READS_STORE)
async def topo(ctx: LoopContext, force: bool = False) -> str:
    """Describe this computer: system, processor, memory, GPU, disk and model.

    Args:
        force: Look for GPUs again.
    """
    import psutil

    from eldon.model.local.devices import known_devices

    memory, disk, profile = psutil.virtual_memory(), shutil.disk_usage(ctx.workspace), ctx.state.carried.profile
    devices = await known_devices(ctx.settings, refresh=force)
    gpus = "unknown until llama-server is installed" if devices is None else ", ".join(map(str, devices)) or "none"
    return "\n".join(
        [
            f"Host: {platform.node()}, {machine.system_name()} {platform.release()}, {platform.machine()}",
            f"CPU: {psutil.cpu_count(logical=False) or os.cpu_count()} cores, {os.cpu_count()} threads",
            f"Memory: {memory.available / GIB:.1f} GB free of {memory.total / GIB:.1f}",
            f"GPU: {gpus}",
            f"Disk: {disk.free / GIB:.1f} GB free of {disk.total / GIB:.1f}",
            f"Backend: {f'{profile.name}, {profile.context:,} tokens of context' if profile else 'not in use'}",
        ]
    )


TOOLSET = Toolset("system", "this computer's hardware", [topo], cues=r"cpu|gpu|ram|hardware|(free|disk) (space|memory)")
