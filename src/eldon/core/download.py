"""Downloading a large file: with progress, resumed where it broke off, and checked."""

import hashlib
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import httpx2

from eldon.core.errors import EldonError
from eldon.core.locks import exclusive
from eldon.core.say import Say
from eldon.core.threads import in_thread

TIMEOUT = httpx2.Timeout(300, connect=20)
ATTEMPTS = 4


class Remote(NamedTuple):
    url: str
    size: int
    sha256: str | None = None
    headers: Mapping[str, str] = {}


async def download(remote: Remote, target: Path, say: Say) -> Path:
    """`target` exists only once it is whole and right."""
    partial = target.with_name(f"{target.name}.part")
    async with exclusive(target):
        if target.exists():
            return target
        partial.touch()
        needed, free = remote.size - partial.stat().st_size, shutil.disk_usage(target.parent).free
        if needed > free:
            sizes = f"it needs {_mb(needed)}, and {target.parent} has {_mb(free)} free"
            raise EldonError(f"The disk is too full for {target.name}: {sizes}.")
        for attempt in range(1, ATTEMPTS + 1):
            try:
                await _fetch(remote, partial, say)
                break
            except httpx2.HTTPError as error:
                if attempt == ATTEMPTS or isinstance(error, httpx2.HTTPStatusError | httpx2.TimeoutException):
                    why = (
                        f"HTTP {error.response.status_code}"
                        if isinstance(error, httpx2.HTTPStatusError)
                        else type(error).__name__
                    )
                    raise EldonError(f"The download of {remote.url} failed ({why}). Run again to resume it.") from error
        if partial.stat().st_size != remote.size or (
            remote.sha256 and await in_thread(_sha256, partial) != remote.sha256
        ):
            partial.unlink()
            raise EldonError(f"{remote.url} doesn't match its published checksum, so it was discarded. Run again.")
        partial.replace(target)
    return target


async def _fetch(remote: Remote, partial: Path, say: Say) -> None:
    if (have := partial.stat().st_size) >= remote.size:
        return
    headers = {**remote.headers, "Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    async with (
        httpx2.AsyncClient(timeout=TIMEOUT, follow_redirects=True) as http,
        http.stream("GET", remote.url, headers=headers) as reply,
    ):
        reply.raise_for_status()
        with partial.open("ab" if reply.status_code == 206 else "wb") as file:
            shown = -1
            async for chunk in reply.aiter_bytes():
                file.write(chunk)
                if file.tell() > remote.size:
                    return
                if (percent := 100 * file.tell() // remote.size) != shown:
                    say(f"Downloading {partial.stem}: {percent}% of {_mb(remote.size)}", passing=True)
                    shown = percent


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _mb(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
