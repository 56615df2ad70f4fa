"""Making sure that a llama-server for the user's settings is up, and shared."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from eldon.core import programs
from eldon.core.errors import EldonError
from eldon.core.locks import exclusive
from eldon.core.say import Say
from eldon.core.settings import Settings
from eldon.model import prefixes
from eldon.model.client import Client
from eldon.model.local import process
from eldon.model.local.process import Launched, LaunchFailed
from eldon.model.protocol import BackendError


async def ensure_server(settings: Settings, say: Say, *, offline: bool = False) -> Launched:
    model = settings.model and (
        str(Path(settings.model).resolve()) if Path(settings.model).is_file() else settings.model
    )
    wanted = repr((model, settings.llama_exe, settings.context, settings.llama_args))
    async with exclusive(process.folder(settings.home)):
        running = process.recorded(settings.home)
        if running and running.is_up:
            if running.wanted == wanted and await _probe(running, "/health") is not None:
                return running
            if any(slot["is_processing"] for slot in await _probe(running, "/slots") or ()):
                raise EldonError("ELDON's llama-server is busy with other model settings. Wait, or run `eldon stop`.")
        return await _launch(settings, wanted, say, offline)


async def _probe(running: Launched, path: str) -> Any:
    """None if it doesn't answer."""
    client = Client(running.address)
    try:
        return await client.json(path)
    except BackendError:
        return None
    finally:
        await client.close()


async def _launch(settings: Settings, wanted: str, say: Say, offline: bool) -> Launched:
    from eldon.model.local import devices, executable, flags, shape, weights
    from eldon.model.local.draft import Draft

    weights.check_name(settings)  # A mistyped name is reported before anything is installed.
    program = await executable.obtain(settings, say)
    model = await weights.obtain(settings, await devices.list_devices(settings, program), say, offline=offline)
    model_shape = shape.read_shape(model.path)
    if not offline:
        with suppress(EldonError):  # Now, while there is a network. `grep` says so itself if this failed.
            await programs.ripgrep(settings.home.cache, [settings.workspace])
    # Only now that the new model is sure to be there does the old one give up its memory.
    was_running = process.stop(settings.home)
    gpus = await devices.known_devices(settings, refresh=was_running) or []

    kept = prefixes.folder(settings.home.cache)
    kept.mkdir(mode=0o700, parents=True, exist_ok=True)

    async def start(device: devices.Device | None, extra: Sequence[str] = ()) -> Launched:
        say(f"Loading {model.path.name} on {device or 'the CPU'}")
        chosen = flags.launch_flags(model_shape, device, psutil.virtual_memory().available, settings.context)
        chosen += ["--slot-save-path", str(kept), *extra]
        command = [str(program), "--model", str(model.path), *chosen, *settings.llama_args]
        return await process.launch(settings.home, command, wanted, model.notice, settings.idle_minutes * 60)

    async def start_plainly(device: devices.Device | None) -> Launched:
        # Guessing from the prompt is known to pay only on a CPU.
        if device is None and not any(word.startswith("--spec-") for word in settings.llama_args):
            try:
                return await start(device, flags.NGRAM_SPECULATION)
            except LaunchFailed as failure:
                if "--spec-" not in str(failure):  # As a build that is too old for it says.
                    raise
        return await start(device)

    async def start_with_draft(device: devices.Device | None) -> Launched:
        """Builds that lack the draft's architecture still accept its flags, so only a start can tell."""
        draft = Draft.beside(model.path, program, device, settings.home.cache)
        if draft is None:
            return await start_plainly(device)
        try:
            return await start(device, draft.flags)
        except LaunchFailed as failure:
            launched = await start_plainly(device)
            say(f"Going on without the draft, which only saves time. {failure}")
            if not re.search("memory|alloc", str(failure), re.IGNORECASE):  # That may pass.
                draft.rule_out()
        return launched

    if gpus:
        try:
            return await start_with_draft(devices.best(gpus))
        except LaunchFailed as failure:
            say(f"The GPU start failed, so ELDON will use the CPU. {failure}")
    return await start_with_draft(None)
