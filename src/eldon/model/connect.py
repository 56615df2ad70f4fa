"""From settings to a model that is ready to answer."""

import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from eldon.core.say import Say
from eldon.core.settings import Settings
from eldon.model.client import Address, Client
from eldon.model.completion import CompletionModel
from eldon.model.detect import model_behind
from eldon.model.prefixes import KeptPrefixes
from eldon.model.protocol import Model

if TYPE_CHECKING:
    from eldon.model.local.process import Launched


async def connect(settings: Settings, say: Say) -> Model:
    client, launched = await open_client(settings, say)
    try:
        model = await model_behind(client, settings, settings.dialect)
        if launched and not settings.dialect:
            model = await _tried(client, model, launched, settings, say)
        if launched and isinstance(model, CompletionModel):
            can_rewind = model.profile.dialect != "gemma4" or "--swa-full" in launched.command
            model.prefixes = KeptPrefixes(client, settings.home.cache, launched.identity, can_rewind=can_rewind)
        return model
    except BaseException:
        await client.close()
        raise


async def open_client(settings: Settings, say: Say, *, offline: bool = False) -> tuple[Client, "Launched | None"]:
    """A client for `--backend`, or else for ELDON's own server, which is launched if need be."""
    if settings.backend:
        url = settings.backend if "://" in settings.backend else f"http://{settings.backend}"
        return Client(Address(url.rstrip("/").removesuffix("/v1"), settings.backend_key)), None

    from eldon.model.local.server import ensure_server

    async def revive() -> Address:
        return (await ensure_server(settings, say)).address

    launched = await ensure_server(settings, say, offline=offline)
    if launched.notice:
        say(launched.notice)
    return Client(launched.address, revive), launched


def trial_record(settings: Settings, launched: "Launched", model: Model) -> Path:
    program, _, weights = launched.command[:3]
    identity = repr([model.profile.dialect, *((path, os.path.getmtime(path)) for path in (program, weights))])
    return settings.home.cache / "trials" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"


async def _tried(client: Client, model: Model, launched: "Launched", settings: Settings, say: Say) -> Model:
    """`model`, or the same in the tagged dialect if it can't make a call in its own. Tried once per model."""
    from eldon.model.trial import Verdict, examine

    record = trial_record(settings, launched, model)
    try:
        verdict = msgspec.json.decode(record.read_bytes(), type=Verdict)
    except (FileNotFoundError, msgspec.DecodeError):
        say("Trying a tool call", passing=True)
        verdict = await examine(client, model)
        verdict.keep(record)
        if verdict.template_problem:
            say(f"This model's chat template differs from ELDON's: {verdict.template_problem}.")
    if verdict.call_problem is None or model.profile.dialect == "tagged":
        return model
    say(f"Using the tagged dialect, since a trial call in {model.profile.dialect} failed: {verdict.call_problem}.")
    return await model_behind(client, settings, "tagged")
