"""Other programs: installing one from conda-forge without conda, and starting one that outlives us."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from eldon.core.errors import EldonError
from eldon.core.locks import exclusive
from eldon.core.text import one_line

_COMPLETE = ".complete"


def on_path(program: str, distrusted: Sequence[Path], folders: Iterable[str | Path] | None = None) -> Path | None:
    """`program`, for ELDON itself to run: never a file in a folder that the model can write to.

    `shutil.which` would take one from the workspace's virtualenv, and on Windows from the current folder.
    """
    for folder in os.get_exec_path() if folders is None else folders:
        path = Path(folder, f"{program}.exe" if sys.platform == "win32" else program)
        if os.path.isfile(path) and os.access(path, os.X_OK) and is_trusted(path, distrusted):
            return path
    return None


def is_trusted(path: Path, distrusted: Sequence[Path]) -> bool:
    """Whether no step on the way to `path`, through every link, lies in a `distrusted` folder."""
    waiting = [path]
    seen: set[Path] = set()
    while waiting:
        way = waiting.pop()
        for place in {Path(os.path.realpath(step.parent), step.name) for step in (way, *way.parents)} - seen:
            if any(map(place.is_relative_to, distrusted)):
                return False
            seen.add(place)
            if os.path.islink(place):
                waiting.append(place.parent / os.readlink(place))
    return path.is_absolute() and not any(map(Path(os.path.realpath(path)).is_relative_to, distrusted))


def bin_folders(prefix: Path) -> list[Path]:
    """Where a conda-forge package puts its programs."""
    return [prefix / "bin", prefix / "Library" / "bin"]


def installed(prefix: Path, program: str) -> Path | None:
    """`program` in a finished install at `prefix`."""
    is_complete = (prefix / _COMPLETE).exists()
    return on_path(program, (), bin_folders(prefix)) if is_complete else None


async def install(prefix: Path, package: str, program: str) -> Path:
    async with exclusive(prefix):
        if not installed(prefix, program):
            await _install(prefix, package)
            (prefix / _COMPLETE).touch()
    if path := installed(prefix, program):
        return path
    raise EldonError(f"conda-forge's {package} holds no {program}.")


def ripgrep_prefix(cache: Path) -> Path:
    return cache / "programs" / "ripgrep"


async def ripgrep(cache: Path, distrusted: Sequence[Path]) -> Path:
    """The ripgrep on PATH, or else ELDON's own, which is installed on first use."""
    prefix = ripgrep_prefix(cache)
    return on_path("rg", distrusted) or installed(prefix, "rg") or await install(prefix, "ripgrep", "rg")


def detached() -> dict[str, Any]:
    """Popen's options for a process that is out of reach of this terminal's Ctrl-C, and of its closing."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


async def _install(prefix: Path, package: str) -> None:
    import rattler

    downloads = prefix.with_name(f"{prefix.name}.downloads")
    gateway = rattler.Gateway(cache_dir=downloads / "index")
    try:
        records = await rattler.solve(
            ["conda-forge"], [package], gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    except Exception as error:  # rattler's errors share no base class.
        raise EldonError(f"Couldn't install {package} from conda-forge: {one_line(str(error), 300)}") from error
    shutil.rmtree(downloads, ignore_errors=True)
