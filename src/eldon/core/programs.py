"""Other programs: installing one from conda-forge without conda, and starting one that outlives us."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from eldon.core.errors import EldonError
from eldon.core.locks import exclusive
from eldon.core.text import one_line

_COMPLETE = ".complete"


def installed(prefix: Path, program: str) -> Path | None:
    """`program` in a finished install at `prefix`."""
    folders = os.pathsep.join(str(prefix / folder) for folder in ("bin", "Library/bin"))
    found = shutil.which(program, path=folders) if (prefix / _COMPLETE).exists() else None
    return Path(found) if found else None


async def install(prefix: Path, package: str, program: str) -> Path:
    async with exclusive(prefix):
        if not installed(prefix, program):
            await _install(prefix, package)
            (prefix / _COMPLETE).touch()
    if path := installed(prefix, program):
        return path
    raise EldonError(f"conda-forge's {package} holds no {program}.")


async def ripgrep(cache: Path) -> Path:
    """The ripgrep on PATH, or else ELDON's own, which is installed on first use."""
    prefix = cache / "programs" / "ripgrep"
    return Path(shutil.which("rg") or installed(prefix, "rg") or await install(prefix, "ripgrep", "rg"))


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
