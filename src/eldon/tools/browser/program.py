"""Finding a Chromium to run, or else having Playwright download one."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from eldon.core.errors import ToolError
from eldon.core.home import Home
from eldon.core.programs import on_path
from eldon.core.say import Say

_PROGRAMS = (
    *("google-chrome", "chromium", "microsoft-edge", "chromium-browser"),
    *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome", "Microsoft Edge")),
    *(rf"%{folder}%\Google\Chrome\Application\chrome.exe" for folder in ("ProgramFiles", "LocalAppData")),
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)


def environment(home: Home) -> dict[str, str]:
    """For any process that runs Playwright."""
    return {"PLAYWRIGHT_BROWSERS_PATH": str(home.cache / "playwright"), **os.environ}


async def obtain(home: Home, workspace: Path, path: str, say: Say) -> str:
    """The program to run. Empty for Playwright's own."""
    if path:
        if program := shutil.which(os.path.expanduser(path)):
            return program
        raise ToolError(f"The browser's path, {path}, is not a program. The user must correct ELDON_BROWSER_PATH.")
    for folder, name in map(os.path.split, map(os.path.expandvars, _PROGRAMS)):
        if found := on_path(name.removesuffix(".exe"), [] if folder else [workspace], [folder] if folder else None):
            return str(found)
    say("Getting Chromium ready. The first time, this downloads it.", passing=True)
    command = [sys.executable, "-P", "-m", "playwright", "install", "--no-shell", "chromium"]
    quiet = subprocess.DEVNULL
    install = await asyncio.create_subprocess_exec(*command, env=environment(home), stdout=quiet, stderr=quiet)
    if await install.wait():
        raise ToolError("Chromium couldn't be downloaded. The user must install Chrome, or set ELDON_BROWSER_PATH.")
    return ""
