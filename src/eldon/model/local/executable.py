"""Finding llama-server, or installing it."""

import ctypes.util
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import httpx2

from eldon.core import programs
from eldon.core.download import Remote, download
from eldon.core.errors import EldonError
from eldon.core.locks import exclusive
from eldon.core.say import Say
from eldon.core.settings import Settings
from eldon.core.threads import in_thread

PROGRAM = "llama-server"


class _NoRelease(Exception):
    """The official release can't be had or can't run here, so another source may be tried."""


def find(settings: Settings) -> Path | None:
    if named := settings.llama_exe:
        if found := shutil.which(str(Path(named).expanduser())):
            return Path(found).absolute()
        raise EldonError(f"llama_exe (ELDON_LLAMA_EXE) is {named}, and no program is there.")
    if on_path := programs.on_path(PROGRAM, [settings.workspace]):
        return on_path
    return _program_in(_release_folder(settings)) or programs.installed(_conda_folder(settings), PROGRAM)


async def obtain(settings: Settings, say: Say) -> Path:
    if found := find(settings):
        return found
    try:
        async with exclusive(_release_folder(settings)):
            return find(settings) or await _install_release(settings, say)
    except _NoRelease as why:
        say(f"Installing llama-server from conda-forge, since {why}.")
        return await programs.install(_conda_folder(settings), "llama.cpp", PROGRAM)


def builds_for(system: str, machine: str, *, has_vulkan: bool) -> list[str]:
    """The endings of the release archives that suit a computer, best first.

    Vulkan drives AMD, Intel and NVIDIA alike with the ordinary driver, and that build also runs on the CPU.
    """
    arch = (
        "arm64"
        if machine.lower() in ("arm64", "aarch64")
        else "x64"
        if machine.lower() in ("x86_64", "amd64")
        else machine
    )
    if system == "darwin":
        return [f"macos-{arch}.tar.gz"]
    gpu, cpu = (
        (f"win-vulkan-{arch}.zip", f"win-cpu-{arch}.zip")
        if system == "win32"
        else (f"ubuntu-vulkan-{arch}.tar.gz", f"ubuntu-{arch}.tar.gz")
    )
    return [gpu, cpu] if has_vulkan else [cpu]


def _release_folder(settings: Settings) -> Path:
    return settings.home.cache / "programs" / "llama.cpp-release"


def _conda_folder(settings: Settings) -> Path:
    return settings.home.cache / "programs" / "llama.cpp"


def _program_in(folder: Path) -> Path | None:
    return next((path for name in (PROGRAM, f"{PROGRAM}.exe") for path in folder.rglob(name)), None)


async def _install_release(settings: Settings, say: Say) -> Path:
    folder = _release_folder(settings)
    asset = await _suitable_asset(settings.llama_releases)
    algorithm, _, digest = (asset.get("digest") or "").partition(":")
    if algorithm != "sha256":
        raise _NoRelease(f"{asset['name']} has no published checksum")
    say(f"Installing {asset['name']}")
    archive = await download(
        Remote(asset["browser_download_url"], asset["size"], digest), folder.with_name(Path(asset["name"]).name), say
    )
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        unpacked = Path(scratch, "release")
        # Python 3.11.3 and older have no filter. The archive has passed its checksum.
        safely: dict[str, Any] = (
            {"filter": "data"} if archive.suffix != ".zip" and hasattr(tarfile, "data_filter") else {}
        )
        await in_thread(shutil.unpack_archive, archive, unpacked, **safely)
        archive.unlink()
        program = _program_in(unpacked)
        if program is None or not await in_thread(_runs, program):
            raise _NoRelease("the official build doesn't run on this system")
        unpacked.rename(folder)
    return folder / program.relative_to(unpacked)


async def _suitable_asset(releases: str) -> dict[str, Any]:
    try:
        async with httpx2.AsyncClient(timeout=20, follow_redirects=True) as http:

            async def assets(release: str) -> dict[str, dict[str, Any]]:
                reply = (await http.get(f"{releases}/{release}")).raise_for_status()
                return {asset["name"]: asset for asset in reply.json()["assets"]}

            listed = await assets("latest")
            # A stable release holds no binaries; it names the build that does.
            if pointer := listed.get("nightly-tag.txt"):
                tag = (await http.get(pointer["browser_download_url"])).raise_for_status().text.strip()
                listed = await assets(f"tags/{tag}")
    except (httpx2.HTTPError, ValueError, KeyError) as error:
        raise _NoRelease("llama.cpp's releases can't be reached") from error
    has_vulkan = bool(ctypes.util.find_library("vulkan") or ctypes.util.find_library("vulkan-1"))
    for ending in builds_for(sys.platform, platform.machine(), has_vulkan=has_vulkan):
        for name, asset in listed.items():
            if name.startswith("llama-") and name.endswith(f"-bin-{ending}"):
                return asset
    raise _NoRelease("no official build suits this computer")


def _runs(program: Path) -> bool:
    try:
        return subprocess.run([program, "--version"], capture_output=True, timeout=120, check=False).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
