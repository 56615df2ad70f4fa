"""Turning the `model` setting into a GGUF file on disk."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eldon.core import hub, machine
from eldon.core.errors import EldonError
from eldon.core.say import Say
from eldon.core.settings import Settings
from eldon.model.local import smollm2
from eldon.model.local.devices import Device
from eldon.model.local.draft import draft_among

FOUR_BITS = ("Q4_K_M", "Q4_0", "Q4_K_XL", "Q4_K_S", "IQ4_XS")
SIZES = {"e2b": "E2B", "e4b": "E4B", "12b": "12B", "26b": "26B-A4B", "31b": "31B"}
PRESETS = (*SIZES, *(f"{size}-q8" for size in SIZES), smollm2.PRESET)
STAND_IN_NOTICE = "Using SmolLM2-1.7B, a much weaker model, because Hugging Face refused every Gemma 4 download."

_PUBLISHERS = ("ggml-org/gemma-4-{}-it-GGUF", "unsloth/gemma-4-{}-it-GGUF", "bartowski/google_gemma-4-{}-it-GGUF")
_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w+))?")
_NOT_THE_MODEL = re.compile(r"(^|[-_./])(mmproj|mtp|imatrix|draft)[-_./]", re.IGNORECASE)
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_E4B_GPU_MEMORY, _E4B_MEMORY = 5.5 * machine.GIB, 11 * machine.GIB


class Weights(NamedTuple):
    path: Path
    notice: str = ""
    """What every run with them must tell the user."""


class _Published(NamedTuple):
    repositories: list[str]
    quantisations: Sequence[str]


async def obtain(settings: Settings, devices: Sequence[Device], say: Say, *, offline: bool = False) -> Weights:
    """`offline` is for a model that `is_at_hand`: the hub isn't asked whether it has changed its mind."""
    cache, source = settings.home.cache, _source(settings, devices)
    if isinstance(source, Path):
        return Weights(await smollm2.obtain(cache, say) if source == smollm2.converted(cache) else source)
    if offline and not _downloaded(cache, source) and _has_stand_in(settings):
        return Weights(smollm2.converted(cache), STAND_IN_NOTICE)
    try:
        return Weights(_downloaded(cache, source) or await _download(cache, source, say))
    except hub.HubRefused:
        if settings.model:
            raise
        if not _has_stand_in(settings):
            say("Hugging Face refuses Gemma 4, so SmolLM2 is fetched instead. To get Gemma, set HF_TOKEN or --model.")
        _refusal(cache).parent.mkdir(parents=True, exist_ok=True)
        _refusal(cache).touch()
    except EldonError:
        # With the network off, the hub's last answer stands. Without such an answer, this is an error.
        if not _has_stand_in(settings):
            raise
    return Weights(await smollm2.obtain(cache, say), STAND_IN_NOTICE)


def is_at_hand(settings: Settings, devices: Sequence[Device]) -> bool:
    """Whether the model can be had without a download. Raises EldonError if its name means nothing."""
    source = _source(settings, devices)
    return (
        source.exists()
        if isinstance(source, Path)
        else bool(_downloaded(settings.home.cache, source) or _has_stand_in(settings))
    )


def check_name(settings: Settings) -> None:
    """Raises EldonError if the name of the model means nothing."""
    _source(settings, [])


def default_preset(memory: int, devices: Sequence[Device]) -> str:
    return "e4b" if memory >= _E4B_MEMORY or any(device.total >= _E4B_GPU_MEMORY for device in devices) else "e2b"


def matching(paths: Iterable[str], quantisations: Sequence[str]) -> list[str]:
    """The file in the first of `quantisations` that there is, or all its parts if it is split."""
    models = sorted(
        (path for path in paths if path.endswith(".gguf") and not _NOT_THE_MODEL.search(path)),
        key=lambda p: (len(p), p),
    )
    for quantisation in quantisations:
        if found := [
            path for path in models if re.search(rf"[-_.]{quantisation}\.gguf$", _PART.sub(".gguf", path), re.I)
        ]:
            return [path for path in found if _PART.sub("", path) == _PART.sub("", found[0])]
    return []


def _source(settings: Settings, devices: Sequence[Device]) -> Path | _Published:
    name = settings.model or default_preset(machine.total_memory(), devices)
    if name.lower() == smollm2.PRESET:
        return smollm2.converted(settings.home.cache)
    if name.lower() in PRESETS:
        size, _, eight_bits = name.lower().partition("-")
        return _Published(
            [publisher.format(SIZES[size]) for publisher in _PUBLISHERS], ["Q8_0"] if eight_bits else FOUR_BITS
        )
    if (path := Path(name).expanduser()).is_file():
        return path.resolve()
    if not name.lower().endswith(".gguf") and (match := _REPOSITORY.fullmatch(name)):
        return _Published([match[1]], [match[2]] if match[2] else [*FOUR_BITS, "Q8_0"])
    raise EldonError(
        f"There is no model file {name}. Give a GGUF file, a repository (owner/name), or one of: {', '.join(PRESETS)}."
    )


def _refusal(cache: Path) -> Path:
    return cache / "models" / "gemma-4-was-refused"


def _has_stand_in(settings: Settings) -> bool:
    return (
        not settings.model
        and _refusal(settings.home.cache).exists()
        and smollm2.converted(settings.home.cache).exists()
    )


def _downloaded(cache: Path, source: _Published) -> Path | None:
    for repository in source.repositories:
        folder = hub.folder_of(cache, repository)
        names = matching((path.name for path in folder.glob("*.gguf")), source.quantisations)
        if names and len(names) == (int(parts[1]) if (parts := _PART.search(names[0])) else 1):
            return folder / names[0]
    return None


async def _download(cache: Path, source: _Published, say: Say) -> Path:
    refusals, lacking = [], []
    for repository in source.repositories:
        try:
            if paths := matching(listed := await hub.listing(repository), source.quantisations):
                if draft := draft_among(listed, paths[0]):
                    with suppress(EldonError):  # It only saves time.
                        await hub.fetch(cache, repository, [draft], say)
                return (await hub.fetch(cache, repository, paths, say))[0]
            lacking.append(f"{repository} has no GGUF file in {' or '.join(source.quantisations)}.")
        except hub.HubRefused as refusal:
            refusals.append(str(refusal))
    raise (EldonError if lacking else hub.HubRefused)("The model can't be had. " + " ".join(lacking + refusals))
